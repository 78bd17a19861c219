"""The reports on models that are fitted to each participant."""
