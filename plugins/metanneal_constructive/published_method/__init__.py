"""The paper's method: its moves, its cost `errors_and_units` and its inner loop."""
