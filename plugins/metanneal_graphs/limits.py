"""Limits on the size of inputs, and checks of the numbers in them."""

from typing import Any

import numpy as np

from metanneal.errors import InputError

MAX_NODES = 10_000_000
MAX_EDGES = 200_000_000
MAX_MATRIX_CITIES = 10_000
"""The most cities whose distances are stored as a matrix."""
MAX_MAGNITUDE = 1e100
"""Sums of numbers up to this size, and of their squares, cannot overflow."""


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
    if not numbers.size or -MAX_MAGNITUDE <= numbers.min() <= numbers.max() <= MAX_MAGNITUDE:
        return None
    return tuple(map(int, np.unravel_index(np.argmin(np.abs(numbers) <= MAX_MAGNITUDE), numbers.shape)))


def check_square(shape: tuple[int, ...], name: str, most: int) -> None:
    if len(shape) != 2 or shape[0] != shape[1]:
        raise InputError(f"{name} must be a square matrix, not of shape {shape}.")
    if not 1 <= shape[0] <= most:
        raise InputError(f"{name} must have from 1 to {most:,} rows, not {shape[0]:,}.")
