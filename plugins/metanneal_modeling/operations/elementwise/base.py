"""What all elementwise operations share: NumPy's broadcasting and types, and one fused formula in compiled code."""

import functools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import attrs
import numpy as np

from metanneal.errors import InputError, suggest
from metanneal_modeling.expressions.agreement import Axes, Labels
from metanneal_modeling.expressions.building import node_for, numpy_errors
from metanneal_modeling.expressions.data import constant
from metanneal_modeling.expressions.nodes import DTYPES, Node, bounds_of, is_finite, range_of
from metanneal_modeling.expressions.operation import UNKNOWN, WHOLE, Bounds, Operation
from metanneal_modeling.program.lowering import Lowering
from metanneal_modeling.program.terms import CONVERSIONS, Term, converted

if TYPE_CHECKING:
    from metanneal_modeling.linear.translation import Translation

UFUNCS: dict[str, "Elementwise"] = {}
"""By their names in NumPy."""


def broadcast_shape(*shapes: tuple[int, ...]) -> tuple[int, ...]:
    if len(set(shapes)) == 1:
        return shapes[0]
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        raise InputError(
            f"The shapes {' and '.join(map(str, shapes))} do not broadcast together. Add an axis with "
            "[:, None], or transpose with .T."
        ) from None


@functools.cache
def _loop_dtypes(function: np.ufunc, dtypes: tuple[str, ...]) -> list[str]:
    """The types that NumPy casts the operands to, and the result's."""
    with numpy_errors():
        resolved = function.resolve_dtypes((*(np.dtype(DTYPES[each]) for each in dtypes), None))
    return [each.kind for each in resolved]


@attrs.frozen(eq=False)
class Elementwise(Operation):
    """One of NumPy's ufuncs."""

    function: Any

    is_elementwise = reads_per_element = True
    symbol: ClassVar[str | None] = None
    """Python's operator for it, which compiles sooner than NumPy's function."""
    keeps_whole: ClassVar[bool] = False
    """Whether it makes whole numbers of reals that are whole."""

    @classmethod
    def register(cls, *functions: np.ufunc) -> None:
        UFUNCS.update({each.__name__: cls(each) for each in functions})

    def built(self, *operands: Node) -> Node:
        """Its node, or a simpler one with the same value."""
        return node_for(self, *operands)

    def dtypes(self, inputs: Sequence[Node]) -> Sequence[str]:
        return _loop_dtypes(self.function, tuple(each.dtype for each in inputs))

    def converted(self, *inputs: Node) -> Sequence[Node]:
        return list(map(cast, inputs, self.dtypes(inputs)))

    def outputs(self, *inputs: Node) -> Any:
        return broadcast_shape(*(each.shape for each in inputs)), self.dtypes(inputs)[-1]

    def value(self, *inputs: np.ndarray) -> Any:
        return self.function(*inputs)

    def bounds(self, *inputs: Node) -> Bounds:
        return self.bounds_from(inputs[0].dtype == "i", *map(bounds_of, inputs))

    def bounds_from(self, is_whole: bool, *bounds: Bounds) -> Bounds:
        return UNKNOWN

    def code(self, dtype: str) -> str:
        """Its formula on single numbers, with a field for each operand. `dtype` is the result's."""
        if self.symbol:
            return f"({{}} {self.symbol} {{}})"
        return f"np.{self.function.__name__}({', '.join(['{}'] * self.function.nin)})"

    def nonzero_rule(self, node: Node) -> Any:
        """A function that says where the result may be other than 0, given the same of the operands."""
        return None

    def lowered(self, node: Node, lowering: Lowering) -> Term:
        args = [lowering.operand(arg) for arg in node.args]
        return lowering.fused(
            Term(self.code(node.dtype), node.dtype, args, self.nonzero_rule(node)), node.shape
        )

    def axes(self, node: Node, labels: Labels) -> Axes:
        return labels.broadcast(node.args, node.shape)

    def carried(self, node: Node) -> Sequence[int] | None:
        return [at for at, arg in enumerate(node.args) if arg.dtype != "b"]

    def in_reals(self, node: Node, args: Sequence[Node]) -> Node:
        return self.built(*args)

    def granularity(self, of_inputs: int) -> int:
        return of_inputs if self.keeps_whole else super().granularity(of_inputs)

    def derivatives(self, node: Node) -> list[tuple[Node, np.ndarray | float]]:
        """By each operand in which it is linear."""
        return []

    def is_linear(self, node: Node) -> bool:
        return bool(self.derivatives(node))

    def linear(self, node: Node, form: "Translation") -> Any:
        if not (form.share_cases(node) and self.may_tabulate(node, form)):
            if (affine := self.affine(node, form)) is not None:
                return affine
            if not self.may_tabulate(node, form):
                return None
        unknown = [arg for arg in node.args if not form.is_known(arg)]

        def by_case(*values: np.ndarray) -> Any:
            given = iter(values)
            return self.value(
                *(
                    form.known(arg).reshape(-1, 1)[node.elements_of(arg)]
                    if form.is_known(arg)
                    else next(given)
                    for arg in node.args
                )
            )

        return form.tabulated(unknown, list(map(node.elements_of, unknown)), by_case)

    def affine(self, node: Node, form: "Translation") -> Any:
        """Its linear form without going through the cases of its operands, or None."""
        return None

    def may_tabulate(self, node: Node, form: "Translation") -> bool:
        return True

    def slopes(self, node: Node, slope: np.ndarray) -> list[tuple[Node, np.ndarray]]:
        return [
            (arg, np.bincount(node.elements_of(arg), slope * factor, arg.size))
            for arg, factor in self.derivatives(node)
        ]

    def elements_read(self, node: Node, spans: Sequence[Bounds]) -> Bounds:
        return node.broadcast_spans(spans)


