"""Whole numbers that may not fit 64 bits. The search carries those as reals, since it would seek out a wrap-around."""

import math
from collections.abc import Mapping, Sequence

from metanneal_modeling.expressions.nodes import Node, in_order, range_of
from metanneal_modeling.operations.elementwise import cast, elementwise

LARGEST = 2**63 - 1
_EXACT = 2**53
"""Reals hold every whole number up to this."""


def _size_from_bounds(node: Node) -> float:
    size = max(map(abs, range_of(node)))
    return int(size) if size < math.inf else size


def greatest_after(steps: int, result: Node, value: Node, start: int) -> float:
    """A bound on the size of a whole `value` that is replaced by `result` so many times, or infinity."""

    def growth(size: int) -> float:
        sizes: dict[Node, float] = {value: size}
        for node in in_order([result], lambda node: node is value or node.dtype != "i"):
            sizes[node] = _size_from_bounds(node)
            if sizes[node] == math.inf:
                sizes[node] = node.op.largest(node, [sizes.get(arg, 1) for arg in node.args])
        return sizes[result] - size

    # The bound is convex in the size, so one step adds the most at either end.
    greatest = start + steps * max(growth(0), growth(LARGEST), 0)
    return greatest if greatest <= LARGEST else math.inf


def widened(roots: Sequence[Node], known_sizes: Mapping[Node, float] | None = None) -> list[Node]:
    """The same expressions, with reals wherever a whole number may overflow. Most come back as they are."""
    sizes: dict[Node, float] = {}
    new: dict[Node, Node] = {}
    for node in in_order(roots):
        size: float = 0
        if node.dtype == "i":
            size = (known_sizes or {}).get(node) or node.op.largest(node, [sizes[arg] for arg in node.args])
            size = size if size < _EXACT else min(size, _size_from_bounds(node))
        sizes[node], args = size, [new[arg] for arg in node.args]
        has_reals = any(arg.dtype != own.dtype for arg, own in zip(args, node.args, strict=True))
        if not has_reals and not (size > LARGEST and node.op.can_overflow):
            new[node] = node.with_args(args)
        elif (carried := node.op.carried(node)) is None:
            new[node] = node.with_args(list(map(_whole_again, node.args, args)))
        else:
            real = node.op.in_reals(
                node, [cast(arg, "f") if at in carried else arg for at, arg in enumerate(args)]
            )
            new[node] = cast(real, "i") if node.dtype == "i" and size < _EXACT else real
    return [new[root] for root in roots]


def _whole_again(whole: Node, real: Node) -> Node:
    """Right if the value fits 64 bits. A result in which it does not is refused when it is evaluated."""
    if real.dtype == whole.dtype:
        return real
    is_exact = elementwise("less", elementwise("absolute", real), _EXACT)
    return elementwise("where", is_exact, cast(real, "i"), whole)
