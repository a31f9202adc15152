"""Turns a condition into the amount by which it is broken, which is 0 or less where it holds."""

from typing import NamedTuple

from metanneal_modeling.expressions.building import cast, concatenated, elementwise, reduced, view
from metanneal_modeling.expressions.nodes import Node, below_views
from metanneal_modeling.expressions.operations import COMPARISONS
from metanneal_modeling.expressions.tolerances import CONTINUOUS, WHOLE, Granularity, Tolerances

_JUST_BROKEN = 1e-300
"""The amount of `a < b` where both are 0."""

_OPPOSITE = {"less": "greater_equal", "greater": "less_equal", "equal": "not_equal"}
_OPPOSITE |= {other: one for one, other in _OPPOSITE.items()}
_INDICATOR, _WHOLE, _REAL = range(3)

Condition = tuple[Node, bool]
"""A boolean node, and whether it is negated."""


class _Amount(NamedTuple):
    node: Node
    sort: int
    """An indicator is 0 or 1."""


def _parts(condition: Condition) -> tuple[str, list[Condition]]:
    """How a condition is made of others, with `~` pushed inward."""
    node, is_negated = condition
    name = node.data if node.op == "elementwise" else node.data[0] if node.op == "reduce" else node.op
    if name == "invert":
        return "same", [(node.args[0], not is_negated)]
    if name in ("bitwise_and", "bitwise_or", "all", "any", "view", "concatenate"):
        swapped = {"bitwise_and": "bitwise_or", "bitwise_or": "bitwise_and", "all": "any", "any": "all"}
        return swapped.get(name, name) if is_negated else name, [(arg, is_negated) for arg in node.args]
    return name, []


def separate_conditions(node: Node) -> list[Condition]:
    """Split `&` and `all` at the top, so that the search can weigh each part apart."""
    waiting, found = [(node, False)], []
    while waiting:
        name, parts = _parts(condition := waiting.pop())
        if name in ("same", "bitwise_and", "all"):
            waiting += parts[::-1]
        else:
            found.append(condition)
    return found


class Amounts:
    """`for_search` counts a broken comparison of choices as 1, since their numbers have no order."""

    def __init__(self, *, for_search: bool, with_tolerance: bool) -> None:
        self.for_search, self.with_tolerance = for_search, with_tolerance
        self.granularity, self.tolerances = Granularity(), Tolerances(for_search)
        self.known: dict[Condition, _Amount] = {}

    def of(self, root: Condition) -> Node:
        waiting = [root]
        while waiting:  # Not by recursion, since a Python loop can nest thousands of `&`.
            name, parts = _parts(condition := waiting[-1])
            if unknown := [part for part in parts if part not in self.known]:
                waiting += unknown
            else:
                self.known[waiting.pop()] = self._amount(
                    condition, name, [self.known[part] for part in parts]
                )
        return self.known[root].node

    def _amount(self, condition: Condition, name: str, parts: list[_Amount]) -> _Amount:
        node, nodes, sorts = condition[0], [part.node for part in parts], [part.sort for part in parts]
        if name in COMPARISONS:
            return self._comparison(condition)
        if name in ("bitwise_or", "any"):
            is_empty = name == "any" and not node.args[0].size
            if is_empty or (min(sorts) == _INDICATOR and max(sorts) < _REAL):
                return _indicator(condition)
            least = (
                elementwise("minimum", *nodes)
                if name == "bitwise_or"
                else reduced("min", nodes[0], node.data[1])
            )
            return _Amount(least, max(sorts))
        if name in ("bitwise_and", "all"):
            nodes = [elementwise("maximum", part.node, 0) if part.sort else part.node for part in parts]
            total = (
                elementwise("add", *nodes)
                if name == "bitwise_and"
                else reduced("sum", nodes[0], node.data[1])
            )
            return _Amount(total, max(*sorts, _WHOLE))
        if name == "view":
            return _Amount(view(nodes[0], node.data), sorts[0])
        if name == "concatenate":
            return _Amount(concatenated(nodes, node.data), max(sorts))
        return parts[0] if name == "same" else _indicator(condition)

    def _comparison(self, condition: Condition) -> _Amount:
        node, is_negated = condition
        name, (left, right) = _OPPOSITE[node.data] if is_negated else node.data, node.args
        if name == "not_equal" or left.dtype == "b" or (self.for_search and any(map(_is_choice, node.args))):
            return _indicator(condition)
        if name.startswith("greater"):
            left, right = right, left
        granularity = max(map(self.granularity.of, (left, right)))
        excess = elementwise("subtract", left, right)
        if left.dtype == "f" and all(_may_be_infinite(side) for side in (left, right)):
            # Two equal infinities differ by NaN.
            excess = elementwise("where", elementwise("equal", left, right), 0.0, excess)
        if name == "equal":
            excess = elementwise("absolute", excess)
        if name in ("less", "greater"):
            excess = elementwise("add", excess, 1 if granularity == WHOLE else _JUST_BROKEN)
        if self.with_tolerance and granularity != WHOLE:
            excess = self._forgiven(excess, name, left, right, granularity == CONTINUOUS)
        if is_negated and left.dtype == "f" and node.data != "not_equal":
            # A comparison with NaN is false, so its negation holds.
            excess = elementwise("where", node, excess, elementwise("where", _is_nan(excess), 0.0, excess))
        return _Amount(excess, _WHOLE if left.dtype == "i" else _REAL)

    def _forgiven(self, excess: Node, name: str, left: Node, right: Node, is_continuous: bool) -> Node:
        if name in ("less", "greater"):  # The search keeps clear of what rounding could decide either way.
            return elementwise(
                "add", excess, self.tolerances.of_rounding(left, right) if self.for_search else 0
            )
        if is_continuous and name == "equal":
            return elementwise("subtract", excess, self.tolerances.of_equality(left, right))
        if is_continuous and self.for_search:  # It would use up any allowance.
            return excess
        return elementwise("subtract", excess, self.tolerances.of_rounding(left, right))


def _may_be_infinite(side: Node) -> bool:
    return side.has_infinite_data or not side.is_constant


def _is_nan(node: Node) -> Node:
    return elementwise("not_equal", node, node)


def _indicator(condition: Condition) -> _Amount:
    node, is_negated = condition
    return _Amount(cast(node if is_negated else elementwise("invert", node), "i"), _INDICATOR)


def _is_choice(node: Node) -> bool:
    base = below_views(node)[0]
    return base.op == "variable" and base.data.kind in ("choices", "bits")
