"""By how much a comparison of reals may be off. It follows the size of that row's own numbers."""

import numpy as np

from metanneal_modeling.expressions.data import constant
from metanneal_modeling.expressions.nodes import Node, bounds_of, in_order
from metanneal_modeling.expressions.operation import WHOLE
from metanneal_modeling.operations.elementwise import elementwise

ROUNDING = 2.0**-48
"""Of the terms of a row: sixteen times the spacing of reals, so that 0.1 + 0.2 <= 0.3 holds."""
_MOST_ROUNDING = 0.25
"""Whole numbers differ by more."""
_EQUALITY, _LARGE_EQUALITY = 1e-6, 1e-9
"""A search cannot meet an equality of real variables exactly. These are shares of a small and a large row."""


class Granularity:
    """Whether reals are all whole numbers, can take only some values, or follow a real variable."""

    def __init__(self) -> None:
        self._known: dict[Node, int] = {}

    def of(self, root: Node) -> int:
        for node in in_order([root], lambda node: node.dtype != "f" or node in self._known):
            self._known[node] = node.op.granularity(max(map(self.of, node.args), default=WHOLE))
        return self._known.get(root, WHOLE)


class Tolerances:
    """The search allows a little less than the final verdict, which adds up in another order."""

    def __init__(self, for_search: bool) -> None:
        self.for_search = for_search
        self._sizes: dict[Node, Node] = {}

    def of_rounding(self, left: Node, right: Node) -> Node:
        share = ROUNDING if self.for_search else 4 * ROUNDING
        return elementwise("minimum", elementwise("multiply", self._size(left, right), share), _MOST_ROUNDING)

    def of_equality(self, left: Node, right: Node) -> Node:
        low, high = bounds_of(elementwise("subtract", left, right))
        scale = np.minimum(np.maximum(-low, high), 1)
        limit = _limit(left, right)
        if limit is None:
            size = self._size(left, right)
        else:
            size, scale = constant(limit), np.where(limit > 0, np.minimum(limit, 1), scale)
        allowed = elementwise("maximum", elementwise("multiply", size, _LARGE_EQUALITY), _EQUALITY * scale)
        return allowed if self.for_search else elementwise("multiply", allowed, 1.001)

    def _size(self, left: Node, right: Node) -> Node:
        """A constant limit gives the size at no cost in a step."""
        if self.for_search and (limit := _limit(left, right)) is not None:
            return constant(limit)
        return elementwise("add", self._terms(left), self._terms(right))

    def _terms(self, root: Node) -> Node:
        """The sum of the sizes of what it adds up, which its rounding error follows even where they cancel."""
        for node in in_order(
            [root], lambda node: node in self._sizes or node.dtype != "f" or not node.op.adds_up(node)
        ):
            carried = node.op.carried(node) or ()
            args = [
                self._sizes.get(arg) or _absolute(arg) if at in carried else arg
                for at, arg in enumerate(node.args)
            ]
            self._sizes[node] = node.op.on_sizes(node, args)
        return self._sizes.get(root) or _absolute(root)


def _limit(left: Node, right: Node) -> np.ndarray | None:
    """The size of a constant side, unless that is all zeros."""
    sizes = (np.abs(side.data) for side in (left, right) if side.is_constant and side.data.any())
    return next((np.where(each < np.inf, each, 0) for each in sizes), None)


def _absolute(node: Node) -> Node:
    return elementwise("absolute", node)
