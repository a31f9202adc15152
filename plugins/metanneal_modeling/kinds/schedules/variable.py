"""A schedule in the state: one order of all tasks that respects the precedences. So no cycle can arise."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np

from metanneal.errors import InputError, InputTypeError
from metanneal_modeling.analysis.structure import minimises_a_maximum
from metanneal_modeling.expressions.building import node_for
from metanneal_modeling.expressions.conditions import Condition
from metanneal_modeling.expressions.data import constant, labels_only
from metanneal_modeling.expressions.evaluation import Evaluator
from metanneal_modeling.expressions.labels import Labels
from metanneal_modeling.expressions.nodes import Node, check_size, range_of
from metanneal_modeling.expressions.tables import square_table
from metanneal_modeling.kinds.schedules.drawing import draw_gantt
from metanneal_modeling.kinds.schedules.precedences import checked_precedences
from metanneal_modeling.kinds.schedules.timing import Timing
from metanneal_modeling.notation.expression import Expression, expression, node_of, owner_of
from metanneal_modeling.operations.elementwise import cast, elementwise
from metanneal_modeling.operations.variable import variable_node
from metanneal_modeling.operations.view import view
from metanneal_modeling.variables import VariableKind, broadcast


@attrs.frozen(eq=False, kw_only=True)
class Schedule(VariableKind):
    timing: Timing
    durations: Node
    machines: Node
    machine_labels: np.ndarray
    labels_of_release: Node
    labels_of_setups: Node
    _owner: object
    """The model whose variables the durations or the machines depend on, if any."""

    is_distinct = True

    def default_moves(self) -> Sequence[Any]:
        names = "shorten_longest_path", "advance_task", "shift_task", "reassign_task"
        return [f"modeling.{name}" for name in names]

    def handle(self, elements: Expression, labels: Labels) -> Expression:
        times, by_task = self.start_times(), (self.durations, self.machines, self.labels_of_release)
        labels.join(times, *by_task)
        labels.name_axes(times, self)
        labels.name_axes(self.labels_of_setups, self, self)
        for tasks in by_task:
            labels.name_axes(tasks, self, indexed_by=self.timing.precedences.pairs)
        return expression(times, elements)

    def guide(self, handle: Expression, cost: Node, conditions: Sequence[Condition]) -> bool:
        """Whether the objective is a maximum, such as a makespan."""
        return minimises_a_maximum(cost)

    def drawing(self, handle: Expression) -> Callable[[Any, np.ndarray], None]:
        tasks = Evaluator([handle.node, self.durations, self.machines])
        return functools.partial(draw_gantt, tasks, self.timing.precedences.pairs, self.machine_labels)

    def start_times(self) -> Node:
        return node_for(self.timing, variable_node(self), cast(self.durations, "f"), self.machines)

    def answer_in(self, state: np.ndarray) -> np.ndarray:
        return Evaluator([self.start_times()])(state)[0]

    def cells_for(self, start: Any) -> np.ndarray:
        """Of tasks with equal starts, one that takes no time must come first, or it would have to wait."""
        lengths = self.durations.data if self.durations.is_constant else np.zeros(self.shape)
        ranking = np.lexsort([lengths, broadcast("start", start, self.shape)])
        return self.timing.precedences.order_by(np.argsort(ranking))

    def description(self) -> str:
        return f"a schedule of {self.size:,} tasks on {len(self.machine_labels):,} machines"

    def check(self, values: np.ndarray) -> None:
        pairs = self.timing.precedences.pairs
        if len(broken := pairs[np.greater(*np.argsort(values)[pairs].T)]):
            earlier, later = broken[0]
            raise InputError(
                f"It has task {later} before its predecessor {earlier}. Give the schedule its own start=."
            )

    def random_values(self, rng: np.random.Generator) -> np.ndarray:
        """Tasks with equally long chains before them come together, so that all jobs run side by side."""
        precedences, keys = self.timing.precedences, rng.random(self.size)
        for task in precedences.order_by(keys):
            keys[task] += keys[precedences.predecessors.of(task)].max(initial=0)
        return precedences.order_by(keys)


def schedule(
    durations: Any, precedences: Any = None, machines: Any = None, release: Any = None, setups: Any = None
) -> Schedule:
    """The start times of tasks that take turns on machines."""
    if owner_of(precedences, release):
        raise InputTypeError(
            "precedences and release must be constants. durations and machines may be expressions."
        )
    owner = owner_of(durations, machines)
    durations, machines = node_of(durations), node_of(0 if machines is None else machines)
    if len(durations.shape) != 1 or not durations.size:
        raise InputError(
            f"durations has one number for each task, not the shape {durations.shape}. Use .ravel()."
        )
    size, shape = durations.size, durations.shape
    releases = broadcast("release", 0 if release is None else release, shape)
    table = np.zeros((0, 0), np.int32) if setups is None else square_table("setups", setups, size)
    if len(table) > size:
        raise InputError(f"setups has {len(table):,} rows, but there are {size:,} tasks. Index it by task.")
    horizon = 0.0
    for what, (low, high), count in (
        ("durations", range_of(durations), size),
        ("release", (releases.min(), releases.max()), 1),
        ("setups", (table.min(initial=0), table.max(initial=0)), size),
    ):
        horizon += count * float(high)
        if not (low >= 0 and horizon < 2**53):
            raise InputError(
                f"{what} can go from {low:g} to {high:g}, but times must not be negative, and must add up to less "
                "than 2**53. Limit an expression with np.clip. To forbid a machine, use allowed= on its choice."
            )
    labels, machines = _numbered(machines, shape)
    is_real = "f" in (durations.dtype, releases.dtype.kind, table.dtype.kind)
    timing = Timing(
        checked_precedences(precedences, size), releases.astype(float), table, len(labels), is_real, horizon
    )
    return Schedule(
        shape=shape,
        low=0,
        high=size - 1,
        timing=timing,
        durations=durations,
        machines=machines,
        machine_labels=labels,
        labels_of_release=labels_only(release),
        labels_of_setups=labels_only(setups),
        owner=owner,
    )


def _numbered(machines: Node, shape: tuple[int, ...]) -> tuple[np.ndarray, Node]:
    """The machines' own numbers, and each task's place among them."""
    if machines.dtype == "f":
        raise InputTypeError("machines must be whole numbers. Use .astype(int).")
    if machines.shape not in (shape, ()):
        raise InputError(f"machines has the shape {machines.shape}, but there are {shape[0]:,} tasks.")
    machines = view(cast(machines, "i"), lambda array: np.broadcast_to(array, shape))
    low, high = range_of(machines)
    if low < 0:
        raise InputError(
            f"machines can be {low:g}, but they count from 0. Give a task that needs none its own."
        )
    if machines.is_constant:
        labels, places = np.unique(machines.data, return_inverse=True)
        return labels, constant(places)
    check_size([int(high) + 1])
    # A rounded real could pass its inferred bound by one.
    within = elementwise("minimum", elementwise("maximum", machines, 0), int(high))
    return np.arange(int(high) + 1), within
