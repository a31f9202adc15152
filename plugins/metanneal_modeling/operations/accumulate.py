"""Running sums, minima and maxima."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from metanneal.errors import InputError
from metanneal_modeling.expressions.agreement import Axes, Labels
from metanneal_modeling.expressions.building import node_for, numpy_errors
from metanneal_modeling.expressions.nodes import Node
from metanneal_modeling.expressions.operation import Bounds, Selecting
from metanneal_modeling.operations.elementwise import cast
from metanneal_modeling.operations.view import view
from metanneal_modeling.program.lowering import Lowering
from metanneal_modeling.program.terms import Term, as_sort_key, from_sort_key

if TYPE_CHECKING:
    from metanneal_modeling.linear.translation import Translation

ACCUMULATING = "add", "minimum", "maximum"


@attrs.frozen(eq=False)
class Accumulate(Selecting):
    """NumPy's add, minimum or maximum, accumulated along the last axis."""

    ufunc: str

    @property
    def can_overflow(self) -> bool:  # type: ignore[override]
        return self.ufunc == "add"

    def converted(self, *inputs: Node) -> Sequence[Node]:
        return [cast(inputs[0], "f" if inputs[0].dtype == "f" else "i")]

    def outputs(self, *inputs: Node) -> Any:
        if self.ufunc not in ACCUMULATING or not inputs[0].shape:
            raise InputError(f"Only {', '.join(ACCUMULATING)} accumulate, and only over an array.")
        return inputs[0].shape, inputs[0].dtype

    def value(self, *inputs: np.ndarray) -> Any:
        return getattr(np, self.ufunc).accumulate(inputs[0], axis=-1)

    def bounds(self, *inputs: Node) -> Bounds:
        return self.value(inputs[0].low), self.value(inputs[0].high)

    def lowered(self, node: Node, lowering: Lowering) -> Term:
        term, is_sum, is_max = lowering.terms[node.args[0]], self.ufunc == "add", self.ufunc == "maximum"
        term, detail = term if is_sum else as_sort_key(term, is_max), (is_sum, node.shape[-1])
        inputs = lowering.blocks.copy_of(term, node.shape, ("running", detail))
        result = lowering.blocks.following("running", term.dtype, detail, node.shape, inputs.block)
        return result if is_sum else from_sort_key(result, node.dtype, is_max)

    def linear(self, node: Node, form: "Translation") -> Any:
        parts, places = form.affine(node.args[0]), np.arange(node.size).reshape(node.shape)
        if self.ufunc == "add":
            return form.running_sums(parts, places)
        form.spend(node.size * node.shape[-1])
        (ends, starts), sign = np.tril_indices(node.shape[-1]), 1 if self.ufunc == "maximum" else -1
        return sign * form.greatest(sign * parts[places[..., starts]], places[..., ends].ravel(), node.size)

    def axes(self, node: Node, labels: Labels) -> Axes:
        return labels.axes_of(node.args[0])

    def largest(self, node: Node, sizes: Sequence[float]) -> float:
        return sizes[0] * max(node.shape[-1], 1)

    def adds_up(self, node: Node) -> bool:
        return self.ufunc == "add"


def accumulated(ufunc: str, node: Node, axis: int) -> Node:
    with numpy_errors():
        axis = normalize_axis_index(axis, len(node.shape))
    rows = node_for(Accumulate(ufunc), view(node, lambda array: np.moveaxis(array, axis, -1)))
    result = view(rows, lambda array: np.moveaxis(array, -1, axis))
    return result if ufunc == "add" else cast(result, node.dtype)
