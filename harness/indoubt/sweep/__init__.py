"""Finds the places where a user's own program can commit twice: a clean run, then one run for each point."""
