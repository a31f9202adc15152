"""The largest tables that are taken on."""

from metanneal.errors import InputError

MOST_ROWS = 10_000_000
MOST_COLUMNS = 10_000
MOST_CLASSES = 1_000
MOST_CATEGORIES = 5_000
MOST_CELLS = 500_000_000
"""Rows times inputs, once each category has an input of its own."""
MOST_FILE_BYTES = 500_000_000
MOST_FILE_CELLS = 50_000_000


def check_limit(count: int, limit: int, what: str, mend: str) -> None:
    if count > limit:
        raise InputError(f"There are {count:,} {what}, and the limit is {limit:,}. {mend}")
