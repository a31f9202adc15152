"""All-different, and tables of allowed tuples. They are made of operations that have deltas and linear forms."""

import math
from typing import Any

import numpy as np

from metanneal.errors import InputError
from metanneal_modeling.expressions.data import numbers_in
from metanneal_modeling.expressions.nodes import range_of
from metanneal_modeling.notation.expression import Expression, without_labels, wrapped_data

_MOST_COMPARED, _LARGEST_GRID = 2_000_000, 100_000
_BINS_FOR_EACH_PAIR = 20


def _plain(value: Any) -> Any:
    array = without_labels(value if isinstance(value, Expression) else wrapped_data(value))
    return array.astype(int) if array.dtype == bool else array


def all_different(x: Any, axis: int) -> Any:
    lines: Any = np.moveaxis(_plain(np.stack(x) if isinstance(x, list | tuple) else x), axis, -1)
    (low, high), length, count = range_of(lines.node), lines.shape[-1], math.prod(lines.shape[:-1])
    if lines.dtype == float or not high - low < min(
        _BINS_FOR_EACH_PAIR * length**2, _MOST_COMPARED / max(count, 1)
    ):
        first, second = np.triu_indices(length, 1)
        return (lines[..., first] != lines[..., second]).all(axis=-1)
    bins, size = lines - int(low) if low else lines, int(high - low) + 1
    if count > 1 and lines.size * size <= _MOST_COMPARED:  # Moves can then trace a clash to its own line.
        return ((bins[..., None] == np.arange(size)).sum(axis=-2) <= 1).all(axis=-1)
    bins = bins.reshape(count, length) + size * np.arange(count)[:, None] if count > 1 else bins
    counts = np.bincount(bins.ravel(), minlength=count * size).reshape(*lines.shape[:-1], size)
    return (counts <= 1).all(axis=-1)


def in_table(x: Any, rows: Any) -> Any:
    given = x if isinstance(x, list | tuple) else [x[..., at] for at in range(x.shape[-1])]
    table = np.asarray(rows, object)
    if table.ndim != 2 or table.shape[1] != len(given) or not given:
        raise InputError(
            f"rows must be a matrix with a column for each of the {len(given)} elements of a tuple, but it has the "
            f"shape {table.shape}."
        )
    columns, listed = list(map(_plain, given)), []
    for each, values in zip(given, table.T, strict=True):
        options = getattr(getattr(each, "meaning", None), "options", None)
        listed.append(numbers_in(values) if options is None else options.get_indexer(values))
        if options is not None and (listed[-1] < 0).any():
            raise InputError(f"rows has {values[listed[-1].argmin()]!r}, which is not one of the options.")
    lows, highs = np.array([range_of(each.node) for each in columns]).T
    is_whole = all(each.dtype != float for each in (*columns, *listed))
    if not is_whole or not np.prod(highs - lows + 1) <= _LARGEST_GRID:
        matches = [column[..., None] == values for column, values in zip(columns, listed, strict=True)]
        shape = np.broadcast_shapes(*(each.shape for each in matches))
        return np.stack([np.broadcast_to(each, shape) for each in matches]).all(axis=0).any(axis=-1)
    # A tuple is broken by as many elements as would have to change.
    places, lows = np.column_stack(listed).astype(np.int64), lows.astype(np.int64)
    distance = np.full((highs - lows + 1).astype(int), len(columns))
    distance[*(places[((lows <= places) & (places <= highs)).all(axis=1)] - lows).T] = 0
    for axis in range(len(columns)):
        distance = np.minimum(distance, distance.min(axis, keepdims=True) + 1)
    indices = tuple(each - low if low else each for each, low in zip(columns, lows, strict=True))
    return wrapped_data(distance)[indices] <= 0
