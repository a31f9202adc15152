"""Tells columns that name rows from those that measure them."""

import re

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from metanneal.errors import InputError

_FEWEST_ROWS = 10
_ID_NAME = re.compile(
    r"(?i:(^|[^a-z])(id|uid)$|^id([^a-z]|$)|^(index|idx|key|nr|row|#|unnamed\W*\d*)\.?$)|[a-z](Id|ID)$|^No\.?$"
)
_NUMBER_NAME = re.compile(r"(?i:(^|[^a-z])(no|nr|number|code|key)\.?$)|[a-z](No|Nr|Number|Code|Key)$")
_OTHER_NOTATION = re.compile(r"(?i:[\da-f]{1,8}h?)|\d+(:\d\d)+([.,]\d+)?")
"""Hexadecimal without 0x, or a duration."""


def are_mostly_distinct(texts: np.ndarray) -> bool:
    return len(texts) >= _FEWEST_ROWS and pd.Series(texts, dtype=object).nunique() > 0.5 * len(texts)


def is_identifier(name: str, is_first: bool, values: np.ndarray, target: np.ndarray) -> bool:
    """Refuse a column that looks like one, but predicts the target other than by counting the rows."""
    mend = "Name it in --keep if it is a measurement, or else in --drop."
    if values.dtype == object:
        if not are_mostly_distinct(values):
            return False
        if not all(_OTHER_NOTATION.fullmatch(text) for text in values if text):
            return True
        values = np.unique([f"{text or '':0>20}".lower() for text in values], return_inverse=True)[1]
        is_serial = (np.diff(values) > 0).mean() > 0.9
        mend = "If it is a measurement, write it as plain numbers or as 0x1F. Otherwise name it in --drop."
    else:
        rows, steps = len(values), np.diff(values)
        if (
            rows < _FEWEST_ROWS
            or (values != values.round()).any()
            or values.min() < 0
            or len(np.unique(values)) < 0.9 * rows
        ):
            return False
        counts_rows = values.min() <= 1 and values.max() - values.min() + 1 == rows == len(np.unique(values))
        rises, is_unnamed = (steps > 0).mean() > 0.75, is_first and name == "x0"
        # An "order number" rises or has a fixed length, unlike a "Reynolds number".
        is_regular = (
            counts_rows or (steps > 0).all() or len(f"{values.min():.0f}") == len(f"{values.max():.0f}") > 4
        )
        is_named = _ID_NAME.search(name) or (_NUMBER_NAME.search(name) and is_regular)
        is_large = np.median(values) > 100 * rows
        if not (is_named or (counts_rows and rises) or (is_unnamed and (is_regular or is_large))):
            return False
        is_serial = rises and (is_named or is_large or np.median(steps) <= 3)
        if not (is_serial or is_named or counts_rows):  # Only its size spoke for an identifier.
            return not _predicts(values, target)
    if not is_serial and _predicts(values, target):
        raise InputError(f"The column {name!r} looks like an identifier, but it predicts the target. {mend}")
    return True


def _predicts(values: np.ndarray, target: np.ndarray) -> bool:
    """By a chi-squared test of a few bins of each, which chance passes once in ten thousand times."""
    bins = int(np.clip(np.sqrt(len(values) / 8), 2, 8))
    if pd.Series(target).nunique() > 20 and target.dtype != object:
        target = np.ceil(pd.Series(target).rank(pct=True).to_numpy(float) * bins)
    counts = pd.crosstab(np.argsort(np.argsort(values)) * bins // len(values), target).to_numpy()
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / max(counts.sum(), 1)
    return bool(
        chdtrc(np.prod(np.subtract(counts.shape, 1)), ((counts - expected) ** 2 / expected).sum()) < 1e-4
    )
