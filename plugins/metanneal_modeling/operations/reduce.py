"""Sums, extremes, `any` and `all` over some axes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from metanneal.errors import InputError, suggest
from metanneal_modeling.expressions.agreement import Axes, Labels
from metanneal_modeling.expressions.building import node_for, numpy_errors
from metanneal_modeling.expressions.conditions import Amount, Condition
from metanneal_modeling.expressions.nodes import Node, below_views
from metanneal_modeling.expressions.operation import Bounds, Selecting
from metanneal_modeling.operations.elementwise import cast
from metanneal_modeling.operations.view import reshaped
from metanneal_modeling.program.lowering import Lowering
from metanneal_modeling.program.stages import Contribution
from metanneal_modeling.program.terms import Term

if TYPE_CHECKING:
    from metanneal_modeling.linear.translation import Translation


@attrs.frozen(eq=False)
class Reduce(Selecting):
    over: tuple[int, ...] | None
    """The axes, or None for all."""

    gathers = True

    def axes_over(self, source: Any) -> tuple[int, ...]:
        dimensions = len(source.shape)
        with numpy_errors():
            return (
                tuple(range(dimensions)) if self.over is None else normalize_axis_tuple(self.over, dimensions)
            )

    def converted(self, *inputs: Node) -> Sequence[Node]:
        return [cast(inputs[0], "f" if inputs[0].dtype == "f" else "i")]

    def outputs(self, *inputs: Node) -> Any:
        (source,), over = inputs, self.axes_over(inputs[0])
        return tuple(length for at, length in enumerate(source.shape) if at not in over), source.dtype

    def bounds(self, *inputs: Node) -> Bounds:
        return self.value(inputs[0].low), self.value(inputs[0].high)

    def lowered(self, node: Node, lowering: Lowering) -> Term:
        (source,) = node.args
        return self.stages(
            lowering, node, [Contribution([lowering.terms[source]], source.shape, self._places(node))]
        )

    def _places(self, node: Node) -> np.ndarray:
        return np.expand_dims(np.arange(node.size).reshape(node.shape), self.axes_over(node.args[0]))

    def grouped(self, node: Node, form: "Translation") -> tuple[Any, np.ndarray]:
        """The source's linear form, and the element of the result that each of its elements goes into."""
        return form.affine(node.args[0]), np.broadcast_to(self._places(node), node.args[0].shape).ravel()

    def stages(self, lowering: Lowering, node: Node, parts: list[Contribution]) -> Term:
        raise NotImplementedError

    def axes(self, node: Node, labels: Labels) -> Axes:
        over = self.axes_over(node.args[0])
        return [axis for at, axis in enumerate(labels.axes_of(node.args[0])) if at not in over]

    def elements_read(self, node: Node, spans: Sequence[Bounds]) -> Bounds | None:
        first, last = spans[0]
        return (first.min(axis=self.over), last.max(axis=self.over)) if node.args[0].size else None

    def simpler_source(self, source: Node) -> Node:
        """For a reduction over all of it."""
        return source


class Sum(Reduce):
    """The sum over the axes `over`, or over all."""

    can_overflow = True

    def value(self, *inputs: np.ndarray) -> Any:
        return np.sum(inputs[0], axis=self.over)

    def stages(self, lowering: Lowering, node: Node, parts: list[Contribution]) -> Term:
        return lowering.sum_of(node, parts)

    def largest(self, node: Node, sizes: Sequence[float]) -> float:
        return sizes[0] * max(node.args[0].size, 1)

    def adds_up(self, node: Node) -> bool:
        return True

    def is_linear(self, node: Node) -> bool:
        return True

    def linear(self, node: Node, form: "Translation") -> Any:
        parts, groups = self.grouped(node, form)
        return parts.summed(groups, node.size)

    def slopes(self, node: Node, slope: np.ndarray) -> list[tuple[Node, np.ndarray]]:
        (source,) = node.args
        spread = np.expand_dims(slope.reshape(node.shape), self.axes_over(source))
        return [(source, np.broadcast_to(spread, source.shape).ravel())]

    def limited_parts(self, node: Node, sign: int) -> Node | None:
        flags = node.args[0]
        while flags.dtype != "b" and (shift := flags.op.shift(flags)) and shift[1] is None:
            flags = shift[0]
        sides = flags.args if flags.op.relation(flags) else [flags]
        is_of_options = any(below_views(each)[0].op.gathers for each in sides)
        return (
            flags
            if sign > 0 and flags.dtype == "b" and flags.size == node.args[0].size and is_of_options
            else None
        )

    def simpler_source(self, source: Node) -> Node:
        return source.op.summands(source)


