"""Moves that take a task or a whole job out of a schedule, and put it where it seems to fit best."""

from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from metanneal.parts import Random, Setup
from metanneal_modeling.expressions.tables import read_only
from metanneal_modeling.kinds.schedules.draft import Draft, new_draft
from metanneal_modeling.kinds.schedules.options import cells_of, options_of
from metanneal_modeling.kinds.schedules.order import Order
from metanneal_modeling.kinds.schedules.schedule_move import MachineMove, ScheduleMove
from metanneal_modeling.kinds.schedules.timetables import END
from metanneal_modeling.kinds.schedules.variable import Schedule
from metanneal_modeling.program.cells import Place
from metanneal_modeling.program.dependencies import NONE
from metanneal_modeling.search.editor import Editor
from metanneal_modeling.search.space import ModelSpace

_MOST_LIFTED = 50
_BEHIND_ALL = 2.0**54
_TRIES = 4
_SHARE_OF_CRITICAL = 0.6
_SHARE_THAT_LEAVE = 0.7
"""Of the critical tasks. The others may stay on their machine."""


class _ReinsertTask(NamedTuple):
    draft: Draft

    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        draft, order, task, draw = self.draft, self.draft.order, cell - self.draft.order.first, rng.uniform()
        if draw < _SHARE_OF_CRITICAL:
            last = order.latest(rng) if draw < _SHARE_OF_CRITICAL / 2 else order.watched_task(cell, rng)
            task = order.path[rng.below(order.trace(editor, last, rng))]
        if draft.options.choices[task] == NONE or not order.present[task]:
            return
        draft.copy(state)
        draft.lift(task)
        must_leave = draw < _SHARE_OF_CRITICAL and rng.uniform() < _SHARE_THAT_LEAVE
        draft.insert(editor, state, task, order.machines[task] if must_leave else NONE, rng)
        order.put_all(editor, state, draft.tasks)


class _ReinsertJob(NamedTuple):
    draft: Draft
    job_of: np.ndarray
    ends: np.ndarray
    lifted: np.ndarray

    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        draft, switches, member = self.draft, self.draft.options.switches, cell - self.draft.order.first
        if switches[member] != NONE and rng.uniform() < 0.7:
            member = self.task_with_switch(state, 0, rng)
        draft.copy(state)
        if switches[member] == NONE:
            if rng.uniform() < 0.5:
                self.send_behind(rng)
        elif not state[switches[member]]:
            editor.put(state, switches[member], 1)
            for _ in range(rng.below(3)):
                self.switch_off(editor, state, self.task_with_switch(state, 1, rng))
        count = 0
        for task in draft.tasks:
            if self.job_of[task] == self.job_of[member] and count < len(self.lifted):
                self.lifted[count], count = task, count + 1
                draft.lift(task)
        for task in self.lifted[:count]:
            draft.insert(editor, state, task, NONE, rng)
        draft.find_heads()
        draft.order.put_all(editor, state, draft.tasks)

    def task_with_switch(self, state: np.ndarray, value: int, rng: Random) -> int:
        """Or any other, if a few draws find none."""
        switches, task = self.draft.options.switches, 0
        for _ in range(_TRIES):
            task = rng.below(len(switches))
            if switches[task] != NONE and state[switches[task]] == value:
                break
        return task

    def switch_off(self, editor: Editor, state: np.ndarray, member: int) -> None:
        switches = self.draft.options.switches
        if switches[member] != NONE and state[switches[member]] and not editor.has(switches[member]):
            editor.put(state, switches[member], 0)
            for task in range(len(switches)):
                if switches[task] == switches[member]:
                    self.draft.leave_out(task, -1.0)

    def send_behind(self, rng: Random) -> None:
        """The jobs that end after some job, and perhaps one more, give way to all others."""
        job_of, times = self.job_of, self.draft.order.times()
        self.ends[:] = 0.0
        for task in range(len(job_of)):
            self.ends[job_of[task]] = max(self.ends[job_of[task]], times[task, END])
        last = self.ends[job_of[rng.below(len(job_of))]]
        other = job_of[rng.below(len(job_of))] if rng.uniform() < 0.5 else NONE
        for task in range(len(job_of)):
            if self.ends[job_of[task]] > last or job_of[task] == other:
                self.draft.leave_out(task, _BEHIND_ALL)


@attrs.frozen(kw_only=True)
class ReinsertTask(MachineMove):
    """Gives a task, mostly a critical one, the other machine and the place on it that lengthen its path least."""

    is_guided: ClassVar[bool] = True
    factors_for_a_maximum: ClassVar[tuple[float, float]] = 0.4, 0.5
    """Another machine changes the cost by more than another place in the order, which needs it colder."""
    weight_for_a_maximum: ClassVar[float] = 60.0
    weight_otherwise: ClassVar[float] = 3.0

    def suits(self, variable: Schedule, place: Any, space: ModelSpace) -> bool:
        return not variable.machines.is_constant and bool((cells_of(variable, place, space)[0] != NONE).any())

    def builder_with(self, order: Order, variable: Schedule, place: Place, setup: Setup) -> Any:
        return _ReinsertTask(new_draft(order, options_of(variable, place.placement, setup.space), variable))


@attrs.frozen(kw_only=True)
class ReinsertJob(ScheduleMove):
    """Plans a whole job of a schedule anew, task by task. An optional job comes in, often in place of others."""

    is_guided: ClassVar[bool] = True
    weight_otherwise: ClassVar[float] = 2.0

    def suits(self, variable: Schedule, place: Any, space: ModelSpace) -> bool:
        if (cells_of(variable, place, space)[1] != NONE).any():
            return True
        shop = variable.timing.shop
        has_jobs = shop.has_machines and len(shop.precedences.pairs) > 0
        return has_jobs and (shop.has_max_lags or not space.guides[variable.name])

    def builder_with(self, order: Order, variable: Schedule, place: Place, setup: Setup) -> Any:
        options, jobs = (
            options_of(variable, place.placement, setup.space),
            variable.timing.shop.precedences.jobs(),
        )
        # The tasks of one switch are a job of their own.
        jobs = np.unique(
            np.where(options.switches != NONE, -1 - options.switches, jobs), return_inverse=True
        )[1]
        draft, lifted = new_draft(order, options, variable), np.zeros(_MOST_LIFTED, np.int64)
        return _ReinsertJob(draft, read_only(jobs), np.zeros(jobs.max() + 1), lifted)
