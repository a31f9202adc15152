"""A move to where a bound or a linear inequality becomes tight, as a step of the simplex method does.

The best amounts lie at such corners wherever costs are linear or have a fixed part, and random steps seldom hit one.
"""

import math
from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from metanneal.parts import Random, Setup, unsigned
from metanneal_modeling.expressions.tables import with_read_only_arrays
from metanneal_modeling.kinds.arrays.quantities import put_nearest, room
from metanneal_modeling.linear.rows import LinearRows
from metanneal_modeling.program.dependencies import NONE
from metanneal_modeling.program.memory import WORK
from metanneal_modeling.search.editor import BIT, REAL, Editor
from metanneal_modeling.search.moves import ModelMove
from metanneal_modeling.search.numbers import log_uniform
from metanneal_modeling.search.space import ModelSpace
from metanneal_modeling.variables import VariableKind

_SHARE_ALONE, _SHARE_WITH_THE_NEAREST, _SHARE_OF_MENDING = 0.15, 0.7, 0.7
_LONGEST_SEARCH, _ZERO, _CELLS_FOR_A_WEIGHT = 30, 1e-9, 250


class _Pivot(NamedTuple):
    rows: LinearRows

    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        domains, other, ratio = editor.domains, cell, 0.0
        if rng.uniform() > _SHARE_ALONE:
            other, ratio = self.partner(editor, state, cell, rng)
        way, mends = 1.0 if rng.uniform() < 0.5 else -1.0, rng.uniform() < _SHARE_OF_MENDING
        for _ in range(2):
            size = room(domains, cell, state[cell], way)
            if ratio:
                size = min(size, room(domains, other, state[other], way * ratio) / abs(ratio))
            if size > 0:
                size = self.longest_step(editor, state, cell, other, way, way * ratio, size, mends)
            if size > 0:
                self.put(editor, state, cell, way * size)
                if ratio:
                    self.put(editor, state, other, way * ratio * size)
                return
            way = -way

    def partner(self, editor: Editor, state: np.ndarray, cell: int, rng: Random) -> tuple[int, float]:
        """A cell near this one in one of its rows, and the multiple of a step by which it keeps that row as it is.

        Mostly it is the nearest that is off its lower bound, such as the previous week in which anything is made.
        """
        domains, by_row, by_cell = editor.domains, self.rows.by_row, self.rows.by_cell
        own = by_cell.starts[cell] + rng.below(by_cell.starts[cell + 1] - by_cell.starts[cell])
        begin, end = by_row.starts[by_cell.places[own]], by_row.starts[by_cell.places[own] + 1]
        entry = begin + np.searchsorted(by_row.places[begin:end], cell)
        way = 1 if entry == begin or (entry < end - 1 and rng.uniform() < 0.5) else -1
        count = end - 1 - entry if way > 0 else entry - begin
        takes_any = count > 0 and rng.uniform() > _SHARE_WITH_THE_NEAREST
        first = log_uniform(count, rng) if takes_any else 1
        for distance in range(first, min(count, first + _LONGEST_SEARCH) + 1):
            other = by_row.places[entry + way * distance]
            is_free = domains.rank_in_free[other] != NONE and not domains.has_trait(other, BIT)
            if is_free and (takes_any or state[other] > domains.low[other]):
                return other, -by_cell.factors[own] / by_row.factors[entry + way * distance]
        return cell, 0.0

    def longest_step(
        self,
        editor: Editor,
        state: np.ndarray,
        cell: int,
        other: int,
        way: float,
        its_way: float,
        size: float,
        mends: bool,
    ) -> float:
        """Up to `size`, and such that no row is broken further. If it `mends`, just far enough to mend what it can."""
        by_cell, is_real = self.rows.by_cell, editor.domains.has_trait(cell, REAL)
        at, end = by_cell.starts[cell], by_cell.starts[cell + 1]
        its_at, its_end = by_cell.starts[other], by_cell.starts[other + (its_way != 0)]
        editor.memory.counts[WORK] += (end - at + its_end - its_at) // 4
        needed, past_the_rows = 0.0, len(self.rows.offsets)
        while size > 0 and (at < end or its_at < its_end):
            own_row = by_cell.places[unsigned(at)] if at < end else past_the_rows
            its_row = by_cell.places[unsigned(its_at)] if its_at < its_end else past_the_rows
            own = way * by_cell.factors[unsigned(at)] if own_row <= its_row else 0.0
            effect = own + (its_way * by_cell.factors[unsigned(its_at)] if its_row <= own_row else 0.0)
            at, its_at = at + (own_row <= its_row), its_at + (its_row <= own_row)
            if abs(effect) > _ZERO * abs(own) and (effect > 0 or mends):
                value, error = self.rows.value_of(min(own_row, its_row), state, editor.memory)
                # The search forgives reals no rounding, so they stop a little short.
                excess = value + (error if is_real else -error)
                if effect > 0 and excess + size * effect > error * is_real:
                    size = -excess / effect
                elif effect < 0 and excess > error * is_real:
                    needed = max(needed, excess / -effect)
        if not is_real:
            size, needed = math.floor(size), math.ceil(needed)
        return min(size, needed) if needed else size

    def put(self, editor: Editor, state: np.ndarray, cell: int, step: float) -> None:
        domains, value = editor.domains, state[cell] + step
        if abs(step) >= (1 - 1e-15) * room(domains, cell, state[cell], step):
            value = domains.high[cell] if step > 0 else domains.low[cell]
        put_nearest(editor, state, cell, value)


@attrs.frozen(kw_only=True)
class Pivot(ModelMove):
    """Changes an integer or a real, mostly at another's expense, until a bound or a linear inequality stops it."""

    has_one_builder: ClassVar[bool] = True

    def edits(self, variable: VariableKind) -> bool:
        return variable.is_independent and variable.is_quantity

    def own_cells(self, space: ModelSpace) -> np.ndarray:
        cells, rows = super().own_cells(space), space.inequalities
        return cells[np.diff(rows.by_cell.starts)[cells] > 0] if rows else cells[:0]

    def default_weight(self, space: ModelSpace) -> float:
        """A large model has too few steps for each cell to become feasible by random changes."""
        return min(max(len(self.own_cells(space)) / _CELLS_FOR_A_WEIGHT, 1.0), 10.0)

    def builder(self, variable: VariableKind, setup: Setup) -> Any:
        return _Pivot(with_read_only_arrays(setup.space.inequalities))
