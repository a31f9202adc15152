"""`&`, `|`, `^` and `~`, on booleans and on the bits of whole numbers, and `np.where`."""

import functools
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from metanneal_modeling.expressions.building import common_dtype
from metanneal_modeling.expressions.conditions import Amount, Condition
from metanneal_modeling.expressions.nodes import Node
from metanneal_modeling.expressions.operation import Bounds
from metanneal_modeling.operations.elementwise.base import UFUNCS, Elementwise, either, elementwise, magnitude
from metanneal_modeling.program.lowering import Lowering
from metanneal_modeling.program.terms import NOT

if TYPE_CHECKING:
    from metanneal_modeling.linear.translation import Translation


class Xor(Elementwise):
    symbol = "^"

    def bounds_from(self, is_whole: bool, *bounds: Bounds) -> Bounds:
        first, second = bounds
        all_ones = 2 ** np.ceil(np.log2(np.maximum(magnitude(first)[1], magnitude(second)[1]) + 1)) - 1
        highest = np.minimum(first[1], second[1]) if self.function is np.bitwise_and else all_ones
        return either((first[0] >= 0) & (second[0] >= 0), (0, highest), (-all_ones - 1, all_ones))

    def carried(self, node: Node) -> None:
        return None

    def largest(self, node: Node, sizes: Sequence[float]) -> float:
        return sum(sizes)

    def affine(self, node: Node, form: "Translation") -> Any:
        if node.dtype != "b":
            return None
        first, second = form.operands(node)
        if self.function is np.bitwise_or:
            return 1 - form.both(1 - first, 1 - second)
        both = form.both(first, second)
        return both if self.function is np.bitwise_and else first + second - 2 * both


class Or(Xor):
    symbol = "|"
    needs_all = False

    def nonzero_rule(self, node: Node) -> Any:
        return operator.and_ if self.needs_all else operator.or_

    def chain(self, node: Node) -> tuple[Any, bool] | None:
        return (Lowering.all_of if self.needs_all else Lowering.any_of, False) if node.dtype == "b" else None

    def parts(self, node: Node, is_negated: bool) -> list[Condition]:
        return [(arg, is_negated) for arg in node.args]

    def needs_all_parts(self, is_negated: bool) -> bool:
        return self.needs_all != is_negated

    def amount(self, condition: Condition, parts: list[Amount], amounts: Any) -> Amount:
        if self.needs_all_parts(condition[1]):
            return amounts.of_all(parts, functools.partial(elementwise, "add"))
        return amounts.of_any(condition, parts, functools.partial(elementwise, "minimum"))


class And(Or):
    symbol = "&"
    needs_all = True


class Invert(Elementwise):
    def bounds_from(self, is_whole: bool, *bounds: Bounds) -> Bounds:
        return -bounds[0][1] - 1, -bounds[0][0] - 1

    def code(self, dtype: str) -> str:
        return NOT if dtype == "b" else super().code(dtype)

    def in_reals(self, node: Node, args: Sequence[Node]) -> Node:
        return elementwise("subtract", -1.0, *args)

    def derivatives(self, node: Node) -> list[tuple[Node, np.ndarray | float]]:
        return [(node.args[0], -1.0)]

    def affine(self, node: Node, form: "Translation") -> Any:
        return (1 if node.dtype == "b" else -1) - form.affine(node.args[0])

    def parts(self, node: Node, is_negated: bool) -> list[Condition]:
        return [(node.args[0], not is_negated)]

    def needs_all_parts(self, is_negated: bool) -> bool:
        return True

    def amount(self, condition: Condition, parts: list[Amount], amounts: Any) -> Amount:
        return parts[0]


class Where(Elementwise):
    keeps_whole = True

    def dtypes(self, inputs: Sequence[Node]) -> Sequence[str]:
        return ["b", *[common_dtype(inputs[1:])] * 3]

    def bounds_from(self, is_whole: bool, *bounds: Bounds) -> Bounds:
        _, then, otherwise = bounds
        return np.minimum(then[0], otherwise[0]), np.maximum(then[1], otherwise[1])

    def code(self, dtype: str) -> str:
        return "({1} if {0} else {2})"

    def nonzero_rule(self, node: Node) -> Any:
        return _nonzero_in_where

    def largest(self, node: Node, sizes: Sequence[float]) -> float:
        return max(sizes)

    def derivatives(self, node: Node) -> list[tuple[Node, np.ndarray | float]]:
        condition, then, otherwise = node.args
        is_fixed = then.is_constant and otherwise.is_constant
        return [(condition, node.flat(then) - node.flat(otherwise))] if is_fixed else []

    def affine(self, node: Node, form: "Translation") -> Any:
        condition, then, otherwise = form.operands(node)
        return form.product(condition, then) + form.product(1 - condition, otherwise)


def _nonzero_in_where(condition: Any, then: Any, otherwise: Any) -> Any:
    return (condition & then) | otherwise


Xor.register(np.bitwise_xor)
Or.register(np.bitwise_or)
And.register(np.bitwise_and)
Invert.register(np.invert)
UFUNCS["where"] = Where(np.where)
