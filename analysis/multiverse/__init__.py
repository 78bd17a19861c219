"""The refits of a model under its open choices, and the conclusions that they support."""
