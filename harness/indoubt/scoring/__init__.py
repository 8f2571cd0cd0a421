"""Evidence, running checkers, and their scores."""
