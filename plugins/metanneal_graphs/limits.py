"""The largest inputs that are taken, and the check of the numbers in them."""

from typing import Any

import numpy as np

from metanneal.errors import InputError

MOST_NODES = 10_000_000
MOST_EDGES = 200_000_000
MOST_TABULATED = 10_000
"""Cities whose distances are held as a matrix."""
LARGEST = 1e100
"""No sum of such numbers, or of their squares, overflows."""


def as_numbers(values: Any, name: str) -> np.ndarray:
    """A C-contiguous float64 copy."""
    try:
        given = np.asarray(values)
        if given.dtype.kind in "biufO":
            return np.array(given, np.float64, order="C")
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"{name} must be real numbers, in rows of equal length; not {values!r:.60}.")


def first_unusable(numbers: np.ndarray) -> tuple[int, ...] | None:
    """The index of the first number that is NaN, infinite or too large."""
    if not numbers.size or -LARGEST <= numbers.min() <= numbers.max() <= LARGEST:
        return None
    return tuple(map(int, np.unravel_index(np.argmin(np.abs(numbers) <= LARGEST), numbers.shape)))


def check_square(shape: tuple[int, ...], name: str, most: int) -> None:
    if len(shape) != 2 or shape[0] != shape[1]:
        raise InputError(f"{name} must be a square matrix, not of shape {shape}.")
    if not 1 <= shape[0] <= most:
        raise InputError(f"{name} must have from 1 to {most:,} rows, not {shape[0]:,}.")
