"""Moves on the order in which tasks get shared resources."""

from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from metanneal.parts import Random, Setup, unsigned
from metanneal_modeling.kinds.schedules.decoder import UNPINNED, Choices, Decoder
from metanneal_modeling.kinds.schedules.kernels import TERMS_IN_A_PLACING
from metanneal_modeling.kinds.schedules.order import Order, sort_by
from metanneal_modeling.kinds.schedules.schedule_move import ScheduleMove
from metanneal_modeling.kinds.schedules.timetables import END, timetables_in, words_for_timetables
from metanneal_modeling.kinds.schedules.timing import NEEDS
from metanneal_modeling.kinds.schedules.variable import Schedule
from metanneal_modeling.program.cells import Place
from metanneal_modeling.program.memory import WORK
from metanneal_modeling.search.editor import Editor
from metanneal_modeling.variables import VariableKind


class _Justify(NamedTuple):
    order: Order
    mirror: Decoder
    is_for_a_maximum: bool
    is_fresh: np.ndarray

    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        order, tasks, times = self.order, self.order.buffer, self.order.times()
        backwards, size = self.mirror.choices.order, len(tasks)
        order.sorted_by_time(state, tasks, END)
        for place in range(size):
            backwards[place] = tasks[unsigned(size - 1 - place)]
        for _ in range(1 + rng.below(2)):
            order.shake(backwards, rng.below(size), rng)
        if not self.is_for_a_maximum:  # Each task that the model looks at should end no later than it does.
            for task in order.watched:
                slack = times[backwards[0], END] - times[task, END]
                self.mirror.choices.not_before[task] = slack if order.present[task] and slack > 0 else 0
        editor.memory.counts[WORK] += TERMS_IN_A_PLACING * self.mirror.decode(0, self.is_fresh[0])
        self.is_fresh[0] = False
        for place in range(size):
            task = tasks[place] = backwards[unsigned(size - 1 - place)]
            order.keys[unsigned(task)] = -self.mirror.tables.times[0, unsigned(task), END]
        if order.may_overlap:
            order.raise_keys(tasks)
        sort_by(tasks, order.keys)
        order.put_all(editor, state, tasks)


class _OvertakeTask(NamedTuple):
    order: Order

    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        order, draw, size = self.order, rng.uniform(), len(self.order.machines)
        if draw < 0.5:
            last = order.latest(editor, rng) if draw < 0.25 else order.task_that_matters(cell, rng)
            length = order.trace(editor, last, rng)
            for _ in range(length):
                task = order.path[rng.below(length)]
                blocker = order.blocker(task)
                if blocker != size and order.positions[blocker] < order.positions[task]:
                    moved, passed = (task, blocker) if rng.uniform() < 0.5 else (blocker, task)
                    order.move_past(editor, state, moved, passed)
                    return
        low, high = order.window(cell - order.first)
        order.shift(editor, state, cell - order.first, low + rng.below(high - low + 1))


@attrs.frozen(kw_only=True)
class _ResourceMove(ScheduleMove):
    def edits(self, variable: VariableKind) -> bool:
        return isinstance(variable, Schedule) and variable.timing.shop.has_resources


@attrs.frozen(kw_only=True)
class Justify(_ResourceMove):
    """Moves a task or two in a schedule's order, and then packs all tasks towards its end and back to its start.

    This is the double justification of Valls, Ballestin and Quintanilla (2005).
    """

    is_guided: ClassVar[bool] = True
    weight_for_a_maximum: ClassVar[float] = 10.0

    def builder_with(self, order: Order, variable: Schedule, place: Place, setup: Setup) -> Any:
        size, needs = variable.size, place.inputs[NEEDS].before.reshape(place.shapes[NEEDS])
        choices = Choices(
            order=np.arange(size),
            durations=order.durations,
            machines=order.machines,
            not_before=np.zeros(size),
            pins=np.full(size, float(UNPINNED)),
            present=order.present,
            needs=needs,
        )
        tables = timetables_in(np.zeros(words_for_timetables(size), np.int64), size)
        mirror = variable.timing.shop.mirrored().decoder(choices, tables)
        return _Justify(order, mirror, bool(setup.space.guides[variable.name]), np.ones(1, bool))


@attrs.frozen(kw_only=True)
class OvertakeTask(ScheduleMove):
    """Moves a task of a schedule before the one that holds its resources, or anywhere among the others."""

    builder_for = _OvertakeTask

    def edits(self, variable: VariableKind) -> bool:
        return isinstance(variable, Schedule) and not variable.timing.shop.has_only_machines
