"""The studies being served, and their versions."""
