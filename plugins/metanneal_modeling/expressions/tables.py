"""Large constant tables that kernels read directly, such as distances. They do not count as terms."""

from typing import Any

import numpy as np

from metanneal.errors import InputError, InputTypeError
from metanneal_modeling.expressions.data import check_is_plain
from metanneal_modeling.expressions.nodes import MAX_TABLE_SIDE


def compact(table: np.ndarray) -> np.ndarray:
    """A copy in 32 bits if its whole numbers fit, since look-ups in a large table wait for memory."""
    if table.dtype.kind == "f":
        return table.astype(np.float64, order="C")
    fits = table.min(initial=0) > -(2**31) and table.max(initial=0) < 2**31
    return table.astype(np.int32 if fits else np.int64, order="C")


def square_table(name: str, given: Any, side: int) -> np.ndarray:
    """A compact copy of a constant matrix with at least `side` rows. It does not count as terms."""
    if node := getattr(given, "node", None):
        if not node.is_constant:
            raise InputTypeError(f"{name} must be a constant matrix, but it depends on a variable.")
        given = node.data
    check_is_plain(given)
    try:
        table = np.asarray(given)
    except ValueError:
        raise InputError(f"The rows of {name} differ in length. Give a square matrix.") from None
    if table.dtype.kind not in "biuf":
        raise InputTypeError(f"{name} must be a dense matrix of numbers, not {given!r:.60}.")
    if table.ndim != 2 or len(table) != table.shape[1] or len(table) < side:
        raise InputError(
            f"{name} must be a square matrix with a row for each number up to {side - 1}, "
            f"but its shape is {table.shape}."
        )
    if len(table) > MAX_TABLE_SIDE:
        raise InputError(
            f"{name} has {len(table):,} rows, and the limit is {MAX_TABLE_SIDE:,}. Split the problem."
        )
    if np.isnan(table.min()):
        raise InputError(
            f"{name} has NaN at index {tuple(np.argwhere(np.isnan(table))[0].tolist())}. Fill it in."
        )
    return compact(table)


def read_only(array: np.ndarray) -> np.ndarray:
    """Unpickled arrays are writeable again, and compiled code would take them for another type."""
    array.flags.writeable = False
    return array


def with_read_only_arrays(kernel: Any) -> Any:
    """A named tuple of constants, also those in the named tuples within it."""
    if isinstance(kernel, tuple):
        return type(kernel)(*map(with_read_only_arrays, kernel))
    return read_only(kernel) if isinstance(kernel, np.ndarray) else kernel
