"""Finds rows that were copied, as by joining files twice or by oversampling, and tells them from chance repeats."""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from metanneal.learning.dependence.columns import codes_of, measurements, ranks

_LEAST_SHARE = 0.03
"""Fewer copies than this share of the rows cannot move a score by as much as its own noise."""
_FEWEST_DISTINCT = 30
_LEAST_AGREEING = 0.8
"""Copies have the same target. Rows that only have the same features are separate observations."""
_UNLIKELY, _MARGIN = 0.15, 3
"""Rows to which chance gives fewer repeats than the first must have the second times what it gives."""
_PROBED_ROWS, _CLOSE = 1000, 0.06
"""Rows are close if their ranks differ by less than this share of the table. Unrelated rows differ by 0.4."""


class _Column(NamedTuple):
    codes: np.ndarray
    least_share: float
    """The chance that even a value seen once comes up again, given how finely the column is measured."""


def copies_in(columns: Collection[np.ndarray], target: np.ndarray) -> np.ndarray | None:
    """A number for each row that it shares with its copies, or None if the table has no copies to speak of."""
    if any(len(np.unique(each)) > (1 - _LEAST_SHARE) * len(each) for each in measurements(columns)[:3]):
        return None
    keys = _keys(map(codes_of, columns))
    _, firsts, originals, counts = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    repeats, enough = counts - 1, _LEAST_SHARE * len(keys)
    disagreeing = np.count_nonzero(target != target[firsts][originals])
    if len(counts) < _FEWEST_DISTINCT or disagreeing > (1 - _LEAST_AGREEING) * repeats.sum():
        return None
    if repeats.max() > repeats.sum() / 2:  # One state that keeps coming back, such as an idle machine's.
        rows = np.flatnonzero(originals == repeats.argmax())
        originals[rows[1:]] = len(counts) + np.arange(len(rows) - 1)
        repeats[repeats.argmax()] = 0
    if repeats.sum() < enough:
        return None
    finest_first = sorted(
        _columns(values[firsts] for values in columns), key=lambda column: column.least_share
    )
    chances = np.maximum(*(_chance_repeats(_without_derived(finest_first[::step])) for step in (1, -1)))
    expected = chances[chances < _UNLIKELY].sum()
    excess = repeats[chances < _UNLIKELY].sum() - _MARGIN * (expected + np.sqrt(expected))
    return originals if excess >= enough else None


def replicates_in(columns: Collection[np.ndarray]) -> np.ndarray | None:
    """A number for each short run of nearly equal rows, as where each specimen was measured three times."""
    varied = [
        each for each in measurements(columns) if len(np.unique(each[:_PROBED_ROWS])) >= _FEWEST_DISTINCT
    ]
    if len(varied) < 2:
        return None

    def distances(rows: slice, lag: int) -> np.ndarray:
        ranked = (ranks(values[rows]) for values in varied)
        return np.sqrt(sum(np.square(each[lag:] - each[:-lag]) for each in ranked) / len(varied))

    near, far = (distances(slice(_PROBED_ROWS), lag) for lag in (1, 10))
    is_close = near < _CLOSE
    # The other steps are jumps. In a sorted table they are small too.
    if not (
        max(0.3, 5 * (far < _CLOSE).mean()) < is_close.mean() < 0.9
        and np.median(near[~is_close]) > 3 * _CLOSE
    ):
        return None
    return np.append(0, np.cumsum(distances(slice(None), 1) > 1.5 * _CLOSE))


def _hashes(position: int, codes: np.ndarray) -> np.ndarray:
    return pd.util.hash_array(codes.astype(np.int64) + (position << 32))


def _keys(columns: Iterable[np.ndarray]) -> Any:
    """A hash of each row. It is a sum, so that one column's part can be taken out again."""
    return sum(_hashes(position, codes) for position, codes in enumerate(columns))


def _columns(table: Iterable[np.ndarray]) -> list[_Column]:
    """Adjacent flags of which at most one is set are one category, one-hot encoded."""
    columns: list[_Column] = []
    after_flag = False
    for values in table:
        codes = codes_of(values)
        levels = int(codes.max()) + 1
        if after_flag and levels == 2 and not (columns[-1].codes * codes).any():
            earlier = columns.pop().codes
            codes = earlier + codes * (earlier.max() + 1)
        after_flag, steps = levels == 2, codes.max() + 1.0
        if (
            levels > 2
            and values.dtype.kind == "f"
            and len(known := np.unique(values[np.isfinite(values)])) > 1
        ):
            steps = max(steps, 2 * np.ptp(np.quantile(known, [0.25, 0.75])) / np.diff(known).min())
        columns.append(_Column(codes, 1 / steps))
    return columns


def _without_derived(columns: list[_Column]) -> list[_Column]:
    """A column without which the rows are still distinct may follow from the others, and then proves nothing."""
    keys, kept = _keys(column.codes for column in columns), []
    for position, column in enumerate(columns):
        without = keys - _hashes(position, column.codes)
        if len(pd.unique(without)) == len(keys):
            keys = without
        else:
            kept.append(column)
    return kept


def _chance_repeats(columns: list[_Column]) -> np.ndarray:
    """For each distinct row, how many equal ones chance would give.

    It is the larger of two estimates: with all columns independent, and with just one column drawn again among
    the rows that match in all the others.
    """
    keys = _keys(column.codes for column in columns)
    by_one, by_all = np.zeros(len(keys)), np.full(len(keys), float(len(keys)))
    for position, (codes, least_share) in enumerate(columns):
        shares = np.maximum((np.bincount(codes)[codes] - 1) / len(keys), least_share)
        others = pd.factorize(keys - _hashes(position, codes))[0]
        by_one = np.maximum(by_one, (np.bincount(others)[others] - 1) * shares / (1 - shares))
        by_all *= shares
    return np.maximum(by_one, by_all)
