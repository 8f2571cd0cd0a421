"""The benchmark: scenario files, the cases that they expand to, and the scripted callers that play them."""
