"""Shared resources: their capacities, and the profile of what is still free while tasks are placed."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from metanneal.errors import InputError, InputTypeError
from metanneal.parts import unsigned
from metanneal_modeling.expressions.data import numbers_in
from metanneal_modeling.expressions.nodes import Node
from metanneal_modeling.notation.expression import owner_of

_REAL_UNITS = 2.0**40
"""A real need is counted in this many parts of the capacity, rounded down, so that 3 * 0.1 fits into 0.3."""
_WORD_BITS = 63


class Capacities(NamedTuple):
    times: np.ndarray
    """0, and each later time at which any changes."""
    levels: np.ndarray
    """Those times by resources."""


def checked_capacities(capacity: Any, count: int, is_one_row: bool) -> Capacities:
    """`is_one_row` says that needs is a vector, so that a vector here is one resource's row over time."""
    if owner_of(capacity):
        raise InputTypeError(
            "capacity must be constant. To choose it, add a task that needs what is left unused."
        )
    if isinstance(capacity, list | tuple) and any(map(np.ndim, capacity)):
        rows = [np.atleast_1d(numbers_in(each)) for each in capacity]
    else:
        table = numbers_in(capacity)
        table = table if table.ndim else np.full(count, table)
        rows = [table] if is_one_row and table.ndim == 1 else list(map(np.atleast_1d, table))
    if len(rows) != count or any(each.ndim != 1 or not each.size for each in rows):
        raise InputError(
            f"needs has {count:,} columns, but capacity has {len(rows):,} entries. Give each resource one "
            "number, or one row over time."
        )
    for resource, row in enumerate(rows):
        if not (np.isfinite(row) & (row >= 0)).all():
            raise InputError(f"The capacity of resource {resource} must be finite, and not negative.")
    times = np.unique(np.concatenate([[0], *(np.flatnonzero(np.diff(row)) + 1 for row in rows)]))
    levels = np.array([row[np.minimum(times, len(row) - 1)] for row in rows], float)
    return Capacities(times.astype(float), levels.reshape(count, len(times)).T)


def check_needs(
    needs: Node, capacities: Capacities, must_run: np.ndarray, tasks: Sequence[Any], resources: Sequence[Any]
) -> None:
    if (is_wrong := ~(needs.low >= 0)).any():
        task, resource = np.argwhere(is_wrong)[0]
        raise InputError(
            f"Task {tasks[task]} can need {needs.low[task, resource]:g} of resource {resources[resource]}, but needs "
            "must not be negative. Limit an expression with np.clip."
        )
    most = capacities.levels.max(axis=0)
    if (is_wrong := (needs.low > most * (1 + 1 / _REAL_UNITS)) & must_run[:, None]).any():
        task, resource = np.argwhere(is_wrong)[0]
        others = np.flatnonzero(is_wrong.any(axis=1))[1:]
        raise InputError(
            f"Task {tasks[task]} needs {needs.low[task, resource]:g} of resource {resources[resource]}, whose capacity "
            f"is at most {most[resource]:g}. Lower the need, or raise the capacity."
            + f" Too much is also needed by the tasks {[tasks[each] for each in others[:20]]}."
            * bool(len(others))
        )


class Packing(NamedTuple):
    """Several resources share a word. Each has a guard bit above it, which subtracting too much clears."""

    word_of: np.ndarray
    shifts: np.ndarray
    scales: np.ndarray
    too_much: np.ndarray
    guards: np.ndarray

    def pack(self, amounts: np.ndarray, words: np.ndarray) -> None:
        """Both have a row for each task."""
        for row in range(len(amounts)):
            for word in range(len(self.guards)):
                words[row, word] = 0
            for resource in range(len(self.shifts)):
                units = min(amounts[row, resource] * self.scales[resource], self.too_much[resource])
                words[row, self.word_of[resource]] += int(units) << self.shifts[resource]


def packing_for(capacities: Capacities, needs_are_whole: bool) -> tuple[Packing, np.ndarray]:
    """Also the packed capacities, with their guard bits."""
    most = capacities.levels.max(axis=0)
    is_exact = needs_are_whole & (most < 2.0**52)
    scales = np.where(is_exact, 1, _REAL_UNITS / np.where(most > 0, most, 1))
    units = (capacities.levels * scales + (~is_exact & (capacities.levels > 0))).astype(np.int64)
    too_much = units.max(axis=0) + 1
    word_of, shifts, guards, used = [], [], [0], 0
    for bits in (each.bit_length() + 1 for each in too_much.tolist()):
        if used + bits > _WORD_BITS:
            guards, used = [*guards, 0], 0
        word_of.append(len(guards) - 1)
        shifts.append(used)
        used += bits
        guards[-1] |= 1 << used - 1
    packing = Packing(
        np.array(word_of, np.int64), np.array(shifts, np.int64), scales, too_much * 1.0, np.array(guards)
    )
    words = np.tile(packing.guards, (len(units), 1))
    np.add.at(words.T, packing.word_of, (units << packing.shifts).T)
    return packing, words


