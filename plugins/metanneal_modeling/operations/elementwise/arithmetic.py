"""Sums, products, quotients, powers and extremes of two numbers."""

import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from metanneal.errors import InputError
from metanneal_modeling.expressions.building import common_dtype, node_for
from metanneal_modeling.expressions.nodes import Node, below_views, is_finite, range_of
from metanneal_modeling.expressions.operation import UNKNOWN, WHOLE, Bounds
from metanneal_modeling.operations.elementwise.base import (
    Elementwise,
    cast,
    corners,
    either,
    elementwise,
    magnitude,
)
from metanneal_modeling.operations.view import view
from metanneal_modeling.program.lowering import Lowering
from metanneal_modeling.program.terms import NEGATIVE, same

if TYPE_CHECKING:
    from metanneal_modeling.linear.translation import Translation

Derivatives = list[tuple[Node, np.ndarray | float]]


class Add(Elementwise):
    symbol, keeps_whole, can_overflow = "+", True, True
    sign = 1

    def built(self, *operands: Node) -> Node:
        if self.sign > 0 and common_dtype(operands) == "b":
            return elementwise("bitwise_or", *operands)
        return node_for(self, *operands)

    def bounds_from(self, is_whole: bool, *bounds: Bounds) -> Bounds:
        first, second = bounds[0], bounds[1][:: self.sign]
        return self.function(first[0], second[0]), self.function(first[1], second[1])

    def nonzero_rule(self, node: Node) -> Any:
        return operator.or_

    def chain(self, node: Node) -> tuple[Any, bool]:
        return Lowering.sum_of, self.sign < 0

    def largest(self, node: Node, sizes: Sequence[float]) -> float:
        return sum(sizes)

    def adds_up(self, node: Node) -> bool:
        return True

    def on_sizes(self, node: Node, args: Sequence[Node]) -> Node:
        return elementwise("add", *args)

    def derivatives(self, node: Node) -> Derivatives:
        return [(node.args[0], 1.0), (node.args[1], float(self.sign))]

    def affine(self, node: Node, form: "Translation") -> Any:
        first, second = form.operands(node)
        return first + second if self.sign > 0 else first - second

    def shift(self, node: Node) -> tuple[Node, np.ndarray] | None:
        inner, other = node.args[::-1] if self.sign > 0 and node.args[0].is_constant else node.args
        return (inner, self.sign * node.flat(other)) if other.is_constant else None

    def contenders(self, node: Node) -> Node:
        for own, addend in (node.args, node.args[::-1]) if self.sign > 0 else ():
            base, rearrange = below_views(own)
            if own.shape == addend.shape and base.args:
                elements = rearrange(np.arange(base.size).reshape(base.shape))
                if (kept := base.op.may_be_greatest(base, elements, addend)) is not None:
                    return view(node, operator.itemgetter(kept))
        return node


class Subtract(Add):
    symbol, sign = "-", -1


class Negative(Elementwise):
    keeps_whole = can_overflow = True

    def bounds_from(self, is_whole: bool, *bounds: Bounds) -> Bounds:
        return -bounds[0][1], -bounds[0][0]

    def code(self, dtype: str) -> str:
        return NEGATIVE

    def nonzero_rule(self, node: Node) -> Any:
        return same

    def largest(self, node: Node, sizes: Sequence[float]) -> float:
        return sizes[0]

    def adds_up(self, node: Node) -> bool:
        return True

    def on_sizes(self, node: Node, args: Sequence[Node]) -> Node:
        return args[0]

    def derivatives(self, node: Node) -> Derivatives:
        return [(node.args[0], -1.0)]

    def affine(self, node: Node, form: "Translation") -> Any:
        return -form.affine(node.args[0])


