"""A model's objective, and the one number that the engine minimises for it."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from metanneal_modeling.analysis.tolerances import Granularity
from metanneal_modeling.expressions.evaluation import Evaluator
from metanneal_modeling.expressions.nodes import Node, in_order, range_of
from metanneal_modeling.expressions.operation import WHOLE
from metanneal_modeling.notation.expression import Expression
from metanneal_modeling.operations.elementwise import cast, elementwise
from metanneal_modeling.stand_ins import Damped, damping_for, with_finite_data
from metanneal_modeling.values import random_cells
from metanneal_modeling.variables import VariableKind

_REAL_TIE = 1e-9
"""Real objectives that differ by less than this share of both their size and their range count as tied."""
_WIDEST_LINEAR = 1e9
_LARGEST_LOGARITHM = 1500


class SearchCost(NamedTuple):
    node: Node
    damping: Damped | None


class Goal(NamedTuple):
    objective: Node
    later: tuple[Node, ...]
    """In strict order."""
    sign: int
    """1 to minimise, and -1 to maximise."""

    @property
    def objectives(self) -> tuple[Node, ...]:
        return self.objective, *self.later

    def is_guided_by_next(self) -> bool:
        """Whether it is something like a maximum, which seldom changes, of an array that the next one reads too."""
        first = self.objective
        if len(first.args) != 1 or first.args[0].size == 1 or first.op.is_linear(first):
            return False
        return first.args[0] in set(in_order(self.later[:1]))

    def _rest(self) -> "Goal":
        return Goal(self.later[0], self.later[1:], self.sign)

    def signed(self, node: Node) -> Node:
        node = cast(node, "i") if node.dtype == "b" else node
        return node if self.sign > 0 else elementwise("negative", node)

    def guiding_cost(self) -> Node:
        """With the model's own numbers and nothing but a small factor on the tie-break, for moves to learn from."""
        cost = self.signed(self.objective)
        if not self.later:
            return cost
        factor = 0.5 / min(max(_width(self.later[0]), 1), _WIDEST_LINEAR) * (1 if cost.dtype == "i" else 1e-6)
        return elementwise("add", cost, elementwise("multiply", self._rest().guiding_cost(), factor))

    def search_cost(self, variables: Sequence[VariableKind]) -> SearchCost:
        """The tie-break takes off less than the least difference between two objectives."""
        (cost,) = with_finite_data([self.signed(self.objective)])
        damping = damping_for(cost, functools.partial(_span, variables))
        ordinary = damping.ordinary if damping else cost
        cost = damping.node(cost) if damping else cost
        if self.later:
            (tie_break,) = with_finite_data([self.signed(self.later[0])])
            tie_break = self._rest().search_cost(variables).node if self.later[1:] else tie_break
            cost = (_wrapped(cost) + _tie_break_scale(ordinary) * _normalised(tie_break)).node
        return SearchCost(cost, damping)


def _wrapped(node: Node) -> Any:
    return Expression(cast(node, "f"), None)


def _width(node: Node) -> float:
    low, high = range_of(node)
    return high - low


def _smallest_number(node: Node) -> float:
    """The size of the least constant below it, or 1 if that is less."""
    constants = (each.data for each in in_order([node]) if each.is_constant and each.dtype == "f")
    return min([1.0, *(float(np.abs(each).min(where=each != 0, initial=1)) for each in constants)])


def _tie_break_scale(objective: Node) -> Any:
    if Granularity().of(objective) == WHOLE:
        return 0.5
    size = abs(_wrapped(objective)) + _smallest_number(objective)
    return _REAL_TIE * np.minimum(size, _width(objective) or 1.0)


def _normalised(tie_break: Node) -> Any:
    """From -1 to 0, in the same order. Under wide or unknown bounds a logarithm keeps small values apart."""
    (low, high), unit, value = range_of(tie_break), _smallest_number(tie_break), _wrapped(tie_break)
    if high - low <= _WIDEST_LINEAR * unit:
        return (value - high) * (1 / (high - low or 1.0))
    return np.sign(value) * np.log1p(abs(value) / unit) * (0.5 / _LARGEST_LOGARITHM) - 0.5


def _span(variables: Sequence[VariableKind], node: Node) -> float:
    """Where no bounds can be inferred, as for `m.apply`, a wide margin around the values of random states."""
    if (width := _width(node)) < math.inf:
        return width
    rng, evaluate = np.random.default_rng(0), Evaluator([cast(node, "f")])
    states = (np.concatenate([random_cells(each, rng) for each in variables]) for _ in range(20))
    return 100 * float(np.abs([evaluate(state)[0] for state in states]).max())
