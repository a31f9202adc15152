"""Whole numbers that may not fit 64 bits. The search carries those as reals, since it would seek out a wrap-around."""

import math
from collections.abc import Mapping, Sequence

from metanneal_modeling.expressions.bounds import range_of
from metanneal_modeling.expressions.building import cast, elementwise, with_args
from metanneal_modeling.expressions.evaluation import needs_every_digit
from metanneal_modeling.expressions.nodes import Node, in_order

LARGEST = 2**63 - 1
_EXACT = 2**53
"""Reals hold every whole number up to this."""


def _size_from_args(node: Node, sizes: Sequence[float]) -> float:
    """A quick bound on the size of a whole number. It rises ever faster with those of its arguments."""
    name = node.data if node.op == "elementwise" else node.data[0] if node.op == "reduce" else node.op
    match name:
        case "constant":
            return max(int(node.data.max(initial=0)), -int(node.data.min(initial=0)))
        case "add" | "subtract" | "bitwise_and" | "bitwise_or" | "bitwise_xor":
            return sum(sizes)
        case "multiply" | "square":
            return sizes[0] * sizes[-1] if all(sizes) else 0
        case "sum" | "bincount" | "accumulate":
            return sizes[-1] * max(node.args[0].size, 1)
        case "view" | "lookup" | "negative" | "absolute" | "floor_divide" | "min" | "max":
            return sizes[0]
        case "concatenate" | "minimum" | "maximum" | "where":
            return max(sizes)
        case "to_i" if node.args[0].dtype == "b":
            return 1
    return math.inf


def _size_from_bounds(node: Node) -> float:
    size = max(map(abs, range_of(node)))
    return int(size) if size < math.inf else size


def _can_overflow(node: Node) -> bool:
    """Other operations only pick among their arguments."""
    if node.op == "elementwise":
        return node.data not in ("minimum", "maximum", "where") and not needs_every_digit(node)
    return node.op == "bincount" or (node.op, node.data) == ("accumulate", "add") or _is_sum(node)


def _is_sum(node: Node) -> bool:
    return node.op == "reduce" and node.data[0] == "sum"


def greatest_after(steps: int, result: Node, value: Node, start: int) -> float:
    """A bound on the size of a whole `value` that is replaced by `result` so many times, or infinity."""

    def growth(size: int) -> float:
        sizes: dict[Node, float] = {value: size}
        for node in in_order([result], lambda node: node is value or node.dtype != "i"):
            sizes[node] = _size_from_bounds(node)
            if sizes[node] == math.inf:
                sizes[node] = _size_from_args(node, [sizes.get(arg, 1) for arg in node.args])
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
            size = _size_from_args(node, [sizes[arg] for arg in node.args])
            size = (known_sizes or {}).get(node, size)
            size = size if size < _EXACT else min(size, _size_from_bounds(node))
        sizes[node], args = size, [new[arg] for arg in node.args]
        has_reals = any(arg.dtype != own.dtype for arg, own in zip(args, node.args, strict=True))
        if has_reals and needs_every_digit(node):
            new[node] = with_args(node, list(map(_whole_again, node.args, args)))
        elif has_reals or (size > LARGEST and _can_overflow(node)):
            real = _in_reals(node, args)
            new[node] = cast(real, "i") if node.dtype == "i" and size < _EXACT else real
        else:
            new[node] = with_args(node, args)
    return [new[root] for root in roots]


def _whole_again(whole: Node, real: Node) -> Node:
    """Right if the value fits 64 bits. A result in which it does not is refused when it is evaluated."""
    if real.dtype == whole.dtype:
        return real
    return elementwise(
        "where", elementwise("less", elementwise("absolute", real), _EXACT), cast(real, "i"), whole
    )


def _in_reals(node: Node, args: list[Node]) -> Node:
    if node.op != "elementwise":
        values = [-1] if node.op == "bincount" else range(len(args)) if node.op == "concatenate" else [0]
        for at in values:
            args[at] = cast(args[at], "f")
        return Node(node.op, args, node.data, node.shape, "f")
    if node.data.startswith("to_"):
        return elementwise("trunc", args[0]) if node.dtype == "i" else cast(args[0], node.dtype)
    args = [arg if arg.dtype == "b" else cast(arg, "f") for arg in args]
    if node.data == "invert":
        return elementwise("subtract", -1.0, *args)
    result = elementwise(node.data, *args)
    # A whole number divided by 0 is 0.
    return elementwise("where", args[1], result, 0.0) if node.data == "floor_divide" else result