class Absolute(Elementwise):
    keeps_whole = can_overflow = True

    def built(self, *operands: Node) -> Node:
        return operands[0] if operands[0].dtype == "b" else node_for(self, *operands)

    def bounds_from(self, is_whole: bool, *bounds: Bounds) -> Bounds:
        low, high = magnitude(bounds[0])
        return self.function(low), self.function(high)

    def code(self, dtype: str) -> str:
        return "abs({})"

    def nonzero_rule(self, node: Node) -> Any:
        return same

    def largest(self, node: Node, sizes: Sequence[float]) -> float:
        return sizes[0]

    def affine(self, node: Node, form: "Translation") -> Any:
        value = form.affine(node.args[0])
        return form.greater_of(value, -value).within(0, np.inf)


class Square(Absolute):
    built, code, affine = Elementwise.built, Elementwise.code, Elementwise.affine

    def largest(self, node: Node, sizes: Sequence[float]) -> float:
        return sizes[0] * sizes[0]


class Multiply(Elementwise):
    symbol, keeps_whole, can_overflow = "*", True, True

    def built(self, *operands: Node) -> Node:
        return (
            elementwise("bitwise_and", *operands)
            if common_dtype(operands) == "b"
            else node_for(self, *operands)
        )

    def bounds_from(self, is_whole: bool, *bounds: Bounds) -> Bounds:
        return corners(np.multiply, *bounds)

    def nonzero_rule(self, node: Node) -> Any:
        """Terms with a constant factor of 0 are dropped, unless the other could be infinite or NaN."""
        return operator.and_ if all(map(is_finite, node.args)) else None

    def largest(self, node: Node, sizes: Sequence[float]) -> float:
        return sizes[0] * sizes[1] if all(sizes) else 0

    def reported_value(self, node: Node, *inputs: np.ndarray) -> Any:
        """A forbidden choice that is not taken costs nothing."""
        first, second = inputs
        return np.where((first == 0) | (second == 0), 0.0, first * second) if node.has_infinite_data else None

    def adds_up(self, node: Node) -> bool:
        return True

    def derivatives(self, node: Node) -> Derivatives:
        factor, other = node.args if node.args[0].is_constant else node.args[::-1]
        return [(other, node.flat(factor))] if factor.is_constant else []

    def affine(self, node: Node, form: "Translation") -> Any:
        operands = form.operands(node)
        pairs = list(zip(operands, operands[::-1], node.args, strict=True))
        for factor, other, _ in pairs:
            if factor.is_constant:
                return other * factor.constant
        for factor, other, arg in pairs:
            if form.is_whole(arg) and ((factor.low >= 0) & (factor.high <= 1)).all():
                return form.product(factor, other)
        factor, other, arg = min(
            pairs,
            key=lambda each: (not form.is_whole(each[2]), np.max(each[0].high - each[0].low, initial=0)),
        )
        cases = form.cases(arg).picked(node.elements_of(arg))
        owners = np.repeat(np.arange(node.size), cases.values.shape[1])
        return (form.split(cases, other) * cases.values.ravel()).summed(owners, node.size)


def _excludes_zero(bounds: Bounds) -> Any:
    return (bounds[0] > 0) | (bounds[1] < 0)


class Divide(Elementwise):
    symbol = "/"

    def bounds_from(self, is_whole: bool, *bounds: Bounds) -> Bounds:
        return either(_excludes_zero(bounds[1]), corners(np.divide, *bounds), UNKNOWN)

    def adds_up(self, node: Node) -> bool:
        return node.args[1].is_constant

    def derivatives(self, node: Node) -> Derivatives:
        return [(node.args[0], 1 / node.flat(node.args[1]))] if node.args[1].is_constant else []

    def affine(self, node: Node, form: "Translation") -> Any:
        dividend, divisor = form.operands(node)
        return dividend * (1 / divisor.constant) if divisor.is_constant and divisor.constant.all() else None


