"""Ruin and recreate, after Christiaens and Vanden Berghe's slack induction by string removals (2020)."""

import math
from typing import ClassVar, NamedTuple

import attrs
import numpy as np

from metanneal.parts import Random, not_inlined, unsigned
from metanneal_modeling.kinds.lists.search import insertion
from metanneal_modeling.kinds.lists.search.insertion import LONG_LIST, NOT_FOUND, Insertion, new_insertion
from metanneal_modeling.kinds.lists.operations.legs import NOWHERE
from metanneal_modeling.kinds.lists.search.moves import ListsMove, partner_of
from metanneal_modeling.kinds.lists.search.workspace import EDITED_CELLS, EMPTY_LISTS, NO_PARTNER, SIZE, Workspace
from metanneal_modeling.program.memory import WORK
from metanneal_modeling.search.editor import Editor
from metanneal_modeling.search.numbers import int64
from metanneal_modeling.search.space import ModelSpace

_MEAN_REMOVED = 10
_LONGEST_STRING = 10
_MOST_REMOVED = 128
_SHARE_OF_SPLIT_STRINGS = 0.5
_LONGEST_GAP = 6
_MOST_ABSENT = 6
"""Of the optional items that were in no list, a proposal tries up to this many."""
_WORK_OF_AN_ITEM = 30


class _RuinRecreate(NamedTuple):
    lists: Workspace
    insertion: Insertion
    removed: np.ndarray
    keys: np.ndarray
    priorities: np.ndarray
    """For each way of ordering the removed items, the key of each. The least goes first."""

    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        lists, facts = self.lists, self.lists.facts
        seed = cell - facts.first
        seed = seed if seed < facts.numbers else lists.next(seed)
        seed = seed if seed < facts.numbers else int64(facts.items[rng.below(len(facts.items))])
        count = self.ruin(seed, rng)
        self.sort(count, rng)
        if self.recreate(count, rng):
            for edited in lists.edited_cells[: lists.counts[EDITED_CELLS]]:
                editor.put(state, facts.first + edited, lists.next(int64(edited)))
        lists.end_edits(False)
        editor.memory.counts[WORK] += self.insertion.counts[insertion.WORK] + _WORK_OF_AN_ITEM * count
        self.insertion.counts[insertion.WORK] = 0

    def ruin(self, seed: int, rng: Random) -> int:
        """Remove a string from each of a few lists that pass near the seed. Return the number of items."""
        lists, facts = self.lists, self.lists.facts
        mean_size = (facts.numbers - lists.totals[-1, SIZE]) / max(
            len(facts.rates) - lists.counts[EMPTY_LISTS], 1
        )
        longest = min(max(mean_size, 1.0), _LONGEST_STRING)
        strings = 1 + int(rng.uniform() * (4 * _MEAN_REMOVED / (1 + longest) - 1))
        count, absent, near = 0, rng.below(_MOST_ABSENT + 1), facts.neighbours.shape[1]
        for rank in range(1 + (near or 2 * strings)):
            item = (
                seed
                if not rank
                else int64(facts.neighbours[seed, rank - 1])
                if near
                else partner_of(lists, seed, rng)
            )
            head = lists.head(item)
            if head == lists.nobody():
                if (absent or not rank) and not lists.is_cell_edited[item]:
                    count, absent = self.remove(item, count), max(absent - 1, 0)
            elif item != head and (
                lists.totals_of(head)[SIZE] > LONG_LIST or not lists.is_list_edited[head - facts.numbers]
            ):
                size = int(lists.totals_of(head)[SIZE])
                length = min(1 + int(rng.uniform() * min(size, longest)), size)
                is_split = length > 1 and size > length and rng.uniform() < _SHARE_OF_SPLIT_STRINGS
                gap = 1 + rng.below(min(size - length, _LONGEST_GAP)) if is_split else 0
                count, strings = self.remove_string(item, length, gap, count, rng), strings - 1
            if not strings or count + _LONGEST_STRING > _MOST_REMOVED // 2:
                break
        for item in self.removed[:count]:
            partner = int64(facts.partners[item])
            if partner != NO_PARTNER and (
                lists.next(partner) != partner or not lists.is_cell_edited[partner]
            ):
                before = lists.previous(partner)
                count = self.remove(partner, count)
                lists.update_scans(before)
        return count

    def remove_string(self, item: int, length: int, gap: int, count: int, rng: Random) -> int:
        """Of `length + gap` consecutive items around this one, all but `gap` inner ones."""
        lists, numbers = self.lists, self.lists.facts.numbers
        first, last, span, backwards = item, item, 1, rng.below(length + gap)
        while span < length + gap:
            if lists.previous(first) < numbers and (span <= backwards or lists.next(last) >= numbers):
                first = lists.previous(first)
            else:
                last = lists.next(last)
            span += 1
        gap_start, before = 1 + rng.below(length - 1) if gap else length, lists.previous(first)
        last_kept = before
        for index in range(span):
            following = lists.next(first)
            if gap_start <= index < gap_start + gap:
                last_kept = first
            else:
                count = self.remove(first, count)
            first = following
        lists.update_scans(before)
        lists.update_scans(last_kept)
        return count

    def remove(self, item: int, count: int) -> int:
        self.lists.take_out(item)
        self.removed[unsigned(count)] = item
        return count + 1

    def sort(self, count: int, rng: Random) -> None:
        way = rng.below(len(self.priorities))
        for index in range(count):
            item = self.removed[index]
            key = self.priorities[way, item] + rng.uniform()
            while index and self.keys[index - 1] > key:
                self.removed[index], self.keys[index] = self.removed[index - 1], self.keys[index - 1]
                index -= 1
            self.removed[index], self.keys[index] = item, key

    @not_inlined
    def recreate(self, count: int, rng: Random) -> bool:
        """Return whether every item that needs a place has found one."""
        facts = self.lists.facts
        # A far cluster may pay as a whole where its first item does not, so prizes are often overrated.
        optimism = 1 / (1 - rng.uniform()) if facts.is_optional else 1.0
        for item in self.removed[:count]:
            worth, partner = math.inf, facts.partners[unsigned(item)]
            if facts.is_optional:
                prize = facts.prizes[item] + (0.0 if partner == NO_PARTNER else facts.prizes[partner])
                worth = optimism * prize if prize > 0 else math.inf if rng.uniform() * optimism > 0.5 else 0.0
            after = self.insertion.best_place(int64(item), worth, rng)
            if after != NOT_FOUND:
                self.lists.put_in(int64(item), after)
            elif not facts.is_optional:
                return False
        return True


