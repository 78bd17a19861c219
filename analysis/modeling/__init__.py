"""A study's cognitive model: its predictions, its fit, and the checks on that fit."""