class FloorDivide(Elementwise):
    """A whole number divided by 0 is 0."""

    def bounds_from(self, is_whole: bool, *bounds: Bounds) -> Bounds:
        largest = magnitude(bounds[0])[1]
        anyway = (-largest, largest) if is_whole else UNKNOWN
        return either(_excludes_zero(bounds[1]), corners(np.floor_divide, *bounds), anyway)

    def largest(self, node: Node, sizes: Sequence[float]) -> float:
        return sizes[0]

    def in_reals(self, node: Node, args: Sequence[Node]) -> Node:
        return elementwise("where", args[1], self.built(*args), 0.0)

    def exact_value(self, is_finite: np.ndarray, *inputs: np.ndarray) -> Any:
        dividend, divisor = inputs
        return np.where(divisor == 0, 0, np.asarray(dividend // np.where(divisor == 0, 1, divisor), object))

    def granularity(self, of_inputs: int) -> int:
        return WHOLE


class Remainder(Elementwise):
    keeps_whole = True

    def bounds_from(self, is_whole: bool, *bounds: Bounds) -> Bounds:
        low, high = bounds[1]
        span = np.minimum(low + is_whole, 0), np.maximum(high - is_whole, 0)
        return either(is_whole | _excludes_zero(bounds[1]), span, UNKNOWN)

    def carried(self, node: Node) -> None:
        return None


class Power(Elementwise):
    can_overflow = True

    def built(self, *operands: Node) -> Node:
        base, exponent = operands
        if exponent.is_constant and not exponent.shape and exponent.data == 2:
            return elementwise("square", cast(base, common_dtype(operands)))
        return node_for(self, *operands)

    def outputs(self, *inputs: Node) -> Any:
        if inputs[0].dtype == "i" and range_of(inputs[1])[0] < 0:
            raise InputError(
                "Whole numbers cannot have negative powers. Make the base real: x.astype(float)."
            )
        return super().outputs(*inputs)

    def bounds_from(self, is_whole: bool, *bounds: Bounds) -> Bounds:
        base, exponent = bounds
        largest = np.maximum(corners(np.power, magnitude(base), exponent)[1], 1)
        return either(base[0] >= 0, corners(np.power, *bounds), (-largest, largest) if is_whole else UNKNOWN)

    def exact_value(self, is_finite: np.ndarray, *inputs: np.ndarray) -> Any:
        return inputs[0] ** np.where(is_finite, inputs[1], 0)


class Minimum(Elementwise):
    keeps_whole = True
    on_booleans, builtin = "bitwise_and", "min"

    def built(self, *operands: Node) -> Node:
        if common_dtype(operands) == "b":
            return elementwise(self.on_booleans, *operands)
        return node_for(self, *operands)

    def bounds_from(self, is_whole: bool, *bounds: Bounds) -> Bounds:
        first, second = bounds
        return self.function(first[0], second[0]), self.function(first[1], second[1])

    def code(self, dtype: str) -> str:
        """Python's compiles sooner, but only NumPy's passes NaN on."""
        return f"{self.builtin}({{}}, {{}})" if dtype == "i" else super().code(dtype)

    def chain(self, node: Node) -> tuple[Any, bool]:
        return Lowering.least_of, False

    def largest(self, node: Node, sizes: Sequence[float]) -> float:
        return max(sizes)

    def affine(self, node: Node, form: "Translation") -> Any:
        first, second = form.operands(node)
        return form.greater_of(first, second) if self.builtin == "max" else -form.greater_of(-first, -second)


class Maximum(Minimum):
    on_booleans, builtin = "bitwise_or", "max"

    def chain(self, node: Node) -> tuple[Any, bool]:
        return Lowering.greatest_of, False


Add.register(np.add)
Subtract.register(np.subtract)
Negative.register(np.negative)
Absolute.register(np.absolute)
Square.register(np.square)
Multiply.register(np.multiply)
Divide.register(np.divide)
FloorDivide.register(np.floor_divide)
Remainder.register(np.remainder)
Power.register(np.power)
Minimum.register(np.minimum)
Maximum.register(np.maximum)
