"""Finds the cheapest place for an item among the lists near it, by what the guide knows of the model."""

import math
from typing import NamedTuple

import numpy as np

from metanneal.parts import Random, not_inlined, unsigned
from metanneal_modeling.lists.workspace import (
    EDITED_LISTS,
    EMPTY_LISTS,
    LEG,
    NO_PARTNER,
    PLACE,
    SCANS,
    SIZE,
    SPARE,
    SPARE_LENGTH,
    Workspace,
    distance_in,
)

NOT_FOUND = -1
LONG_LIST = 48
"""In a longer list, only the places beside an item's neighbours and at the ends are tried."""
_NEAREST = 32
_BLINK = 0.01
"""The chance that a better place is overlooked."""
_FORCED_PRICE = 1e6
AFTER, SEARCHES, WORK = range(3)


class Insertion(NamedTuple):
    lists: Workspace
    cost: np.ndarray
    """Of the best place so far."""
    counts: np.ndarray
    """The cell that precedes that place, the number of searches, and the work done."""
    searched_in: np.ndarray
    """For each list, the latest search that has dealt with it."""

    def best_place(self, item: int, worth: float, rng: Random) -> int:
        """The cell to put the item after. An optional item may have none that costs less than its `worth`."""
        lists = self.lists
        partner = lists.facts.partners[unsigned(item)]
        has_partner = partner != NO_PARTNER and lists.head(partner) != lists.nobody()
        self.cost[0], self.counts[AFTER] = math.inf if has_partner else worth, NOT_FOUND
        for is_forced in range(1 if lists.facts.is_optional and not has_partner else 2):
            if has_partner:
                order, head = lists.facts.order[item], lists.head(partner)
                last = lists.previous(partner if order > 0 else head)
                self.try_places(item, partner if order < 0 else head, last, is_forced, rng)
            else:
                self.search(item, is_forced, rng)
            if self.counts[AFTER] != NOT_FOUND:
                break
        return int(self.counts[AFTER])

    def search(self, item: int, is_forced: int, rng: Random) -> None:
        lists, facts = self.lists, self.lists.facts
        self.counts[SEARCHES] += 1
        self.searched_in[-1] = search = self.counts[SEARCHES]
        neighbours = facts.neighbours[unsigned(item), :_NEAREST]
        for neighbour in neighbours:
            head = lists.head(neighbour)
            if self.searched_in[unsigned(head - facts.numbers)] != search:
                if lists.totals_of(head)[SIZE] > LONG_LIST:
                    self.try_places(item, lists.previous(neighbour), neighbour, is_forced, rng)
                else:
                    self.try_list(item, head, is_forced, rng)
        self.counts[WORK] += len(neighbours)
        for number in lists.edited_lists[: lists.counts[EDITED_LISTS]]:
            self.try_list(item, facts.numbers + number, is_forced, rng)
        if lists.counts[EMPTY_LISTS]:
            self.try_list(item, lists.empty_heads[rng.below(lists.counts[EMPTY_LISTS])], is_forced, rng)
        if self.counts[AFTER] == NOT_FOUND:
            self.try_list(item, facts.numbers + rng.below(len(facts.rates)), is_forced, rng)

    def try_list(self, item: int, head: int, is_forced: int, rng: Random) -> None:
        lists, number = self.lists, unsigned(head - self.lists.facts.numbers)
        if self.searched_in[number] != self.counts[SEARCHES]:
            self.searched_in[number] = self.counts[SEARCHES]
            if is_forced or not self.overload(item, head):
                is_long, last = lists.totals[number, SIZE] > LONG_LIST, lists.previous(head)
                if is_long:
                    self.try_places(item, head, head, is_forced, rng)
                self.try_places(item, last if is_long else head, last, is_forced, rng)

    def overload(self, item: int, head: int) -> float:
        totals, excess = self.lists.totals_of(head), 0.0
        for resource, demand in enumerate(self.lists.facts.demands[unsigned(item)]):
            excess += max(min(demand - totals[unsigned(SPARE + resource)], demand), 0.0)
        return excess

    @not_inlined
    def try_places(self, item: int, first: int, last: int, is_forced: int, rng: Random) -> None:
        """Those after each cell from `first` to `last`. Only if it `is_forced` may a limit be exceeded."""
        lists, facts = self.lists, self.lists.facts
        cell, head, place = first + 0, lists.head(first), unsigned(facts.origins[unsigned(item)])
        number, overload, best = unsigned(head - facts.numbers), self.overload(item, head), self.cost[0]
        if overload and not is_forced:
            return
        rate, spare_length = facts.rates[number], lists.totals[number, SPARE_LENGTH]
        fixed_cost = 0.0 if lists.totals[number, SIZE] else facts.fixed_costs[number]
        arriving, leaving, work = facts.transposed[place], facts.table[place], 0
        while True:
            following = lists.next(cell)
            detour = (
                distance_in(arriving, lists.links[unsigned(cell), PLACE]) - lists.values[unsigned(cell), LEG]
            )
            detour += distance_in(leaving, facts.destinations[unsigned(following)])
            cost, work = fixed_cost + rate * detour, work + 1
            if cost < best and (is_forced or detour <= spare_length):
                excess = (
                    overload + max(detour - spare_length, 0.0) + self.excess_in_scans(item, cell, is_forced)
                )
                if is_forced:
                    cost += _FORCED_PRICE * abs(rate) * excess
                if cost < best and (is_forced or (not excess and rng.uniform() > _BLINK)):
                    self.cost[0] = best = cost
                    self.counts[AFTER] = cell
            if cell == last:
                break
            cell = following
        self.counts[WORK] += work

    def excess_in_scans(self, item: int, after: int, is_forced: int) -> float:
        """By how much the item would exceed limits, or push later items past them."""
        lists, excess = self.lists, 0.0
        for scan in range(len(lists.facts.limits)):
            limits, values = lists.facts.limits[scan], lists.values[:, SCANS + scan]
            value = lists.step(scan, values[unsigned(after)], after, item)
            excess += max(value - limits[unsigned(item)], 0.0)
            cell, following = item, lists.next(after)
            while cell < lists.facts.numbers and (is_forced or not excess):
                value = lists.step(scan, value, cell, following)
                self.counts[WORK] += 2
                if following < lists.facts.numbers and value <= values[unsigned(following)]:
                    break  # The rest of the list is then no worse off.
                excess += max(value - limits[unsigned(following)], 0.0)
                cell, following = following, lists.next(following)
        return excess


def new_insertion(lists: Workspace) -> Insertion:
    return Insertion(lists, np.zeros(1), np.zeros(3, np.int64), np.zeros(len(lists.totals), np.int64))
