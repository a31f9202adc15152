"""Derived deltas: from the expression graph to stages, their tables, and the code that updates them."""
