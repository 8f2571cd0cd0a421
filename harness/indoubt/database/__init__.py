"""A case's own database: making it, watching its backends, and reading what committed in it."""
