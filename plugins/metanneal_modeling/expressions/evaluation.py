"""Evaluates the graph in plain NumPy, which defines what every expression means."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from metanneal.errors import InputError, MetannealError
from metanneal_modeling.expressions.nodes import DTYPES, Node, bounds_of, in_order


def value_of(node: Node, args: Sequence[np.ndarray]) -> np.ndarray:
    """In 64 bits, as compiled code has it."""
    return np.asarray(node.op.value(*args), DTYPES[node.dtype])


def checked_value_of(node: Node, args: Sequence[np.ndarray]) -> np.ndarray:
    """An operation must keep to the shape, the type and the bounds that it has declared, since indices rely on them."""
    given, name = np.asarray(node.op.value(*args)), node.op.title
    if node.dtype != "f" and given.dtype.kind == "f" and (is_cut := given > np.floor(given)).any():
        raise MetannealError(
            f"{name} has the value {given[is_cut][0]:g}, so its outputs must say 'f', for reals."
        )
    value = np.asarray(given, DTYPES[node.dtype])
    if value.shape != node.shape:
        raise MetannealError(f"{name}'s value has the shape {value.shape}, but its outputs say {node.shape}.")
    if node.args and node.op.carried(node) is None and not node.op.is_elementwise:
        low, high = bounds_of(node)
        if (is_outside := (value < low - 1e-9 * abs(low)) | (value > high + 1e-9 * abs(high))).any():
            raise MetannealError(
                f"{name} has the value {value[is_outside][0]:g}, outside its bounds. Widen those."
            )
    return value


def check_fits_64_bits(values: Sequence[np.ndarray]) -> None:
    if any(each.dtype == object for each in values):
        raise InputError(
            "A whole number passes 2**63 on its way into %, a bitwise operation or m.apply, which need all its "
            "digits. Tighten the bounds, use larger units, or take the remainder at each step."
        )


def true_value_of(node: Node, args: Sequence[np.ndarray]) -> np.ndarray:
    """What a solution reports. Whole numbers that do not fit 64 bits are Python's."""
    op, carried = node.op, node.op.carried(node)
    if carried is None:
        check_fits_64_bits(args)
        return value_of(node, args)
    if (reported := op.reported_value(node, *args)) is not None:
        return reported

    def carried_as(dtype: type) -> list[np.ndarray]:
        return [arg.astype(dtype) if at in carried else arg for at, arg in enumerate(args)]

    is_long, may_overflow = any(arg.dtype == object for arg in args), node.dtype == "i" and op.can_overflow
    estimate = np.asarray(op.estimate(*carried_as(float)) if may_overflow else 0.0)
    if not is_long and (np.abs(estimate) < 2.0**62).all():
        return value_of(node, args)
    # Beyond the range of reals it is infinite, so that a power cannot take for ever.
    is_finite = np.isfinite(estimate)
    long = np.where(is_finite, np.asarray(op.exact_value(is_finite, *carried_as(object)), object), estimate)
    with suppress(OverflowError, ValueError):
        return long.astype(DTYPES[node.dtype])
    return long


class Evaluator:
    """The values of some nodes for any state."""

    def __init__(self, roots: Sequence[Node], value_of: Callable[..., np.ndarray] = true_value_of) -> None:
        self.nodes = in_order(roots)  # First, so that pickling meets each node after its arguments.
        self.roots, self.value_of = roots, value_of

    def __call__(
        self, state: np.ndarray, given: Sequence[tuple[object, np.ndarray]] = ()
    ) -> list[np.ndarray]:
        """`given` has operations whose results are dictated, each with that result."""
        values: dict[Node, np.ndarray] = {}
        results = {id(op): result for op, result in given}
        with np.errstate(all="ignore"):
            for node in self.nodes:
                if node.op.variable:
                    values[node] = node.op.variable.value_in(state)
                elif id(node.op) in results:
                    values[node] = results[id(node.op)]
                else:
                    values[node] = self.value_of(node, [values[arg] for arg in node.args])
        return [values[root] for root in self.roots]
