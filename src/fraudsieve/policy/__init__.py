"""Probabilities to an action."""
