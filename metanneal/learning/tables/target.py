"""A file's target column: numbers for a regression, and otherwise labels as they were typed."""

import re
from typing import Any

import numpy as np
import pandas as pd

from metanneal.errors import InputError, plural
from metanneal.learning.tables.identifiers import are_mostly_distinct
from metanneal.learning.tables.sheet import Sheet
from metanneal.learning.targets import task_of

_WHOLE = re.compile(r"(0|-?[1-9]\d{0,14})([.,]0+)?")


def read_target(sheet: Sheet, name: str, task: str | None, is_text: bool) -> tuple[Any, str]:
    """The values, of which some may be missing, and the task."""
    column = sheet.columns[name]
    if task is None:
        numeric = {name: each.rough_numbers() for name, each in sheet.columns.items() if each.holds_numbers}
        numbers, others = numeric.pop(name, None), pd.DataFrame(numeric or {"": np.zeros(len(column.lines))})
        is_number = numbers is not None and not (
            is_text or column.has_leading_zeros or _has_few_words(column)
        )
        task = task_of(others, numbers, name) if is_number else "classification"  # type: ignore[arg-type]
    if task == "regression":
        return _whole_if_possible(sheet.numbers(name), name), task
    texts = column.labels()[1]
    if column.holds_numbers and not is_text:
        column.refuse_words()
    if (
        is_text
        or not all(_WHOLE.fullmatch(text) or text in column.gaps for text in texts)
        or not column.holds_numbers
    ):
        return pd.Series(_labels(sheet, name, is_text), name=name, dtype=object), task
    numbers = sheet.numbers(name)
    if all(text.endswith(".0") for text in texts):
        return pd.Series(numbers, name=name), task
    return _whole_if_possible(numbers, name), task


def _labels(sheet: Sheet, name: str, is_text: bool) -> np.ndarray:
    """A word such as NA is taken for no label only if it is the rarest, and also stands for missing numbers."""
    column = sheet.columns[name]
    if not is_text and not column.holds_numbers and column.doubtful_words:
        codes, texts = column.keeping(column.doubtful_words).labels()
        counts = pd.Series(np.bincount(codes[codes >= 0], minlength=len(texts)), texts)
        for word in sorted(column.doubtful_words):
            if (
                word not in sheet.missing_among_numbers
                or counts[word] >= counts.drop(column.doubtful_words).min()
            ):
                raise InputError(
                    f"The target {name!r} is {word!r} in {plural(counts[word], 'row')}, which may be a class or "
                    f"mean none. Pass --text {name!r} to keep the class, or --missing {word!r} to drop the rows."
                )
    labels = sheet.categories(name, is_exact=is_text)
    if are_mostly_distinct(labels):
        raise InputError(
            f"The target {name!r} has {len(set(labels)):,} distinct text values, too many to be classes. "
            "Name another with --target."
        )
    return labels


def _has_few_words(column: Any) -> bool:
    """Labels such as 5% and 10%, or 1.5T and 3T, are not numbers to the person who typed them."""
    return bool(column.unit) and len(column.texts) <= min(5, len(column.lines) / 4)


def _whole_if_possible(numbers: np.ndarray, name: str) -> Any:
    y = pd.Series(numbers, name=name)
    return y.astype("Int64") if (y.dropna() % 1 == 0).all() and not (y.abs() > 2**53).any() else y
