"""The Flask app: participant pages, store, recruiters and console."""
