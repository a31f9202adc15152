"""Moves on the times before which tasks do not start."""

import math
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.parts import Random, Setup
from metanneal_modeling.expressions.tables import read_only, with_read_only_arrays
from metanneal_modeling.kinds.schedules.order import Order
from metanneal_modeling.kinds.schedules.schedule_move import ScheduleMove
from metanneal_modeling.kinds.schedules.targets import Targets
from metanneal_modeling.kinds.schedules.timetables import END, START
from metanneal_modeling.kinds.schedules.variable import Schedule
from metanneal_modeling.program.cells import Place
from metanneal_modeling.program.memory import WORK
from metanneal_modeling.search.editor import Editor
from metanneal_modeling.search.space import ModelSpace
from metanneal_modeling.variables import VariableKind

_FINEST_STEP = 1e-9
"""For real times, as a share of the longest step."""


class _Waits(NamedTuple):
    first: int
    is_rewarded: np.ndarray
    rewarded: np.ndarray
    job_of: np.ndarray
    longest: float
    reach: float
    is_real: bool

    def put(self, editor: Editor, state: np.ndarray, task: int, time: float) -> None:
        time = min(max(time, 0.0), self.longest)
        editor.put(state, self.first + task, time if self.is_real else math.floor(time))

    def step(self, usual: float, rng: Random) -> float:
        """Forwards or backwards, and mostly no longer than usual."""
        longest = usual if usual > 0 and rng.uniform() < 0.8 else self.reach
        if self.is_real:
            size = longest * (_FINEST_STEP if rng.uniform() < 0.5 else 0.01) ** rng.uniform()
        else:
            size = float(math.floor((longest + 1) ** rng.uniform()))
        return size if rng.uniform() < 0.5 else -size


class _DelayTask(NamedTuple):
    order: Order
    waits: _Waits
    targets: Targets

    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        order, waits, times, task = self.order, self.waits, self.order.times(), cell - self.order.first
        size, draw = len(order.machines), rng.uniform()
        if not (waits.is_rewarded[task] or state[waits.first + task]):
            task = waits.rewarded[rng.below(len(waits.rewarded))]
        if not order.present[task]:
            waits.put(editor, state, task, 0.0)
            return
        start, other = times[task, START], rng.below(size)
        step = waits.step(2 * max(order.durations[task], order.durations[other]), rng)
        if draw < 0.1:
            waits.put(editor, state, order.path[rng.below(order.trace(editor, task, rng))], 0.0)
        elif draw < 0.25:  # Its start or end meets another task's.
            own = times[task, END] - start if rng.uniform() < 0.3 else 0.0
            waits.put(editor, state, task, times[other, END if rng.uniform() < 0.6 else START] - own)
        elif draw < 0.4:  # Its job moves too, or all that start no earlier.
            for each in waits.rewarded:
                is_along = (
                    waits.job_of[each] == waits.job_of[task] if draw < 0.35 else times[each, START] >= start
                )
                if is_along and order.present[each]:
                    waits.put(editor, state, each, times[each, START] + step)
        else:
            first, count = (
                self.targets.firsts[task],
                self.targets.firsts[task + 1] - self.targets.firsts[task],
            )
            if count and draw < 0.7:
                target = first + rng.below(count)
                step = (
                    self.targets.times[target] - times[task, END if self.targets.are_ends[target] else START]
                )
            waits.put(editor, state, task, start + step)
            if editor.edit[0] and rng.uniform() < 0.5:
                order.shift_to_time(editor, state, task, start + step)
            if step < 0:  # What it waits for must give way.
                for each in order.path[1 : order.trace(editor, task, rng)]:
                    if state[waits.first + each] > times[each, START] + step and not editor.has(
                        waits.first + each
                    ):
                        waits.put(editor, state, each, times[each, START] + step)


class _LevelTasks(NamedTuple):
    order: Order
    waits: _Waits
    release: np.ndarray
    lanes: np.ndarray
    """When each of the tasks that may run at once is over."""
    machine_ends: np.ndarray

    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        order, tasks, ends, draw = self.order, self.order.buffer, self.order.keys, rng.uniform()
        order.copy_by_start(state, tasks)
        count = min(max(self.most_at_once() - (draw < 0.1) + (draw > 0.95), 1), len(tasks))
        for _ in range(1 + rng.below(2)):
            order.shake(tasks, rng.below(len(tasks)), rng)
        self.lanes[:count], self.machine_ends[:] = 0.0, 0.0
        for task in tasks:
            start = self.release[task] if order.present[task] else 0.0
            for earlier in order.predecessors.of(task):
                start = max(start, ends[earlier])
            ends[task] = start
            if order.present[task]:
                start = max(start, self.machine_ends[order.machines[task]])
                if self.waits.is_rewarded[task]:
                    lane = self.lane_for(start, count)
                    self.waits.put(editor, state, task, self.lanes[lane] if self.lanes[lane] > start else 0.0)
                    start = max(start, self.lanes[lane])
                    self.lanes[lane] = start + order.durations[task]
                ends[task] = self.machine_ends[order.machines[task]] = start + order.durations[task]
        order.put_all(editor, state, tasks)
        editor.memory.counts[WORK] += len(tasks) * (2 + count // 2)

    def lane_for(self, start: float, count: int) -> int:
        """The last to be free by then, or else the first to be free."""
        best = 0
        for lane in range(1, count):
            end, best_end = self.lanes[lane], self.lanes[best]
            if best_end < end <= start or (end < best_end and start < best_end):
                best = lane
        return best

    def most_at_once(self) -> int:
        times, count = self.order.times(), 0
        for task in self.order.buffer:
            if self.order.present[task] and self.waits.is_rewarded[task]:
                lane = self.lane_for(times[task, START], count)
                if not count or self.lanes[lane] > times[task, START]:
                    lane, count = count, count + 1
                self.lanes[lane] = times[task, END]
        return count


@attrs.frozen(kw_only=True)
class DelayTask(ScheduleMove):
    """Lets a task of a schedule, or its job, wait for longer or for less long."""

    def edits(self, variable: VariableKind) -> bool:
        return isinstance(variable, Schedule) and bool(variable.timing.waiting.rewarded.any())

    def builder_with(self, order: Order, variable: Schedule, place: Place, setup: Setup) -> Any:
        return _DelayTask(order, _waits_of(variable), with_read_only_arrays(variable.timing.waiting.targets))


@attrs.frozen(kw_only=True)
class LevelTasks(DelayTask):
    """Reorders a schedule a little, and lets tasks wait so that no more run at once than do now, or one fewer."""

    def suits(self, variable: Schedule, place: Any, space: ModelSpace) -> bool:
        return variable.timing.waiting.rewarded.mean() > 0.5 and not variable.timing.shop.has_max_lags

    def builder_with(self, order: Order, variable: Schedule, place: Place, setup: Setup) -> Any:
        shop = variable.timing.shop
        lanes, machine_ends = np.zeros(shop.size), np.zeros(shop.machine_count)
        return _LevelTasks(order, _waits_of(variable), read_only(shop.release), lanes, machine_ends)


def _waits_of(variable: Schedule) -> _Waits:
    waiting = variable.timing.waiting
    return _Waits(
        first=waiting.not_before.variable.first,
        is_rewarded=read_only(waiting.rewarded),
        rewarded=read_only(np.flatnonzero(waiting.rewarded)),
        job_of=read_only(variable.timing.shop.precedences.jobs()),
        longest=float(waiting.longest_wait),
        reach=float(waiting.reach),
        is_real=variable.timing.is_real,
    )
