"""Makes up scenarios from a seed: a schema, the writes that are meant, and what goes wrong with them."""
