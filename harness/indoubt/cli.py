"""The `indoubt` command."""
