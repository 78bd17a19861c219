"""The response types. Each has a module here, and one of the same name in `static/responses`."""
