"""Cognitive models of judgment: arrays in, arrays out."""
