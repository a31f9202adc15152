"""For each cell, a summary of its list up to there and one from there on, after Vidal and others (2014).

A front that is extended by an item and joined to a back tells the new route's times and loads in constant time.
Scans are followed until their values are no worse than before. Breaks take a whole timetable.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from metanneal.parts import not_inlined, unsigned
from metanneal_modeling.analysis.structure import FREE, HIGH, LOW, PRICE
from metanneal_modeling.kinds.lists.operations.hours import EARLIEST, LATEST, RELEASE, SERVICE, Hours
from metanneal_modeling.kinds.lists.search.workspace import FAR, NOTHING, Workspace

DEPOT = -1
"""For a scan's step, the list's own start or end."""
# The columns of fronts and backs, with times as in `timetable`. EXCESS adds up by how much limits are broken, where
# a vehicle that is late goes on as if it were not. The TRIP columns are about the trip that is open at the cut.
BUSY, FINISH, DEADLINE, EXCESS, TRIP_RELEASE = range(5)
TRIP_BUSY, TRIP_DEADLINE, SCAN_EXCESS, SCAN_COST = range(4, 8)
LOADS = 8
"""From here on, for each capacity, the open trip's own peak, and what it has picked up or has yet to deliver."""


class Rules(NamedTuple):
    """Shared between chains. A table of limits has the columns that `limits_on` gives."""

    has_times: int
    hours: Hours
    closing: np.ndarray
    durations: np.ndarray
    """Limits for each list."""
    deliveries: np.ndarray
    pickups: np.ndarray
    capacities: np.ndarray
    scan_starts: np.ndarray
    scan_limits: np.ndarray
    """For each cell and each value of any scan."""
    better: np.ndarray
    """For each of those values: 1 if lower is never worse, -1 if higher, and else 0."""
    forced_price: float


def excess_over(limits: np.ndarray, value: float) -> float:
    return (
        value - limits[HIGH] if value > limits[HIGH] else limits[LOW] - value if value < limits[LOW] else 0.0
    )


def cost_under(limits: np.ndarray, value: float) -> float:
    return limits[PRICE] * (value - limits[FREE]) if value > limits[FREE] else 0.0


