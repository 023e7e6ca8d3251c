"""The dashboard: static files that use the public API alone, and the report that holds them."""
