"""NumPy notation on expressions: its operators, methods and functions."""
