"""Operations that bring their own incremental code, such as a walk along lists or the timing of a schedule."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from metanneal.errors import InputError, InputTypeError
from metanneal_modeling.expressions.nodes import Node, check_is_plain

MAX_TABLE_SIDE = 20_000
BLOCK_OF_INPUT, FIRST_OF_INPUT = range(2)


class Placement(NamedTuple):
    """Where a procedure's cells lie in memory. Its journaled words follow them, and then its scratch words."""

    block: int
    first: int
    inputs: np.ndarray
    """For each input, its block and its first cell."""
    watched: np.ndarray
    """The elements that later stages read. Only those need to be kept up to date."""

    def input_first(self, number: int) -> int:
        return int(self.inputs[number, FIRST_OF_INPUT])


class Procedure(ABC):
    """Its inputs and its result are vectors. Counted from the end, each element depends on that of each input."""

    journaled_words = 0
    """Of its own, which are undone with a rejected change."""

    @property
    def scratch_words(self) -> int:
        """Of its own, which nothing else touches."""
        return 0

    @abstractmethod
    def value(self, *inputs: np.ndarray) -> Any:
        """In plain Python and NumPy, which defines what it means."""

    @abstractmethod
    def kernel(self, placement: Placement, memory: Any) -> Any:
        """With `run(memory, count, fresh)`, which marks the cells that it writes and returns their new count."""

    def may_be_greatest(self, node: Node, elements: np.ndarray, addend: Node) -> np.ndarray:
        """For these elements of the result, whether each plus its addend may exceed all the others."""
        return np.ones(elements.shape, bool)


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
