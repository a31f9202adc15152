"""Moves on permutations and subsets. They count in free elements, so that fixed ones stay where they are."""

from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from metanneal.parts import Random, Setup, unsigned
from metanneal_modeling.kinds.orderings.variable import Ordering
from metanneal_modeling.program.dependencies import NONE
from metanneal_modeling.search.editor import (
    FREE_BEGIN,
    FREE_END,
    NEIGHBOURS,
    OPTIONS,
    POSITIONS,
    Editor,
)
from metanneal_modeling.search.moves import ModelMove
from metanneal_modeling.search.neighbours import NEIGHBOUR_COUNT
from metanneal_modeling.search.numbers import log_uniform
from metanneal_modeling.search.space import ModelSpace
from metanneal_modeling.variables import VariableKind

_SHARE_OF_NEIGHBOURS = 0.9


def _partner(editor: Editor, state: np.ndarray, cell: int, near_share: float, rng: Random) -> tuple[int, int]:
    """The ranks among the free cells of this cell and of another in its variable, which may be the same."""
    domains = editor.domains
    rank, table = int(domains.rank_in_free[unsigned(cell)]), domains.detail(cell, NEIGHBOURS)
    if table != NONE and rng.uniform() < _SHARE_OF_NEIGHBOURS:
        value = domains.neighbours[table + int(state[cell]) * NEIGHBOUR_COUNT + rng.below(NEIGHBOUR_COUNT)]
        other = int(domains.rank_in_free[editor.positions[domains.detail(cell, POSITIONS) + value]])
        return rank, rank if other == NONE else other
    begin, end = domains.detail(cell, FREE_BEGIN), domains.detail(cell, FREE_END)
    if rng.uniform() < near_share:
        distance = log_uniform(end - begin - 1, rng)
        return rank, min(max(rank + (distance if rng.uniform() < 0.5 else -distance), begin), end - 1)
    other = begin + rng.below(end - begin - 1)
    return rank, other + (other >= rank)


def _take(editor: Editor, state: np.ndarray, rank: int, source_rank: int) -> None:
    free = editor.domains.free
    editor.put(state, int(free[unsigned(rank)]), state[unsigned(free[unsigned(source_rank)])])


class _Exchange(NamedTuple):
    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        rank, other = _partner(editor, state, cell, 0.0, rng)
        domains = editor.domains
        if 0 <= wanted < domains.detail(cell, OPTIONS):
            holder = editor.positions[domains.detail(cell, POSITIONS) + wanted]
            if holder != NONE and holder != cell and domains.rank_in_free[holder] != NONE:
                other = int(domains.rank_in_free[holder])
        _take(editor, state, rank, other)
        _take(editor, state, other, rank)


class _Reverse(NamedTuple):
    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        rank, other = _partner(editor, state, cell, 0.6, rng)
        first, last = min(rank, other), max(rank, other)
        if editor.domains.detail(cell, NEIGHBOURS) != NONE:
            # Leave one end out, so that the two end up adjacent.
            shift = rng.below(2)
            first, last = first + shift, last + shift - 1
        for each in range(first, last + 1):
            _take(editor, state, each, first + last - each)


class _Insert(NamedTuple):
    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        rank, other = _partner(editor, state, cell, 0.6, rng)
        way, distance = 1 if other > rank else -1, abs(other - rank)
        count = min(1 if rng.uniform() < 0.6 else 2 + rng.below(2), distance)
        for each in range(distance + 1):
            source = each + count - (distance + 1) * (each + count > distance)
            _take(editor, state, rank + way * each, rank + way * source)


@attrs.frozen(kw_only=True)
class _Reordering(ModelMove):
    has_one_builder: ClassVar[bool] = True

    def edits(self, variable: VariableKind) -> bool:
        return isinstance(variable, Ordering)

    def own_cells(self, space: ModelSpace) -> np.ndarray:
        cells, domains = super().own_cells(space), space.domains
        variables = domains.variables[domains.variable_of[cells]]
        return cells[variables[:, FREE_END] - variables[:, FREE_BEGIN] > 1]


@attrs.frozen(kw_only=True)
class Exchange(_Reordering):
    """Exchanges two elements of a permutation or a subset."""

    def builder(self, variable: VariableKind, setup: Setup) -> Any:
        return _Exchange()


@attrs.frozen(kw_only=True)
class Reverse(_Reordering):
    """Reverses a stretch of a permutation or a subset."""

    def builder(self, variable: VariableKind, setup: Setup) -> Any:
        return _Reverse()


@attrs.frozen(kw_only=True)
class Insert(_Reordering):
    """Moves up to three neighbouring elements of a permutation or a subset elsewhere."""

    def builder(self, variable: VariableKind, setup: Setup) -> Any:
        return _Insert()


class _Replace(NamedTuple):
    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        options, positions = editor.domains.detail(cell, OPTIONS), editor.domains.detail(cell, POSITIONS)
        value = wanted if 0 <= wanted < options else rng.below(options)
        while editor.positions[unsigned(positions + value)] != NONE:
            value = rng.below(options)
        editor.put(state, cell, value)


@attrs.frozen(kw_only=True)
class Replace(ModelMove):
    """Replaces a member of a subset with a value that is not in it."""

    has_one_builder: ClassVar[bool] = True

    def edits(self, variable: VariableKind) -> bool:
        return isinstance(variable, Ordering) and not variable.is_permutation

    def builder(self, variable: VariableKind, setup: Setup) -> Any:
        return _Replace()
