"""Tells columns that name rows or subjects from those that measure them."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

_FEWEST_ROWS = 10
_FEWEST_SUBJECTS = 5
_ID_NAME = re.compile(
    r"(?i:(^|[^a-z])(id|uid)$|^id([^a-z]|$)|^(index|idx|key|nr|row|#|unnamed\W*\d*)\.?$)|[a-z](Id|ID)$|^No\.?$"
)
_NUMBER_NAME = re.compile(r"(?i:(^|[^a-z])(no|nr|number|code|key)\.?$)|[a-z](No|Nr|Number|Code|Key)$")
_SUBJECT_NAME = re.compile(
    r"(^|[^a-z])(subject|subj|patient|participant|person|user|customer|client|student|speaker|animal|mouse|rat|chick"
    r"|device|sensor|machine|specimen|household|session|batch|site)s?([^a-z]*(id|no|nr|number|code|name))?[^a-z]*$",
    re.IGNORECASE,
)


def is_identifier(name: str, is_first: bool, values: np.ndarray) -> bool:
    rows = len(values)
    if rows < _FEWEST_ROWS:
        return False
    if values.dtype == object:
        return bool(pd.Series(values, dtype=object).nunique() > 0.5 * rows)
    if not (values == np.round(values)).all() or len(np.unique(values)) < 0.9 * rows:
        return False
    steps = np.diff(values)
    # An "order number" rises or has a fixed length, unlike a "Reynolds number".
    is_serial = bool((steps > 0).all()) or (
        values.min() > 0 and len(str(int(values.min()))) == len(str(int(values.max()))) > 4
    )
    counts_rows = values.min() in (0, 1) and values.max() - values.min() + 1 == rows == len(np.unique(values))
    if is_first and name == "x0":
        return bool(counts_rows or is_serial or np.median(values) > 100 * rows)
    return bool(
        _ID_NAME.search(name)
        or (counts_rows and (steps == 1).all())
        or (_NUMBER_NAME.search(name) and (is_serial or counts_rows))
    )


def likely_subject(columns: Mapping[str, np.ndarray]) -> tuple[str, int] | None:
    """A column whose values each stand for several rows, and their number.

    Either its name says so, or its rows come in blocks within which some measurement never changes.
    """
    unnamed = None
    for name, values in columns.items():
        if values.dtype != object and not (values == np.round(values)).all():
            continue
        codes, distinct = pd.factorize(values)
        if not _FEWEST_SUBJECTS <= len(distinct) <= len(values) / 1.5:
            continue
        if _SUBJECT_NAME.search(name) or _ID_NAME.search(name):
            return name, len(distinct)
        is_inside = codes[1:] == codes[:-1]
        if not unnamed and len(distinct) >= _FEWEST_ROWS and (~is_inside).sum() < len(distinct):
            others = (each for other, each in columns.items() if other != name and each.dtype != object)
            if any(
                not np.diff(each)[is_inside].any() and len(np.unique(each)) > len(distinct) / 2
                for each in others
            ):
                unnamed = name, len(distinct)
    return unnamed
