"""The error that bad input to the model raises."""


class ModelError(ValueError):
    """An expected failure, whose message names the cause and the fix."""
