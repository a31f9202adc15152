"""A scan's step for the best that other variables can do, by interval arithmetic. Insertion plans with that."""

import functools
import itertools
from collections.abc import Sequence

import numpy as np

from metanneal_modeling.expressions.data import constant
from metanneal_modeling.expressions.nodes import DTYPES, Node, in_order, is_finite
from metanneal_modeling.kinds.lists.operations.step import Step, dependents
from metanneal_modeling.kinds.lists.operations.step_code import StepCode, code_for
from metanneal_modeling.operations.elementwise import elementwise


def best_case(step: Step, prefers_high: Sequence[bool]) -> StepCode | None:
    """None if something that it reads has no bounds."""
    if not step.inputs:
        return step.code
    nodes, ranges = in_order(step.results), dict[Node, tuple[Node, Node]]()
    on_leg = dependents(nodes, step.arguments.all())
    on_variable = dependents(nodes, (node for node in nodes if node.op.variable))

    def range_of(node: Node) -> Sequence[Node]:
        if node not in on_variable:
            return [node]
        if node not in ranges:
            if not is_finite(node) or max(-node.low.min(), node.high.max()) >= 2.0**53:
                raise _UnboundedError
            low, high = (constant(each.astype(DTYPES[node.dtype])) for each in (node.low, node.high))
            ranges[node] = low, high
        return ranges[node]

    try:
        for node in (each for each in nodes if each in on_leg and each in on_variable):
            if _has_extremes_at_corners(node, on_variable):
                corners = [node.with_args(each) for each in itertools.product(*map(range_of, node.args))]
                low, high = (
                    functools.reduce(functools.partial(elementwise, name), corners)
                    for name in ("minimum", "maximum")
                )
                ranges[node] = low, high
        ends = [
            range_of(each)[-int(is_high)] for each, is_high in zip(step.results, prefers_high, strict=True)
        ]
    except _UnboundedError:
        return None
    return code_for(ends, step.arguments)


class _UnboundedError(Exception):
    pass


def _has_extremes_at_corners(node: Node, on_variable: set[Node]) -> bool:
    """Roughly. It only guides."""
    if node.op.key:
        return on_variable.isdisjoint(node.args[1:])
    relation = node.op.relation(node)
    is_uneven = getattr(node.op, "function", None) in (np.absolute, np.square, np.remainder)
    return not is_uneven and not (relation and relation[0] in ("==", "!="))
