"""Tasks that take turns on machines."""
