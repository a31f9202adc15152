"""The times of one route: where its breaks go, when it leaves, and when each stop is served.

Up to any stop, a route that leaves at t finishes at max(t + busy, finish), and is on time if t is at most `latest`.
Three such numbers are the segments of Savelsbergh (1992). `busy` counts travel, service and breaks, and no waiting.
"""

import math
from typing import NamedTuple

import numpy as np

from metanneal.parts import unsigned
from metanneal_modeling.expressions.tables import with_read_only_arrays
from metanneal_modeling.kinds.lists.operations.hours import (
    EARLIEST,
    LATEST,
    RELEASE,
    SERVICE,
    Hours,
)
from metanneal_modeling.kinds.lists.operations.whole_lists import room_for_stops

START, WAITING, LATE = range(3)
"""What an item has. It is also late by as much as the reload before it."""
LEAVE, BACK, LATE_FOR_BREAKS, DURATION, BREAKS = 0, 1, 3, 4, 5
"""What a list has. LATE is about its depots, and from BREAKS on comes the start of each."""
_TRAVEL, _OPENS = 3, 4
_FINISH, _LATEST, _LATENESS = range(3)


class Timetable(NamedTuple):
    hours: Hours
    stops: np.ndarray
    """The depot, the items and reloads, and the end."""
    by_stop: np.ndarray
    by_list: np.ndarray
    labels: np.ndarray
    """For each number of breaks taken so far, the way that finishes first."""
    break_legs: np.ndarray
    """For each label, and last for the best route, the stop before which each break is taken."""

    def fill(self, number: int, size: int) -> None:
        """For a list whose `size` items and reloads are in `stops`, from 1 on."""
        count, best = len(self.labels) - 1, len(self.labels)
        self.read_stops(number, size)
        if not size:
            self.by_list[:] = self.by_stop[0, _OPENS]
            self.by_list[LATE], self.by_list[LATE_FOR_BREAKS], self.by_list[DURATION] = 0.0, 0.0, 0.0
            return
        least, leave, after = math.inf, self.by_stop[0, _OPENS], -math.inf
        while True:  # Each round looks for places for the breaks that allow a later departure.
            busy = self.sweep(number, size, after)
            label = self.labels[count]
            duration = max(busy, label[_FINISH] - label[_LATEST])
            if after == -math.inf or (not label[_LATENESS] and duration < least):
                least, leave = duration, self.by_stop[0, _OPENS]
                if label[_FINISH] < math.inf:
                    leave = max(leave, min(label[_FINISH] - busy, label[_LATEST]))
                for each in range(count):
                    self.break_legs[best, each] = self.break_legs[count, each]
            if not count or label[_LATENESS] or not duration > busy or not label[_LATEST] > after:
                break
            after = label[_LATEST]
        self.drive(number, size, leave)

    def read_stops(self, number: int, size: int) -> None:
        hours, stops, by_stop = self.hours, self.stops, self.by_stop
        travel, loading = hours.travel[hours.profiles[number]], 0
        stops[0], stops[size + 1] = hours.depots[number], hours.ends[number]
        by_stop[0, _OPENS] = hours.ready[number]
        for at in range(1, size + 2 if size else 0):
            place = unsigned(stops[at])
            by_stop[at, _TRAVEL] = travel[unsigned(stops[at - 1]), place]
            by_stop[at, _OPENS] = hours.by_place[place, EARLIEST]
            if hours.is_item[place]:
                by_stop[loading, _OPENS] = max(by_stop[loading, _OPENS], hours.by_place[place, RELEASE])
            else:
                loading = at

    def lateness(self, time: float, latest: float) -> float:
        return time - latest if time > latest * self.hours.tolerance else 0.0

    def sweep(self, number: int, size: int, after: float) -> float:
        """Find the last label, among routes that can leave later than `after`. Return the busy time."""
        by_place, labels, breaks = self.hours.by_place, self.labels, self.hours.breaks[number]
        for taken in range(len(labels)):
            labels[taken, _LATENESS] = math.inf if taken else 0.0
        opens, closes = self.by_stop[0, _OPENS], by_place[self.stops[0], LATEST]
        busy = by_place[self.stops[0], SERVICE]
        labels[0, _FINISH], labels[0, _LATEST] = opens + busy, closes
        labels[0, _LATENESS] = self.lateness(opens, closes)
        for at in range(1, size + 2):
            for taken in range(len(labels) - 1, -1, -1):
                self.extend(breaks, at, taken, busy, after, at <= size)
            busy += self.by_stop[at, _TRAVEL] + (by_place[self.stops[at], SERVICE] if at <= size else 0.0)
        for each in range(len(breaks)):
            busy += breaks[each, SERVICE]
        return busy

    def extend(
        self, breaks: np.ndarray, at: int, taken: int, busy: float, after: float, serves: bool
    ) -> None:
        """Renew one label for the leg to a stop, from itself or from one that takes further breaks on the way."""
        labels, place, travel = self.labels, self.hours.by_place[self.stops[at]], self.by_stop[at, _TRAVEL]
        best, best_finish, best_latest, least = taken, math.inf, -math.inf, math.inf
        for source in range(taken + 1):
            finish, latest, late = labels[source, _FINISH], labels[source, _LATEST], labels[source, _LATENESS]
            if late < math.inf:
                rested, arrival, spent = finish, finish + travel, busy
                for each in range(source, taken):
                    rested = max(rested, breaks[each, EARLIEST])
                    late += self.lateness(rested, breaks[each, LATEST])
                    latest = min(latest, breaks[each, LATEST] - spent)
                    length = breaks[each, SERVICE]
                    rested, arrival, spent = rested + length, arrival + length, spent + length
                finish = max(arrival, rested, self.by_stop[at, _OPENS])
                late += self.lateness(finish, place[LATEST])
                latest = min(latest, place[LATEST] - spent - travel)
                is_sooner = finish < best_finish or (finish == best_finish and latest > best_latest)
                if (latest > after or after == -math.inf) and (late < least or (late == least and is_sooner)):
                    best, best_finish, best_latest, least = source, finish, latest, late
            if source < taken:
                busy += breaks[source, SERVICE]
        labels[taken, _FINISH] = best_finish + (place[SERVICE] if serves else 0.0)
        labels[taken, _LATEST], labels[taken, _LATENESS] = best_latest, least
        for each in range(taken):
            self.break_legs[taken, each] = self.break_legs[best, each] if each < best else at

    def drive(self, number: int, size: int, leave: float) -> None:
        hours, by_stop, by_list, breaks = self.hours, self.by_stop, self.by_list, self.hours.breaks[number]
        depot, legs = hours.by_place[self.stops[0]], self.break_legs[len(self.labels)]
        time, taken, start, carried = leave + depot[SERVICE], 0, leave, 0.0
        by_list[LEAVE], by_list[LATE_FOR_BREAKS] = leave, 0.0
        for at in range(1, size + 2):
            place, row = hours.by_place[self.stops[at]], by_stop[at]
            rested, arrival = time, time + row[_TRAVEL]
            while taken < len(breaks) and (legs[taken] <= at or at > size):
                rested = max(rested, breaks[taken, EARLIEST])
                late = self.lateness(rested, breaks[taken, LATEST])
                by_list[BREAKS + taken] = rested if late else min(rested, breaks[taken, LATEST])
                by_list[LATE_FOR_BREAKS] += late
                length = breaks[taken, SERVICE]
                rested, arrival, taken = rested + length, arrival + length, taken + 1
            start = max(arrival, rested, row[_OPENS])
            late = self.lateness(start, place[LATEST]) if start < math.inf else math.inf
            start = start if late else min(start, place[LATEST])
            row[START], row[WAITING], row[LATE] = start, self.lateness(start, arrival), late + carried
            time, carried = start + place[SERVICE], 0.0 if hours.is_item[self.stops[at]] else late
        by_list[BACK], by_list[DURATION] = start, start - leave
        by_list[LATE] = by_stop[size + 1, LATE] + self.lateness(leave, depot[LATEST])


def new_timetable(hours: Hours, numbers: int) -> Timetable:
    stops, count = room_for_stops(numbers), hours.breaks.shape[1]
    by_stop, labels = np.zeros((len(stops), _OPENS + 1)), np.zeros((count + 1, _LATENESS + 1))
    legs = np.zeros((count + 2, count), np.int64)
    return Timetable(with_read_only_arrays(hours), stops, by_stop, np.zeros(BREAKS + count), labels, legs)
