"""Clients, callers, and playing cases side by side."""
