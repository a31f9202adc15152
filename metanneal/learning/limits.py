"""Limits on the size of a table."""

from metanneal.errors import InputError

MAX_ROWS = 10_000_000
MAX_COLUMNS = 10_000
MAX_CLASSES = 1_000
MAX_CATEGORIES = 5_000
MAX_CELLS = 500_000_000
"""Rows times inputs, after one-hot encoding."""
MAX_FILE_BYTES = 500_000_000
MAX_FILE_CELLS = 50_000_000
TOO_LARGE = "Use a sample of the rows, or load the table in Python."


def check_limit(count: int, limit: int, what: str, advice: str) -> None:
    if count > limit:
        raise InputError(f"There are {count:,} {what}, and the limit is {limit:,}. {advice}")


def check_file_shape(rows: int, columns: int) -> None:
    check_limit(columns, MAX_COLUMNS, "columns", "Leave some out.")
    check_limit(rows * columns, MAX_FILE_CELLS, "cells", TOO_LARGE)
