"""A move back towards an earlier plan. Once most tasks have left their old times, no small change finds them again."""

import math
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.parts import Random, Setup
from metanneal_modeling.expressions.tables import read_only
from metanneal_modeling.kinds.schedules.options import cells_of
from metanneal_modeling.kinds.schedules.order import Order, sort_by
from metanneal_modeling.kinds.schedules.schedule_move import ScheduleMove
from metanneal_modeling.kinds.schedules.timetables import START
from metanneal_modeling.kinds.schedules.variable import Schedule
from metanneal_modeling.program.cells import Place
from metanneal_modeling.program.dependencies import NONE
from metanneal_modeling.program.memory import WORK
from metanneal_modeling.search.editor import Editor
from metanneal_modeling.variables import VariableKind

_TASK, _JOB, _PERIOD, _MACHINE, _SOME_JOBS = range(5)
_TRIES = 8


class _RestoreTasks(NamedTuple):
    order: Order
    first_wait: int
    old_starts: np.ndarray
    """NaN for a task that has none."""
    choices: np.ndarray
    old_choices: np.ndarray
    job_of: np.ndarray
    job_draws: np.ndarray

    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        order, old_starts, times = self.order, self.old_starts, self.order.times()
        chosen, scope, share = self.moved_task(rng), rng.below(5), rng.uniform()
        one, other = old_starts[chosen], old_starts[self.moved_task(rng)]
        low, high = (
            -math.inf if share < 0.3 else min(one, other),
            math.inf if share > 0.7 else max(one, other),
        )
        for job in range(len(self.job_draws)):
            self.job_draws[job] = rng.uniform()
        order.copy_by_start(state, order.buffer)
        for task in order.buffer:
            old, job, key = old_starts[task], self.job_of[task], times[task, START]
            is_inside = low <= old <= high
            is_restored = (
                task == chosen
                or (scope == _JOB and job == self.job_of[chosen])
                or (scope == _PERIOD and is_inside)
                or (scope == _MACHINE and is_inside and order.machines[task] == order.machines[chosen])
                or (scope == _SOME_JOBS and self.job_draws[job] < share)
            )
            if old == old and (
                is_restored or key == old
            ):  # Those that are there already must not slip forwards.
                editor.put(state, self.first_wait + task, old)
                key = old
                if is_restored and self.choices[task] != NONE:
                    editor.put(state, self.choices[task], self.old_choices[task])
            for earlier in order.predecessors.of(task):
                key = max(key, order.keys[earlier])
            order.keys[task] = key
        sort_by(order.buffer, order.keys)
        order.put_all(editor, state, order.buffer)
        editor.memory.counts[WORK] += 3 * len(old_starts)

    def moved_task(self, rng: Random) -> int:
        """Or any other, if a few draws find none."""
        task = 0
        for _ in range(_TRIES):
            task = rng.below(len(self.old_starts))
            if abs(self.old_starts[task] - self.order.times()[task, START]) > 0:
                break
        return task


@attrs.frozen(kw_only=True)
class RestoreTasks(ScheduleMove):
    """Gives some tasks the starts that `m.changes` compares with, and the machines that they had at the start."""

    weight_otherwise = weight_for_a_maximum = 4.0

    def edits(self, variable: VariableKind) -> bool:
        waiting = variable.timing.waiting if isinstance(variable, Schedule) else None
        return bool(waiting and waiting.not_before.variable and waiting.old_starts is not None)

    def builder_with(self, order: Order, variable: Schedule, place: Place, setup: Setup) -> Any:
        waiting, jobs = variable.timing.waiting, variable.timing.shop.precedences.jobs()
        old_starts = np.where(
            waiting.old_starts >= 0, waiting.old_starts.clip(0, waiting.longest_wait), np.nan
        )
        choices = cells_of(variable, place.placement, setup.space)[0]
        return _RestoreTasks(
            order=order,
            first_wait=waiting.not_before.variable.first,
            old_starts=read_only(old_starts if variable.timing.is_real else np.floor(old_starts)),
            choices=read_only(choices),
            old_choices=read_only(setup.state[choices]),
            job_of=read_only(jobs),
            job_draws=np.zeros(jobs.max() + 1),
        )
