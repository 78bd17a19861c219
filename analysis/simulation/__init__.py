"""Simulated participants, and the power that they give."""
