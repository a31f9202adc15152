"""Finds the cheapest place for an item among the lists near it, by what the guide knows of the model."""

import math
from typing import Any, NamedTuple

import numpy as np

from metanneal.parts import Random, not_inlined, unsigned
from metanneal_modeling.kinds.lists.search.placing import (
    AFTER,
    NOT_FOUND,
    PARTNER_AFTER,
    RELOAD_BEFORE,
    RELOAD_BEHIND,
    WORK,
    Best,
)
from metanneal_modeling.kinds.lists.search.workspace import (
    EDITED_LISTS,
    EMPTY_LISTS,
    NO_PARTNER,
    SIZE,
    SPARE,
    Workspace,
)
from metanneal_modeling.search.numbers import int64

LONG_LIST = 48
"""In a longer list, only the places beside an item's neighbours and at the ends are tried."""
_NEAREST = 32
_FAR_LISTS = 4
SEARCHES, SPARE_LISTS = range(2)


class Insertion(NamedTuple):
    lists: Workspace
    best: Best
    try_stretch: Any
    counts: np.ndarray
    """The number of searches, and how many more of the empty lists may be used."""
    searched_in: np.ndarray
    """For each list, the latest search that has dealt with it."""
    candidates: np.ndarray

    def leads_pair(self, item: int) -> bool:
        """Whether it is placed together with its partner."""
        lists, partner = self.lists, self.lists.facts.partners[unsigned(item)]
        return (
            partner != NO_PARTNER
            and len(lists.facts.reloads) == 1
            and lists.head(partner) == lists.unassigned()
        )

    def insert(self, item: int, worth: float, may_force: bool, rng: Random) -> bool:
        """Return whether it has found a place that costs less than its `worth`."""
        lists, place, partner = self.lists, self.best.place, int64(self.lists.facts.partners[unsigned(item)])
        follows = partner != NO_PARTNER and lists.head(partner) != lists.unassigned()
        along = partner if self.leads_pair(item) else NO_PARTNER
        if along != NO_PARTNER and not lists.facts.order[item] and rng.uniform() < 0.5:
            item, along = along, item
        self.best.cost[0], place[AFTER] = math.inf if follows else worth, NOT_FOUND
        for is_forced in range(2 if may_force or (follows and lists.facts.is_optional) else 1):
            if follows:
                order, head = lists.facts.order[item], lists.head(partner)
                last = lists.previous(partner if order > 0 else head)
                self.try_places(item, along, partner if order < 0 else head, last, is_forced, rng)
            else:
                self.search(item, along, is_forced, rng)
            if place[AFTER] != NOT_FOUND:
                self.counts[SPARE_LISTS] -= self.is_unused(lists.head(place[AFTER]) - lists.facts.numbers)
                lists.put_in(item, place[AFTER], place[RELOAD_BEFORE], place[RELOAD_BEHIND])
                if along != NO_PARTNER:
                    lists.put_in(
                        along, item if place[PARTNER_AFTER] == place[AFTER] else place[PARTNER_AFTER], 0, 0
                    )
                return True
        return False

    def is_unused(self, number: int) -> bool:
        return (
            not self.lists.totals[unsigned(number), SIZE] + self.lists.current_totals[unsigned(number), SIZE]
        )

    def search(self, item: int, partner: int, is_forced: int, rng: Random) -> None:
        lists, facts = self.lists, self.lists.facts
        self.counts[SEARCHES] += 1
        self.searched_in[-1] = search = self.counts[SEARCHES]
        neighbours = facts.neighbours[unsigned(item), :_NEAREST]
        count, demand = 0, -math.inf if is_forced else self.demand(item, partner, 0)
        for neighbour in neighbours:
            count = self.gather(lists.head(int64(neighbour)) - facts.numbers, demand, search, count)
        for number in lists.edited_lists[: lists.counts[EDITED_LISTS]]:
            count = self.gather(int64(number), demand, search, count)
        if lists.counts[EMPTY_LISTS]:
            empty = lists.empty_heads[rng.below(lists.counts[EMPTY_LISTS])]
            count = self.gather(empty - facts.numbers, demand, search, count)
        if facts.restriction_of[unsigned(item)] or len(facts.reloads) > 1:
            count = self.gather_allowed(item, demand, search, count, rng)
        self.best.place[WORK] += len(neighbours)
        for number in self.candidates[:count]:
            head = facts.numbers + number
            if lists.totals[unsigned(number), SIZE] <= LONG_LIST:
                self.try_places(item, partner, head, lists.previous(head), is_forced, rng)
                continue
            for neighbour in neighbours:
                cell = int64(neighbour)
                if lists.head(cell) == head:
                    self.try_places(item, partner, lists.previous(cell), cell, is_forced, rng)
            for cell in (head, lists.previous(head)):
                self.try_places(item, partner, cell, cell, is_forced, rng)
        if self.best.place[AFTER] == NOT_FOUND:
            head = facts.numbers + rng.below(len(facts.rates))
            self.try_places(item, partner, head, lists.previous(head), is_forced, rng)

    def gather(self, number: int, demand: float, search: int, count: int) -> int:
        """Make a list a candidate if it is new and has room. A branch here would often be mispredicted."""
        is_new, self.searched_in[unsigned(number)] = self.searched_in[unsigned(number)] != search, search
        self.candidates[unsigned(count)] = number
        return count + (is_new & (self.lists.totals[unsigned(number), SPARE] >= demand))

    def gather_allowed(self, item: int, demand: float, search: int, count: int, rng: Random) -> int:
        """A few lists that it may be in and that need not pass near it, as for a restricted item or a new trip."""
        facts = self.lists.facts
        is_forbidden, wanted = facts.restrictions[facts.restriction_of[item]], _FAR_LISTS
        first = rng.below(len(is_forbidden))
        for at in range(first, first + len(is_forbidden)):
            number = at - len(is_forbidden) * (at >= len(is_forbidden))
            if not is_forbidden[unsigned(number)]:
                count, wanted = self.gather(number, demand, search, count), wanted - 1
            if not wanted:
                break
        return count

    def demand(self, item: int, partner: int, resource: int) -> float:
        demands = self.lists.facts.demands
        own = demands[unsigned(item), unsigned(resource)]
        return own if partner == NO_PARTNER else own + demands[unsigned(partner), unsigned(resource)]

    @not_inlined
    def try_places(self, item: int, partner: int, first: int, last: int, is_forced: int, rng: Random) -> None:
        lists, facts, overload = self.lists, self.lists.facts, 0.0
        number = lists.head(first) - facts.numbers
        for resource in range(facts.demands.shape[1]):
            demand = self.demand(item, partner, resource)
            overload += max(
                min(demand - lists.totals[unsigned(number), unsigned(SPARE + resource)], demand), 0.0
            )
        is_forbidden = facts.restrictions[unsigned(facts.restriction_of[unsigned(item)]), unsigned(number)]
        is_allowed = not is_forbidden and (self.counts[SPARE_LISTS] > 0 or not self.is_unused(number))
        if is_allowed and (is_forced or not overload):
            self.try_stretch(item, partner, first, last, overload, is_forced, rng)


def new_insertion(lists: Workspace, best: Best, try_stretch: Any) -> Insertion:
    return Insertion(
        lists, best, try_stretch, np.zeros(2, np.int64), *np.zeros((2, len(lists.totals)), np.int64)
    )
