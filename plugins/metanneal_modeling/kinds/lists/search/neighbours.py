"""Each item's nearest others. Large tables are read in stripes, which need little memory."""

import numpy as np

_COUNT = 64
_ROWS_AT_ONCE = 256


def is_symmetric(table: np.ndarray) -> bool:
    stripes = (slice(first, first + _ROWS_AT_ONCE) for first in range(0, len(table), _ROWS_AT_ONCE))
    return all(np.array_equal(table[rows, : rows.stop], table[: rows.stop, rows].T) for rows in stripes)


def neighbours_of(items: np.ndarray, table: np.ndarray, transposed: np.ndarray) -> np.ndarray:
    """In either direction, from the nearest on. Without distances there are none."""
    count = min(_COUNT, len(items) - 1) * (len(table) > 1)
    neighbours = np.zeros((items[-1] + 1, count), np.int32)
    for first in range(0, len(items) * bool(count), _ROWS_AT_ONCE):
        rows = items[first : first + _ROWS_AT_ONCE]
        gaps = np.nan_to_num(np.minimum(table[rows], transposed[rows])[:, items].astype(float), copy=False)
        gaps[np.arange(len(rows)), first + np.arange(len(rows))] = np.inf
        nearest = np.argpartition(gaps, count - 1)[:, :count]
        order = np.argsort(np.take_along_axis(gaps, nearest, 1), kind="stable")
        neighbours[rows] = items[np.take_along_axis(nearest, order, 1)]
    return neighbours
