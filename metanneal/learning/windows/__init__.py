"""Windows of a sensor log, and the integer features that a network reads of them. See docs/signals.md."""
