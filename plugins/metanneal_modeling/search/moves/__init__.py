"""The moves that are derived from a model's variables and structure."""
