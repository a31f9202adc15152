"""Moves on the order in which tasks get shared resources."""

from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from metanneal.parts import Random, Setup, unsigned
from metanneal_modeling.kinds.schedules.decoder import UNPINNED, Choices, Decoder
from metanneal_modeling.kinds.schedules.kernels import TERMS_IN_A_PLACING
from metanneal_modeling.kinds.schedules.order import Order
from metanneal_modeling.kinds.schedules.schedule_move import ScheduleMove
from metanneal_modeling.kinds.schedules.timetables import END, new_timetables
from metanneal_modeling.kinds.schedules.timing import NEEDS
from metanneal_modeling.kinds.schedules.variable import Schedule
from metanneal_modeling.program.cells import Place
from metanneal_modeling.program.memory import WORK
from metanneal_modeling.search.editor import Editor
from metanneal_modeling.variables import VariableKind


class _Justify(NamedTuple):
    order: Order
    forward: Decoder
    mirror: Decoder
    is_for_a_maximum: bool

    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        """Some projects are easier to improve from their start, and others from their end."""
        order, tasks, backwards = self.order, self.forward.choices.order, self.mirror.choices.order
        is_forward, times, placed = rng.uniform() < 0.5, self.order.times(), 0
        order.copy_to(state, tasks)
        if is_forward:
            self.shake(tasks, rng)
            placed, times = self.forward.decode(0), self.forward.tables.times[0]
        order.sort_by_times(tasks, times, END, 1)
        _reverse(tasks, backwards)
        if not self.is_for_a_maximum:  # Each task that the model looks at should end no later than it does.
            for task in order.watched:
                slack = times[backwards[0], END] - times[task, END]
                self.mirror.choices.not_before[task] = slack if order.present[task] and slack > 0 else 0
        if not is_forward:
            self.shake(backwards, rng)
        editor.memory.counts[WORK] += TERMS_IN_A_PLACING * (placed + self.mirror.decode(0))
        _reverse(backwards, tasks)
        order.sort_by_times(tasks, self.mirror.tables.times[0], END, -1)
        order.put_all(editor, state, tasks)

    def shake(self, tasks: np.ndarray, rng: Random) -> None:
        for _ in range(1 + rng.below(2)):
            self.order.shake(tasks, rng.below(len(tasks)), rng)


def _reverse(tasks: np.ndarray, into: np.ndarray) -> None:
    for place in range(len(tasks)):
        into[place] = tasks[unsigned(len(tasks) - 1 - place)]


class _OvertakeTask(NamedTuple):
    order: Order

    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        order, draw, size = self.order, rng.uniform(), len(self.order.machines)
        if draw < 0.5:
            last = order.latest(rng) if draw < 0.25 else order.watched_task(cell, rng)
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
    factors_for_a_maximum: ClassVar[tuple[float, float]] = 0.45, 0.55
    weight_for_a_maximum: ClassVar[float] = 30.0

    def builder_with(self, order: Order, variable: Schedule, place: Place, setup: Setup) -> Any:
        size, timing = variable.size, variable.timing
        *vectors, needs = (each.before for each in place.inputs)
        current = Choices._make([*vectors, needs.reshape(place.shapes[NEEDS])])
        free = current._replace(
            order=np.arange(size), not_before=np.zeros(size), pins=np.full(size, float(UNPINNED))
        )
        forward = timing.decoder(current._replace(order=np.arange(size)), new_timetables(size))
        mirror = timing.shop.mirrored().decoder(free, new_timetables(size))
        return _Justify(order, forward, mirror, bool(setup.space.guides[variable.name]))


@attrs.frozen(kw_only=True)
class OvertakeTask(ScheduleMove):
    """Moves a task of a schedule before the one that holds its resources, or anywhere among the others."""

    builder_for = _OvertakeTask

    def edits(self, variable: VariableKind) -> bool:
        return isinstance(variable, Schedule) and not variable.timing.shop.has_only_machines
