"""The columns that split a file's rows: subjects, and numbers or dates that order them in time."""

import warnings
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from metanneal.errors import InputError
from metanneal.learning.dependence import may_name_subjects
from metanneal.learning.tables.sheet import Sheet


def given_splits(sheet: Sheet, rows: np.ndarray, group: str | None, time: str | None) -> dict[str, Any]:
    """The `groups` and `times` of `rows`, from the columns that the user named."""
    splits = {
        "groups": group and sheet.categories(group, is_exact=group in sheet.reading.text),
        "times": time and time_order(sheet, time),
    }
    for name, values in zip((group, time), splits.values(), strict=True):
        if name and (is_empty := pd.isna(values) & rows).any():
            raise InputError(
                f"Line {sheet.lines[is_empty.argmax()]} has no {name!r} to be split by. Fill it in."
            )
    return {role: values[rows] for role, values in splits.items() if isinstance(values, np.ndarray)}


def possible_splits(sheet: Sheet, rows: np.ndarray, names: Iterable[str]) -> dict[str, Any]:
    """Of columns that are no features, the `labels` that may name subjects, and the `dates`."""
    labels, dates = {}, {}
    for name in names:
        if sheet.columns[name].holds_dates:
            with suppress(InputError):  # The order of the rows is then tested instead.
                dates[name] = pd.Series(time_order(sheet, name)[rows]).ffill().fillna(0).to_numpy()
        elif may_name_subjects(name):
            labels[name] = sheet.columns[name].labels()[0][rows] * 1.0
    return {"labels": labels, "dates": dates}


def time_order(sheet: Sheet, name: str) -> np.ndarray:
    """A number for each row that rises with time, or NaN."""
    column = sheet.columns[name]
    if column.holds_numbers:
        return sheet.numbers(name)
    codes, texts = column.labels()
    readings = [_seconds(texts, format="ISO8601")]
    if np.isnan(readings[0]).any():
        readings = [_seconds(texts, dayfirst=is_day_first) for is_day_first in (True, False)]
    complete = [seconds for seconds in readings if not np.isnan(seconds).any()]
    if not complete:
        is_faulty = np.isnan(min(readings, key=lambda seconds: np.isnan(seconds).sum()))
        column.refuse(
            np.append(is_faulty, False)[codes], "is not a date like the others. Write dates as 2024-12-31."
        )
    # The file's order tells.
    complete = [seconds for seconds in complete if (np.diff(seconds) >= 0).all()] or complete
    if not np.array_equal(*(pd.Series(complete[at]).rank(method="dense") for at in (0, -1))):
        raise InputError(
            f"The dates in {name!r}, such as {texts[0]!r}, could have the day or the month first, "
            "and that changes their order. Write them as 2024-12-31."
        )
    return np.append(min(complete, key=np.ptp), np.nan)[codes]


def _seconds(texts: list[str], **how: object) -> np.ndarray:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # About the format that it infers.
        dates = pd.to_datetime(pd.Series(texts, dtype=object), errors="coerce", utc=True, **how)
    return (
        1 + (dates - dates.min()).dt.total_seconds().to_numpy(float)
        if dates.count()
        else np.full(len(texts), np.nan)
    )
