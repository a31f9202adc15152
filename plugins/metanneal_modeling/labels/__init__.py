"""pandas labels and times: what expressions carry of them, and how data is aligned with that."""
