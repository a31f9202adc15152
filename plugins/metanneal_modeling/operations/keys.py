"""The key of a lookup: NumPy's index, with a `Slot` wherever an expression stands."""

from collections.abc import Sequence
from typing import Any

import numpy as np


class Slot:
    """Stands for an expression in the key of a `lookup`."""


def filled_key(key: tuple[Any, ...], indices: Sequence[Any]) -> tuple[Any, ...]:
    remaining = iter(indices)
    return tuple(next(remaining) if item is Slot else item for item in key)


def first_axes(key: tuple[Any, ...], dimensions: int) -> list[int]:
    """For each item of a key, the first axis of the table that it indexes."""
    widths = [_axes_taken(item) for item in key]
    widths = [
        dimensions - sum(widths) if item is ... else width for item, width in zip(key, widths, strict=True)
    ]
    return [sum(widths[:at]) for at in range(len(key))]


def dynamic_axes(key: tuple[Any, ...], dimensions: int) -> list[int]:
    """The axes of the table that the expressions in a lookup's key index."""
    return [axis for item, axis in zip(key, first_axes(key, dimensions), strict=True) if item is Slot]


def is_basic(item: Any) -> bool:
    """Whether it is a slice, an ellipsis or a new axis."""
    return item is None or item is ... or isinstance(item, slice)


def _is_mask(item: Any) -> bool:
    return isinstance(item, np.ndarray) and item.dtype == bool


def _axes_taken(item: Any) -> int:
    return item.ndim if _is_mask(item) else int(item is not None and item is not ...)


def axes_after_indices(key: tuple[Any, ...], dimensions: int, of_result: int) -> int:
    """How many axes of a result follow those of the index arrays, by NumPy's rule. The key has no `Slot`."""
    advanced = [at for at, item in enumerate(key) if not is_basic(item)]
    first, before = advanced[0], 0
    if advanced[-1] - first < len(advanced):
        before = first_axes(key, dimensions)[first] + sum(item is None for item in key[:first])
    return of_result - before - max(1 if _is_mask(key[at]) else np.ndim(key[at]) for at in advanced)
