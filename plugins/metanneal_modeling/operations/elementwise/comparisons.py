"""Comparisons. A broken one counts by the least change that would meet it."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np

from metanneal_modeling.expressions.agreement import Axes, Labels
from metanneal_modeling.expressions.conditions import Amount, Condition, required_relation
from metanneal_modeling.expressions.nodes import Node, below_views, range_of
from metanneal_modeling.operations.elementwise.base import Elementwise
from metanneal_modeling.program.lowering import Lowering
from metanneal_modeling.program.stages import Contribution
from metanneal_modeling.program.terms import INDEX_WITHIN, NOT, Term, cells, number, parameter

if TYPE_CHECKING:
    from metanneal_modeling.linear.translation import Translation

_SYMBOLS = {np.less: "<", np.less_equal: "<=", np.greater: ">", np.greater_equal: ">="}
_SYMBOLS |= {np.equal: "==", np.not_equal: "!="}


class Comparison(Elementwise):
    @property
    def symbol(self) -> str:  # type: ignore[override]
        return _SYMBOLS[self.function]

    def relation(self, node: Node) -> tuple[str, Node, Node]:
        lesser, greater = node.args[::-1] if ">" in self.symbol else node.args
        return self.symbol.replace(">", "<"), lesser, greater

    def amount(self, condition: Condition, parts: list[Amount], amounts: Any) -> Amount:
        relation = required_relation(condition)
        assert relation
        return amounts.of_comparison(condition, *relation)

    def affine(self, node: Node, form: "Translation") -> Any:
        symbol, *sides = self.relation(node)
        excess, is_whole = form.excess(node, symbol, *sides), self.may_tabulate(node, form)
        if symbol in ("<", "<="):
            return form.is_at_most_zero(excess, is_whole)
        if is_whole and all(map(form.has_cases, sides)):
            return None
        is_equal = form.is_zero(excess, is_whole)
        return is_equal if symbol == "==" else 1 - is_equal

    def may_tabulate(self, node: Node, form: "Translation") -> bool:
        """A rule on reals forgives rounding, which a table would not."""
        return all(map(form.is_whole, node.args))


class Equality(Comparison):
    """Where each element is compared with several constants, a change touches two cells of a one-hot table."""

    def _values_and_constant(self, node: Node) -> tuple[Node, Node] | None:
        left, right = node.args
        if left.dtype != "i":
            return None
        return (right, left) if left.is_constant else (left, right) if right.is_constant else None

    def prepare(self, node: Node, lowering: Lowering) -> None:
        if sides := self._values_and_constant(node):
            lowering.notes.setdefault("comparisons", Counter())[below_views(sides[0])[0]] += node.size

    def lowered(self, node: Node, lowering: Lowering) -> Term:
        sides = self._values_and_constant(node)
        if sides and (equal := _read_from_one_hot(*sides, lowering)):
            return equal if self.symbol == "==" else Term(NOT, "b", [equal])
        return super().lowered(node, lowering)

    def axes(self, node: Node, labels: Labels) -> Axes:
        """In `x[..., None] == np.arange(options)`, the new axis stands for the options."""
        axes = labels.broadcast(node.args, node.shape)
        values, options = self._values_and_constant(node) or (node, node)
        if options.is_constant and options.size > 1:
            at = int(np.argmax(options.shape)) - len(options.shape)
            if np.array_equal(options.data.ravel(), np.arange(options.shape[at])):
                axes[at] = labels.meet(axes[at], labels.values_axis(values))
        return axes


def _read_from_one_hot(values: Node, constant: Node, lowering: Lowering) -> Term | None:
    base, rearrange = below_views(values)
    comparisons = lowering.notes["comparisons"][base]
    if comparisons < 2 * base.size or not base.size:
        return None
    low, high = range_of(base)
    is_bit = base.op.variable and base.op.variable.is_binary
    if is_bit or base.size * (high - low + 1) > max(4 * comparisons, 100_000):
        return None
    low, width = int(low), int(high - low) + 1
    if base not in (tables := lowering.notes.setdefault("one-hot tables", {})):
        bins = lowering.terms[base]
        if low or not base.op.variable:
            bins = Term(INDEX_WITHIN, "i", [Term("({} - {})", "i", [bins, number(low)]), parameter(width)])
        # Each line ends in a cell that stays 0, for constants that the element never equals.
        places = np.arange(base.size).reshape(base.shape) * (width + 1)
        part = Contribution([number(1), bins], base.shape, places)
        tables[base] = lowering.blocks.computed("scatter", "i", (*base.shape, width + 1), [part])
    table, wanted = tables[base], constant.data
    columns = np.where((wanted >= low) & (wanted < low + width), wanted - low, width)
    return cells(table.block, rearrange(table.data[..., 0]) + columns, "b")


Comparison.register(np.less, np.less_equal, np.greater, np.greater_equal)
Equality.register(np.equal, np.not_equal)
