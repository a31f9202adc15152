"""Finds simple structure in an objective and in conditions, which moves may use to propose better changes."""

from collections.abc import Iterator, Sequence

import numpy as np

from metanneal_modeling.expressions.conditions import Condition
from metanneal_modeling.expressions.nodes import Node, in_order

LOW, HIGH, PRICE, FREE = range(4)
"""The columns of a table of limits. Each unit above FREE costs PRICE."""


def slopes_of(cost: Node) -> dict[Node, np.ndarray]:
    """How much the cost rises with each element of the nodes that it depends on linearly."""
    slopes = {cost: np.ones(1)}

    def add(arg: Node, more: np.ndarray) -> None:
        if not arg.is_constant:
            slopes[arg] = slopes.get(arg, 0) + more

    with np.errstate(all="ignore"):
        for node in reversed(in_order([cost])):
            for arg, more in node.op.slopes(node, slopes[node]) if node in slopes else ():
                add(arg, more)
    return {node: np.nan_to_num(slope) for node, slope in slopes.items()}


def minimises_a_maximum(cost: Node) -> bool:
    """Whether one greatest element, such as a makespan, is a term of the cost."""
    return any(
        node.op.is_maximum and node.size == 1 and slope[0] > 0 for node, slope in slopes_of(cost).items()
    )


def _shifted_elements(side: Node, comparison: Node) -> tuple[Node, np.ndarray, np.ndarray]:
    """A side of a comparison as elements of a node, each plus a constant."""
    elements, shift = comparison.elements_of(side), np.zeros(comparison.size)
    while found := side.op.shift(side):
        inner, constants = found
        shift += 0 if constants is None else constants[elements]
        side, elements = inner, side.elements_of(inner)[elements]
    return side, elements, shift


def _comparisons(conditions: Sequence[Condition]) -> Iterator[tuple[Node, str, Node, Node]]:
    """Each with its symbol and its two sides, the lesser first."""
    for node, is_negated in conditions:
        if not is_negated and (relation := node.op.relation(node)) and relation[0] != "!=":
            yield node, *relation


def no_limits(*shape: int) -> np.ndarray:
    return np.tile([-np.inf, np.inf, 0, np.inf], (*shape, 1))


def limits_on(conditions: Sequence[Condition], slopes: dict[Node, np.ndarray]) -> dict[Node, np.ndarray]:
    """For each element of some nodes, the constants that it must lie between, and what it costs above a third."""
    limits: dict[Node, np.ndarray] = {}

    def rows_of(base: Node) -> np.ndarray:
        return limits[base] if base in limits else limits.setdefault(base, no_limits(base.size))

    for node, symbol, left, right in _comparisons(conditions):
        for side, limit, way in (left, right, 1), (right, left, -1):
            if limit.is_constant:
                base, elements, shift = _shifted_elements(side, node)
                values = node.flat(limit) - shift - way * (symbol == "<" and side.dtype == "i")
                for each in (way, -way) if symbol == "==" else (way,):
                    (np.fmin if each > 0 else np.fmax).at(
                        rows_of(base)[:, HIGH if each > 0 else LOW], elements, values
                    )
    for node, slope in slopes.items():
        base, elements, free = node, np.arange(node.size), np.zeros(node.size)
        if getattr(node.op, "function", None) is np.maximum:
            side, floor = sorted(node.args, key=lambda arg: arg.is_constant)
            if floor.is_constant:
                base, elements, shift = _shifted_elements(side, node)
                free = node.flat(floor) - shift
        if (
            not (base.op.is_elementwise or base.op.rearrange or base.op.variable)
            and (is_paid := slope > 0).any()
        ):
            np.add.at(rows_of(base)[:, PRICE], elements[is_paid], slope[is_paid])
            np.fmin.at(rows_of(base)[:, FREE], elements[is_paid], free[is_paid])
    return limits


def compared_elements(
    conditions: Sequence[Condition], base: Node | None, symbols: Sequence[str]
) -> np.ndarray:
    """The pairs of elements of one node that these comparisons join, the lesser first."""
    pairs = [np.zeros((0, 2), np.int64)]
    for node, symbol, left, right in _comparisons(conditions):
        if symbol in symbols and not right.is_constant:
            (one, first, _), (other, second, _) = (_shifted_elements(side, node) for side in (left, right))
            if one is other is base:
                pairs.append(np.column_stack([first, second]))
    return np.concatenate(pairs)
