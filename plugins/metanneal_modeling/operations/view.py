"""Picks or repeats elements by constants: slicing, reshaping, transposing and the like."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from metanneal_modeling.expressions.agreement import Axes, Labels
from metanneal_modeling.expressions.building import node_for, numpy_errors, without_elements
from metanneal_modeling.expressions.conditions import Amount, Condition
from metanneal_modeling.expressions.nodes import Node, bounds_of
from metanneal_modeling.expressions.operation import Bounds, Selecting
from metanneal_modeling.program.lowering import Lowering
from metanneal_modeling.program.terms import Term, rearranged

if TYPE_CHECKING:
    from metanneal_modeling.linear.translation import Translation


@attrs.frozen(eq=False)
class View(Selecting):
    """The elements that `rearrange` picks or repeats from an array of any type."""

    rearrange: Callable[[np.ndarray], Any]

    def outputs(self, *inputs: Node) -> Any:
        with numpy_errors():
            return np.shape(self.rearrange(without_elements(inputs[0].shape))), inputs[0].dtype

    def value(self, *inputs: np.ndarray) -> Any:
        return self.rearrange(*inputs)

    def bounds(self, *inputs: Node) -> Bounds:
        (source,) = inputs
        if not bounds_of(source)[0].ndim:
            return bounds_of(source)
        return self.rearrange(source.low), self.rearrange(source.high)

    def lowered(self, node: Node, lowering: Lowering) -> Term:
        return rearranged(lowering.terms[node.args[0]], node.args[0].shape, self.rearrange)

    def axes(self, node: Node, labels: Labels) -> Axes:
        labels.set_values_axis(node, labels.values_axis(node.args[0]))
        return labels.rearranged(node, self.rearrange)

    def adds_up(self, node: Node) -> bool:
        return True

    def is_linear(self, node: Node) -> bool:
        return True

    def linear(self, node: Node, form: "Translation") -> Any:
        (source,), at = node.args, node.elements_of(node.args[0])
        if not form.has_cases(source):
            return form.affine(source)[at]
        form.spend(node.size * form.cases(source).values.shape[1])
        return form.cases(source).picked(at)

    def slopes(self, node: Node, slope: np.ndarray) -> list[tuple[Node, np.ndarray]]:
        (source,) = node.args
        return [(source, np.bincount(node.elements_of(source), slope, source.size))]

    def shift(self, node: Node) -> tuple[Node, None]:
        return node.args[0], None

    def parts(self, node: Node, is_negated: bool) -> list[Condition]:
        return [(node.args[0], is_negated)]

    def amount(self, condition: Condition, parts: list[Amount], amounts: Any) -> Amount:
        return Amount(node_for(self, parts[0].node), parts[0].sort)

    def elements_read(self, node: Node, spans: Sequence[Bounds]) -> Bounds:
        return self.rearrange(spans[0][0]), self.rearrange(spans[0][1])


def view(node: Node, rearrange: Callable[[np.ndarray], Any]) -> Node:
    return node_for(View(rearrange), node)


def reshaped(node: Node, shape: Any) -> Node:
    return node if shape == node.shape else view(node, lambda array: array.reshape(shape))
