"""Finds which values of a permutation belong side by side, from a table that the objective reads along it."""

from collections.abc import Sequence

import numpy as np

from metanneal_modeling.expressions.nodes import Node, below_views, in_order
from metanneal_modeling.operations.keys import Slot
from metanneal_modeling.variables import VariableKind

NEIGHBOUR_COUNT = 8


def nearest(table: np.ndarray) -> np.ndarray:
    """For each row, the columns of the smallest entries in either direction."""
    with np.errstate(all="ignore"):
        distances = np.minimum(table, table.T).astype(float)
    np.fill_diagonal(distances, np.inf)
    return np.argpartition(distances, NEIGHBOUR_COUNT, axis=1)[:, :NEIGHBOUR_COUNT]


def neighbours_in(
    objective: Node, is_maximised: bool, variables: Sequence[VariableKind]
) -> dict[int, np.ndarray]:
    """The pattern is `table[p[:-1], p[1:]]`, or any other pair of adjacent positions."""
    found = {}
    for node in in_order([objective]):
        if not node.op.key or len(node.args) != 3 or any(item is not Slot for item in node.op.key):
            continue
        table, (base, first), (other, second) = node.args[0], *map(below_views, node.args[1:])
        if base is not other or not base.op.variable or not base.op.variable.is_permutation:
            continue
        positions, size = np.arange(base.size), base.size
        if (
            table.is_constant
            and len(table.shape) == 2
            and size > 2 * NEIGHBOUR_COUNT
            and min(table.shape) >= size
        ):
            gaps = abs(first(positions) - second(positions))
            if node.size > size // 2 and ((gaps == 1) | (gaps == size - 1)).all():
                entries = table.data[:size, :size].astype(float)
                found[variables.index(base.op.variable)] = nearest(-entries if is_maximised else entries)
    return found
