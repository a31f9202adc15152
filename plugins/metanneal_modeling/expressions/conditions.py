"""A condition, and the amount by which it is broken, which is 0 or less where it holds."""

from typing import NamedTuple

from metanneal_modeling.expressions.nodes import Node

Condition = tuple[Node, bool]
"""A boolean node, and whether it is negated."""
INDICATOR, COUNT, MEASURE = range(3)
"""An amount is 0 or 1, any whole number, or a real."""
JUST_BROKEN = 1e-300
"""The amount of `a < b` where both are 0."""
_OPPOSITES = {"<": "<=", "<=": "<", "==": "!=", "!=": "=="}
"""With the sides exchanged."""


class Amount(NamedTuple):
    node: Node
    sort: int


def required_relation(condition: Condition) -> tuple[str, Node, Node] | None:
    """A comparison's `relation`, with any negation worked in."""
    node, is_negated = condition
    relation = node.op.relation(node)
    return (_OPPOSITES[relation[0]], relation[2], relation[1]) if relation and is_negated else relation


def separate_conditions(node: Node) -> list[Condition]:
    """Split `&` and `all` at the top, so that the search can weigh each part apart."""
    waiting, found = [(node, False)], []
    while waiting:
        node, is_negated = waiting.pop()
        if node.op.needs_all_parts(is_negated):
            waiting += node.op.parts(node, is_negated)[::-1]
        else:
            found.append((node, is_negated))
    return found