class Min(Reduce):
    """The least over the axes `over`, or over all."""

    def outputs(self, *inputs: Node) -> Any:
        if any(inputs[0].shape[at] == 0 for at in self.axes_over(inputs[0])):
            name = "max" if self.is_maximum else "min"
            raise InputError(f"An empty array has no {name}. This one has the shape {inputs[0].shape}.")
        return super().outputs(*inputs)

    def value(self, *inputs: np.ndarray) -> Any:
        return (np.max if self.is_maximum else np.min)(inputs[0], axis=self.over)

    def stages(self, lowering: Lowering, node: Node, parts: list[Contribution]) -> Term:
        return lowering.extreme_of(node, parts, self.is_maximum)

    def limited_parts(self, node: Node, sign: int) -> Node | None:
        return node.args[0] if self.is_maximum == (sign > 0) else None

    def linear(self, node: Node, form: "Translation") -> Any:
        (parts, groups), sign = self.grouped(node, form), 1 if self.is_maximum else -1
        return sign * form.greatest(sign * parts, groups, node.size)


class Max(Min):
    """The greatest over the axes `over`, or over all."""

    is_maximum = True

    def simpler_source(self, source: Node) -> Node:
        return source.op.contenders(source)


class AnyTrue(Reduce):
    """Whether any is true over the axes `over`, or over all."""

    needs_all = False

    def converted(self, *inputs: Node) -> Sequence[Node]:
        return [cast(inputs[0], "b")]

    def value(self, *inputs: np.ndarray) -> Any:
        return (np.all if self.needs_all else np.any)(inputs[0], axis=self.over)

    def stages(self, lowering: Lowering, node: Node, parts: list[Contribution]) -> Term:
        return lowering.truth_of(node, parts, self.needs_all)

    def linear(self, node: Node, form: "Translation") -> Any:
        bits, groups = self.grouped(node, form)
        return (
            form.all_of(bits, groups, node.size)
            if self.needs_all
            else 1 - form.all_of(1 - bits, groups, node.size)
        )

    def parts(self, node: Node, is_negated: bool) -> list[Condition]:
        return [(node.args[0], is_negated)]

    def needs_all_parts(self, is_negated: bool) -> bool:
        return self.needs_all != is_negated

    def amount(self, condition: Condition, parts: list[Amount], amounts: Any) -> Amount:
        if self.needs_all_parts(condition[1]):
            return amounts.of_all(parts, lambda part: node_for(Sum(self.over), part))
        if not parts[0].node.size:
            return amounts.indicator(condition)
        return amounts.of_any(condition, parts, lambda part: node_for(Min(self.over), part))


class AllTrue(AnyTrue):
    """Whether all are true over the axes `over`, or over all."""

    needs_all = True


REDUCTIONS: dict[str, type[Reduce]] = {"sum": Sum, "min": Min, "max": Max, "any": AnyTrue, "all": AllTrue}


def reduction(name: str, axis: Any = None) -> Reduce:
    """NumPy's sum, min, max, any or all, over some axes or all."""
    if name not in REDUCTIONS:
        raise InputError(f"There is no reduction {name!r:.40}. {suggest(name, REDUCTIONS)}")
    return REDUCTIONS[name](axis)


def reduced(name: str, node: Node, axis: Any = None, keepdims: bool = False) -> Node:
    op = reduction(name, axis)
    shape, over = op.outputs(node)[0], op.axes_over(node)
    op = reduction({"min": "all", "max": "any"}.get(name, name) if node.dtype == "b" else name, over)
    (source,) = op.converted(node)
    if not shape and (simpler := op.simpler_source(source)) is not source:
        op, source = type(op)(None), simpler
    kept = tuple(1 if at in over else length for at, length in enumerate(node.shape))
    return reshaped(node_for(op, source), kept if keepdims else shape)
