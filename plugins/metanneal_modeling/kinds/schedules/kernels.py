"""The two kernels that keep a schedule's times up to date: a fast one for job shops, and one for any schedule."""

from typing import NamedTuple

import numpy as np

from metanneal.parts import unsigned
from metanneal_modeling.kinds.schedules.decoder import Decoder
from metanneal_modeling.kinds.schedules.precedences import Adjacency
from metanneal_modeling.kinds.schedules.timetables import END, START
from metanneal_modeling.program.cells import Input, Journal, Output

STARTS, SPANS, MISFITS = range(3)
"""The rows of the result. A span is the time from start to end."""
TERMS_IN_A_PLACING = 6


class JobShopKernel(NamedTuple):
    """Each task in turn starts as early as it can, after its machine's last."""

    order: Input
    durations: Input
    machines: Input
    not_before: Input
    longest_wait: float
    release: np.ndarray
    floors: np.ndarray
    """The later of each task's release and the end of its wait."""
    first_predecessor: np.ndarray
    predecessors: Adjacency
    has_joins: int
    """Whether any task has several predecessors."""
    setups: np.ndarray
    times: np.ndarray
    previous_on_machine: np.ndarray
    last_on_machine: np.ndarray
    watched: np.ndarray
    version: Journal
    """It counts timetables."""
    starts: Output

    def update(self, fresh: bool) -> None:
        version = self.version.before[0] + 1
        self.version.set(0, version)
        times, previous_on_machine = self.times[version & 1], self.previous_on_machine[version & 1]
        order, durations, machines = self.order.values, self.durations.values, self.machines.values
        begin, last = 0 if fresh else self.first_change(), self.last_on_machine
        self.copy_prefix(begin, version & 1)
        if self.longest_wait:
            for each in range(len(order)):
                self.floors[each] = max(
                    self.release[each], min(self.not_before.values[each], self.longest_wait)
                )
        for entry in order[begin:]:
            task = unsigned(entry)
            machine = unsigned(machines[task])
            previous = previous_on_machine[task] = last[machine]
            start = max(self.floors[task], times[unsigned(self.first_predecessor[task]), END])
            start = max(start, times[unsigned(previous), END] + self.setup(previous, entry))
            if self.has_joins:
                for earlier in self.predecessors.of(entry):
                    start = max(start, times[unsigned(earlier), END])
            times[task, START], times[task, END], last[machine] = start, start + durations[task], entry
        self.starts.count_work(len(order))
        for task in self.watched:
            if times[unsigned(task), START] != self.starts.values[unsigned(task)]:
                self.starts.set(task, times[unsigned(task), START])

    def first_change(self) -> int:
        """The tasks before this place in the order keep their times."""
        if len(self.durations.changed()) or len(self.machines.changed()) or len(self.not_before.changed()):
            return 0
        begin = len(self.order.values)
        for place in self.order.changed():
            begin = min(begin, place)
        return begin

    def copy_prefix(self, end: int, trial: int) -> None:
        """Copy the times of the tasks before `end` in the order, and find the last of them on each machine."""
        times, current_times = self.times[trial], self.times[1 - trial]
        previous_on_machine, last = self.previous_on_machine[trial], self.last_on_machine
        last[:] = len(self.order.values)
        for entry in self.order.values[:end]:
            task = unsigned(entry)
            machine = unsigned(self.machines.values[task])
            times[task, START], times[task, END] = current_times[task, START], current_times[task, END]
            previous_on_machine[task], last[machine] = last[machine], entry

    def setup(self, previous: int, task: int) -> float:
        return float(self.setups[unsigned(previous), unsigned(task)]) if previous < len(self.setups) else 0.0


class DecoderKernel(NamedTuple):
    decoder: Decoder
    watched: np.ndarray
    version: Journal
    result: Output

    def update(self, fresh: bool) -> None:
        version = self.version.before[0] + 1
        self.version.set(0, version)
        decoder, size = self.decoder, len(self.decoder.release)
        self.result.count_work(TERMS_IN_A_PLACING * decoder.decode(version & 1))
        times = decoder.tables.times[version & 1]
        for position in self.watched:
            task = unsigned(position - size * (position >= size) - size * (position >= 2 * size))
            value = 0.0
            if position >= MISFITS * size:
                value = min(decoder.misfits[task], decoder.horizon + 1)
            elif decoder.choices.present[task]:
                value = times[task, START] if position < size else times[task, END] - times[task, START]
            if value != self.result.values[unsigned(position)]:
                self.result.set(position, value)
