"""A model's linear constraints on bits, integers and reals, for the moves that keep them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from metanneal.parts import unsigned
from metanneal_modeling.expressions.conditions import Condition, required_relation
from metanneal_modeling.program.memory import WORK, Memory
from metanneal_modeling.variables import VariableKind

_MOST_WORK, _MOST_CONDITIONS = 20_000_000, 500


class Compressed(NamedTuple):
    """A sparse matrix in CSR or CSC form, with sorted places."""

    starts: np.ndarray
    places: np.ndarray
    factors: np.ndarray


class LinearRows(NamedTuple):
    """`matrix @ state + offsets` is to be 0, or at most 0."""

    by_row: Compressed
    by_cell: Compressed
    offsets: np.ndarray

    def value_of(self, row: int, state: np.ndarray, memory: Memory) -> tuple[float, float]:
        """With how far rounding may have put it off."""
        by_row, value = self.by_row, self.offsets[row]
        size = abs(value)
        for entry in range(by_row.starts[row], by_row.starts[row + 1]):
            term = by_row.factors[unsigned(entry)] * state[unsigned(by_row.places[unsigned(entry)])]
            value, size = value + term, size + abs(term)
        memory.counts[WORK] += (by_row.starts[row + 1] - by_row.starts[row]) // 4
        return value, 1e-13 * size


def equalities_in(variables: Sequence[VariableKind], conditions: Sequence[Condition]) -> LinearRows | None:
    is_moved = [each.is_quantity or each.is_binary for each in variables]
    return _rows_in(variables, conditions, ["=="], is_moved)


def inequalities_in(variables: Sequence[VariableKind], conditions: Sequence[Condition]) -> LinearRows | None:
    is_moved = [each.is_quantity and not each.is_added_by_model for each in variables]
    return _rows_in(variables, conditions, ["<=", "<"], is_moved)


def _rows_in(
    variables: Sequence[VariableKind],
    conditions: Sequence[Condition],
    symbols: list[str],
    is_moved: list[bool],
) -> LinearRows | None:
    """Those with one of these symbols that tie a cell of a moved variable to another."""
    is_amount = np.array([each.is_independent and (each.is_quantity or each.is_binary) for each in variables])
    required = ((each[0], required_relation(each)) for each in conditions)
    relations = [(node, each) for node, each in required if each and each[0] in symbols]
    if not relations or not (is_amount & is_moved).any():
        return None
    from metanneal_modeling.linear.translation import Separable

    separable, found = Separable(variables, _MOST_WORK), []
    for node, relation in relations[:_MOST_CONDITIONS]:
        if all(separable.of(side) is not None for side in relation[1:]):
            found.append(separable.widened(separable.excess(node, *relation)))
    if not found:
        return None
    rows, cell_counts = found[0].joined(found), [each.size for each in variables]
    rows.matrix.eliminate_zeros()
    sizes = abs(rows.matrix)
    is_usable = np.isfinite(sizes.sum(axis=1) + rows.constant) & (sizes @ ~is_amount.repeat(cell_counts) == 0)
    rows = rows[is_usable & (sizes @ np.repeat(is_moved, cell_counts) > 0)]
    if not (np.diff(rows.matrix.indptr) > 1).any():
        return None
    by_row, by_cell = (
        Compressed(each.indptr.astype(np.int64), each.indices.astype(np.int64), each.data)
        for each in (rows.matrix.sorted_indices(), rows.matrix.tocsc())
    )
    return LinearRows(by_row, by_cell, rows.constant)
