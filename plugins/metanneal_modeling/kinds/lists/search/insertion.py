"""Finds the cheapest place for an item among the lists near it, by what the guide knows of the model."""

import math
from typing import NamedTuple

import numpy as np

from metanneal.parts import Random, not_inlined, unsigned
from metanneal_modeling.kinds.lists.search.workspace import (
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
from metanneal_modeling.search.numbers import int64

NOT_FOUND = -1
LONG_LIST = 48
"""In a longer list, only the places beside an item's neighbours and at the ends are tried."""
_NEAREST = 32
_FAR_LISTS = 4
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
    candidates: np.ndarray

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
        lists, facts, searched_in, candidates = (
            self.lists,
            self.lists.facts,
            self.searched_in,
            self.candidates,
        )
        self.counts[SEARCHES] += 1
        searched_in[-1] = search = self.counts[SEARCHES]
        neighbours = facts.neighbours[unsigned(item), :_NEAREST]
        count, demand = 0, -math.inf if is_forced else facts.demands[unsigned(item), 0]
        for neighbour in neighbours:
            count = self.gather(lists.head(int64(neighbour)) - facts.numbers, demand, search, count)
        for number in lists.edited_lists[: lists.counts[EDITED_LISTS]]:
            count = self.gather(int64(number), demand, search, count)
        if lists.counts[EMPTY_LISTS]:
            empty = lists.empty_heads[rng.below(lists.counts[EMPTY_LISTS])]
            count = self.gather(empty - facts.numbers, demand, search, count)
        if facts.restriction_of[unsigned(item)]:
            count = self.gather_allowed(item, demand, search, count, rng)
        self.counts[WORK] += len(neighbours)
        for number in candidates[:count]:
            head = facts.numbers + number
            if lists.totals[unsigned(number), SIZE] <= LONG_LIST:
                self.try_places(item, head, lists.previous(head), is_forced, rng)
                continue
            for neighbour in neighbours:
                cell = int64(neighbour)
                if lists.head(cell) == head:
                    self.try_places(item, lists.previous(cell), cell, is_forced, rng)
            for cell in (head, lists.previous(head)):
                self.try_places(item, cell, cell, is_forced, rng)
        if self.counts[AFTER] == NOT_FOUND:
            head = facts.numbers + rng.below(len(facts.rates))
            self.try_places(item, head, lists.previous(head), is_forced, rng)

    def gather(self, number: int, demand: float, search: int, count: int) -> int:
        """Make a list a candidate if it is new and has room. A branch here would often be mispredicted."""
        is_new, self.searched_in[unsigned(number)] = self.searched_in[unsigned(number)] != search, search
        self.candidates[unsigned(count)] = number
        return count + (is_new & (self.lists.totals[unsigned(number), SPARE] >= demand))

    def gather_allowed(self, item: int, demand: float, search: int, count: int, rng: Random) -> int:
        """A few of the lists that a restricted item may be in, since none of them need pass near it."""
        facts = self.lists.facts
        is_forbidden, wanted = facts.restrictions[facts.restriction_of[item]], _FAR_LISTS
        first = rng.below(len(is_forbidden))
        for at in range(first, first + len(is_forbidden)):
            number = at - len(is_forbidden) * (at >= len(is_forbidden))
            if wanted and not is_forbidden[unsigned(number)]:
                count, wanted = self.gather(number, demand, search, count), wanted - 1
        return count

    def overload(self, item: int, head: int) -> float:
        totals, excess = self.lists.totals_of(head), 0.0
        for resource, demand in enumerate(self.lists.facts.demands[unsigned(item)]):
            excess += max(min(demand - totals[unsigned(SPARE + resource)], demand), 0.0)
        return excess

    @not_inlined
    def try_places(self, item: int, first: int, last: int, is_forced: int, rng: Random) -> None:
        """Those after each cell from `first` to `last`. Only if it `is_forced` may a limit be exceeded."""
        lists, facts = self.lists, self.lists.facts
        cell, head, place = int64(first), lists.head(first), unsigned(facts.origins[unsigned(item)])
        number, overload = unsigned(head - facts.numbers), self.overload(item, head)
        if (overload and not is_forced) or facts.restrictions[facts.restriction_of[unsigned(item)], number]:
            return
        rate, spare_length = facts.rates[number], lists.totals[number, SPARE_LENGTH]
        fixed_cost = 0.0 if lists.totals[number, SIZE] else facts.fixed_costs[number]
        bound = min((self.cost[0] - fixed_cost) / rate, math.inf if is_forced else spare_length)
        arriving, leaving = facts.transposed[place], facts.table[place]
        while True:
            following = lists.next(cell)
            detour = (
                distance_in(arriving, lists.links[unsigned(cell), PLACE]) - lists.values[unsigned(cell), LEG]
            )
            detour += distance_in(leaving, facts.destinations[unsigned(following)])
            if detour < bound:
                excess = (
                    overload + max(detour - spare_length, 0.0) + self.excess_in_scans(item, cell, is_forced)
                )
                detour += _FORCED_PRICE * excess
                if detour < bound and (is_forced or (not excess and rng.uniform() > _BLINK)):
                    bound, self.cost[0], self.counts[AFTER] = detour, fixed_cost + rate * detour, cell
            if cell == last:
                return
            cell = self.skip_costly_places(arriving, leaving, following, last, bound)

    def skip_costly_places(
        self, arriving: np.ndarray, leaving: np.ndarray, cell: int, last: int, bound: float
    ) -> int:
        """Between items. Most of the time goes here, so it has nothing else to do."""
        links, values, steps = self.lists.links, self.lists.values, 1
        place = unsigned(links[unsigned(cell), PLACE])
        while cell != last:
            following = self.lists.next(cell)
            next_place = unsigned(links[unsigned(following), PLACE])
            if arriving[place] + leaving[next_place] < bound + values[unsigned(cell), LEG]:
                break
            cell, place, steps = following, next_place, steps + 1
        self.counts[WORK] += steps
        return cell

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
    return Insertion(lists, np.zeros(1), np.zeros(3, np.int64), *np.zeros((2, len(lists.totals)), np.int64))
