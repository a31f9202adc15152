"""Tabulates the conditions and costs that read one element of a variable alone, for each of its values."""

from collections.abc import Iterator, Sequence

import numpy as np

from metanneal_modeling.analysis.structure import slopes_of
from metanneal_modeling.expressions.conditions import Condition
from metanneal_modeling.expressions.evaluation import value_of
from metanneal_modeling.expressions.nodes import Node, bounds_of, in_order

_MOST_WORK = 100_000_000
_WORK_OF_A_NODE = 1000
"""In elements. A model that would take more work goes without the table, which only guides moves."""


def _sole_elements(roots: Sequence[Node], base: Node) -> dict[Node, np.ndarray]:
    """For each element of the roots, the one element of `base` that it reads, or -1. Roots with none are left out."""
    elements = np.arange(base.size, dtype=np.int32).reshape(base.shape)
    read = {base: (elements, elements)}  # The first and the last that each element reads.
    for node in in_order(roots, lambda node: node is base):
        args = [arg for arg in node.args if not arg.is_constant]
        if not args or not all(arg in read for arg in args):
            continue
        if span := node.op.elements_read(node, [read[arg] for arg in args]):
            read[node] = span
    found = {root: np.where(np.equal(*read[root]), read[root][0], -1) for root in roots if root in read}
    return {root: each.ravel() for root, each in found.items() if (each >= 0).any()}


def _values_by_option(
    roots: Sequence[Node], base: Node, count: int, bounds: tuple[np.ndarray, np.ndarray]
) -> Iterator[dict[Node, np.ndarray]]:
    """Each node's value when all of `base` is 0, then 1, and so on, as far as its bounds allow."""
    nodes = in_order(roots, lambda node: node is base)
    work = count * (base.size + sum(_WORK_OF_A_NODE + node.size for node in nodes if not node.is_constant))
    for option in range(count if roots and work <= _MOST_WORK else 0):
        values = {base: np.broadcast_to(np.clip(option, *bounds), base.shape).astype(np.int64)}
        with np.errstate(all="ignore"):
            for node in nodes:
                values[node] = value_of(node, [values[arg] for arg in node.args])
        yield values


def forbidden_options(conditions: Sequence[Condition], base: Node, count: int) -> np.ndarray:
    """For each element and each value below `count`, whether that alone breaks a condition."""
    sole = _sole_elements([node for node, _ in conditions], base)
    forbidden = np.zeros((base.size, count), bool)
    for option, values in enumerate(_values_by_option(list(sole), base, count, bounds_of(base))):
        for node, is_negated in conditions:
            if node in sole:
                forbidden[sole[node][(sole[node] >= 0) & (values[node].ravel() == is_negated)], option] = True
    return forbidden


def option_costs(cost: Node, base: Node, count: int) -> np.ndarray | None:
    """For each element and each value below `count`, the terms of the cost that read it alone. None without any."""
    slopes = slopes_of(cost)
    sole = _sole_elements([node for node in slopes if not node.op.is_linear(node)], base)
    columns = []
    for values in _values_by_option(list(sole), base, count, (np.array(0), np.array(count - 1))):
        column = np.zeros(base.size + 1)  # The last entry takes the terms that read several elements.
        with np.errstate(all="ignore"):
            for node, elements in sole.items():
                np.add.at(column, elements, slopes[node] * values[node].ravel())
            columns.append(np.nan_to_num(column[:-1].astype(np.float32), nan=np.inf))
    return np.column_stack(columns) if columns else None
