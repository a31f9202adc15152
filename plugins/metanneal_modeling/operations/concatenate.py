"""Joins arrays along an axis."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from metanneal_modeling.expressions.agreement import Axes, Labels
from metanneal_modeling.expressions.building import common_dtype, node_for, numpy_errors, without_elements
from metanneal_modeling.expressions.conditions import Amount, Condition
from metanneal_modeling.expressions.nodes import Node
from metanneal_modeling.expressions.operation import Bounds, Operation
from metanneal_modeling.operations.elementwise import cast
from metanneal_modeling.program.lowering import Lowering
from metanneal_modeling.program.stages import Contribution
from metanneal_modeling.program.terms import Term, cells

if TYPE_CHECKING:
    from metanneal_modeling.linear.translation import Translation


@attrs.frozen(eq=False)
class Concatenate(Operation):
    """Its inputs, joined along an axis."""

    axis: int = 0

    def converted(self, *inputs: Node) -> Sequence[Node]:
        dtype = common_dtype(inputs)
        return [cast(each, dtype) for each in inputs]

    def outputs(self, *inputs: Node) -> Any:
        with numpy_errors():
            return self.value(*(without_elements(each.shape) for each in inputs)).shape, inputs[0].dtype

    def value(self, *inputs: np.ndarray) -> np.ndarray:
        return np.concatenate(inputs, self.axis)

    def bounds(self, *inputs: Node) -> Bounds:
        return self.value(*(each.low for each in inputs)), self.value(*(each.high for each in inputs))

    def lowered(self, node: Node, lowering: Lowering) -> Term:
        terms = [lowering.terms[arg] for arg in node.args]
        if all(term.op == "cell" and term.block is terms[0].block for term in terms):
            indices = (
                np.broadcast_to(term.data, arg.shape) for term, arg in zip(terms, node.args, strict=True)
            )
            return cells(terms[0].block, self.value(*indices), node.dtype)
        ends = np.cumsum([arg.shape[self.axis] for arg in node.args])
        places = np.split(np.arange(node.size).reshape(node.shape), ends[:-1], self.axis)
        parts = [Contribution([term], each.shape, each) for term, each in zip(terms, places, strict=True)]
        return lowering.blocks.computed("copy", node.dtype, node.shape, parts)

    def linear(self, node: Node, form: "Translation") -> Any:
        parts, firsts = list(map(form.affine, node.args)), np.cumsum([0, *(arg.size for arg in node.args)])
        places = (
            first + np.arange(arg.size).reshape(arg.shape)
            for first, arg in zip(firsts, node.args, strict=False)
        )
        return parts[0].joined(parts)[self.value(*places)]

    def axes(self, node: Node, labels: Labels) -> Axes:
        return labels.broadcast(node.args, node.shape, without=self.axis % len(node.shape))

    def carried(self, node: Node) -> Sequence[int]:
        return range(len(node.args))

    def largest(self, node: Node, sizes: Sequence[float]) -> float:
        return max(sizes)

    def granularity(self, of_inputs: int) -> int:
        return of_inputs

    def adds_up(self, node: Node) -> bool:
        return True

    def parts(self, node: Node, is_negated: bool) -> list[Condition]:
        return [(arg, is_negated) for arg in node.args]

    def amount(self, condition: Condition, parts: list[Amount], amounts: Any) -> Amount:
        return Amount(node_for(self, *(part.node for part in parts)), max(part.sort for part in parts))
