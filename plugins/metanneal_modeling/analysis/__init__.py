"""What the search learns from a model. Each analysis asks the operations, and knows none by name."""
