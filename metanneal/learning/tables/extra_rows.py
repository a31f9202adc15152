"""Rows inside a table that are not data: totals, means, and the header once more."""

import re
from collections.abc import Collection

import numpy as np

from metanneal.errors import InputError
from metanneal.learning.tables.column import Column

_SUMMARY = re.compile(
    r"\b((sub-?)?tota(l|ls|le|al|ux)|sum|summe|suma|somme|gesamt\w*|average|avg|mean|mittelwert|moyenne|итого)\b|合计|合計",
    re.IGNORECASE,
)
_LEAST_AGREEING = 0.8
"""If fewer of the labelled rows add up, the label is a category, as in good, average and poor."""
_LAST_ROWS = 3
_FEWEST_ROWS = 5
"""A last row without a label counts as a total only if at least this many add up to it."""


def repeated_headers(columns: Collection[Column]) -> np.ndarray:
    """For each row, whether it repeats the columns' names, as where files were joined."""
    matches = sum(column.rows_with(column.texts == column.name).astype(int) for column in columns)
    return np.asarray(matches) >= max(len(columns) - 1, 2)


def summary_rows(columns: Collection[Column]) -> np.ndarray:
    """For each row, whether it is shown to be a sum or a mean of others. Refuse a last row that only claims so."""
    is_labelled = np.any([_labels_in(column) for column in columns], axis=0)
    is_summary, last = np.zeros(len(is_labelled), bool), len(is_labelled) - 1
    labelled = np.flatnonzero(is_labelled)
    candidates = np.union1d(labelled, [last])
    votes = np.zeros((3, len(candidates)), int)
    for column in columns:
        votes += _votes(column.rough_numbers(), candidates, is_labelled)
    measured, sums, means = votes
    is_summary[candidates] = np.where(
        is_labelled[candidates],
        (measured > 0) & (2 * np.maximum(sums, means) >= measured),
        (sums >= min(2, len(columns) - 1)) & (2 * sums > measured) & (last >= _FEWEST_ROWS),
    )
    doubtful = labelled[~is_summary[labelled]]
    if len(doubtful) > (1 - _LEAST_AGREEING) * len(labelled) and doubtful[0] <= last - _LAST_ROWS:
        is_summary[:last] = False
        is_summary[last] &= sums[-1] > 1
    if len(doubtful) and doubtful[0] > last - _LAST_ROWS and doubtful[0] >= _FEWEST_ROWS:
        raise InputError(
            f"Line {next(iter(columns)).lines[doubtful[0]]} is labelled like a total, but its numbers do not add up. "
            f"Pass --footer {last + 1 - doubtful[0]} to leave it out, or --footer 0 to keep it."
        )
    return is_summary


def _labels_in(column: Column) -> np.ndarray:
    joined = "\n".join(column.texts)
    if not re.search(r"[^-+.,\d\n]", joined) or not _SUMMARY.search(joined):
        return np.zeros(len(column.lines), bool)
    return column.rows_with([len(text) < 40 and bool(_SUMMARY.search(text)) for text in column.texts])


def _votes(values: np.ndarray, candidates: np.ndarray, is_labelled: np.ndarray) -> np.ndarray:
    """For each candidate, whether it has a number here; whether that is a sum of rows above; and whether a mean."""
    is_data, own = np.isfinite(values) & ~is_labelled, values[candidates]
    data = np.where(is_data, values, 0)
    with np.errstate(all="ignore"):
        counts, totals, nonzero = (_sums_above(each, candidates) for each in (is_data, data, data != 0))
        # Each row may have been rounded on its own. A mean is often shown with few digits.
        is_sum = (np.abs(totals - own) < 1e-3 * np.abs(own)) & (nonzero > 1)
        spread = data[is_data].std() if is_labelled.any() and is_data.any() else 0
        is_mean = (np.abs(totals / counts - own) < 0.01 * spread) & (counts > 1)
    return np.array([np.isfinite(own), is_sum.any(axis=0), is_mean.any(axis=0)])


def _sums_above(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each of `rows`, the sum of all values above it, and that of those since the one before."""
    blocks = np.add.reduceat(values, np.append(0, rows), dtype=float)[:-1] * (rows > 0)
    return np.array([np.cumsum(blocks), blocks])
