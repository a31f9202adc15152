"""Tries an item at each place in a stretch of one list: by its detour alone, or under all the rules that are known."""

import math
from typing import Any, NamedTuple

import numpy as np

from metanneal.parts import Random, not_inlined, unsigned
from metanneal_modeling.kinds.lists.operations.hours import EARLIEST, LATEST, SERVICE
from metanneal_modeling.kinds.lists.search.segments import DEADLINE, EXCESS, FINISH, SCAN_EXCESS, Segments
from metanneal_modeling.kinds.lists.search.workspace import (
    NO_PARTNER,
    NOTHING,
    PLACE,
    RELOAD,
    SIZE,
    SPARE_LENGTH,
    Workspace,
    distance_in,
)

NOT_FOUND = -1
AFTER, RELOAD_BEFORE, RELOAD_BEHIND, PARTNER_AFTER, WORK = range(5)
"""The entries of a place. A partner that is to go after the item's own cell goes right behind the item."""
FORCED_PRICE = 1e6
"""Of a unit by which a limit is broken, in units of distance."""
_WORK_OF_A_SEGMENT = 4
_TIE = 1e-6


class Best(NamedTuple):
    """The best place so far."""

    cost: np.ndarray
    place: np.ndarray
    blink: float
    """The chance that a better place is overlooked."""


class ByDetour(NamedTuple):
    lists: Workspace
    best: Best

    def try_places(
        self, item: int, partner: int, first: int, last: int, overload: float, is_forced: int, rng: Random
    ) -> None:
        """Those after each cell from `first` to `last`. Only if it `is_forced` may a limit be exceeded."""
        lists, facts, cell = self.lists, self.lists.facts, first
        number, place = unsigned(lists.head(first) - facts.numbers), unsigned(facts.origins[unsigned(item)])
        rate, spare_length, profile = (
            facts.rates[number],
            lists.totals[number, SPARE_LENGTH],
            facts.profiles[number],
        )
        fixed_cost = lists.price(item, lists.head(first) - facts.numbers)
        bound = min((self.best.cost[0] - fixed_cost) / rate, math.inf if is_forced else spare_length)
        arriving, leaving = facts.transposed[unsigned(profile), place], facts.tables[unsigned(profile), place]
        while True:
            following = lists.next(cell)
            detour = distance_in(arriving, lists.links[unsigned(cell), PLACE]) - lists.legs[unsigned(cell)]
            detour += distance_in(leaving, facts.destinations[unsigned(following)])
            if detour < bound and not facts.is_pinned[unsigned(following)]:
                detour += FORCED_PRICE * (overload + max(detour - spare_length, 0.0))
                if detour < bound and (is_forced or rng.uniform() > self.best.blink):
                    bound, self.best.cost[0], self.best.place[AFTER] = (
                        detour,
                        fixed_cost + rate * detour,
                        cell,
                    )
            if cell == last:
                return
            cell = self.skip_costly_places(arriving, leaving, following, last, bound)

    def skip_costly_places(
        self, arriving: np.ndarray, leaving: np.ndarray, cell: int, last: int, bound: float
    ) -> int:
        """Between items. Most of the time goes here, so it has nothing else to do."""
        links, legs, steps = self.lists.links, self.lists.legs, 1
        place = unsigned(links[unsigned(cell), PLACE])
        while cell != last:
            following = self.lists.next(cell)
            next_place = unsigned(links[unsigned(following), PLACE])
            if arriving[place] + leaving[next_place] < bound + legs[unsigned(cell)]:
                break
            cell, place, steps = following, next_place, steps + 1
        self.best.place[WORK] += steps
        return cell


