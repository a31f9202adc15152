"""The parts that a model hands to the engine: its space, its cost and its moves."""
