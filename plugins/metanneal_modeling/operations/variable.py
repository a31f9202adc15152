"""The value of a variable."""

from typing import Any

import attrs
import numpy as np

from metanneal_modeling.expressions.agreement import Axes, Labels
from metanneal_modeling.expressions.nodes import Axis, Leaf, Node
from metanneal_modeling.expressions.operation import CONTINUOUS, Bounds
from metanneal_modeling.program.lowering import Lowering
from metanneal_modeling.program.terms import Term, cells


@attrs.frozen(eq=False)
class VariableValue(Leaf):
    variable: Any

    def bounds(self, *inputs: Node) -> Bounds:
        return self.variable.low, self.variable.high

    def lowered(self, node: Node, lowering: Lowering) -> Term:
        index = np.arange(self.variable.first, self.variable.first + node.size).reshape(node.shape)
        return lowering.in_own_cells(node, cells(lowering.blocks.variables, index, node.dtype))

    def axes(self, node: Node, labels: Labels) -> Axes:
        labels.set_values_axis(node, Axis())
        return [None] * len(node.shape)

    def granularity(self, of_inputs: int) -> int:
        return CONTINUOUS


def variable_node(variable: Any, dtype: str = "i") -> Node:
    return Node(VariableValue(variable), (), variable.shape, dtype)
