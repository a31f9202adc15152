"""Counts a hidden layer's training errors quickly, for the cost `errors_and_units`."""
