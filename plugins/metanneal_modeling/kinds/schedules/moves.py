"""Moves on the turns that tasks take on machines."""

from typing import ClassVar, NamedTuple

import attrs
import numpy as np

from metanneal.parts import Random
from metanneal_modeling.kinds.arrays.elements import another_value
from metanneal_modeling.kinds.schedules.insertion_moves import ReinsertTask
from metanneal_modeling.kinds.schedules.order import Order
from metanneal_modeling.kinds.schedules.schedule_move import MachineMove
from metanneal_modeling.kinds.schedules.variable import Schedule
from metanneal_modeling.program.dependencies import NONE
from metanneal_modeling.search.editor import INDEPENDENT, REAL, Editor
from metanneal_modeling.search.numbers import int64, log_uniform
from metanneal_modeling.search.space import ModelSpace
from metanneal_modeling.variables import VariableKind

_WEIGHT_BESIDE_WAITS = 5


class _ShortenLongestPath(NamedTuple):
    order: Order

    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        length = self.order.trace(editor, self.order.latest(rng), rng)
        self.order.reorder_path(editor, state, length, rng)


class _AdvanceTask(NamedTuple):
    order: Order

    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        length = self.order.trace(editor, self.order.watched_task(cell, rng), rng)
        self.order.reorder_path(editor, state, length, rng)


class _ShiftTask(NamedTuple):
    order: Order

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
    order: Order

    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        order, task = self.order, cell - self.order.first
        if rng.uniform() * len(order.machines) < 1:
            order.sort_by_start(editor, state)
            return
        draw = rng.uniform()
        if draw < 0.8:
            last = order.latest(rng) if draw < 0.4 else order.watched_task(cell, rng)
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
class ShortenLongestPath(MachineMove):
    """Reorders tasks of one machine on the critical path of a schedule."""

    is_guided: ClassVar[bool] = True
    builder_for = _ShortenLongestPath
    weight_for_a_maximum: ClassVar[float] = 15.0


@attrs.frozen(kw_only=True)
class AdvanceTask(MachineMove):
    """Reorders tasks of one machine among those that some task of a schedule has to wait for."""

    is_guided: ClassVar[bool] = True
    builder_for = _AdvanceTask

    def default_weight(self, space: ModelSpace) -> float:
        """The engine overrates the moves on waits, since each changes the cost."""
        has_waits = any(each.timing.waiting.rewarded.any() for each in self._placements(space))
        return super().default_weight(space) * (_WEIGHT_BESIDE_WAITS if has_waits else 1)


@attrs.frozen(kw_only=True)
class ShiftTask(MachineMove):
    """Moves any task of a schedule past others on its machine, or exchanges two."""

    builder_for = _ShiftTask


@attrs.frozen(kw_only=True)
class ReassignTask(MachineMove):
    """Gives a task, mostly a critical one, another machine and another place in the order."""

    builder_for = _ReassignTask
    weight_for_a_maximum: ClassVar[float] = 15.0

    def default_weight(self, space: ModelSpace) -> float:
        return 1.0 if len(ReinsertTask().own_cells(space)) else super().default_weight(space)

    def edits(self, variable: VariableKind) -> bool:
        return isinstance(variable, Schedule) and not variable.machines.is_constant
