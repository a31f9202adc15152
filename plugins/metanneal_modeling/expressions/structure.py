"""Finds simple structure in an objective and in conditions, which moves may use to propose better changes."""

from collections.abc import Iterator, Sequence

import numpy as np

from metanneal_modeling.expressions.amounts import Condition
from metanneal_modeling.expressions.nodes import Node, in_order

_CASTS = ("to_f", "to_i")


def _elements_of(arg: Node, node: Node) -> np.ndarray:
    """For each element of a view or an elementwise operation, the element of `arg` that it reads."""
    own = np.arange(arg.size).reshape(arg.shape)
    return np.ravel(node.data(own) if node.op == "view" else np.broadcast_to(own, node.shape))


def _flat(constant: Node, node: Node) -> np.ndarray:
    return np.broadcast_to(constant.data, node.shape).ravel().astype(float)


def _partial_derivatives(node: Node) -> list[tuple[Node, np.ndarray | float]]:
    """By each argument in which an elementwise operation is linear."""
    first, last = node.args[0], node.args[-1]
    match node.data:
        case "add" | "subtract":
            return [(first, 1.0), (last, 1.0 if node.data == "add" else -1.0)]
        case "negative" | "invert":
            return [(first, -1.0)]
        case "to_f" | "to_i":
            return [(first, 1.0)]
        case "multiply" if first.is_constant:
            return [(last, _flat(first, node))]
        case "multiply" | "divide" if last.is_constant:
            return [(first, _flat(last, node) ** (1 if node.data == "multiply" else -1))]
        case "where" if node.args[1].is_constant and last.is_constant:
            return [(first, _flat(node.args[1], node) - _flat(last, node))]
    return []


def slopes_of(cost: Node) -> dict[Node, np.ndarray]:
    """How much the cost rises with each element of the nodes that it depends on linearly."""
    slopes = {cost: np.ones(1)}

    def add(arg: Node, more: np.ndarray) -> None:
        if not arg.is_constant:
            slopes[arg] = slopes.get(arg, 0) + more

    with np.errstate(all="ignore"):
        for node in reversed(in_order([cost])):
            if node not in slopes:
                continue
            if node.op == "reduce" and node.data[0] == "sum":
                spread = np.expand_dims(slopes[node].reshape(node.shape), node.data[1])
                add(node.args[0], np.broadcast_to(spread, node.args[0].shape).ravel())
            elif node.op in ("view", "elementwise"):
                for arg, factor in [(node.args[0], 1.0)] if node.op == "view" else _partial_derivatives(node):
                    add(arg, np.bincount(_elements_of(arg, node), slopes[node] * factor, arg.size))
    return {node: np.nan_to_num(slope) for node, slope in slopes.items()}


def is_linear(node: Node) -> bool:
    """Whether `slopes_of` passes this node's slope on to its arguments."""
    if node.op == "elementwise":
        return bool(_partial_derivatives(node))
    return node.op == "view" or (node.op == "reduce" and node.data[0] == "sum")


def minimises_a_maximum(cost: Node) -> bool:
    """Whether one greatest element, such as a makespan, is a term of the cost."""
    return any(
        node.op == "reduce" and node.data[0] == "max" and node.size == 1 and slope[0] > 0
        for node, slope in slopes_of(cost).items()
    )


def _shifted_elements(side: Node, comparison: Node) -> tuple[Node, np.ndarray, np.ndarray]:
    """A side of a comparison as elements of a node, each plus a constant."""
    elements, shift = _elements_of(side, comparison), np.zeros(comparison.size)
    while side.op in ("view", "elementwise"):
        inner = side.args[0]
        if side.op == "elementwise" and side.data not in _CASTS:
            inner, other = (
                side.args[::-1] if side.data == "add" and inner.is_constant else (inner, side.args[-1])
            )
            if side.data not in ("add", "subtract") or not other.is_constant:
                break
            shift += _flat(other, side)[elements] * (1 if side.data == "add" else -1)
        side, elements = inner, _elements_of(inner, side)[elements]
    return side, elements, shift


def _comparisons(conditions: Sequence[Condition]) -> Iterator[tuple[Node, str, Node, Node]]:
    """Each with its name and its two sides, the lesser first."""
    for node, is_negated in conditions:
        if node.op == "elementwise" and not is_negated and node.data.startswith(("less", "greater", "equal")):
            left, right = node.args[::-1] if node.data.startswith("greater") else node.args
            yield node, node.data.replace("greater", "less"), left, right


def upper_limits(conditions: Sequence[Condition]) -> dict[Node, np.ndarray]:
    """The constants that elements of nodes are required not to exceed. Other elements have infinity."""
    limits: dict[Node, np.ndarray] = {}
    for node, name, left, right in _comparisons(conditions):
        if right.is_constant:
            base, elements, shift = _shifted_elements(left, node)
            limit = _flat(right, node) - shift - (name == "less" and left.dtype == "i")
            if base not in limits:
                limits[base] = np.full(base.size, np.inf)
            np.fmin.at(limits[base], elements, limit)
    return limits


def compared_elements(conditions: Sequence[Condition], base: Node | None, names: Sequence[str]) -> np.ndarray:
    """The pairs of elements of one node that these comparisons join, the lesser first."""
    pairs = [np.zeros((0, 2), np.int64)]
    for node, name, left, right in _comparisons(conditions):
        if name in names and not right.is_constant:
            (one, first, _), (other, second, _) = (_shifted_elements(side, node) for side in (left, right))
            if one is other is base:
                pairs.append(np.column_stack([first, second]))
    return np.concatenate(pairs)
