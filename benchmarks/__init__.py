"""Measurements and long checks that are too slow or too noisy for the tests."""
