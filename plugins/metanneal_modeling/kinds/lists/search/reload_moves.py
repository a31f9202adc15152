"""Small moves on lists that have reloads."""

from typing import NamedTuple

import attrs
import numpy as np

from metanneal.parts import Random
from metanneal_modeling.kinds.lists.search.moves import ListsMove
from metanneal_modeling.kinds.lists.search.workspace import RELOAD, SIZE, Workspace
from metanneal_modeling.kinds.lists.variable import ListsVariable
from metanneal_modeling.search.editor import Editor
from metanneal_modeling.search.space import ModelSpace
from metanneal_modeling.variables import VariableKind


def _put_reload(lists: Workspace, editor: Editor, state: np.ndarray, item: int, reload: int) -> None:
    if item < lists.facts.numbers:
        editor.put(state, lists.facts.first + lists.unassigned() + item, reload)


class _MoveReload(NamedTuple):
    lists: Workspace

    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        lists, numbers, item = self.lists, self.lists.facts.numbers, cell - self.lists.facts.first
        if item >= numbers or lists.next(item) >= numbers or lists.next(item) == item:
            return
        options = len(lists.facts.reloads)
        _put_reload(lists, editor, state, item, (lists.reload(item) + 1 + rng.below(options - 1)) % options)
        if not lists.reload(item) and rng.uniform() < 0.7:  # It replaces the one before, or the one after.
            is_forward = rng.uniform() < 0.5
            other = lists.next(item) if is_forward else lists.previous(item)
            while other < numbers and not lists.reload(other):
                other = lists.next(other) if is_forward else lists.previous(other)
            _put_reload(lists, editor, state, other, 0)


class _MoveTrip(NamedTuple):
    lists: Workspace

    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        lists, facts = self.lists, self.lists.facts
        item, other = cell - facts.first, facts.numbers + rng.below(len(facts.rates))
        # The list is drawn before the item, so that short lists get their share.
        for _ in range(rng.below(int(lists.totals_of(other)[SIZE]) + 1)):
            other = lists.next(other)
        if item >= facts.numbers or max(lists.head(item), lists.head(other)) == lists.unassigned():
            return
        before, last = self.cell_before(item), self.last_of(item)
        is_swap, other_last = other < facts.numbers and rng.uniform() < 0.5, self.last_of(other)
        other_before = self.cell_before(other) if is_swap else other_last
        if other_last in (before, last) or other_before == last:
            return
        editor.put(state, facts.first + other_before, lists.next(before))
        editor.put(state, facts.first + last, lists.next(other_last))
        editor.put(state, facts.first + before, lists.next(other_before) if is_swap else lists.next(last))
        if is_swap:
            editor.put(state, facts.first + other_last, lists.next(last))
        for end in (last, other_last):
            if not lists.links[end, RELOAD]:
                _put_reload(lists, editor, state, end, 1 + rng.below(len(facts.reloads) - 1))

    def cell_before(self, item: int) -> int:
        """What precedes its trip."""
        cell = self.lists.previous(item)
        while cell < self.lists.facts.numbers and not self.lists.reload(cell):
            cell = self.lists.previous(cell)
        return cell

    def last_of(self, cell: int) -> int:
        """The last item of its trip, or a head itself."""
        lists = self.lists
        while max(cell, lists.next(cell)) < lists.facts.numbers and not lists.reload(cell):
            cell = lists.next(cell)
        return cell


@attrs.frozen(kw_only=True)
class _ReloadMove(ListsMove):
    def edits(self, variable: VariableKind) -> bool:
        return isinstance(variable, ListsVariable) and variable.has_reloads


@attrs.frozen(kw_only=True)
class MoveReload(_ReloadMove):
    """Adds a reload to a list, drops one, or makes it earlier, later or elsewhere."""

    builder_for = _MoveReload


@attrs.frozen(kw_only=True)
class MoveTrip(_ReloadMove):
    """Gives a whole trip between reloads another turn or another list, or exchanges two."""

    builder_for = _MoveTrip

    def default_weight(self, space: ModelSpace) -> float:
        """The engine underrates it, since it seldom changes the distance. It makes room in time."""
        return 50.0
