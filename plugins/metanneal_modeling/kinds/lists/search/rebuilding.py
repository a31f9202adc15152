"""Ruin and recreate, after Christiaens and Vanden Berghe's slack induction by string removals (2020)."""

import math
from typing import Any, NamedTuple

import numpy as np

from metanneal.parts import Random, unsigned
from metanneal_modeling.kinds.lists.search.insertion import LONG_LIST, SPARE_LISTS, Insertion, new_insertion
from metanneal_modeling.kinds.lists.search.moves import partner_of
from metanneal_modeling.kinds.lists.search.placing import WORK, Best
from metanneal_modeling.kinds.lists.search.workspace import (
    EMPTY_LISTS,
    NEXT,
    NO_PARTNER,
    RELOAD,
    SIZE,
    Workspace,
)
from metanneal_modeling.search.numbers import int64

GIVEN_UP = -1
_MOST_REMOVED = 64
_SHARE_OF_SPLIT_STRINGS = 0.5
_LONGEST_GAP = 6
_MOST_ABSENT = 6
"""Of the optional items that were in no list, a proposal tries up to this many."""
_WORK_OF_AN_ITEM = 30


class Rebuilding(NamedTuple):
    """It edits a workspace. Its caller then keeps or undoes that."""

    lists: Workspace
    insertion: Insertion
    removed: np.ndarray
    keys: np.ndarray
    absences: np.ndarray
    """For each item, a weight for leaving it out."""
    size: int
    """The mean number of items that are removed, and the most in one string."""

    def rebuild(self, seed: int, waiting: int, spare_lists: int, rng: Random) -> int:
        """Also place the `waiting` items with which `removed` begins. Return how many are then left there.

        While items wait, none is forced in, and it gives up once those left are no fewer and weigh more.
        """
        facts, left, allowed = self.lists.facts, 0, 0
        for item in self.removed[:waiting]:
            allowed += self.absences[item]
        count = self.ruin(seed, waiting, rng)
        self.sort(count, rng)
        self.insertion.counts[SPARE_LISTS] = spare_lists
        self.insertion.best.place[WORK] += _WORK_OF_AN_ITEM * count
        # A far cluster may pay as a whole where its first item does not, so prizes are often overrated.
        optimism = 1 / (1 - rng.uniform()) if facts.is_optional else 1.0
        for item in self.removed[:count]:
            worth, partner = math.inf, facts.partners[unsigned(item)]
            if facts.is_optional:
                prize = facts.prizes[item] + (0.0 if partner == NO_PARTNER else facts.prizes[partner])
                worth = optimism * prize if prize > 0 else math.inf if rng.uniform() * optimism > 0.5 else 0.0
            is_placed = self.insertion.insert(int64(item), worth, not (waiting or facts.is_optional), rng)
            if not is_placed and not facts.is_optional:
                self.removed[left], left, allowed = item, left + 1, allowed - self.absences[item]
                if not waiting or (left >= waiting and allowed < 0):
                    return GIVEN_UP
        return left

    def ruin(self, seed: int, waiting: int, rng: Random) -> int:
        """Remove a string from each of a few lists that pass near the seed. Return the new length of `removed`."""
        lists, facts = self.lists, self.lists.facts
        longest = min(max(self.mean_trip(rng), 1.0), self.size)
        strings = 1 + int(rng.uniform() * (4 * self.size / (1 + longest) - 1))
        count, absent, near = waiting, rng.below(_MOST_ABSENT + 1), facts.neighbours.shape[1]
        for rank in range(1 + (near or 2 * strings)):
            item = (
                seed
                if not rank
                else int64(facts.neighbours[seed, rank - 1])
                if near
                else partner_of(lists, seed, rng)
            )
            head = lists.head(item)
            if head == lists.unassigned():
                if facts.is_optional and (absent or not rank) and not lists.is_cell_edited[item]:
                    count, absent = self.remove(item, count), max(absent - 1, 0)
            elif item != head and not facts.is_pinned[item] and self.may_lose_string(item):
                size = int(lists.totals_of(head)[SIZE])
                length = min(1 + int(rng.uniform() * min(size, longest)), size)
                is_split = length > 1 and size > length and rng.uniform() < _SHARE_OF_SPLIT_STRINGS
                gap = 1 + rng.below(min(size - length, _LONGEST_GAP)) if is_split else 0
                count, strings = self.remove_string(item, length, gap, count, rng), strings - 1
            if not strings or count - waiting + self.size > _MOST_REMOVED:
                break
        return self.with_partners(waiting, count)

    def mean_trip(self, rng: Random) -> float:
        """In items. With reloads, it goes by the list of a random item."""
        lists, facts = self.lists, self.lists.facts
        if len(facts.reloads) == 1:
            return (facts.numbers - lists.totals[-1, SIZE]) / max(
                len(facts.rates) - lists.counts[EMPTY_LISTS], 1
            )
        head = lists.head(int64(facts.items[rng.below(len(facts.items))]))
        cell, trips = head if head == lists.unassigned() else lists.next(head), 1
        while cell != head:
            cell, trips = lists.next(cell), trips + (lists.reload(cell) != 0)
        return lists.totals_of(head)[SIZE] / trips

    def may_lose_string(self, item: int) -> bool:
        """A trip loses only one, unless its list is long."""
        lists, numbers, head = self.lists, self.lists.facts.numbers, self.lists.head(item)
        if lists.totals_of(head)[SIZE] > LONG_LIST or not lists.is_list_edited[head - numbers]:
            return True
        if len(lists.facts.reloads) == 1:
            return False
        while lists.previous(item) < numbers and not lists.reload(lists.previous(item)):
            item = lists.previous(item)
        while not (lists.is_cell_edited[item] or lists.reload(item) or lists.next(item) >= numbers):
            item = lists.next(item)
        return not lists.is_cell_edited[item]

    def with_partners(self, first: int, count: int) -> int:
        """Remove the partners of these removed items too. Of two that are placed together, only one is listed."""
        lists, facts, kept = self.lists, self.lists.facts, first
        for item in self.removed[first:count]:
            partner = int64(facts.partners[item])
            is_due = partner != NO_PARTNER and not facts.is_pinned[partner]
            if is_due and (
                lists.next(partner) != partner or (facts.is_optional and not lists.is_cell_edited[partner])
            ):
                count = self.remove(partner, count)
        for item in self.removed[first:count]:
            is_second = facts.order[item] < 0 or (not facts.order[item] and item > facts.partners[item])
            if not (is_second and self.insertion.leads_pair(int64(item))):
                self.removed[kept], kept = item, kept + 1
        return kept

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
        gap_start = 1 + rng.below(length - 1) if gap else length
        for index in range(span):
            following = lists.next(first)
            if not gap_start <= index < gap_start + gap and not lists.facts.is_pinned[unsigned(first)]:
                count = self.remove(first, count)
            first = following
        return count

    def remove(self, item: int, count: int) -> int:
        self.lists.take_out(item)
        self.removed[unsigned(count)] = item
        return count + 1

    def sort(self, count: int, rng: Random) -> None:
        way = rng.below(len(self.lists.facts.priorities))
        for index in range(count):
            item = self.removed[index]
            key = self.lists.facts.priorities[way, item] + rng.uniform()
            while index and self.keys[index - 1] > key:
                self.removed[index], self.keys[index] = self.removed[index - 1], self.keys[index - 1]
                index -= 1
            self.removed[index], self.keys[index] = item, key


def new_rebuilding(insertion: Insertion, size: int) -> Rebuilding:
    removed, absences = np.zeros((2, insertion.lists.facts.numbers + 1), np.int64)
    return Rebuilding(insertion.lists, insertion, removed, np.zeros(len(removed)), absences, size)


def put_in(items: np.ndarray, state: np.ndarray, guide: Any) -> None:
    """In Python, give items that are in no list their cheapest places in the state."""
    lists, best = guide.workspace(state), Best(np.zeros(1), np.zeros(WORK + 1, np.int64), 0.0)
    insertion, facts = new_insertion(lists, best, guide.placer(lists, best).try_places), lists.facts
    rng = Random(np.random.SFC64(0).state["state"]["state"])
    with np.errstate(all="ignore"):
        for item in sorted(items.tolist(), key=lambda each: -facts.order[each]):
            insertion.counts[SPARE_LISTS] = 1
            if lists.next(item) == item and not insertion.insert(item, math.inf, True, rng):
                lists.put_in(item, lists.previous(facts.numbers), 0, 0)
            lists.keep_edits()
    cells = lists.links[:-1, [NEXT, RELOAD][: 1 + (len(facts.reloads) > 1)]].T.ravel()
    state[facts.first : facts.first + len(cells)] = cells
