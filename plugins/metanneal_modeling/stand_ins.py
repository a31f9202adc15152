"""What the search sees in place of huge and infinite numbers. Answers are judged by the model's own."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from metanneal.parts import HugeNumbers
from metanneal_modeling.expressions.data import constant
from metanneal_modeling.expressions.nodes import Node, in_order
from metanneal_modeling.expressions.operation import max_abs
from metanneal_modeling.notation.expression import Expression
from metanneal_modeling.operations.elementwise import cast, elementwise

_INFINITE = 1e300
"""Sums of larger numbers overflow."""
_STAND_IN = 2.0**20
"""Times the range of the ordinary costs. Huge costs that differ by more than its inverse keep their order."""
_GAP = 2.0**24
_SAMPLE = 1000


def _rewritten(roots: Sequence[Node], replacement: Callable[[Node], Node], is_kept: Any = None) -> list[Node]:
    new: dict[Node, Node] = {}
    for node in in_order(roots, is_kept or (lambda node: False)):
        new[node] = replacement(node.with_args([new.get(arg, arg) for arg in node.args]))
    return [new.get(root, root) for root in roots]


def with_finite_data(roots: Sequence[Node]) -> list[Node]:
    """Infinity becomes a number beyond all others, so that the search can count how often it is met."""
    tables = [
        table for node in in_order(roots) if node.dtype == "f" and (table := node.op.numbers()) is not None
    ]
    largest = max((each for each in map(max_abs, tables) if each < _INFINITE), default=0)
    beyond = min(max(1e100, 1e20 * largest), _INFINITE)

    def finite(node: Node) -> Node:
        table = node.op.numbers() if node.dtype == "f" else None
        is_infinite = table is not None and max_abs(table) >= _INFINITE
        if node.is_constant and is_infinite:
            return constant(np.where(abs(node.data) < _INFINITE, node.data, np.sign(node.data) * beyond))
        if is_infinite or node.op.may_return_infinity:
            return elementwise("minimum", node, beyond)
        return node

    return _rewritten(roots, finite)


class Damped(NamedTuple):
    """A cost as its ordinary part, plus the logarithm of what huge numbers add. That leaves digits for both."""

    huge: HugeNumbers
    ordinary: Node
    stand_in: float

    def node(self, cost: Node) -> Node:
        return self._damped(*(Expression(cast(each, "f"), None) for each in (cost, self.ordinary))).node

    def number(self, cost: float) -> float:
        with np.errstate(divide="ignore"):
            return float(self._damped(cost, self.huge.remainders(np.array([cost]))[0]))

    def _damped(self, cost: Any, ordinary: Any) -> Any:
        excess = (cost - ordinary) / self.stand_in
        damped = ordinary + self.stand_in * np.sign(excess) * (1 + np.log(abs(excess)))
        return np.where(abs(excess) <= 1, cost, damped)


def damping_for(cost: Node, span_of: Callable[[Node], float]) -> Damped | None:
    """None unless some of the cost's numbers would drown the others in rounding errors."""

    def is_kept(node: Node) -> bool:
        return node.dtype == "b"

    tables = [table for node in in_order([cost], is_kept) if (table := node.op.numbers()) is not None]
    if max(map(max_abs, tables), default=0) < _GAP:
        return None
    # Variables count in ones, even where no constant says so. A gap shows in any sample that has the extremes.
    samples = [
        [*each.ravel()[:: each.size // _SAMPLE + 1], each.min(initial=0), each.max(initial=0)]
        for each in tables
    ]
    huge = HugeNumbers.among(np.concatenate([[1], *samples]), _GAP)
    huge = huge and HugeNumbers.among(np.concatenate([[1], *(each.ravel() for each in tables)]), _GAP)
    if huge is None:
        return None

    def ordinary(node: Node) -> Node:
        table = node.op.numbers()
        if table is None or not (np.abs(table, dtype=float) >= huge.unit).any():
            return node
        return Node(node.op.with_numbers(huge.remainders(table)), node.args, node.shape, node.dtype)

    (rest,) = _rewritten([cost], ordinary, is_kept)
    stand_in = _STAND_IN * span_of(rest)
    return Damped(huge, rest, stand_in) if 0 < 1000 * stand_in < huge.unit else None
