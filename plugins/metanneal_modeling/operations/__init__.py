"""The built-in operations. Each file has all that is known of one: its value, bounds, labels and stages."""
