"""The moves on lists, and what they know of the model."""
