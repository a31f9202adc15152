"""By how much a comparison of reals may be off. It follows the size of that row's own numbers."""

import numpy as np

from metanneal_modeling.expressions.bounds import bounds_of
from metanneal_modeling.expressions.building import elementwise, with_args
from metanneal_modeling.expressions.nodes import Node, constant, in_order

ROUNDING = 2.0**-48
"""Of the terms of a row: sixteen times the spacing of reals, so that 0.1 + 0.2 <= 0.3 holds."""
_MOST_ROUNDING = 0.25
"""Whole numbers differ by more."""
_EQUALITY, _LARGE_EQUALITY = 1e-6, 1e-9
"""A search cannot meet an equality of real variables exactly. These are shares of a small and a large row."""

_KEEPING_WHOLE = (
    "add",
    "subtract",
    "multiply",
    "square",
    "negative",
    "absolute",
    "minimum",
    "maximum",
    "where",
)
_ROUNDING_OPERATIONS = ("floor", "ceil", "rint", "trunc", "sign", "floor_divide", "to_f")
WHOLE, DISCRETE, CONTINUOUS = range(3)


class Granularity:
    """Whether reals are all whole numbers, can take only some values, or follow a real variable."""

    def __init__(self) -> None:
        self._known: dict[Node, int] = {}

    def of(self, root: Node) -> int:
        for node in in_order([root], lambda node: node.dtype != "f" or node in self._known):
            self._known[node] = self._inferred(node, max((self.of(arg) for arg in node.args), default=WHOLE))
        return self._known.get(root, WHOLE)

    def _inferred(self, node: Node, of_args: int) -> int:
        match node.op:
            case "variable":
                return CONTINUOUS
            case "constant":
                return WHOLE if (node.data == np.floor(node.data)).all() else DISCRETE
            case "elementwise" if node.data in _ROUNDING_OPERATIONS:
                return WHOLE
            case "elementwise" if node.data in _KEEPING_WHOLE:
                return of_args
            case "elementwise" | "apply" | "procedure":
                return max(of_args, DISCRETE)
        return of_args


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
        for node in in_order([root], lambda node: node in self._sizes or not _passes_sizes_on(node)):
            args = [self._sizes.get(arg) or _absolute(arg) for arg in node.args]
            if node.op == "elementwise" and node.data in ("subtract", "negative"):
                self._sizes[node] = elementwise("add", *args) if len(args) > 1 else args[0]
            else:
                self._sizes[node] = with_args(
                    node, [node.args[0], args[1]] if node.op == "bincount" else args
                )
        return self._sizes.get(root) or _absolute(root)


def _limit(left: Node, right: Node) -> np.ndarray | None:
    """The size of a constant side, unless that is all zeros."""
    sizes = (np.abs(side.data) for side in (left, right) if side.is_constant and side.data.any())
    return next((np.where(each < np.inf, each, 0) for each in sizes), None)


def _absolute(node: Node) -> Node:
    return elementwise("absolute", node)


def _passes_sizes_on(node: Node) -> bool:
    if node.dtype != "f":
        return False
    if node.op == "elementwise":
        return node.data in ("add", "subtract", "negative", "multiply") or (
            node.data == "divide" and node.args[1].is_constant
        )
    adds_up = (node.op, node.data) == ("accumulate", "add") or (node.op == "reduce" and node.data[0] == "sum")
    return adds_up or node.op in ("view", "concatenate", "bincount")
