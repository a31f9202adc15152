"""A schedule in the state: one order of all tasks that respects the precedences. So no cycle can arise."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal_modeling.analysis.monotonicity import may_gain_by_rising
from metanneal_modeling.analysis.structure import minimises_a_maximum
from metanneal_modeling.expressions.agreement import Labels
from metanneal_modeling.expressions.building import node_for
from metanneal_modeling.expressions.conditions import Condition
from metanneal_modeling.expressions.evaluation import Evaluator
from metanneal_modeling.expressions.nodes import Node, below_views
from metanneal_modeling.kinds.schedules.decoder import UNPINNED
from metanneal_modeling.kinds.schedules.drawing import draw_gantt
from metanneal_modeling.kinds.schedules.kernels import MISFITS, SPANS, STARTS
from metanneal_modeling.kinds.schedules.naming import Names
from metanneal_modeling.kinds.schedules.plans import SchedulePlans
from metanneal_modeling.kinds.schedules.targets import targets_in
from metanneal_modeling.kinds.schedules.timing import Timing
from metanneal_modeling.kinds.schedules.waiting import LATEST_TIME, NotBefore, Pins, RealNotBefore, RealPins
from metanneal_modeling.labels.meaning import text_of
from metanneal_modeling.labels.times import time_as_text
from metanneal_modeling.notation.expression import Expression, expression, without_labels
from metanneal_modeling.operations.elementwise import cast
from metanneal_modeling.operations.variable import variable_node
from metanneal_modeling.operations.view import view
from metanneal_modeling.variables import VariableKind, broadcast

_MOVES = (
    *("shorten_longest_path", "advance_task", "shift_task", "reassign_task"),
    *("reinsert_task", "reinsert_job", "justify", "overtake_task", "delay_task", "level_tasks"),
    "restore_tasks",
)


class Tasks(Expression):
    """What `m.schedule` returns. It acts as the array of start times."""

    start: Expression
    end: Expression
    """It counts pauses. An absent task starts and ends at 0."""


def _row(times: Node, row: int, source: Expression) -> Expression:
    return Expression(view(times, operator.itemgetter(row)), source._owner)


@attrs.frozen(eq=False, kw_only=True)
class Schedule(VariableKind):
    timing: Timing
    durations: Node
    machines: Node
    present: Node
    needs: Node
    machine_labels: np.ndarray
    labels_by_task: Sequence[Node]
    labels_by_resource: Node
    labels_of_setups: Node
    names: Names
    _owner: object
    """The model whose variables its expressions depend on, if any."""

    is_distinct = True
    plans_type = SchedulePlans

    def default_moves(self) -> Sequence[Any]:
        return [f"modeling.{name}" for name in _MOVES]

    def handle(self, elements: Expression, labels: Labels) -> Tasks:
        times, shop = self.times(), self.timing.shop
        start, by_task = _row(times, STARTS, elements), (self.durations, self.machines, self.present)
        labels.join(start.node, *by_task, *self.labels_by_task)
        labels.name_axes(start.node, self)
        labels.name_axes(self.labels_of_setups, self, self)
        labels.name_axes(self.needs, self, (self, "resources"))
        labels.name_axes(self.labels_by_resource, (self, "resources"))
        for each in (*by_task, *self.labels_by_task):
            labels.name_axes(each, self, indexed_by=shop.precedences.pairs)
        span = expression(self.durations)
        if shop.pausable.any():
            span = _row(times, SPANS, elements)
        elif not shop.is_sure.all():
            span = span * expression(self.present)
        tasks = Tasks(start.node, start._owner, self.meaning)
        tasks.start, tasks.end = (
            Expression(each.node, start._owner, self.meaning) for each in (start, start + span)
        )
        return tasks

    def complete(self, model: Any, handle: Tasks, costs: Sequence[Node], conditions: Sequence[Node]) -> None:
        times, shop, waiting = below_views(handle.node)[0], self.timing.shop, self.timing.waiting
        rewarded = may_gain_by_rising(times, costs, conditions)[STARTS]
        pairs, is_limited = shop.precedences.pairs, np.isfinite(shop.max_lags)
        rewarded[pairs[is_limited, 0]] = True
        # A task that may start before its predecessor can only be given way to by waiting.
        rewarded |= (shop.lags + (self.durations.low * shop.is_sure)[pairs[:, 0]] < 0).any()
        waiting.rewarded = rewarded
        if rewarded.any() and not waiting.not_before.variable:
            kind = RealNotBefore if self.timing.is_real else NotBefore
            added = model.variable(
                kind(shape=self.shape, low=0, high=LATEST_TIME), name=f"{self.name}.not_before"
            )
            waiting.not_before.variable = added.node.op.variable
        if waiting.not_before.variable or waiting.pins.variable:
            waiting.extend_horizon(times, [*costs, *conditions])
            waiting.targets = targets_in(times, [*costs, *conditions])
        if waiting.may_lack_room and not waiting.requires_room:
            waiting.requires_room = True
            model.require(self._by_task(_row(times, MISFITS, handle) <= 0), name="room for each task")

    def attach(self, model: Any, handle: Tasks) -> None:
        shop = self.timing.shop
        if not shop.has_max_lags:
            return
        (earlier, later), is_limited = shop.precedences.pairs.T, np.isfinite(shop.max_lags)
        limits = np.where(is_limited, shop.max_lags, 0).astype(handle.dtype)
        present = expression(self.present)
        counts = present[earlier] * present[later] * is_limited
        lags = without_labels(handle)[later] - without_labels(handle.end)[earlier]
        model.require(lags * counts <= limits * counts, name="max_lags")

    def pin(self, model: Any, elements: Expression, values: Any) -> None:
        """What `m.fix` does with start times."""
        times, rearrange = below_views(elements.node)
        tasks, waiting = rearrange(np.arange(times.size).reshape(times.shape)), self.timing.waiting
        pins = broadcast("The fixed value", values, tasks.shape)
        is_valid = (self.timing.shop.release[tasks] <= pins) & (pins <= LATEST_TIME)
        if not (is_valid := is_valid & (self.timing.is_real | (pins == np.floor(pins)))).all():
            task = tasks[~is_valid][0]
            label = task if self.names.tasks is None else text_of(self.names.tasks[task])
            pin, release = pins[~is_valid][0], self.timing.shop.release[task]
            cause = "Its start is a finite number, and a whole one if all the schedule's times are."
            if pin < release:
                cause = (
                    f"That is before its release at {time_as_text(release, self.names.time)}. "
                    "Give a task that has begun its earlier release."
                )
            shown = time_as_text(pin, self.names.time)
            raise InputError(f"Task {label} cannot be pinned at {shown}. {cause}")
        if not waiting.pins.variable:
            kind = RealPins if self.timing.is_real else Pins
            added = model.variable(
                kind(shape=self.shape, low=UNPINNED, high=LATEST_TIME), name=f"{self.name}.pins"
            )
            waiting.pins.variable = added.node.op.variable
        model.fix(expression(variable_node(waiting.pins.variable), elements)[tasks], pins)
        waiting.latest_pin = max(waiting.latest_pin, float(pins.max(initial=0)))
        model.require(
            self._by_task(_row(times, MISFITS, elements) * np.isin(np.arange(self.size), tasks) <= 0),
            name="pinned tasks",
        )

    def _by_task(self, condition: Expression) -> Expression:
        return Expression(condition.node, condition._owner, self.meaning and self.meaning._replace(time=None))

    def guide(self, handle: Expression, cost: Node, conditions: Sequence[Condition]) -> bool:
        """Whether the objective is a maximum, such as a makespan."""
        return minimises_a_maximum(cost)

    def drawing(self, handle: Tasks) -> Callable[[Any, np.ndarray], None]:
        tasks = Evaluator([handle.node, handle.end.node, self.machines, self.present, self.needs])
        return functools.partial(draw_gantt, tasks, self.timing.shop, self.machine_labels, self.names)

    def times(self) -> Node:
        waiting, dtype = self.timing.waiting, "f" if self.timing.is_real else "i"
        later = (cast(Node(each, (), self.shape, dtype), "f") for each in (waiting.not_before, waiting.pins))
        inputs = cast(self.durations, "f"), self.machines, *later, self.present, cast(self.needs, "f")
        return node_for(self.timing, variable_node(self), *inputs)

    def answer_in(self, state: np.ndarray) -> np.ndarray:
        return Evaluator([self.times()])(state)[0][STARTS]

    def cells_for(self, start: Any) -> np.ndarray:
        """Of tasks with equal starts, one that takes no time must come first, or it would have to wait."""
        lengths = self.durations.data if self.durations.is_constant else np.zeros(self.shape)
        ranking = np.lexsort([lengths, broadcast("start", start, self.shape)])
        return self.timing.shop.precedences.order_by(np.argsort(ranking))

    def description(self) -> str:
        shop = self.timing.shop
        machines = f" on {len(self.machine_labels):,} machines" * shop.has_machines
        return (
            f"a schedule of {self.size:,} tasks{machines}"
            + f" with {self.needs.shape[1]:,} resources" * shop.has_resources
        )

    def check(self, values: np.ndarray) -> None:
        pairs = self.timing.shop.precedences.pairs
        if len(broken := pairs[np.greater(*np.argsort(values)[pairs].T)]):
            earlier, later = broken[0]
            raise InputError(
                f"It has task {later} before its predecessor {earlier}. Give the schedule its own start=."
            )

    def random_values(self, rng: np.random.Generator) -> np.ndarray:
        """Tasks with equally long chains before them come together, so that all jobs run side by side.

        Under maximum lags one job follows another instead, since each then finds room as a whole.
        """
        precedences, keys = self.timing.shop.precedences, rng.random(self.size)
        if self.timing.shop.has_max_lags:
            return precedences.order_by(keys[precedences.jobs()])
        for task in precedences.order_by(keys):
            keys[task] += keys[precedences.predecessors.of(task)].max(initial=0)
        return precedences.order_by(keys)