def _priorities(lists: Workspace) -> np.ndarray:
    """Ranks: all equal, the largest demand first, the farthest from a depot, the nearest, or the lowest limit."""
    facts = lists.facts
    equal, depot = np.zeros(facts.numbers), facts.origins[facts.numbers]
    remoteness = (
        equal if depot == NOWHERE else facts.table[depot, facts.origins[: facts.numbers]].astype(float)
    )
    demand = (facts.demands / np.maximum(abs(facts.demands).max(axis=0), 1e-300)).sum(axis=1)
    keys = [*[equal, -demand] * 4, -remoteness, -remoteness, remoteness, *facts.limits[:, : facts.numbers]]
    return np.array([np.unique(each, return_inverse=True)[1] for each in keys], np.int32)


def _new_builder(lists: Workspace) -> _RuinRecreate:
    removed, keys = np.zeros(_MOST_REMOVED, np.int32), np.zeros(_MOST_REMOVED)
    return _RuinRecreate(lists, new_insertion(lists), removed, keys, _priorities(lists))


@attrs.frozen(kw_only=True)
class RuinRecreate(ListsMove):
    """Takes strings of items out of lists that pass near each other, and puts each back where it costs least."""

    is_guided: ClassVar[bool] = True
    builder_for = _new_builder

    def default_weight(self, space: ModelSpace) -> float:
        """The engine judges moves by how much they change the cost, which underrates rare, deep changes."""
        return 40.0
