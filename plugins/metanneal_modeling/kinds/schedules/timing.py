"""Start times from an order of all tasks: each in turn starts as early as it can, after its machine's last."""

from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.parts import unsigned
from metanneal_modeling.expressions.nodes import Node, below_views
from metanneal_modeling.expressions.operation import Operation
from metanneal_modeling.expressions.tables import read_only
from metanneal_modeling.kinds.schedules.precedences import Adjacency, Precedences
from metanneal_modeling.program.cells import Input, Journal, Output, Place

ORDER, DURATIONS, MACHINES = range(3)
START, END = range(2)


class TimingKernel(NamedTuple):
    """Times are real, which is exact for whole numbers. One more task, which ends at 0, stands for none.

    There are two timetables. A trial fills the one that is not current, and accepting it makes it so.
    """

    order: Input
    durations: Input
    machines: Input
    release: np.ndarray
    first_predecessor: np.ndarray
    predecessors: Adjacency
    has_joins: int
    """Whether any task has several predecessors."""
    setups: np.ndarray
    times: np.ndarray
    previous_on_machine: np.ndarray
    last_on_machine: np.ndarray
    watched: np.ndarray
    version: Journal
    """It counts timetables."""
    starts: Output

    def update(self, fresh: bool) -> None:
        version = self.version.before[0] + 1
        self.version.set(0, version)
        times, previous_on_machine = self.times[version & 1], self.previous_on_machine[version & 1]
        order, durations, machines = self.order.values, self.durations.values, self.machines.values
        begin, last = 0 if fresh else self.first_change(), self.last_on_machine
        self.take_over(begin, version & 1)
        for entry in order[begin:]:
            task = unsigned(entry)
            machine = unsigned(machines[task])
            previous = previous_on_machine[task] = last[machine]
            start = max(self.release[task], times[unsigned(self.first_predecessor[task]), END])
            start = max(start, times[unsigned(previous), END] + self.setup(previous, entry))
            if self.has_joins:
                for earlier in self.predecessors.of(entry):
                    start = max(start, times[unsigned(earlier), END])
            times[task, START], times[task, END], last[machine] = start, start + durations[task], entry
        self.starts.count_work(len(order))
        for task in self.watched:
            if times[unsigned(task), START] != self.starts.values[unsigned(task)]:
                self.starts.set(task, times[unsigned(task), START])

    def first_change(self) -> int:
        """The tasks before this place in the order keep their times."""
        if len(self.durations.changed()) or len(self.machines.changed()):
            return 0
        begin = len(self.order.values)
        for place in self.order.changed():
            begin = min(begin, place)
        return begin

    def take_over(self, end: int, trial: int) -> None:
        """Copy the times of the tasks before `end` in the order, and find the last of them on each machine."""
        times, current_times = self.times[trial], self.times[1 - trial]
        previous_on_machine, last = self.previous_on_machine[trial], self.last_on_machine
        last[:] = len(self.order.values)
        for entry in self.order.values[:end]:
            task = unsigned(entry)
            machine = unsigned(self.machines.values[task])
            times[task, START], times[task, END] = current_times[task, START], current_times[task, END]
            previous_on_machine[task], last[machine] = last[machine], entry

    def setup(self, previous: int, task: int) -> float:
        return float(self.setups[unsigned(previous), unsigned(task)]) if previous < len(self.setups) else 0.0


@attrs.frozen(eq=False)
class Timing(Operation):
    """Its inputs are the order, the durations as reals, and the machines, which are numbered from 0."""

    precedences: Precedences
    release: np.ndarray
    setups: np.ndarray
    """Empty if there are none."""
    machine_count: int
    is_real: bool
    horizon: float
    """No task starts later."""

    journaled_words = 1

    @property
    def scratch_words(self) -> int:  # type: ignore[override]
        return 6 * (len(self.release) + 1) + self.machine_count

    def outputs(self, *inputs: Node) -> Any:
        return inputs[ORDER].shape, "f" if self.is_real else "i"

    def bounds(self, *inputs: Node) -> Any:
        return self.release, self.horizon

    def dependencies(self, *inputs: Node) -> Any:
        """Enough for moves: a task's start leads to its own place, duration and machine."""
        return [(np.arange(each.size),) * 2 for each in inputs]

    def value(self, *inputs: np.ndarray) -> np.ndarray:
        order, durations, machines = inputs
        starts = self.release.copy()
        last: dict[int, int] = {}
        for task in order.tolist():
            ends = [
                starts[earlier] + durations[earlier] for earlier in self.precedences.predecessors.of(task)
            ]
            if (previous := last.get(machines[task])) is not None:
                setup = self.setups[previous, task] if self.setups.size else 0
                ends.append(starts[previous] + durations[previous] + setup)
            starts[task], last[machines[task]] = max([starts[task], *ends]), task
        return starts

    def may_be_greatest(self, node: Node, elements: np.ndarray, addend: Node) -> np.ndarray:
        """No task ends later than its successors, so a makespan needs only the last ones."""
        durations = node.args[DURATIONS]
        if (shift := durations.op.shift(durations)) and shift[1] is None and not durations.op.rearrange:
            durations = shift[0]  # It was only made real.
        if addend.is_constant and durations.is_constant:
            are_ends = np.array_equal(addend.data, durations.data[elements])
        else:
            (base, rearrange), (own_base, own_rearrange) = below_views(addend), below_views(durations)
            cells = np.arange(base.size).reshape(base.shape)
            are_ends = base is own_base and np.array_equal(rearrange(cells), own_rearrange(cells)[elements])
        earlier, later = self.precedences.pairs.T
        return ~(np.isin(elements, earlier[np.isin(later, elements)]) & are_ends)

    def kernel(self, place: Place) -> Any:
        size, (starts, tasks) = len(self.release), self.precedences.predecessors
        times, previous, last = np.split(place.scratch, [4 * (size + 1), 6 * (size + 1)])
        order, durations, machines = place.inputs
        first_predecessor = np.where(np.diff(starts) > 0, np.append(tasks, 0)[starts[:-1]], size)
        return TimingKernel(
            order=order,
            durations=durations,
            machines=machines,
            release=read_only(self.release),
            first_predecessor=read_only(first_predecessor.astype(np.int32)),
            predecessors=Adjacency(read_only(starts), read_only(tasks)),
            has_joins=int(np.diff(starts).max() > 1),
            setups=read_only(self.setups),
            times=times.view(np.float64).reshape(2, -1, 2),
            previous_on_machine=previous.reshape(2, -1),
            last_on_machine=last,
            watched=place.watched,
            version=place.journal,
            starts=place.output,
        )
