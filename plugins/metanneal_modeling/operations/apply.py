"""The user's own function of an array, or of each of its rows."""

import math
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from metanneal.parts import function_kernel
from metanneal_modeling.expressions.agreement import Axes, Labels
from metanneal_modeling.expressions.building import node_for
from metanneal_modeling.expressions.nodes import Node
from metanneal_modeling.expressions.operation import Operation
from metanneal_modeling.operations.view import reshaped, view
from metanneal_modeling.program.lowering import Lowering
from metanneal_modeling.program.terms import Term


@attrs.frozen(eq=False)
class Apply(Operation):
    """The real number that `function` returns for each item along the first axis."""

    function: Callable[[np.ndarray], Any]

    may_return_infinity = True

    def outputs(self, *inputs: Node) -> Any:
        return inputs[0].shape[:1], "f"

    def value(self, *inputs: np.ndarray) -> list[float]:
        function = function_kernel(self.function, None)
        return [function.evaluate(row.copy()) for row in inputs[0]]

    def lowered(self, node: Node, lowering: Lowering) -> Term:
        (rows,) = node.args
        if (function := (self.function, rows.shape[1:], rows.dtype)) not in lowering.functions:
            lowering.functions.append(function)
        detail = lowering.functions.index(function), rows.size // max(node.size, 1)
        inputs = lowering.blocks.copy_of(lowering.terms[rows], rows.shape, ("call", detail))
        return lowering.blocks.following("call", "f", detail, node.shape, inputs.block)

    def axes(self, node: Node, labels: Labels) -> Axes:
        return labels.axes_of(node.args[0])[:1]


def applied(function: Callable[[np.ndarray], Any], node: Node, axis: int | None) -> Node:
    """The function sees each row along `axis`, or the whole array."""
    shape: tuple[int, ...]
    if axis is None:
        rows, shape = reshaped(node, (1, *node.shape) if node.shape else (1, 1)), ()
    else:
        moved = view(node, lambda array: np.moveaxis(array, axis, -1))
        shape = moved.shape[:-1]
        rows = reshaped(moved, (math.prod(shape), moved.shape[-1]))
    return reshaped(node_for(Apply(function), rows), shape)