class Segments(NamedTuple):
    lists: Workspace
    rules: Rules
    fronts: np.ndarray
    """A row for each cell, one for each list's return, and two to try things in."""
    backs: np.ndarray
    totals: np.ndarray
    """For each list, its excess and what its duration costs."""
    advance_scans: Any

    def first_scan(self) -> int:
        return LOADS + 2 * self.rules.capacities.shape[1]

    def place_of(self, number: int, cell: int) -> int:
        return cell if cell < self.lists.facts.numbers else self.rules.hours.depots[unsigned(number)]

    def end_of(self, number: int, cell: int) -> int:
        return cell if cell < self.lists.facts.numbers else self.rules.hours.ends[unsigned(number)]

    def travel(self, number: int, origin: int, destination: int) -> float:
        hours = self.rules.hours
        table = hours.travel[unsigned(hours.profiles[unsigned(number)])]
        return min(float(table[unsigned(origin), unsigned(destination)]), FAR)

    def arrive(self, front: np.ndarray, travel: float, place: int, is_reload: bool) -> None:
        hours, busy = self.rules.hours.by_place[unsigned(place)], front[BUSY] + travel
        start = max(front[FINISH] + travel, hours[EARLIEST])
        trip_busy = 0.0 if is_reload else front[TRIP_BUSY] + travel
        front[EXCESS] += max(start - hours[LATEST], 0.0)
        front[DEADLINE] = min(front[DEADLINE], hours[LATEST] - busy)
        front[TRIP_DEADLINE] = min(math.inf if is_reload else front[TRIP_DEADLINE], hours[LATEST] - trip_busy)
        front[FINISH] = min(start, hours[LATEST]) + hours[SERVICE]
        front[BUSY], front[TRIP_BUSY] = busy + hours[SERVICE], trip_busy + hours[SERVICE]

    def release(self, front: np.ndarray, time: float) -> None:
        """The open trip is loaded no earlier."""
        if time:
            front[EXCESS] += max(time - max(front[TRIP_DEADLINE], 0.0), 0.0)
            front[FINISH] = max(front[FINISH], min(time, front[TRIP_DEADLINE]) + front[TRIP_BUSY])

    def end_trip(self, segment: np.ndarray, number: int) -> None:
        segment[EXCESS] += self.overload(segment, number)
        segment[LOADS : self.first_scan()] = 0.0

    def overload(self, segment: np.ndarray, number: int) -> float:
        excess = 0.0
        for column, capacity in enumerate(self.rules.capacities[unsigned(number)]):
            excess += max(segment[unsigned(LOADS + 2 * column)] - capacity, 0.0)
        return excess

    def may_fit(self, number: int, cell: int, before: int, item: int, behind: int, following: int) -> bool:
        """A quick test that most places fail. It looks at the first capacity, and at times without reloads."""
        rules, front, back = self.rules, self.fronts[unsigned(cell)], self.backs[unsigned(following)]
        if rules.capacities.shape[1]:
            load = (0.0 if before else front[LOADS]) + (0.0 if behind else back[LOADS + 1])
            if load + rules.deliveries[unsigned(item), 0] > rules.capacities[unsigned(number), 0]:
                return False
        if not rules.has_times:
            return True
        hours, place = rules.hours.by_place[unsigned(item)], self.end_of(number, following)
        arriving = self.travel(number, self.place_of(number, cell), item)
        start, leaving = (
            max(front[FINISH] + arriving, hours[EARLIEST]),
            hours[SERVICE] + self.travel(number, item, place),
        )
        is_short = front[BUSY] + arriving + leaving + back[BUSY] <= rules.durations[unsigned(number), HIGH]
        return is_short & (start <= hours[LATEST]) & (start + leaving <= back[DEADLINE])

    @not_inlined
    def reload(self, row: int, number: int, item: int, place: int) -> None:
        front = self.fronts[unsigned(row)]
        if self.rules.has_times:
            self.arrive(front, self.travel(number, item, place), place, True)
        self.end_trip(front, number)
        if len(self.rules.better):
            self.advance_scans(row, number, item, place, item)

    def scan_leg(self, row: int, number: int, cell: int, reload: int, following: int) -> None:
        """The leg from the cell, or from its reload, with what the values then cost."""
        facts, front = self.lists.facts, self.fronts[unsigned(row)]
        origin = facts.reloads[reload] if reload else cell if cell < facts.numbers else DEPOT
        self.advance_scans(row, number, origin, following if following < facts.numbers else DEPOT, cell)
        for column, value in enumerate(front[self.first_scan() :]):
            limits = self.rules.scan_limits[unsigned(following), unsigned(column)]
            front[SCAN_EXCESS] += min(excess_over(limits, value), FAR)
            front[SCAN_COST] += min(cost_under(limits, value), FAR)

    @not_inlined
    def extend(self, source: int, row: int, number: int, cell: int, reload: int, item: int) -> None:
        """Make a row the front that ends at `cell`, then any reload, and then the item."""
        rules, front, origin = self.rules, self.fronts[unsigned(row)], self.place_of(number, cell)
        _copy(self.fronts[unsigned(source)], front)
        if reload:
            origin = self.lists.facts.reloads[reload]
            self.reload(row, number, cell, origin)
        if rules.has_times:
            self.release(front, rules.hours.by_place[unsigned(item), RELEASE])
            self.arrive(front, self.travel(number, origin, item), item, False)
        for column in range(rules.capacities.shape[1]):
            at = unsigned(LOADS + 2 * column)
            picked = front[at + unsigned(1)] = front[at + unsigned(1)] + rules.pickups[unsigned(item), column]
            front[at] = max(front[at] + rules.deliveries[unsigned(item), column], picked)
        if len(rules.better):
            self.scan_leg(row, number, cell, reload, item)

    def precede(self, back: np.ndarray, travel: float, place: int, release: float) -> None:
        hours = self.rules.hours.by_place[unsigned(place)]
        opens, spent = max(hours[EARLIEST], release), hours[SERVICE] + travel
        deadline = min(hours[LATEST], back[DEADLINE] - spent)
        back[BUSY] += spent
        back[EXCESS] += max(opens - deadline, 0.0)
        back[FINISH], back[DEADLINE] = (
            max(min(opens, deadline) + back[BUSY], back[FINISH]),
            max(deadline, opens),
        )

    def extend_back(self, number: int, item: int) -> None:
        rules, back, following = self.rules, self.backs[unsigned(item)], self.lists.next(item)
        place = self.end_of(number, following)
        _copy(self.backs[unsigned(following)], back)
        if self.lists.reload(item):
            place = self.lists.facts.reloads[self.lists.reload(item)]
            if rules.has_times:
                self.precede(back, self.travel(number, place, following), place, back[TRIP_RELEASE])
            back[TRIP_RELEASE] = 0.0
            self.end_trip(back, number)
        if rules.has_times:
            self.precede(back, self.travel(number, item, place), item, 0.0)
            back[TRIP_RELEASE] = max(back[TRIP_RELEASE], rules.hours.by_place[unsigned(item), RELEASE])
        for column in range(rules.capacities.shape[1]):
            at = unsigned(LOADS + 2 * column)
            left = back[at + unsigned(1)] = back[at + unsigned(1)] + rules.deliveries[unsigned(item), column]
            back[at] = max(back[at] + rules.pickups[unsigned(item), column], left)

    @not_inlined
    def join(self, row: int, number: int, item: int, reload: int, following: int) -> tuple[float, float]:
        """The excess and cost, without scans, of a front that ends at the item and a back. It spoils the front."""
        rules, front, back, origin = (
            self.rules,
            self.fronts[unsigned(row)],
            self.backs[unsigned(following)],
            item,
        )
        if reload:
            origin = self.lists.facts.reloads[reload]
            self.reload(row, number, item, origin)
        excess, cost = back[EXCESS], 0.0
        if rules.has_times:
            self.release(front, back[TRIP_RELEASE])
            place = self.end_of(number, following)
            travel = self.travel(number, origin, place)
            arrival, busy, limits = (
                front[FINISH] + travel,
                front[BUSY] + travel,
                rules.durations[unsigned(number)],
            )
            finish = max(min(arrival, back[DEADLINE]) + back[BUSY], back[FINISH])
            duration = max(busy + back[BUSY], finish - min(front[DEADLINE], back[DEADLINE] - busy))
            excess += max(arrival - back[DEADLINE], 0.0) + max(duration - limits[HIGH], 0.0)
            cost = cost_under(limits, duration)
        for column, capacity in enumerate(rules.capacities[unsigned(number)]):
            peak, carried = unsigned(LOADS + 2 * column), unsigned(LOADS + 2 * column + 1)
            excess += max(max(front[peak] + back[carried], front[carried] + back[peak]) - capacity, 0.0)
        return excess + front[EXCESS], cost

    @not_inlined
    def follow_scans(
        self, row: int, number: int, item: int, reload: int, following: int, is_forced: int
    ) -> tuple[float, float, int]:
        """After `join`: how much the scans' excess and cost rise, and the number of steps."""
        lists, front, steps = self.lists, self.fronts[unsigned(row)], 0
        while True:
            self.scan_leg(row, number, item, reload, following)
            is_last, steps = following >= lists.facts.numbers, steps + 1
            old = self.fronts[unsigned(lists.unassigned() + number if is_last else following)]
            excess, is_settled = front[SCAN_EXCESS] - old[SCAN_EXCESS], True
            for column, better in enumerate(self.rules.better):
                rise = front[unsigned(self.first_scan() + column)] - old[unsigned(self.first_scan() + column)]
                is_settled &= (rise == 0) | (better * rise < 0)
            if is_last or is_settled or (excess > 0 and not is_forced):
                return excess, front[SCAN_COST] - old[SCAN_COST], steps
            item, reload, following = following, lists.reload(following), lists.next(following)
            if reload:
                self.advance_scans(row, number, item, lists.facts.reloads[reload], item)

    @not_inlined
    def refresh(self, number: int) -> int:
        """Return the number of items passed."""
        lists, numbers, steps = self.lists, self.lists.facts.numbers, 0
        head, added, closing = numbers + number, lists.changes[unsigned(number)], lists.unassigned() + number
        cell = lists.previous(added) if added >= 0 else head
        while lists.next(cell) < numbers:
            self.extend(cell, lists.next(cell), number, cell, lists.reload(cell), lists.next(cell))
            cell, steps = lists.next(cell), steps + 1
        _copy(self.fronts[unsigned(cell)], self.fronts[unsigned(closing)])
        excess, cost = 0.0, 0.0
        if cell != head:
            excess, cost = self.join(closing, number, cell, 0, head)
            if len(self.rules.better):
                self.scan_leg(closing, number, cell, 0, head)
        self.totals[unsigned(number), 0], self.totals[unsigned(number), 1] = excess, cost
        cell = added if added >= 0 else cell
        while cell < numbers and (self.rules.has_times or self.rules.capacities.shape[1]):
            self.extend_back(number, cell)
            cell, steps = lists.previous(cell), steps + 1
        lists.changes[unsigned(number)] = NOTHING
        return steps


