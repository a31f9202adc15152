"""Small moves on lists. Each brings an item beside one of its neighbours, or now and then anywhere."""

from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from metanneal.parts import Random, Setup, not_inlined, unsigned
from metanneal_modeling.kinds.lists.search.workspace import Workspace
from metanneal_modeling.kinds.lists.variable import ListsVariable
from metanneal_modeling.search.editor import Editor
from metanneal_modeling.search.moves import ModelMove
from metanneal_modeling.search.numbers import int64
from metanneal_modeling.search.space import ModelSpace
from metanneal_modeling.variables import VariableKind

_NEAREST = 20
_SHARE_OF_NEIGHBOURS = 0.9
_SHARE_OF_DROPS = 0.15


@not_inlined
def partner_of(lists: Workspace, cell: int, rng: Random) -> int:
    """An item or a head, which may be the cell itself."""
    facts = lists.facts
    count = min(facts.neighbours.shape[1], _NEAREST)
    if cell < facts.numbers and count and rng.uniform() < _SHARE_OF_NEIGHBOURS:
        return int64(facts.neighbours[unsigned(cell), unsigned(int(count * rng.uniform() ** 2))])
    draw = rng.below(len(facts.items) + len(facts.rates))
    return int64(facts.items[draw]) if draw < len(facts.items) else facts.numbers + draw - len(facts.items)


@not_inlined
def _link(lists: Workspace, editor: Editor, state: np.ndarray, cell: int, following: int) -> None:
    editor.put(state, lists.facts.first + cell, following)


class _Relocate(NamedTuple):
    lists: Workspace

    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        lists, numbers, first = self.lists, self.lists.facts.numbers, cell - self.lists.facts.first
        first = first if first < numbers else lists.next(first)
        if first >= numbers:
            return
        is_present = lists.next(first) != first
        if lists.facts.is_optional and is_present and rng.uniform() < _SHARE_OF_DROPS:
            _link(lists, editor, state, lists.previous(first), lists.next(first))
            _link(lists, editor, state, first, first)
            return
        after, is_reversed = partner_of(lists, first, rng), rng.uniform() < 0.5
        after = lists.previous(after) if is_reversed else after
        last = first
        for _ in range(rng.below(3) * is_present):
            if lists.next(last) < numbers and last != after:
                last = lists.next(last)
        if after == last or after == lists.previous(first) or lists.head(after) == lists.unassigned():
            return
        _link(lists, editor, state, after, last if is_reversed else first)
        if is_reversed:
            _link_backwards(lists, editor, state, first, last)
        _link(lists, editor, state, first if is_reversed else last, lists.next(after))
        if is_present:
            _link(lists, editor, state, lists.previous(first), lists.next(last))


def _link_backwards(lists: Workspace, editor: Editor, state: np.ndarray, first: int, last: int) -> None:
    """In their new order, so that a scan passes over them once."""
    while last != first:
        _link(lists, editor, state, last, lists.previous(last))
        last = lists.previous(last)


class _SwapItems(NamedTuple):
    lists: Workspace

    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        lists, one = self.lists, cell - self.lists.facts.first
        other, side = partner_of(lists, one, rng), rng.below(3)
        other = other if side == 0 else lists.next(other) if side == 1 else lists.previous(other)
        if one >= lists.facts.numbers:  # Two lists then trade all of their items.
            other = lists.head(other)
        if (
            other == one
            or other == lists.unassigned()
            or (one < lists.facts.numbers) != (other < lists.facts.numbers)
        ):
            return
        for old in (lists.previous(one), one, lists.previous(other), other):
            new, following = _swapped(old, one, other), _swapped(lists.next(old), one, other)
            if not editor.has(lists.facts.first + new):
                _link(lists, editor, state, new, following)


def _swapped(cell: int, one: int, other: int) -> int:
    return other if cell == one else one if cell == other else cell


