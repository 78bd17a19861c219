"""One module per command. Each imports its libraries only when it runs."""
