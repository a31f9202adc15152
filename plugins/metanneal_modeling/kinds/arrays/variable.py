"""The four kinds of array."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from metanneal.parts import check_whole
from metanneal_modeling.expressions.conditions import Condition
from metanneal_modeling.expressions.nodes import Node
from metanneal_modeling.kinds.arrays.balance import Balance
from metanneal_modeling.kinds.arrays.elements import Assign, Eject, Swap, SwapRelated
from metanneal_modeling.kinds.arrays.grids import Fill, SwapLines, SwapStretches
from metanneal_modeling.kinds.arrays.groups import Regroup, costs_of_options
from metanneal_modeling.kinds.arrays.pivot import Pivot
from metanneal_modeling.kinds.arrays.quantities import Extrapolate, Shift, Transfer
from metanneal_modeling.kinds.arrays.together import AssignTogether, SwapTogether
from metanneal_modeling.kinds.screening.move import Screen
from metanneal_modeling.labels.meaning import declared_index
from metanneal_modeling.notation.expression import Expression
from metanneal_modeling.variables import VariableKind

_ELEMENT_MOVES = (
    Assign(),
    Swap(),
    SwapRelated(),
    Eject(),
    Screen(),
    AssignTogether(),
    SwapTogether(),
    Balance(),
)
_GRID_MOVES = tuple(move(axis=axis) for move in (Fill, SwapLines, SwapStretches) for axis in range(3))


@attrs.frozen(eq=False, kw_only=True)
class _WholeArray(VariableKind):
    is_independent = True

    def random_values(self, rng: np.random.Generator) -> np.ndarray:
        if self.allowed is None:
            return rng.integers(*self.flat_bounds(), endpoint=True)
        ranks = rng.integers(self.allowed.sum(axis=1))
        return (self.allowed.cumsum(axis=1) > ranks[:, None]).argmax(axis=1)


@attrs.frozen(eq=False, kw_only=True)
class Bits(_WholeArray):
    is_categorical = is_binary = True

    def default_moves(self) -> Sequence[Any]:
        return *_ELEMENT_MOVES, *_GRID_MOVES


@attrs.frozen(eq=False, kw_only=True)
class Choices(_WholeArray):
    is_categorical = True

    def default_moves(self) -> Sequence[Any]:
        return *_ELEMENT_MOVES, Regroup(), *_GRID_MOVES

    def guide(self, handle: Expression, cost: Node, conditions: Sequence[Condition]) -> Any:
        return costs_of_options(cost, handle.node, int(self.high) + 1)


@attrs.frozen(eq=False, kw_only=True)
class Integers(_WholeArray):
    is_quantity = True

    def default_moves(self) -> Sequence[Any]:
        return *_ELEMENT_MOVES, *_GRID_MOVES, Transfer(), Pivot()


@attrs.frozen(eq=False, kw_only=True)
class Reals(VariableKind):
    is_real = is_quantity = is_independent = True

    def random_values(self, rng: np.random.Generator) -> np.ndarray:
        (low, high), share = self.flat_bounds(), rng.random(self.size)
        return np.clip((1 - share) * low + share * high, low, high)

    def default_moves(self) -> Sequence[Any]:
        return Shift(), Transfer(), Extrapolate(), Balance(), Pivot()


def bits(shape: Any) -> Bits:
    """An array of 0 and 1."""
    return Bits(shape=shape, low=0, high=1)


def choices(shape: Any, options: Any, allowed: Any = None) -> Choices:
    """An array of 0 to `options` - 1, in no order."""
    labels = declared_index("options", options, takes_words=True)
    count = check_whole("options", options if labels is None else len(labels), 1, 2**52)
    return Choices(shape=shape, low=0, high=count - 1, allowed=allowed, options=labels)


def integers(shape: Any, low: Any, high: Any) -> Integers:
    """An array of whole numbers."""
    return Integers(shape=shape, low=low, high=high)


def reals(shape: Any, low: Any, high: Any) -> Reals:
    """An array of real numbers."""
    return Reals(shape=shape, low=low, high=high)