class _ReverseItems(NamedTuple):
    lists: Workspace

    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        lists, numbers, one = self.lists, self.lists.facts.numbers, cell - self.lists.facts.first
        other = partner_of(lists, one, rng)
        if lists.head(other) != lists.head(one):
            other = lists.head(one)
        if one == other or lists.head(one) == lists.unassigned():
            return
        if rng.uniform() < 0.5:
            one, other = lists.previous(one), lists.previous(other)
        # The legs that leave the two cells are cut. Walking from both finds out which comes first.
        from_one, from_other = lists.next(one), lists.next(other)
        while from_one != other and from_other != one and from_one < numbers and from_other < numbers:
            from_one, from_other = lists.next(from_one), lists.next(from_other)
        if from_one >= numbers or from_other == one < numbers:
            one, other = other, one
        _link(lists, editor, state, one, other)
        _link_backwards(lists, editor, state, lists.next(one), other)
        _link(lists, editor, state, lists.next(one), lists.next(other))


class _ExchangeTails(NamedTuple):
    lists: Workspace

    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        lists, one = self.lists, cell - self.lists.facts.first
        other = partner_of(lists, one, rng)
        if (
            lists.head(one) == lists.head(other)
            or max(lists.head(one), lists.head(other)) == lists.unassigned()
        ):
            return
        if rng.uniform() < 0.5:
            other = lists.previous(other)
            self.append_tail(editor, state, one, other)
            self.append_tail(editor, state, other, one)
        else:
            self.join_fronts(editor, state, one, other)

    def append_tail(self, editor: Editor, state: np.ndarray, cell: int, source: int) -> None:
        """Continue after `cell` with what follows `source`."""
        lists, head = self.lists, self.lists.head(cell)
        if lists.next(source) < lists.facts.numbers:
            _link(lists, editor, state, cell, lists.next(source))
            cell = lists.previous(lists.head(source))
        _link(lists, editor, state, cell, head)

    def join_fronts(self, editor: Editor, state: np.ndarray, one: int, other: int) -> None:
        """One list gets both fronts, the other's backwards, and the other list gets both tails."""
        lists, numbers, head, other_head = (
            self.lists,
            self.lists.facts.numbers,
            self.lists.head(one),
            self.lists.head(other),
        )
        end = one
        if other < numbers:
            end = lists.next(other_head)
            _link(lists, editor, state, one, other)
            _link_backwards(lists, editor, state, end, other)
        _link(lists, editor, state, end, head)
        end = other_head
        if lists.next(one) < numbers:
            end = lists.next(one)
            _link(lists, editor, state, other_head, lists.previous(head))
            _link_backwards(lists, editor, state, end, lists.previous(head))
        _link(lists, editor, state, end, lists.next(other))


class _KeepingPins(NamedTuple):
    builder: Any
    has_pins: int

    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        self.builder.build(editor, state, cell, wanted, rng)
        for at in range(1, 2 * int(editor.edit[0]) * self.has_pins, 2):
            if not editor.allows(int(editor.edit[at]), editor.edit[at + 1]):
                editor.edit[0] = 0


@attrs.frozen(kw_only=True)
class ListsMove(ModelMove):
    recalls: ClassVar[bool] = False
    builder_for: ClassVar[Any]
    """Makes the builder from a workspace, where that is all it needs."""

    def edits(self, variable: VariableKind) -> bool:
        return isinstance(variable, ListsVariable)

    def builder(self, variable: VariableKind, setup: Setup) -> Any:
        lists = self.workspace(variable, setup)
        return _KeepingPins(self.builder_with(lists, variable, setup), int(lists.facts.is_pinned.any()))

    def builder_with(self, lists: Workspace, variable: VariableKind, setup: Setup) -> Any:
        return type(self).builder_for(lists)

    def own_cells(self, space: ModelSpace) -> np.ndarray:
        """Only links."""
        ends = np.array([each.first + getattr(each, "linked", 0) for each in space.variables])
        cells = super().own_cells(space)
        return cells[cells < ends[space.domains.variable_of[cells]]]


@attrs.frozen(kw_only=True)
class Relocate(ListsMove):
    """Moves up to three consecutive items of lists elsewhere, or puts an optional item in or out."""

    builder_for = _Relocate


@attrs.frozen(kw_only=True)
class SwapItems(ListsMove):
    """Exchanges two items of lists, or all the items of two lists."""

    builder_for = _SwapItems


@attrs.frozen(kw_only=True)
class ReverseItems(ListsMove):
    """Reverses a stretch of a list."""

    builder_for = _ReverseItems


@attrs.frozen(kw_only=True)
class ExchangeTails(ListsMove):
    """Cuts two lists in two, and joins the parts crosswise."""

    builder_for = _ExchangeTails
