"""What committed, read from the WAL, and each intent's outcome."""
