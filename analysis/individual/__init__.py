"""Fits of models to each participant, and their comparison."""
