"""The results folder and every rendering of it."""