class UnderRules(NamedTuple):
    """It also places an item and its partner together, and adds or drops a reload on either side of an item."""

    lists: Workspace
    best: Best
    segments: Segments
    needs_timetable: int
    judge_timetable: Any
    stops: np.ndarray
    verdicts: np.ndarray
    """The excess and cost of each list's timetable, and last those of the one in `stops`."""
    place: np.ndarray

    def try_places(
        self, item: int, partner: int, first: int, last: int, overload: float, is_forced: int, rng: Random
    ) -> None:
        lists, facts, segments, cell = self.lists, self.lists.facts, self.segments, first
        number = lists.head(first) - facts.numbers
        if lists.changes[unsigned(number)] != NOTHING:
            self.refresh(number)
        base = segments.rules.forced_price * overload + lists.price(item, number)
        # A new trip costs the same in any list, and leaves more room in an idle one.
        if len(facts.reloads) > 1:
            base += _TIE * facts.rates[unsigned(number)] * lists.totals[unsigned(number), SIZE]
        hours, steps = segments.rules.hours.by_place[unsigned(item)], 0
        done = -math.inf if is_forced else hours[EARLIEST] + hours[SERVICE]
        closes = math.inf if is_forced else hours[LATEST]
        while segments.fronts[unsigned(cell), FINISH] <= closes:
            following, steps = lists.next(cell), steps + 1
            if (
                done <= segments.backs[unsigned(following), DEADLINE]
                and not facts.is_pinned[unsigned(following)]
            ):
                if partner != NO_PARTNER:
                    self.try_pair(item, partner, number, cell, base, is_forced, rng)
                elif len(facts.reloads) > 1:
                    self.try_reloads(item, number, cell, base, is_forced, rng)
                elif is_forced or segments.may_fit(number, cell, 0, item, 0, following):
                    self.try_one(item, number, cell, 0, 0, base, is_forced, rng)
            if cell == last:
                break
            cell = following
        self.best.place[WORK] += 2 * steps

    def detour(self, number: int, cell: int, before: int, item: int, behind: int) -> float:
        lists = self.lists
        added = lists.leg(number, cell, before, item) + lists.leg(number, item, behind, lists.next(cell))
        return added - lists.legs[unsigned(cell)]

    @not_inlined
    def refresh(self, number: int) -> None:
        self.best.place[WORK] += _WORK_OF_A_SEGMENT * self.segments.refresh(number)
        if self.needs_timetable:
            self.place[AFTER] = self.place[PARTNER_AFTER] = NOT_FOUND
            self.work_out_timetable(number, 0, 0)
            self.verdicts[number, 0], self.verdicts[number, 1] = self.verdicts[-1, 0], self.verdicts[-1, 1]

    def try_reloads(
        self, item: int, number: int, cell: int, base: float, is_forced: int, rng: Random
    ) -> None:
        lists, facts, following = self.lists, self.lists.facts, self.lists.next(cell)
        before = self.nearest_reload(number, cell, item) if cell < facts.numbers else 0
        behind = self.nearest_reload(number, item, following) if following < facts.numbers else 0
        for way in range(4):
            first, second = before * (way & 1), behind * (way >> 1)
            is_new = (first != 0) + 2 * (second != 0) == way
            if facts.keeps_reload[cell]:
                first = lists.links[cell, RELOAD]
            if is_new and (is_forced or self.segments.may_fit(number, cell, first, item, second, following)):
                self.try_one(item, number, cell, first, second, base, is_forced, rng)

    def nearest_reload(self, number: int, cell: int, following: int) -> int:
        best = 1
        for reload in range(2, len(self.lists.facts.reloads)):
            if self.lists.leg(number, cell, reload, following) < self.lists.leg(
                number, cell, best, following
            ):
                best = reload
        return best

    def try_one(
        self,
        item: int,
        number: int,
        cell: int,
        before: int,
        behind: int,
        base: float,
        is_forced: int,
        rng: Random,
    ) -> None:
        detour = self.detour(number, cell, before, item, behind)
        if base + self.lists.facts.rates[unsigned(number)] * detour >= self.best.cost[0]:
            return
        self.place[AFTER], self.place[PARTNER_AFTER] = cell, NOT_FOUND
        self.place[RELOAD_BEFORE], self.place[RELOAD_BEHIND] = before, behind
        self.segments.extend(cell, len(self.segments.fronts) - 1, number, cell, before, item)
        self.judge(item, NO_PARTNER, number, self.lists.next(cell), base, detour, is_forced, rng)

    @not_inlined
    def try_pair(
        self, item: int, partner: int, number: int, cell: int, base: float, is_forced: int, rng: Random
    ) -> None:
        lists, segments, following = self.lists, self.segments, self.lists.next(cell)
        rate, first_detour = lists.facts.rates[unsigned(number)], self.detour(number, cell, 0, item, 0)
        if base + rate * first_detour >= self.best.cost[0]:
            return
        walk, hours = len(segments.fronts) - 2, segments.rules.hours.by_place[unsigned(partner)]
        front, last, after, leg = segments.fronts[walk], item, cell, lists.leg(number, item, 0, following)
        segments.extend(cell, walk, number, cell, 0, item)
        allowed = (
            segments.totals[unsigned(number), 0] + segments.fronts[lists.unassigned() + number, SCAN_EXCESS]
        )
        self.place[AFTER] = cell
        while is_forced or (
            front[FINISH] <= min(hours[LATEST], segments.backs[unsigned(following), DEADLINE])
            and front[EXCESS] + front[SCAN_EXCESS] + segments.overload(front, number) <= allowed
        ):
            self.best.place[WORK] += _WORK_OF_A_SEGMENT
            if is_forced or hours[EARLIEST] + hours[SERVICE] <= segments.backs[unsigned(following), DEADLINE]:
                detour = first_detour + lists.leg(number, last, 0, partner) - leg
                detour += lists.leg(number, partner, 0, following)
                if base + rate * detour < self.best.cost[0]:
                    self.place[PARTNER_AFTER] = after
                    segments.extend(walk, walk + 1, number, last, 0, partner)
                    self.judge(item, partner, number, following, base, detour, is_forced, rng)
            if following >= lists.facts.numbers:
                return
            segments.extend(walk, walk, number, last, 0, following)
            last, after, leg, following = (
                following,
                following,
                lists.legs[unsigned(following)],
                lists.next(following),
            )

    @not_inlined
    def judge(
        self,
        item: int,
        partner: int,
        number: int,
        following: int,
        base: float,
        detour: float,
        is_forced: int,
        rng: Random,
    ) -> None:
        """Keep `place` if it is the best so far. The last front ends with what it puts in."""
        segments, best, behind = self.segments, self.best, self.place[RELOAD_BEHIND]
        row, last = len(segments.fronts) - 1, item if partner == NO_PARTNER else partner
        excess, cost = segments.join(row, number, last, behind, following)
        excess = max(excess - segments.totals[unsigned(number), 0], 0.0)
        excess += max(detour - self.lists.totals[unsigned(number), SPARE_LENGTH], 0.0)
        cost += (
            base + self.lists.facts.rates[unsigned(number)] * detour - segments.totals[unsigned(number), 1]
        )
        price = segments.rules.forced_price
        best.place[WORK] += 2 * _WORK_OF_A_SEGMENT
        if len(segments.rules.better) and (is_forced or not excess):
            more, paid, steps = segments.follow_scans(row, number, last, behind, following, is_forced)
            excess, cost = excess + max(more, 0.0), cost + paid
            best.place[WORK] += _WORK_OF_A_SEGMENT * steps
        if self.needs_timetable and (is_forced or not excess) and cost + price * excess < best.cost[0]:
            self.work_out_timetable(number, item, partner)
            excess += max(self.verdicts[-1, 0] - self.verdicts[number, 0], 0.0)
            cost += self.verdicts[-1, 1] - self.verdicts[number, 1]
        cost += price * excess
        if cost < best.cost[0] and (is_forced or (not excess and rng.uniform() > self.best.blink)):
            best.cost[0] = cost
            for entry in range(WORK):
                best.place[entry] = self.place[entry]

    @not_inlined
    def work_out_timetable(self, number: int, item: int, partner: int) -> None:
        """Of the list as it would be with `place`."""
        lists, reloads, size = self.lists, self.lists.facts.reloads, 0
        cell = head = lists.facts.numbers + number
        while True:
            reload = lists.reload(cell)
            if cell == self.place[AFTER]:
                size = self.add_stop(self.add_stop(size, reloads[self.place[RELOAD_BEFORE]]), item)
                reload = self.place[RELOAD_BEHIND]
            if cell == self.place[PARTNER_AFTER]:
                size = self.add_stop(size, partner)
            size, cell = self.add_stop(size, reloads[reload]), lists.next(cell)
            if cell == head:
                break
            size = self.add_stop(size, cell)
        self.judge_timetable(number, size)
        self.best.place[WORK] += 4 * _WORK_OF_A_SEGMENT * size

    def add_stop(self, size: int, place: int) -> int:
        self.stops[size + 1] = place
        return size + (place >= 0)
