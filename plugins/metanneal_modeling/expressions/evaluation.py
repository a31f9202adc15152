"""Evaluates the graph in plain NumPy, which defines what every expression means."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from metanneal.errors import InputError
from metanneal.parts import function_kernel
from metanneal_modeling.expressions.keys import filled_key
from metanneal_modeling.expressions.nodes import Node, in_order
from metanneal_modeling.expressions.operations import DTYPES, function_of

_ON_DIGITS = ("remainder", "bitwise_and", "bitwise_or", "bitwise_xor")


def added_into(size: int, bins: np.ndarray, weights: np.ndarray) -> np.ndarray:
    totals = np.zeros(size, weights.dtype)
    np.add.at(totals, *np.broadcast_arrays(bins, weights))
    return totals


def _applied(node: Node, rows: np.ndarray) -> list[float]:
    function = function_kernel(node.data, None)
    return [function.evaluate(row.copy()) for row in rows]


_MEANINGS: dict[str, Callable[..., Any]] = {
    "constant": lambda node: node.data,
    "elementwise": lambda node, *values: function_of(node.data)(*values),
    "view": lambda node, value: node.data(value),
    "concatenate": lambda node, *values: np.concatenate(values, node.data),
    "lookup": lambda node, table, *indices: table[filled_key(node.data, indices)],
    "reduce": lambda node, value: getattr(np, node.data[0])(value, axis=node.data[1]),
    "accumulate": lambda node, value: getattr(np, node.data).accumulate(value, axis=-1),
    "bincount": lambda node, bins, weights: added_into(node.size, bins, weights),
    "apply": _applied,
    "procedure": lambda node, *inputs: node.data.value(*inputs),
}


def value_of(node: Node, args: Sequence[np.ndarray]) -> np.ndarray:
    """In 64 bits, as compiled code has it."""
    return np.asarray(_MEANINGS[node.op](node, *args), DTYPES[node.dtype])


def needs_every_digit(node: Node) -> bool:
    """Whether a real cannot stand in for a large whole argument."""
    return node.op in ("apply", "procedure") or (node.op == "elementwise" and node.data in _ON_DIGITS)


def check_fits_64_bits(values: Sequence[np.ndarray]) -> None:
    if any(each.dtype == object for each in values):
        raise InputError(
            "A whole number passes 2**63 on its way into %, a bitwise operation or m.apply, which need all its "
            "digits. Tighten the bounds, use larger units, or take the remainder at each step."
        )


def true_value_of(node: Node, args: Sequence[np.ndarray]) -> np.ndarray:
    """Whole numbers that do not fit 64 bits are Python's, and infinite data times 0 is 0."""
    is_long = any(arg.dtype == object for arg in args)
    if needs_every_digit(node):
        check_fits_64_bits(args)
    if node.op == "elementwise" and node.data == "multiply" and node.has_infinite_data:
        return np.where((args[0] == 0) | (args[1] == 0), 0.0, args[0] * args[1])
    if is_long or (node.dtype == "i" and _passes_64_bits(node, args)):
        long = np.asarray(_long_value(node, args), object)
        with suppress(OverflowError, ValueError):
            return long.astype(DTYPES[node.dtype])
        return long
    return value_of(node, args)


def _estimate(node: Node, args: Sequence[np.ndarray]) -> np.ndarray:
    reals = [arg if node.op == "bincount" and at == 0 else arg.astype(float) for at, arg in enumerate(args)]
    if node.op == "elementwise" and node.data in ("to_i", "invert"):
        return reals[0]
    return np.asarray(_MEANINGS[node.op](node, *reals))


def _computes(node: Node) -> bool:
    return node.op in ("elementwise", "reduce", "accumulate", "bincount") and not needs_every_digit(node)


def _passes_64_bits(node: Node, args: Sequence[np.ndarray]) -> bool:
    is_division = node.op == "elementwise" and node.data == "floor_divide"
    return _computes(node) and not is_division and not (np.abs(_estimate(node, args)) < 2.0**62).all()


def _long_value(node: Node, args: Sequence[np.ndarray]) -> Any:
    """Beyond the range of reals it is infinite, so that a power cannot take for ever."""
    if not _computes(node):
        return _MEANINGS[node.op](node, *args)
    name = node.data if node.op == "elementwise" else None
    long = [arg if node.op == "bincount" and at == 0 else arg.astype(object) for at, arg in enumerate(args)]
    if name == "floor_divide":
        return np.where(args[1] == 0, 0, long[0] // np.where(args[1] == 0, 1, long[1]))
    estimate = _estimate(node, args)
    is_finite = np.isfinite(estimate)
    if name == "to_i":
        exact = np.frompyfunc(int, 1, 1)(np.where(is_finite, args[0], 0))
    elif name == "power":
        exact = long[0] ** np.where(is_finite, long[1], 0)
    else:
        exact = _MEANINGS[node.op](node, *long)
    return np.where(is_finite, np.asarray(exact, object), estimate)


class Evaluator:
    """The values of some nodes for any state."""

    def __init__(self, roots: Sequence[Node], value_of: Callable[..., np.ndarray] = true_value_of) -> None:
        self.nodes = in_order(roots)  # First, so that pickling meets each node after its arguments.
        self.roots, self.value_of = roots, value_of

    def __call__(self, state: np.ndarray) -> list[np.ndarray]:
        values: dict[Node, np.ndarray] = {}
        with np.errstate(all="ignore"):
            for node in self.nodes:
                if node.op == "variable":
                    values[node] = node.data.value_in(state)
                else:
                    values[node] = self.value_of(node, [values[arg] for arg in node.args])
        return [values[root] for root in self.roots]
