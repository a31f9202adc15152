"""Expressions: the graph that NumPy notation builds, and what can be worked out from it."""
