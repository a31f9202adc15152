"""A file's target column: numbers for a regression, and otherwise labels as they were typed."""

import re
from typing import Any

import numpy as np
import pandas as pd

from metanneal.learning.tables.sheet import Sheet
from metanneal.learning.training_set import task_of

_WHOLE = re.compile(r"(0|-?[1-9]\d{0,14})([.,]0+)?")


def read_target(
    sheet: Sheet, name: str, task: str | None, is_text: bool, mark: str | None
) -> tuple[Any, str]:
    """The values, of which some may be missing, and the task."""
    column = sheet.columns[name]
    if task is None:
        is_number = column.holds_numbers and not is_text and not column.has_leading_zeros
        task = (
            task_of(column.rough_numbers()) if is_number and not _has_few_words(column) else "classification"
        )
    if task == "regression":
        return _whole_if_possible(sheet.numbers(name, mark, "like the other columns"), name), task
    texts = column.labels()[1]
    if column.holds_numbers and not is_text:
        column.refuse_words()
    if (
        is_text
        or not all(_WHOLE.fullmatch(text) or text in column.gaps for text in texts)
        or not column.holds_numbers
    ):
        return pd.Series(sheet.categories(name, is_exact=is_text), name=name, dtype=object), task
    numbers = sheet.numbers(name, mark, "like the other columns")
    if all(text.endswith(".0") for text in texts):
        return pd.Series(numbers, name=name), task
    return _whole_if_possible(numbers, name), task


def _has_few_words(column: Any) -> bool:
    """Labels such as 5% and 10%, or 1.5T and 3T, are not numbers to the person who typed them."""
    return bool(column.unit) and len(column.texts) <= min(5, len(column.lines) / 4)


def _whole_if_possible(numbers: np.ndarray, name: str) -> Any:
    y = pd.Series(numbers, name=name)
    return y.astype("Int64") if (y.dropna() % 1 == 0).all() and not (y.abs() > 2**53).any() else y
