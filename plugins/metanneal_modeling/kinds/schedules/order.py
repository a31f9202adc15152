"""A schedule's order as its moves see it. Each edit keeps the precedences, by taking along what has to come too."""

from typing import NamedTuple

import numpy as np

from metanneal.parts import Random, not_inlined, unsigned
from metanneal_modeling.kinds.schedules.precedences import Adjacency
from metanneal_modeling.kinds.schedules.timetables import END, START, Timetables
from metanneal_modeling.program.memory import WORK
from metanneal_modeling.search.editor import Editor
from metanneal_modeling.search.numbers import int64

# Of the changes to a run of tasks on one machine: those that exchange neighbours anywhere, and at its end.
_SHARE_OF_INNER_SWAPS, _SHARE_OF_END_SWAPS = 0.3, 0.4
_TRIES = 4
_SHARE_OF_MOVES_TO_THE_END = 0.8
"""Otherwise the task at the end moves inwards."""


class Order(NamedTuple):
    """The current schedule, and the edits that moves are made of."""

    tables: Timetables
    version: np.ndarray
    knows_causes: bool
    """Whether the timetables say whom each task waits for. Those of a job shop do not, which saves time."""
    may_overlap: bool
    """Whether a task can start before its predecessor ends."""
    setups: np.ndarray
    """Of a job shop."""
    watched: np.ndarray
    """The tasks that the model looks at."""
    predecessors: Adjacency
    successors: Adjacency
    first: int
    positions: np.ndarray
    """For each task, the cell of the state that holds it."""
    machines: np.ndarray
    machines_at: int
    durations: np.ndarray
    present: np.ndarray
    not_before: np.ndarray
    path: np.ndarray
    buffer: np.ndarray
    keys: np.ndarray
    task_marks: np.ndarray
    machine_marks: np.ndarray
    edits: np.ndarray
    """How many have been built. The latest marks what it takes along with this number."""

    def times(self) -> np.ndarray:
        return self.tables.times[self.version[0] & 1]

    def blocker(self, task: int) -> int:
        return self.tables.blockers[self.version[0] & 1, unsigned(task)]

    def cause(self, task: int, rng: Random) -> int:
        """A task that this one has to wait for."""
        times, none, cause = self.times(), len(self.machines), self.blocker(task)
        if self.knows_causes:
            awaited = self.tables.awaited[self.version[0] & 1, unsigned(task)]
            return awaited if cause == none or (awaited != none and rng.uniform() < 0.5) else cause
        start = times[unsigned(task), START]
        setup = float(self.setups[unsigned(cause), unsigned(task)]) if cause < len(self.setups) else 0.0
        if times[unsigned(cause), END] + setup < start:
            cause = none
        for earlier in self.predecessors.of(task):
            if times[unsigned(earlier), END] == start and (cause == none or rng.uniform() < 0.5):
                cause = earlier
        return cause

    @not_inlined
    def trace(self, editor: Editor, task: int, rng: Random) -> int:
        """Fill `path` with this task and, going back, each one that the last has to wait for. Return their number."""
        none, length = len(self.machines), 0
        while task != none and length < none:
            self.path[unsigned(length)], length = task, length + 1
            task = self.cause(task, rng)
        editor.memory.counts[WORK] += 2 * length
        return length

    def watched_task(self, cell: int, rng: Random) -> int:
        """The task with the cell's number, which a broken row may have led to, or else any that is watched."""
        watched, task = self.watched, cell - self.first
        at = np.searchsorted(watched, task)
        task = task if at < len(watched) and watched[at] == task else watched[rng.below(len(watched))]
        for _ in range(_TRIES):  # One that waits of its own accord is not late.
            if not 0 < self.not_before[task] == self.times()[task, START]:
                break
            task = watched[rng.below(len(watched))]
        return task

    def latest(self, rng: Random) -> int:
        """Of the tasks that the model looks at, one that ends last."""
        times, watched = self.times(), self.watched
        best = watched[rng.below(len(watched))]
        for task in watched:
            best = task if times[unsigned(task), END] > times[unsigned(best), END] else best
        return best

    @not_inlined
    def move_past(self, editor: Editor, state: np.ndarray, task: int, other: int) -> None:
        """Move a task just past another, earlier or later. Other machines keep their orders."""
        begin, end = int64(self.positions[unsigned(task)]), int64(self.positions[unsigned(other)])
        way = 1 if end > begin else -1
        bound = self.successors if end > begin else self.predecessors
        self.edits[0] += 1
        mark, free, moving = self.edits[0], begin, 0
        for cell in range(begin, end + way, way):
            each = int(state[unsigned(cell)])
            machine = unsigned(self.machines[unsigned(each)])
            if each == task or self.task_marks[unsigned(each)] == mark or self.machine_marks[machine] == mark:
                for dependent in bound.of(each):
                    self.task_marks[unsigned(dependent)] = mark
                self.machine_marks[machine] = mark * (each != task)
                self.buffer[unsigned(moving)], moving = each, moving + 1
            else:
                editor.put(state, free, each)
                free += way
        if self.buffer[moving - 1] == other:  # It would have to come too.
            editor.edit[0] = 0
            return
        for index in range(moving):
            editor.put(state, free + way * index, self.buffer[unsigned(index)])

    def reorder_path(self, editor: Editor, state: np.ndarray, length: int, rng: Random) -> None:
        """Only a change at either end of a run of tasks on one machine can shorten the path."""
        path, machines = self.path, self.machines
        for _ in range(length):
            at = rng.below(length)
            machine, late, early = machines[path[at]], at, at
            while late > 0 and machines[path[late - 1]] == machine:
                late -= 1
            while early < length - 1 and machines[path[early + 1]] == machine:
                early += 1
            if late == early:
                continue
            end = late if at == early or (at != late and rng.uniform() < 0.5) else early
            draw = rng.uniform()
            if draw < _SHARE_OF_INNER_SWAPS:
                end = at + (1 if end > at else -1)
            elif draw < _SHARE_OF_INNER_SWAPS + _SHARE_OF_END_SWAPS:
                at = end + (1 if at > end else -1)
            moved, passed = (at, end) if rng.uniform() < _SHARE_OF_MOVES_TO_THE_END else (end, at)
            self.move_past(editor, state, path[moved], path[passed])
            return

    def window(self, task: int) -> tuple[int, int]:
        """The first and last cell that the task can move to on its own."""
        low, high = self.first, self.first + len(self.machines) - 1
        for earlier in self.predecessors.of(task):
            low = max(low, self.positions[earlier] + 1)
        for later in self.successors.of(task):
            high = min(high, self.positions[later] - 1)
        return low, high

    def shift(self, editor: Editor, state: np.ndarray, task: int, target: int) -> None:
        begin = int64(self.positions[task])
        way = 1 if target > begin else -1
        for cell in range(begin, target, way):
            editor.put(state, cell, state[unsigned(cell + way)])
        editor.put(state, target, task)

    def shift_to_time(self, editor: Editor, state: np.ndarray, task: int, time: float) -> None:
        """Past the tasks that start between its own start and this time, as far as the precedences allow."""
        (low, high), times, target = self.window(task), self.times(), int64(self.positions[task])
        while target < high and times[int(state[target + 1]), START] < time:
            target += 1
        while low < target <= self.positions[task] and times[int(state[target - 1]), START] > time:
            target -= 1
        self.shift(editor, state, task, target)

    @not_inlined
    def sort_by_times(self, tasks: np.ndarray, times: np.ndarray, column: int, sign: int) -> None:
        """Sort an order of all tasks by START or END, as far as the precedences allow."""
        for task in tasks:
            key = sign * times[unsigned(task), column]
            if self.may_overlap:
                for earlier in self.predecessors.of(task):
                    key = max(key, self.keys[unsigned(earlier)])
            self.keys[unsigned(task)] = key
        sort_by(tasks, self.keys)

    def copy_by_start(self, state: np.ndarray, tasks: np.ndarray) -> None:
        self.copy_to(state, tasks)
        self.sort_by_times(tasks, self.times(), START, 1)

    def sort_by_start(self, editor: Editor, state: np.ndarray) -> None:
        """It delays no task. But afterwards a task that changes machines lands among the tasks of its own time."""
        self.copy_by_start(state, self.buffer)
        self.put_all(editor, state, self.buffer)

    def copy_to(self, state: np.ndarray, tasks: np.ndarray) -> None:
        for place in range(len(tasks)):
            tasks[place] = int(state[unsigned(self.first + place)])

    def put_all(self, editor: Editor, state: np.ndarray, tasks: np.ndarray) -> None:
        for place in range(len(tasks)):
            editor.put(state, self.first + place, tasks[place])

    @not_inlined
    def shake(self, tasks: np.ndarray, place: int, rng: Random) -> None:
        """In an order of all tasks, or its reverse, move one to any place between those that precedences tie it to."""
        self.mark_relatives(tasks[place])
        low, high = self.unmarked_around(tasks, place)
        move_within(tasks, place, low + rng.below(high - low + 1))

    def mark_relatives(self, task: int) -> None:
        self.edits[0] += 1
        for earlier in self.predecessors.of(task):
            self.task_marks[earlier] = self.edits[0]
        for later in self.successors.of(task):
            self.task_marks[later] = self.edits[0]

    def unmarked_around(self, tasks: np.ndarray, place: int) -> tuple[int, int]:
        low, high, mark = place, place, self.edits[0]
        while low > 0 and self.task_marks[unsigned(tasks[unsigned(low - 1)])] != mark:
            low -= 1
        while high < len(tasks) - 1 and self.task_marks[unsigned(tasks[unsigned(high + 1)])] != mark:
            high += 1
        return low, high


def move_within(tasks: np.ndarray, place: int, target: int) -> None:
    task, way = tasks[place], 1 if target > place else -1
    for each in range(place, target, way):
        tasks[unsigned(each)] = tasks[unsigned(each + way)]
    tasks[target] = task


@not_inlined
def sort_by(tasks: np.ndarray, keys: np.ndarray) -> None:
    """By insertion, since orders are nearly sorted. Tasks with equal keys keep their order."""
    for count in range(1, len(tasks)):
        task, place = tasks[unsigned(count)], count
        key = keys[unsigned(task)]
        while place and keys[unsigned(tasks[unsigned(place - 1)])] > key:
            tasks[unsigned(place)], place = tasks[unsigned(place - 1)], place - 1
        tasks[unsigned(place)] = task
