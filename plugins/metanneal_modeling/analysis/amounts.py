"""Turns a condition into the amount by which it is broken, which is 0 or less where it holds."""

from collections.abc import Callable

from metanneal_modeling.analysis.tolerances import Granularity, Tolerances
from metanneal_modeling.expressions.conditions import (
    COUNT,
    INDICATOR,
    JUST_BROKEN,
    MEASURE,
    Amount,
    Condition,
)
from metanneal_modeling.expressions.nodes import Node, below_views
from metanneal_modeling.expressions.operation import CONTINUOUS, WHOLE
from metanneal_modeling.notation.expression import Expression, node_of
from metanneal_modeling.operations.elementwise import cast, elementwise


class Amounts:
    """`for_search` counts a broken comparison of choices as 1, since their numbers have no order. So do labels."""

    def __init__(self, *, for_search: bool, with_tolerance: bool) -> None:
        self.for_search, self.with_tolerance = for_search, with_tolerance
        self.granularity, self.tolerances = Granularity(), Tolerances(for_search)
        self.known: dict[Condition, Amount] = {}

    def of(self, root: Condition) -> Node:
        waiting = [root]
        while waiting:  # Not by recursion, since a Python loop can nest thousands of `&`.
            node, is_negated = condition = waiting[-1]
            parts = node.op.parts(node, is_negated)
            if unknown := [part for part in parts if part not in self.known]:
                waiting += unknown
            else:
                self.known[waiting.pop()] = node.op.amount(
                    condition, [self.known[part] for part in parts], self
                )
        return self.known[root].node

    def indicator(self, condition: Condition) -> Amount:
        node, is_negated = condition
        return Amount(cast(node if is_negated else elementwise("invert", node), "i"), INDICATOR)

    def by_violation(self, condition: Condition) -> Amount:
        """The operation's own measure only says how much. Its value says whether."""
        node, is_negated = condition
        measure = None if is_negated else node.op.violation(*(Expression(arg, None) for arg in node.args))
        if measure is None:
            return self.indicator(condition)
        measure = node_of(measure)
        least, sort = (JUST_BROKEN, MEASURE) if measure.dtype == "f" else (1, COUNT)
        return Amount(elementwise("where", node, 0, elementwise("maximum", measure, least)), sort)

    def of_all(self, parts: list[Amount], total: Callable[..., Node]) -> Amount:
        broken = (elementwise("maximum", part.node, 0) if part.sort else part.node for part in parts)
        return Amount(total(*broken), max(COUNT, *(part.sort for part in parts)))

    def of_any(self, condition: Condition, parts: list[Amount], least: Callable[..., Node]) -> Amount:
        sorts = [part.sort for part in parts]
        if min(sorts) == INDICATOR and max(sorts) < MEASURE:
            return self.indicator(condition)
        return Amount(least(*(part.node for part in parts)), max(sorts))

    def of_comparison(self, condition: Condition, symbol: str, lesser: Node, greater: Node) -> Amount:
        """`symbol` is what must hold, with any negation worked in."""
        (node, is_negated), sides = condition, (lesser, greater)
        if symbol == "!=" or lesser.dtype == "b" or any(map(self._has_no_order, sides)):
            return self.indicator(condition)
        granularity, is_real = max(map(self.granularity.of, sides)), lesser.dtype == "f"
        excess = elementwise("subtract", *sides)
        if is_real and all(side.has_infinite_data or not side.is_constant for side in sides):
            # Two equal infinities differ by NaN.
            excess = elementwise("where", elementwise("equal", *sides), 0.0, excess)
        if symbol == "==":
            excess = elementwise("absolute", excess)
        elif symbol == "<":
            excess = elementwise("add", excess, 1 if granularity == WHOLE else JUST_BROKEN)
        if self.with_tolerance and granularity != WHOLE:
            excess = self._tolerated(excess, symbol, sides, granularity == CONTINUOUS)
        if is_negated and is_real and symbol != "==":
            # A comparison with NaN is false, so its negation holds.
            is_nan = elementwise("not_equal", excess, excess)
            excess = elementwise("where", node, excess, elementwise("where", is_nan, 0.0, excess))
        return Amount(excess, MEASURE if is_real else COUNT)

    def _tolerated(self, excess: Node, symbol: str, sides: tuple[Node, Node], is_continuous: bool) -> Node:
        if symbol == "<":  # The search keeps clear of what rounding could decide either way.
            return (
                elementwise("add", excess, self.tolerances.of_rounding(*sides)) if self.for_search else excess
            )
        if is_continuous and symbol == "==":
            return elementwise("subtract", excess, self.tolerances.of_equality(*sides))
        if is_continuous and self.for_search:  # It would use up any allowance.
            return excess
        return elementwise("subtract", excess, self.tolerances.of_rounding(*sides))

    def _has_no_order(self, node: Node) -> bool:
        variable = below_views(node)[0].op.variable
        if variable is None or not variable.is_categorical:
            return False
        return self.for_search or getattr(variable.meaning, "options", None) is not None
