"""The recruiting services that a study file can name: their settings, and their rules."""
