"""The protocol decoder, the proxy and the faults."""
