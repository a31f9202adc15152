"""The least and greatest value of each element of an expression, by interval arithmetic.

Bounds are floats that broadcast to the expression's shape. Unknown ones are infinite. They hold for every value
but NaN, and for whole numbers as if those never wrapped around.
"""

import functools
from typing import Any

import numpy as np

from metanneal_modeling.expressions.evaluation import added_into
from metanneal_modeling.expressions.keys import dynamic_axes, key_at_zero
from metanneal_modeling.expressions.nodes import Node, in_order
from metanneal_modeling.expressions.operations import INCREASING, function_of

Bounds = tuple[Any, Any]
_UNKNOWN = -np.inf, np.inf
_EXACT = 2.0**53
_ROUNDING = 1e-12


def bounds_of(root: Node) -> Bounds:
    with np.errstate(all="ignore"):
        for node in in_order([root], lambda node: node.bounds is not None):
            low, high = (np.asarray(each, np.float64) for each in _infer(node))
            is_unknown = np.isnan(low) | np.isnan(high)
            low, high = np.where(is_unknown, -np.inf, low), np.where(is_unknown, np.inf, high)
            if node.dtype == "i":  # Beyond 2**53 the bounds are rounded.
                low = np.where(abs(low) < _EXACT, low, np.fmin(low, low - _ROUNDING * abs(low)))
                high = np.where(abs(high) < _EXACT, high, np.fmax(high, high + _ROUNDING * abs(high)))
            node.bounds = low, high
            node.may_be_nan = node.dtype == "f" and not all(map(is_finite, node.args))
    assert root.bounds
    return root.bounds


def range_of(node: Node) -> tuple[float, float]:
    """Over all elements."""
    low, high = bounds_of(node)
    return (float(low.min()), float(high.max())) if node.size else (0.0, 0.0)


def is_finite(node: Node) -> bool:
    """Whether it can be neither infinite nor NaN."""
    return node.dtype != "f" or bool(np.isfinite(range_of(node)).all() and not node.may_be_nan)


def _infer(node: Node) -> Bounds:
    if node.op == "constant":
        return node.data, node.data
    if node.dtype == "b":
        return 0, 1
    if node.op == "variable":
        return node.data.low, node.data.high
    args: list[Any] = [arg.bounds for arg in node.args]
    if node.op == "elementwise":
        return _elementwise(node, *args)
    if node.op == "view" and not args[0][0].ndim:
        return args[0]
    lows, highs = (
        [np.broadcast_to(each[side], arg.shape) for each, arg in zip(args, node.args, strict=True)]
        for side in (0, 1)
    )
    if node.op == "lookup":
        return _looked_up(node, lows[0], np.min), _looked_up(node, highs[0], np.max)
    if node.op == "bincount":
        return _counted(node, lows[1], np.minimum), _counted(node, highs[1], np.maximum)
    if node.op in ("apply", "procedure"):
        return _UNKNOWN
    return _increasing(node, lows), _increasing(node, highs)


def _increasing(node: Node, values: list[np.ndarray]) -> np.ndarray:
    match node.op:
        case "view":
            return node.data(values[0])
        case "concatenate":
            return np.concatenate(values, node.data)
        case "reduce":
            return getattr(np, node.data[0])(values[0], axis=node.data[1])
    return getattr(np, node.data).accumulate(values[0], axis=-1)


def _looked_up(node: Node, table: np.ndarray, extreme: Any) -> Any:
    if not node.size:
        return 0
    reachable = table
    for axis, index in zip(dynamic_axes(node.data, table.ndim), node.args[1:], strict=True):
        low, high = range_of(index)
        part = slice(int(low), int(high) + 1) if low >= 0 else slice(None)
        reachable = extreme(reachable[(slice(None),) * axis + (part,)], axis=axis, keepdims=True)
    return (
        reachable.ravel()[0]
        if reachable.size == 1
        else np.broadcast_to(reachable, table.shape)[key_at_zero(node)]
    )


def _counted(node: Node, weights: np.ndarray, extreme: Any) -> Any:
    bins = node.args[0]
    weights = np.broadcast_to(weights, bins.shape)
    return added_into(node.size, bins.data, weights) if bins.is_constant else extreme(weights, 0).sum()


def _corners(function: Any, first: Bounds, second: Bounds) -> Bounds:
    values = [function(one, other) for one in first for other in second]
    return functools.reduce(np.minimum, values), functools.reduce(np.maximum, values)


def _magnitude(bounds: Bounds) -> Bounds:
    low, high = bounds
    return np.maximum(np.maximum(low, -high), 0), np.maximum(-low, high)


def _either(condition: Any, bounds: Bounds, otherwise: Bounds) -> Bounds:
    return np.where(condition, bounds[0], otherwise[0]), np.where(condition, bounds[1], otherwise[1])


def _elementwise(node: Node, first: Bounds, second: Bounds = _UNKNOWN, third: Bounds = _UNKNOWN) -> Bounds:
    name, is_whole = node.data, node.dtype == "i"
    function = np.trunc if name == "to_i" else function_of(name)
    excludes_zero = (second[0] > 0) | (second[1] < 0)
    match name:
        case _ if name in (*INCREASING, "to_i", "to_f"):
            lowest = {"log1p": -1, "sqrt": 0, "log": 0, "log2": 0, "log10": 0}.get(name, -np.inf)
            # Below that the value is NaN, which an infinite bound makes known.
            return np.where(first[0] < lowest, -np.inf, function(first[0])), function(first[1])
        case "add" | "minimum" | "maximum":
            return function(first[0], second[0]), function(first[1], second[1])
        case "subtract":
            return first[0] - second[1], first[1] - second[0]
        case "multiply":
            return _corners(function, first, second)
        case "negative" | "invert":
            return -first[1] - (name == "invert"), -first[0] - (name == "invert")
        case "absolute" | "square":
            return function(_magnitude(first)[0]), function(_magnitude(first)[1])
        case "hypot":
            return _corners(function, _magnitude(first), _magnitude(second))
        case "divide" | "floor_divide":
            # A whole number divided by 0 is 0.
            anyway = (-_magnitude(first)[1], _magnitude(first)[1]) if is_whole else _UNKNOWN
            return _either(excludes_zero, _corners(function, first, second), anyway)
        case "remainder":
            span = np.minimum(second[0] + is_whole, 0), np.maximum(second[1] - is_whole, 0)
            return _either(is_whole | excludes_zero, span, _UNKNOWN)
        case "power":
            largest = np.maximum(_corners(function, _magnitude(first), second)[1], 1)
            anyway = (-largest, largest) if is_whole else _UNKNOWN
            return _either(first[0] >= 0, _corners(function, first, second), anyway)
        case "bitwise_and" | "bitwise_or" | "bitwise_xor":
            all_ones = 2 ** np.ceil(np.log2(np.maximum(_magnitude(first)[1], _magnitude(second)[1]) + 1)) - 1
            highest = np.minimum(first[1], second[1]) if name == "bitwise_and" else all_ones
            return _either((first[0] >= 0) & (second[0] >= 0), (0, highest), (-all_ones - 1, all_ones))
        case "where":
            return np.minimum(second[0], third[0]), np.maximum(second[1], third[1])
        case "sin" | "cos":
            return -1, 1
    return _UNKNOWN
