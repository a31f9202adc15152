"""Times from an order of all tasks, by the serial schedule generation scheme: each in turn takes its earliest place."""

import math
from typing import NamedTuple

import numpy as np

from metanneal.parts import compiled, unsigned
from metanneal_modeling.kinds.schedules.calendars import FROM, TO, Calendars
from metanneal_modeling.kinds.schedules.lags import Arcs
from metanneal_modeling.kinds.schedules.resources import Packing, Profile
from metanneal_modeling.kinds.schedules.setups import Setups
from metanneal_modeling.kinds.schedules.timetables import END, START, Timetables

UNPINNED = -1
_ROUNDING = 1e-12
_RETRIES = 30
"""How often, on average, each task may be placed again in order to meet the maximum lags."""
# The columns of `Decoder.placings`.
PLACE, PREVIOUS, LAST_BEFORE, EVENTS_BEFORE, START_EVENT, END_EVENT = range(6)


class Choices(NamedTuple):
    """What the state decides. Each has an entry for each task."""

    order: np.ndarray
    durations: np.ndarray
    machines: np.ndarray
    not_before: np.ndarray
    pins: np.ndarray
    present: np.ndarray
    needs: np.ndarray


class Decoder(NamedTuple):
    """An absent task gets the time at which its predecessors release it, which passes precedences on."""

    choices: Choices
    release: np.ndarray
    pausable: np.ndarray
    arcs: Arcs
    calendars: Calendars
    setups: Setups
    packing: Packing
    profile: Profile
    horizon: float
    longest_wait: float
    has_machines: bool
    has_calendars: bool
    has_resources: bool
    has_max_lags: bool
    has_pins: bool
    needs_vary: bool
    fills_gaps: bool
    """Whether a task may go before those that are on its machine already. Pinned ones it may always precede."""
    is_packed: np.ndarray
    tables: Timetables
    misfits: np.ndarray
    """How far each task is from its pin, or 1 if it has no room."""
    floors: np.ndarray
    """The earliest starts, which maximum lags raise."""
    next_on_machine: np.ndarray
    """For each task, for none, and then for each machine its first."""
    last_on_machine: np.ndarray
    placings: np.ndarray
    ending_at: np.ndarray
    """For each event of the profile, a task that ends there."""

    @compiled
    def decode(self, side: int) -> int:
        """Fill one of the two timetables, and return how many tasks it placed."""
        choices, none = self.choices, len(self.release)
        self.clear()
        # Pinned tasks come first, as places before the order's own.
        place, placed, recent = -none if self.has_pins else 0, 0, none
        while place < none:
            task = choices.order[unsigned(place)] if place >= 0 else place + none
            is_present = choices.present[unsigned(task)] != 0
            is_pinned = self.has_pins and is_present and choices.pins[unsigned(task)] != UNPINNED
            ready, awaited = self.ready_time(side, task) if place >= 0 else (choices.pins[task], none)
            if is_present and is_pinned == (place < 0):
                if self.has_machines:
                    self.place_on_machine(side, task, ready, awaited, recent, is_pinned)
                else:
                    self.place_on_resources(side, task, ready, awaited, recent, is_pinned)
                recent = task
            elif place >= 0:
                self.pass_by(side, task, ready, awaited, is_pinned)
            placed += 1
            if self.has_max_lags and place >= 0:
                self.placings[unsigned(task), PLACE] = place
                if is_present and placed < _RETRIES * none:
                    again = self.delay_predecessors(side, task)
                    if again < place:
                        self.take_back(side, again, place)
                        place, recent = again - 1, none
            place += 1
        return placed

    def clear(self) -> None:
        none = len(self.release)
        for task in range(none):
            self.floors[task] = max(self.release[task], min(self.choices.not_before[task], self.longest_wait))
        if self.has_machines:
            for machine in range(len(self.last_on_machine)):
                self.last_on_machine[machine] = none + 1 + machine
                self.next_on_machine[none + 1 + machine] = none
        if self.has_resources:
            self.profile.clear()
            self.ending_at[:] = none
            if self.needs_vary or not self.is_packed[0]:
                self.packing.pack(self.choices.needs, self.profile.needs)
                self.is_packed[0] = True

    def ready_time(self, side: int, task: int) -> tuple[float, int]:
        """When its predecessors let it start, and the one that decides that."""
        arcs, times, ready, awaited = self.arcs, self.tables.times[side], -math.inf, len(self.release)
        for arc in range(arcs.firsts[unsigned(task)], arcs.firsts[unsigned(task + 1)]):
            earlier = arcs.earlier[unsigned(arc)]
            time = times[unsigned(earlier), END] + arcs.lags[unsigned(arc)]
            if time > ready:
                ready, awaited = time, earlier
        return ready, awaited

    def pass_by(self, side: int, task: int, ready: float, awaited: int, is_pinned: bool) -> None:
        """For a task that is absent, or has its place already."""
        times, at, none = self.tables.times[side], unsigned(task), len(self.release)
        self.tables.blockers[side, at], self.tables.awaited[side, at] = none, awaited
        if is_pinned:
            late = max(ready, times[at, START]) - self.choices.pins[at]
            self.misfits[at] = max(self.misfits[at], late if late > _ROUNDING * times[at, START] else 0.0)
        else:
            times[at, START], times[at, END], self.misfits[at], self.placings[at, END_EVENT] = (
                ready,
                ready,
                0,
                0,
            )

    def place_on_machine(
        self, side: int, task: int, ready: float, awaited: int, recent: int, is_pinned: bool
    ) -> None:
        times, profile, at, none = self.tables.times[side], self.profile, unsigned(task), len(self.release)
        machine, work = self.choices.machines[at], self.choices.durations[at]
        start, blocker = ready if is_pinned else max(ready, self.floors[at]), none
        previous = (
            none + 1 + machine if self.fills_gaps or is_pinned else self.last_on_machine[unsigned(machine)]
        )
        if previous < none:
            free = times[unsigned(previous), END] + self.setups.between(machine, previous, task)
            if free >= start:
                start, blocker = free, previous
        uses_resources = self.has_resources and work > 0 and profile.is_used_by(task)
        event = self.event_before(start, awaited, recent) if self.has_resources else 0
        is_awaiting, end = start == ready, start + work
        while start <= self.horizon:
            end = start + work
            if self.has_calendars and work > 0:
                start, end = self.calendars.first_span(machine, start, work, self.pausable[at])
            later, following = start, self.next_on_machine[unsigned(previous)]
            while later == start and following != none:
                if end + self.setups.between(machine, task, following) <= times[unsigned(following), START]:
                    break
                previous, following = following, self.next_on_machine[unsigned(following)]
                free = times[unsigned(previous), END] + self.setups.between(machine, previous, task)
                if free >= start:
                    later, blocker = free, previous
            if later == start and uses_resources and start < math.inf:
                event = profile.event_at(event, start)
                if self.pausable[at]:
                    later = self.after_shortage(task, event, start, end)
                else:
                    event, later = profile.first_fit(task, event, start, work)
                if later > start and later < math.inf:
                    event = profile.event_at(event, later)
                    blocker = self.ending_at[unsigned(event)]
                    if not self.has_calendars and following == none:
                        start, end, is_awaiting = later, later + work, False
            if later == start:
                break
            start, is_awaiting = later, False
        self.tables.blockers[side, at], self.tables.awaited[side, at] = (
            blocker,
            awaited if is_awaiting else none,
        )
        self.misfits[at], self.placings[at, END_EVENT] = start > self.horizon, 0
        if start > self.horizon:
            times[at, START], times[at, END] = self.horizon, self.horizon + work
            return
        times[at, START], times[at, END] = start, end
        self.next_on_machine[at] = self.next_on_machine[unsigned(previous)]
        self.next_on_machine[unsigned(previous)], self.placings[at, PREVIOUS] = task, previous
        if not is_pinned:
            self.placings[at, LAST_BEFORE] = self.last_on_machine[unsigned(machine)]
            self.last_on_machine[unsigned(machine)] = task
        if self.has_resources:
            self.placings[at, EVENTS_BEFORE], self.placings[at, START_EVENT] = profile.event_count[0], event
            if uses_resources:
                event = self.take(task, event, start, end, 1)
                self.ending_at[unsigned(event)] = task
            self.placings[at, END_EVENT] = event

    def place_on_resources(
        self, side: int, task: int, ready: float, awaited: int, recent: int, is_pinned: bool
    ) -> None:
        """For a task that has no machine, and so no calendar."""
        times, profile, at, none = self.tables.times[side], self.profile, unsigned(task), len(self.release)
        placing, work = self.placings[at], self.choices.durations[at]
        earliest = ready if is_pinned else max(ready, self.floors[at])
        event, start = 0, earliest
        uses_resources = self.has_resources and work > 0 and profile.is_used_by(task)
        if self.has_resources:
            event = profile.event_at(self.event_before(start, awaited, recent), start)
        if uses_resources:
            event, start = profile.first_fit(task, event, start, work)
        self.tables.blockers[side, at] = self.ending_at[unsigned(event)] if start > earliest else none
        self.tables.awaited[side, at] = awaited if start == ready else none
        self.misfits[at], placing[EVENTS_BEFORE], placing[START_EVENT] = 0, profile.event_count[0], event
        if start > self.horizon:
            self.misfits[at], start, event = 1, self.horizon, 0
        elif uses_resources:
            event = profile.take(task, event, start, start + work, 1)
            self.ending_at[unsigned(event)] = task
        times[at, START], times[at, END], placing[END_EVENT] = start, start + work, event

    def event_before(self, time: float, awaited: int, recent: int) -> int:
        """A late event that is no later than this time, so that the search for its own is short."""
        times, event = self.profile.times, self.placings[unsigned(awaited), END_EVENT]
        if times[unsigned(event)] == time:
            return event
        event = event if times[unsigned(event)] < time else 0
        other = self.placings[unsigned(recent), START_EVENT] * (
            self.placings[unsigned(recent), END_EVENT] > 0
        )
        return other if times[unsigned(event)] < times[unsigned(other)] <= time else event

    def after_shortage(self, task: int, event: int, start: float, end: float) -> float:
        """For a task that may pause: its start if its needs are met while it works, or else when they next may be."""
        profile, periods, time = self.profile, self.calendars.periods, start
        period = self.calendars.next_period(self.choices.machines[task], start)
        while time < end:
            event = profile.event_at(event, time)
            while profile.times[event] < min(end, periods[period, FROM]):
                if not profile.fits(task, event):
                    return profile.times[profile.following[event]]
                if profile.times[profile.following[event]] > periods[period, FROM]:
                    break
                event = profile.following[event]
            time, period = periods[period, TO], period + 1
        return start

    def take(self, task: int, event: int, start: float, end: float, sign: int) -> int:
        """A task needs nothing while it pauses."""
        period = 0
        if self.pausable[unsigned(task)]:
            period = self.calendars.next_period(self.choices.machines[task], start)
        while start < end:
            stop, resume = end, end
            if self.pausable[unsigned(task)]:
                stop, resume = (
                    min(end, self.calendars.periods[period, FROM]),
                    self.calendars.periods[period, TO],
                )
            event = self.profile.take(task, event, start, stop, sign)
            start, period = resume, period + 1
        return event

    def delay_predecessors(self, side: int, task: int) -> int:
        """Raise the floors of those that end too long before it. Return the first place to decode again."""
        arcs, times, choices, again = self.arcs, self.tables.times[side], self.choices, len(self.release)
        for arc in range(arcs.firsts[task], arcs.firsts[task + 1]):
            earlier = arcs.earlier[arc]
            excess = times[task, START] - times[earlier, END] - arcs.max_lags[arc]
            is_movable = choices.present[earlier] != 0 and choices.pins[earlier] == UNPINNED
            if is_movable and excess > _ROUNDING * times[task, START] and times[task, START] < self.horizon:
                self.floors[earlier] = times[earlier, START] + excess
                again = min(again, self.placings[earlier, PLACE])
        return again

    def take_back(self, side: int, first: int, last: int) -> None:
        """Undo the placing of the tasks at these places of the order, from the last to the first."""
        choices, times = self.choices, self.tables.times[side]
        for place in range(last, first - 1, -1):
            task = choices.order[place]
            if choices.present[task] == 0 or choices.pins[task] != UNPINNED or self.misfits[task]:
                continue
            placing = self.placings[task]
            if self.has_machines:
                self.next_on_machine[placing[PREVIOUS]] = self.next_on_machine[task]
                self.last_on_machine[choices.machines[task]] = placing[LAST_BEFORE]
            if self.has_resources and choices.durations[task] > 0 and self.profile.is_used_by(task):
                self.take(task, placing[START_EVENT], times[task, START], times[task, END], -1)
                self.profile.drop_events(placing[EVENTS_BEFORE])