def _copy(source: np.ndarray, target: np.ndarray) -> None:
    column = 0
    while column < len(target):  # Too short to gain from the vector code that `for` would give.
        target[unsigned(column)] = source[unsigned(column)]
        column += 1


def new_fronts(lists: Workspace, rules: Rules) -> np.ndarray:
    count, first_scan = len(rules.closing), LOADS + 2 * rules.capacities.shape[1]
    fronts = np.zeros((lists.unassigned() + count + 2, first_scan + len(rules.better)))
    depots, heads = rules.hours.by_place[rules.hours.depots], fronts[lists.facts.numbers : lists.unassigned()]
    heads[:, [BUSY, TRIP_BUSY]], heads[:, [DEADLINE, TRIP_DEADLINE]] = (
        depots[:, [SERVICE]],
        depots[:, [LATEST]],
    )
    heads[:, FINISH], heads[:, first_scan:] = rules.hours.ready + depots[:, SERVICE], rules.scan_starts
    return fronts


def new_segments(lists: Workspace, rules: Rules, fronts: np.ndarray, advance_scans: Any) -> Segments:
    backs = np.zeros((lists.unassigned(), LOADS + 2 * rules.capacities.shape[1]))
    backs[:, DEADLINE] = math.inf
    heads = backs[lists.facts.numbers :]
    heads[:, FINISH], heads[:, DEADLINE] = rules.hours.by_place[rules.hours.ends, EARLIEST], rules.closing
    return Segments(lists, rules, fronts, backs, np.zeros((len(rules.closing), 2)), advance_scans)
