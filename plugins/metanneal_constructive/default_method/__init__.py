"""The default method: the move `refit` and the cost `description_length`."""