def corners(function: Any, first: Bounds, second: Bounds) -> Bounds:
    values = [function(one, other) for one in first for other in second]
    return functools.reduce(np.minimum, values), functools.reduce(np.maximum, values)


def magnitude(bounds: Bounds) -> Bounds:
    low, high = bounds
    return np.maximum(np.maximum(low, -high), 0), np.maximum(-low, high)


def either(condition: Any, bounds: Bounds, otherwise: Bounds) -> Bounds:
    return np.where(condition, bounds[0], otherwise[0]), np.where(condition, bounds[1], otherwise[1])


@attrs.frozen(eq=False)
class _Cast(Elementwise):
    """Its `function` is the letter of the new type."""

    can_overflow = True

    def dtypes(self, inputs: Sequence[Node]) -> Sequence[str]:
        return inputs[0].dtype, self.function

    def value(self, *inputs: np.ndarray) -> Any:
        return inputs[0].astype(DTYPES[self.function])

    def bounds_from(self, is_whole: bool, *bounds: Bounds) -> Bounds:
        low, high = bounds[0]
        return (np.trunc(low), np.trunc(high)) if self.function == "i" else (low, high)

    def code(self, dtype: str) -> str:
        return CONVERSIONS[dtype]

    def lowered(self, node: Node, lowering: Lowering) -> Term:
        return lowering.fused(converted(lowering.operand(node.args[0]), node.dtype), node.shape)

    def carried(self, node: Node) -> Sequence[int]:
        return [0]

    def largest(self, node: Node, sizes: Sequence[float]) -> float:
        return 1 if node.args[0].dtype == "b" else math.inf

    def in_reals(self, node: Node, args: Sequence[Node]) -> Node:
        return elementwise("trunc", *args) if node.dtype == "i" else cast(args[0], node.dtype)

    def estimate(self, *inputs: np.ndarray) -> Any:
        return inputs[0]

    def exact_value(self, is_finite: np.ndarray, *inputs: np.ndarray) -> Any:
        if self.function != "i":
            return self.value(*inputs)
        return np.frompyfunc(int, 1, 1)(np.where(is_finite, inputs[0], 0))

    def granularity(self, of_inputs: int) -> int:
        return WHOLE

    def derivatives(self, node: Node) -> list[tuple[Node, np.ndarray | float]]:
        return [] if self.function == "b" else [(node.args[0], 1.0)]

    def affine(self, node: Node, form: "Translation") -> Any:
        (source,) = node.args
        if node.dtype != "b":
            return form.affine(source) if node.dtype == "f" or form.is_whole(source) else None
        return 1 - form.is_zero(form.affine(source), form.is_whole(source))

    def shift(self, node: Node) -> tuple[Node, None] | None:
        return None if self.function == "b" else (node.args[0], None)


_CASTS = {dtype: _Cast(dtype) for dtype in DTYPES}


def cast(node: Node, dtype: str) -> Node:
    if node.dtype == dtype:
        return node
    result = node_for(_CASTS[dtype], node)
    if dtype == "i" and not result.is_constant and not is_finite(node):
        low, high = range_of(result)
        if max(-low, high) < 2**53:  # NaN would become any number, and could then index outside a table.
            return elementwise("minimum", elementwise("maximum", result, int(low)), int(high))
    return result


def ufunc(name: str) -> Elementwise:
    """One of NumPy's elementwise functions, by its name."""
    if name not in UFUNCS:
        raise InputError(f"There is no function {name!r:.40} on expressions. {suggest(name, UFUNCS)}")
    return UFUNCS[name]


def elementwise(name: str, *operands: Any) -> Node:
    """An operand is a node or a number."""
    return UFUNCS[name].built(*(each if isinstance(each, Node) else constant(each) for each in operands))
