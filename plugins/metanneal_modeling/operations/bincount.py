"""Adds weights into bins. That also inverts a permutation."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from metanneal.errors import InputError, InputTypeError
from metanneal_modeling.expressions.agreement import Axes, Labels
from metanneal_modeling.expressions.building import node_for
from metanneal_modeling.expressions.data import constant
from metanneal_modeling.expressions.nodes import Node, describe_range, range_of
from metanneal_modeling.expressions.operation import Bounds, Operation
from metanneal_modeling.operations.elementwise import broadcast_shape, cast
from metanneal_modeling.operations.view import reshaped
from metanneal_modeling.program.lowering import Lowering
from metanneal_modeling.program.stages import Contribution
from metanneal_modeling.program.terms import Term

if TYPE_CHECKING:
    from metanneal_modeling.linear.translation import Translation


@attrs.frozen(eq=False)
class Bincount(Operation):
    """The sum of the weights in each of `size` bins. Its inputs are the bins and the weights, which broadcast."""

    size: int

    can_overflow = gathers = True

    def converted(self, *inputs: Node) -> Sequence[Node]:
        bins, weights = inputs
        return cast(bins, "i"), cast(weights, "f" if weights.dtype == "f" else "i")

    def outputs(self, *inputs: Node) -> Any:
        bins, weights = inputs
        broadcast_shape(bins.shape, weights.shape)
        low, high = range_of(bins)
        if low < 0 or (high >= self.size and bins.size):
            mend = f"Pass minlength={high + 1:.0f}, or clip them" if high < np.inf else "Clip them"
            raise InputError(
                f"The values in np.bincount can be {describe_range(low, high)}, but there are {self.size:,} bins, "
                f"and shapes never depend on the state. {'Keep them from being negative' if low < 0 else mend}."
            )
        return (self.size,), weights.dtype

    def value(self, *inputs: np.ndarray) -> np.ndarray:
        totals = np.zeros(self.size, inputs[1].dtype)
        np.add.at(totals, *np.broadcast_arrays(*inputs))
        return totals

    def bounds(self, *inputs: Node) -> Bounds:
        bins, weights = inputs
        if bins.is_constant:
            return self.value(bins.data, weights.low), self.value(bins.data, weights.high)
        repeats = np.prod(np.broadcast_shapes(bins.shape, weights.shape)) / max(weights.size, 1)
        return repeats * np.minimum(weights.low, 0).sum(), repeats * np.maximum(weights.high, 0).sum()

    def lowered(self, node: Node, lowering: Lowering) -> Term:
        bins, weights = node.args
        shape, terms = np.broadcast_shapes(bins.shape, weights.shape), [lowering.terms[weights]]
        if bins.is_constant:
            return lowering.sum_of(node, [Contribution(terms, shape, bins.data)])
        terms.append(lowering.index(bins, self.size))
        return lowering.blocks.computed("scatter", node.dtype, node.shape, [Contribution(terms, shape, 0)])

    def linear(self, node: Node, form: "Translation") -> Any:
        shape = np.broadcast_shapes(*(arg.shape for arg in node.args))
        (bins, weights), at = (
            node.args,
            [np.broadcast_to(np.arange(arg.size).reshape(arg.shape), shape).ravel() for arg in node.args],
        )
        amounts = form.affine(weights)[at[1]]
        if form.is_known(bins):
            return amounts.summed(form.known(bins).ravel()[at[0]], self.size)
        form.spend(len(at[0]) * form.cases(bins).values.shape[1])
        cases = form.cases(bins).picked(at[0])
        own = form.cases(weights).picked(at[1]) if form.has_cases(weights) else None
        if own and np.array_equal(own.columns, cases.columns):
            return (cases.indicators() * own.values.ravel()).summed(cases.values.ravel(), self.size)
        return form.split(cases, amounts).summed(cases.values.ravel(), self.size)

    def axes(self, node: Node, labels: Labels) -> Axes:
        labels.broadcast(node.args, node.args[0].shape)
        return [labels.values_axis(node.args[0])]

    def carried(self, node: Node) -> Sequence[int]:
        return [1]

    def largest(self, node: Node, sizes: Sequence[float]) -> float:
        return sizes[1] * max(*(arg.size for arg in node.args), 1)

    def granularity(self, of_inputs: int) -> int:
        return of_inputs

    def adds_up(self, node: Node) -> bool:
        return True

    def summands(self, node: Node) -> Node:
        bins, weights = node.args
        return reshaped(weights, (weights.size,)) if bins.shape == weights.shape else node


class _Inverse(Bincount):
    def bounds(self, *inputs: Node) -> Bounds:
        return 0, self.size - 1


def counted(bins: Node, weights: Node, size: int) -> Node:
    return node_for(Bincount(size), bins, weights)


def inverse(permutation: Node) -> Node:
    base = permutation
    while isinstance(base.op, _Inverse):
        base = base.args[0]
    if not base.op.variable or not base.op.variable.is_permutation:
        raise InputTypeError(
            "np.argsort works only on a whole permutation variable, whose inverse it gives. To order other "
            "values x, index them by a permutation p, and require np.diff(x[p]) >= 0."
        )
    return node_for(_Inverse(base.size), permutation, constant(np.arange(base.size)))
