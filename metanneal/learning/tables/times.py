"""The order in time of a table's rows, from a column of numbers or dates."""

import warnings

import numpy as np
import pandas as pd

from metanneal.errors import InputError
from metanneal.learning.tables.sheet import Sheet


def time_order(sheet: Sheet, name: str) -> np.ndarray:
    """A number for each row that rises with time, or NaN."""
    column = sheet.columns[name]
    if column.holds_numbers:
        return sheet.numbers(name)
    codes, texts = column.labels()
    readings = [_ranks(texts, format="ISO8601")]
    if np.isnan(readings[0]).any():
        readings = [_ranks(texts, dayfirst=is_day_first) for is_day_first in (True, False)]
    complete = [ranks for ranks in readings if not np.isnan(ranks).any()]
    if not complete:
        is_faulty = np.isnan(min(readings, key=lambda ranks: np.isnan(ranks).sum()))
        column.refuse(
            np.append(is_faulty, False)[codes], "is not a date like the others. Write dates as 2024-12-31."
        )
    complete = [
        ranks for ranks in complete if (np.diff(ranks) >= 0).all()
    ] or complete  # The file's order tells.
    if not np.array_equal(complete[0], complete[-1]):
        raise InputError(
            f"The dates in {name!r}, such as {texts[0]!r}, could have the day or the month first, "
            "and that changes their order. Write them as 2024-12-31."
        )
    return np.append(complete[0], np.nan)[codes]


def _ranks(texts: list[str], **how: object) -> np.ndarray:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # About the format that it infers.
        dates = pd.to_datetime(pd.Series(texts, dtype=object), errors="coerce", utc=True, **how)
    return dates.rank(method="dense").to_numpy(float)
