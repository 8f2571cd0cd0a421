"""Scenario files: the model, the loader, and their expansion into cases."""
