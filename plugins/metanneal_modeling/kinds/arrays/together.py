"""A move on variables of one shape, whose elements at one position describe one thing: a lecture's hour and room."""

from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.parts import Random, Setup, unsigned
from metanneal_modeling.expressions.tables import read_only
from metanneal_modeling.kinds.arrays.elements import WholeArrayMove, another_value, related_cell
from metanneal_modeling.program.dependencies import NONE
from metanneal_modeling.search.editor import FIRST, SIZE, Editor
from metanneal_modeling.search.space import ModelSpace
from metanneal_modeling.variables import VariableKind

_MOST_FIELDS = 6


def _next_offsets(space: ModelSpace) -> np.ndarray:
    """For each variable, how far its cells are from those of the next of its shape, in a ring; or 0."""
    offsets, by_shape = np.zeros(len(space.variables), np.int64), dict[Any, list[int]]()
    for number, each in enumerate(space.variables):
        if each.is_independent and not (each.is_real or each.is_added_by_model) and each.size > 1:
            by_shape.setdefault(each.shape, []).append(number)
    for numbers in (each for each in by_shape.values() if len(each) <= _MOST_FIELDS):
        firsts = np.array([space.variables[each].first for each in numbers])
        offsets[numbers] = np.roll(firsts, -1) - firsts
    return offsets


class _Together(NamedTuple):
    offsets: np.ndarray
    swaps: int

    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        domains, each = editor.domains, cell
        first, size = domains.detail(cell, FIRST), domains.detail(cell, SIZE)
        other = related_cell(editor, cell, True, rng) if self.swaps and rng.uniform() < 0.5 else NONE
        other = other if first <= other < first + size else first + rng.below(size)
        for _ in range(_MOST_FIELDS):
            if self.swaps:
                editor.swap_if_allowed(state, each, each + other - cell)
            elif domains.rank_in_free[unsigned(each)] != NONE:
                current = int(state[unsigned(each)])
                value = editor.history.earlier_value(each, rng) if wanted >= 0 else current
                is_new = value != current and domains.allows(each, value)
                editor.put(state, each, value if is_new else another_value(domains, each, current, rng))
            each += self.offsets[unsigned(domains.variable_of[unsigned(each)])]
            if each == cell:
                break


@attrs.frozen(kw_only=True)
class AssignTogether(WholeArrayMove):
    """Changes the element at one position in every variable of one shape."""

    def own_cells(self, space: ModelSpace) -> np.ndarray:
        cells = super().own_cells(space)
        return cells[_next_offsets(space)[space.domains.variable_of[cells]] != 0]

    def builder(self, variable: VariableKind, setup: Setup) -> Any:
        return _Together(read_only(_next_offsets(setup.space)), int(isinstance(self, SwapTogether)))


@attrs.frozen(kw_only=True)
class SwapTogether(AssignTogether):
    """Exchanges the elements at two positions in every variable of one shape."""
