"""A model's linear equalities on bits, integers and reals, for a move that keeps them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from metanneal_modeling.expressions.conditions import Condition, required_relation
from metanneal_modeling.variables import VariableKind

_MOST_WORK, _MOST_CONDITIONS = 20_000_000, 500


class Compressed(NamedTuple):
    """A sparse matrix in CSR or CSC form."""

    starts: np.ndarray
    places: np.ndarray
    factors: np.ndarray


class Equalities(NamedTuple):
    """`matrix @ state + offsets` is to be 0."""

    by_row: Compressed
    by_cell: Compressed
    offsets: np.ndarray


def equalities_in(variables: Sequence[VariableKind], conditions: Sequence[Condition]) -> Equalities | None:
    is_amount = [each.is_independent and (each.is_quantity or each.is_binary) for each in variables]
    relations = [(each[0], required_relation(each)) for each in conditions]
    equal = [(node, each[1:]) for node, each in relations if each and each[0] == "=="]
    if not equal or not any(is_amount):
        return None
    from metanneal_modeling.linear.translation import Separable

    separable, found = Separable(variables, _MOST_WORK), []
    for node, sides in equal[:_MOST_CONDITIONS]:
        left, right = map(separable.of, sides)
        if left is not None and right is not None:
            found.append(left[node.elements_of(sides[0])] - right[node.elements_of(sides[1])])
    if not found:
        return None
    rows = found[0].joined(found)
    rows.matrix.eliminate_zeros()
    sizes, is_other = abs(rows.matrix), ~np.repeat(is_amount, [each.size for each in variables])
    is_finite = np.isfinite(sizes.sum(axis=1) + rows.constant)
    rows = rows[is_finite & (sizes @ is_other == 0) & (np.diff(sizes.indptr) > 1)]
    by_row, by_cell = (
        Compressed(each.indptr.astype(np.int64), each.indices.astype(np.int64), each.data)
        for each in (rows.matrix, rows.matrix.tocsc())
    )
    return Equalities(by_row, by_cell, rows.constant) if len(rows) else None