class Profile(NamedTuple):
    """A linked list of events, so that its size does not depend on the unit of time. Event 0 is at time 0."""

    capacity_times: np.ndarray
    capacity_words: np.ndarray
    guards: np.ndarray
    needs: np.ndarray
    times: np.ndarray
    following: np.ndarray
    split_from: np.ndarray
    free: np.ndarray
    """Words by events: what is free until the next event."""
    event_count: np.ndarray

    def clear(self) -> None:
        count = len(self.capacity_times)
        for event in range(count):
            self.times[event], self.following[event] = self.capacity_times[event], event + 1
            for word in range(len(self.guards)):
                self.free[word, event] = self.capacity_words[event, word]
        self.times[count], self.event_count[0] = math.inf, count + 1

    def is_used_by(self, task: int) -> bool:
        used = 0
        for word in range(len(self.guards)):
            used |= self.needs[unsigned(task), unsigned(word)]
        return used != 0

    def event_at(self, event: int, time: float) -> int:
        """The last up to this finite time, sought from one that is no later."""
        while self.times[unsigned(self.following[unsigned(event)])] <= time:
            event = self.following[unsigned(event)]
        return event

    def fits(self, task: int, event: int) -> bool:
        short = 0
        for word in range(len(self.guards)):
            left = self.free[unsigned(word), unsigned(event)] - self.needs[unsigned(task), unsigned(word)]
            short |= ~left & self.guards[unsigned(word)]
        return short == 0

    def first_fit(self, task: int, event: int, start: float, work: float) -> tuple[int, float]:
        """The earliest start from this one on, which may be infinite, and its event."""
        times, following, free = self.times, self.following, self.free[0]
        need, guards, is_one_word = self.needs[unsigned(task), 0], self.guards[0], len(self.guards) == 1
        scanned, end = event, start + work
        while times[unsigned(scanned)] < end:
            fits = (
                free[unsigned(scanned)] - need & guards == guards if is_one_word else self.fits(task, scanned)
            )
            scanned = following[unsigned(scanned)]
            if not fits:
                event, start = scanned, times[unsigned(scanned)]
                end = start + work
        return event, start

    def split(self, event: int, time: float) -> int:
        new = self.event_count[0]
        self.event_count[0] = new + 1
        self.times[unsigned(new)], self.split_from[unsigned(new)] = time, event
        self.following[unsigned(new)], self.following[unsigned(event)] = self.following[unsigned(event)], new
        for word in range(len(self.guards)):
            self.free[unsigned(word), unsigned(new)] = self.free[unsigned(word), unsigned(event)]
        return new

    def take(self, task: int, event: int, start: float, end: float, sign: int) -> int:
        """Take the task's needs for this time, or with the sign -1 give them back. Return the event at the end."""
        times, following = self.times, self.following
        event = self.event_at(event, start)
        if times[unsigned(event)] < start:
            event = self.split(event, start)
        while times[unsigned(event)] < end:
            if times[unsigned(following[unsigned(event)])] > end:
                self.split(event, end)
            self.free[0, unsigned(event)] -= sign * self.needs[unsigned(task), 0]
            for word in range(1, len(self.guards)):
                self.free[word, unsigned(event)] -= sign * self.needs[unsigned(task), word]
            event = following[unsigned(event)]
        return event

    def drop_events(self, count: int) -> None:
        """Keep the first `count`. What was taken since must have been given back."""
        for event in range(self.event_count[0] - 1, count - 1, -1):
            self.following[self.split_from[event]] = self.following[event]
        self.event_count[0] = count


def new_profile(times: np.ndarray, words: np.ndarray, guards: np.ndarray, tasks: int, pauses: int) -> Profile:
    events = len(times) + 2 * (tasks + pauses) + 1
    return Profile(
        capacity_times=times,
        capacity_words=words,
        guards=guards,
        needs=np.zeros((tasks, len(guards)), np.int64),
        times=np.zeros(events),
        following=np.zeros(events, np.int64),
        split_from=np.zeros(events, np.int64),
        free=np.zeros((len(guards), events), np.int64),
        event_count=np.zeros(1, np.int64),
    )
