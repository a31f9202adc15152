"""The graph of a model: its nodes, the contract of their operations, their bounds, values and labels."""
