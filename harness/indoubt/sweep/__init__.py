"""Faulting a user's own program at every point."""
