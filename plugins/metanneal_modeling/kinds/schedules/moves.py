"""Moves on a schedule's order. Each keeps the precedences, by taking along the tasks that have to come too."""

from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from metanneal.parts import Random, Setup, not_inlined, unsigned
from metanneal_modeling.expressions.tables import read_only
from metanneal_modeling.kinds.arrays.elements import another_value
from metanneal_modeling.kinds.schedules.precedences import Adjacency
from metanneal_modeling.kinds.schedules.timing import END, MACHINES, START, TimingKernel
from metanneal_modeling.kinds.schedules.variable import Schedule
from metanneal_modeling.program.cells import Place
from metanneal_modeling.program.dependencies import NONE
from metanneal_modeling.program.memory import WORK
from metanneal_modeling.search.editor import INDEPENDENT, POSITIONS, REAL, Editor
from metanneal_modeling.search.moves import ModelMove
from metanneal_modeling.search.numbers import int64, log_uniform
from metanneal_modeling.search.space import ModelSpace
from metanneal_modeling.variables import VariableKind

# Of the changes to a run of tasks on one machine: those that exchange neighbours anywhere, and at its end.
_SHARE_OF_INNER_SWAPS, _SHARE_OF_END_SWAPS = 0.3, 0.4
_SHARE_OF_MOVES_TO_THE_END = 0.8
"""Otherwise the task at the end moves inwards."""


class _Order(NamedTuple):
    """The current schedule, and the edits that moves are made of."""

    timing: TimingKernel
    successors: Adjacency
    first: int
    positions: np.ndarray
    """For each task, the cell of the state that holds it."""
    machines: np.ndarray
    machines_at: int
    path: np.ndarray
    buffer: np.ndarray
    task_marks: np.ndarray
    machine_marks: np.ndarray
    edits: np.ndarray
    """How many have been built. The latest marks what it takes along with this number."""

    def current(self, editor: Editor) -> int:
        return self.timing.version.before[0] & 1

    @not_inlined
    def trace(self, editor: Editor, task: int, rng: Random) -> int:
        """Fill `path` with this task and, going back, each one that the last has to wait for. Return their number."""
        timing, none, length = self.timing, len(self.machines), 0
        times, previous_on_machine = (
            timing.times[self.current(editor)],
            timing.previous_on_machine[self.current(editor)],
        )
        while task != none:
            self.path[unsigned(length)], length = task, length + 1
            start, cause = times[unsigned(task), START], previous_on_machine[unsigned(task)]
            if times[unsigned(cause), END] + timing.setup(cause, task) < start:
                cause = none
            for earlier in timing.predecessors.of(task):
                if times[unsigned(earlier), END] == start and (cause == none or rng.uniform() < 0.5):
                    cause = earlier
            task = cause
        editor.memory.counts[WORK] += 2 * length
        return length

    def latest(self, editor: Editor, rng: Random) -> int:
        """Of the tasks that the model looks at, one that ends last."""
        times, watched = self.timing.times[self.current(editor)], self.timing.watched
        best = watched[rng.below(len(watched))]
        for task in watched:
            best = task if times[unsigned(task), END] > times[unsigned(best), END] else best
        return best

    @not_inlined
    def move_past(self, editor: Editor, state: np.ndarray, task: int, other: int) -> None:
        """Move a task just past another, earlier or later. Other machines keep their orders."""
        begin, end = int64(self.positions[unsigned(task)]), int64(self.positions[unsigned(other)])
        way = 1 if end > begin else -1
        bound = self.successors if end > begin else self.timing.predecessors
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
        for earlier in self.timing.predecessors.of(task):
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

    def sort_by_start(self, editor: Editor, state: np.ndarray) -> None:
        """It changes no time. But afterwards a task that changes machines lands among the tasks of its own time."""
        times, tasks = self.timing.times[self.current(editor)], self.buffer
        for count in range(len(tasks)):
            task, place = int(state[self.first + count]), count
            while place and times[tasks[place - 1], START] > times[task, START]:
                tasks[place], place = tasks[place - 1], place - 1
            tasks[place] = task
        for place, task in enumerate(tasks):
            editor.put(state, self.first + place, task)


class _ShortenLongestPath(NamedTuple):
    order: _Order

    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        length = self.order.trace(editor, self.order.latest(editor, rng), rng)
        self.order.reorder_path(editor, state, length, rng)


def _task_that_matters(order: _Order, cell: int, rng: Random) -> int:
    """The first cell stands for the task of its number, which a broken row may have led to."""
    watched, task = order.timing.watched, cell - order.first
    at = np.searchsorted(watched, task)
    return task if at < len(watched) and watched[at] == task else watched[rng.below(len(watched))]


class _AdvanceTask(NamedTuple):
    order: _Order

    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        length = self.order.trace(editor, _task_that_matters(self.order, cell, rng), rng)
        self.order.reorder_path(editor, state, length, rng)


