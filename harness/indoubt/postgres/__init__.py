"""A disposable PostgreSQL server: one interface, with Docker and embedded behind it."""