class _ShiftTask(NamedTuple):
    order: _Order

    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        order, task, size = self.order, cell - self.order.first, len(self.order.machines)
        own, way = int64(order.positions[task]), 1 if rng.uniform() < 0.5 else -1
        target = min(max(own + way * log_uniform(size, rng), order.first), order.first + size - 1)
        while (
            order.first <= target < order.first + size
            and order.machines[int(state[target])] != order.machines[task]
        ):
            target += way
        if target == own or not order.first <= target < order.first + size:
            return
        other = int(state[target])
        (low, high), (other_low, other_high) = order.window(task), order.window(other)
        if low <= target <= high and other_low <= own <= other_high and rng.uniform() < 0.5:
            editor.put(state, own, other)
            editor.put(state, target, task)
        else:
            order.move_past(editor, state, task, other)


class _ReassignTask(NamedTuple):
    order: _Order

    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        order, task = self.order, cell - self.order.first
        if rng.uniform() * len(order.machines) < 1:
            order.sort_by_start(editor, state)
            return
        draw = rng.uniform()
        if draw < 0.8:
            last = order.latest(editor, rng) if draw < 0.4 else _task_that_matters(order, cell, rng)
            task = order.path[rng.below(order.trace(editor, last, rng))]
        machine, domains = order.machines_at + task, editor.domains
        choice, _ = editor.dependencies.random_variable(machine, editor.memory.old, False, rng)
        if choice == NONE or domains.rank_in_free[choice] == NONE:
            return
        if domains.has_trait(choice, REAL) or not domains.has_trait(choice, INDEPENDENT):
            return
        editor.put(state, choice, another_value(editor.domains, choice, int(state[choice]), rng))
        low, high = order.window(task)
        order.shift(editor, state, task, low + rng.below(high - low + 1))


@attrs.frozen(kw_only=True)
class _ScheduleMove(ModelMove):
    recalls: ClassVar[bool] = False
    builder_for: ClassVar[Any]

    """Makes the builder from an `_Order`."""
    weight_for_a_maximum: ClassVar[float] = 1.0
    """The engine underrates moves on the critical path, since a makespan seldom changes."""

    def edits(self, variable: VariableKind) -> bool:
        return isinstance(variable, Schedule)

    def default_weight(self, space: ModelSpace) -> float:
        is_for_a_maximum = any(space.guides[each.name] for each in self._placements(space))
        return self.weight_for_a_maximum if is_for_a_maximum else 1.0

    def own_cells(self, space: ModelSpace) -> np.ndarray:
        ranges = [np.arange(each.cells.start, each.cells.stop) for each in self._placements(space)]
        return np.concatenate([[], *ranges]).astype(np.int32)

    def builder(self, variable: VariableKind, setup: Setup) -> Any:
        placement = self._placements(setup.space)[variable]
        return self.builder_for(_new_order(setup.space_kernel, variable, placement))

    def _placements(self, space: ModelSpace) -> dict[VariableKind, Any]:
        """Where the times lie of each schedule that it edits, and that the objective or a constraint looks at."""
        watched = {procedure: place for procedure, place in space.program.procedures if len(place.watched)}
        schedules: list[Any] = list(filter(self.edits, space.variables))
        return {each: watched[each.timing] for each in schedules if each.timing in watched}


def _new_order(editor: Editor, variable: Any, placement: Any) -> _Order:
    size, machines_at = variable.size, placement.inputs[MACHINES].first
    return _Order(
        timing=variable.timing.kernel(Place(placement, editor.memory)),
        successors=Adjacency(*map(read_only, variable.timing.precedences.successors)),
        first=variable.first,
        positions=editor.positions[editor.domains.detail(variable.first, POSITIONS) :][:size],
        machines=editor.memory.old[machines_at:][:size],
        machines_at=machines_at,
        path=np.zeros(size, np.int64),
        buffer=np.zeros(size, np.int64),
        task_marks=np.zeros(size, np.int64),
        machine_marks=np.zeros(variable.timing.machine_count, np.int64),
        edits=np.zeros(1, np.int64),
    )


@attrs.frozen(kw_only=True)
class ShortenLongestPath(_ScheduleMove):
    """Reorders tasks of one machine on the critical path of a schedule."""

    is_guided: ClassVar[bool] = True
    builder_for = _ShortenLongestPath
    weight_for_a_maximum: ClassVar[float] = 15.0


@attrs.frozen(kw_only=True)
class AdvanceTask(_ScheduleMove):
    """Reorders tasks of one machine among those that some task of a schedule has to wait for."""

    is_guided: ClassVar[bool] = True
    builder_for = _AdvanceTask


@attrs.frozen(kw_only=True)
class ShiftTask(_ScheduleMove):
    """Moves any task of a schedule past others on its machine, or exchanges two."""

    builder_for = _ShiftTask


@attrs.frozen(kw_only=True)
class ReassignTask(_ScheduleMove):
    """Gives a task, mostly a critical one, another machine and another place in the order."""

    builder_for = _ReassignTask
    weight_for_a_maximum: ClassVar[float] = 15.0

    def edits(self, variable: VariableKind) -> bool:
        return isinstance(variable, Schedule) and not variable.machines.is_constant
