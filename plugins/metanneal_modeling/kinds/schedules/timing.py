"""The operation that gives a schedule's times, from its order and whatever else the state decides."""

from typing import Any

import attrs
import numpy as np

from metanneal_modeling.expressions.nodes import Node, below_views
from metanneal_modeling.expressions.operation import Operation
from metanneal_modeling.expressions.tables import read_only
from metanneal_modeling.kinds.schedules.decoder import Choices, Decoder
from metanneal_modeling.kinds.schedules.kernels import SPANS, STARTS, DecoderKernel, JobShopKernel
from metanneal_modeling.kinds.schedules.precedences import Adjacency
from metanneal_modeling.kinds.schedules.shop import Shop
from metanneal_modeling.kinds.schedules.timetables import (
    END,
    START,
    Timetables,
    new_timetables,
    timetables_in,
    words_for_timetables,
)
from metanneal_modeling.kinds.schedules.waiting import Waiting
from metanneal_modeling.program.cells import Place

ORDER, DURATIONS, MACHINES, NOT_BEFORE, PINS, PRESENT, NEEDS = range(7)


@attrs.frozen(eq=False)
class Timing(Operation):
    """Its inputs are the fields of `Choices`. Its result has the rows STARTS, SPANS and MISFITS."""

    shop: Shop
    is_real: bool
    waiting: Waiting

    journaled_words = 1

    @property
    def scratch_words(self) -> int:  # type: ignore[override]
        return words_for_timetables(self.shop.size)

    @property
    def is_plain(self) -> bool:
        return self.shop.is_plain and not (self.waiting.may_lack_room or self.waiting.pins.variable)

    def outputs(self, *inputs: Node) -> Any:
        return (3, self.shop.size), "f" if self.is_real else "i"

    def bounds(self, *inputs: Node) -> Any:
        shop, horizon, low = self.shop, self.waiting.horizon, np.zeros((3, self.shop.size))
        low[STARTS] = shop.release * shop.is_sure
        longest = inputs[DURATIONS].high.max() + shop.calendars.finite_times.max(initial=0)
        return low, np.array([[horizon], [longest * (1 + 1e-6 * self.is_real)], [horizon + 1]])

    def dependencies(self, *inputs: Node) -> Any:
        """Enough for moves: a task's times lead to its own place, duration, machine and so on."""
        pairs, size = [], self.shop.size
        for at, each in enumerate(inputs):
            is_free = at < NOT_BEFORE or (at > PINS and not each.is_constant)
            cells = np.arange(each.size * is_free)
            pairs.append((cells, cells // max(each.size // size, 1) + size * np.arange(3)[:, None]))
        return pairs

    def value(self, *inputs: np.ndarray) -> np.ndarray:
        size, choices = self.shop.size, Choices(*(np.array(each, order="C") for each in inputs))
        if self.is_plain:
            return np.stack([self._job_shop_starts(choices), choices.durations, np.zeros(size)])
        decoder = self.decoder(choices, new_timetables(size))
        decoder.decode(0)
        times = np.where(choices.present[:, None], decoder.tables.times[0, :size], 0)
        misfits = np.minimum(decoder.misfits, decoder.horizon + 1)
        return np.stack([times[:, START], times[:, END] - times[:, START], misfits])

    def _job_shop_starts(self, choices: Choices) -> np.ndarray:
        order, durations, machines = choices[:NOT_BEFORE]
        starts = np.maximum(self.shop.release, np.minimum(choices.not_before, self.waiting.longest_wait))
        last: dict[int, int] = {}
        for task in order.tolist():
            ends = [starts[each] + durations[each] for each in self.shop.precedences.predecessors.of(task)]
            if (previous := last.get(machines[task])) is not None:
                ends.append(
                    starts[previous] + durations[previous] + self.shop.setups.between(0, previous, task)
                )
            starts[task], last[machines[task]] = max([starts[task], *ends]), task
        return starts

    def fixer(self, node: Node) -> Any:
        return node.args[ORDER].op.variable.pin

    def may_be_greatest(self, node: Node, elements: np.ndarray, addend: Node) -> np.ndarray:
        """No task ends later than its successors, so a makespan needs only the last ones."""
        shop, durations, (base, rearrange) = self.shop, node.args[DURATIONS], below_views(addend)
        if (shift := durations.op.shift(durations)) and shift[1] is None and not durations.op.rearrange:
            durations = shift[0]  # It was only made real.
        cells, (own_base, own_rearrange) = np.arange(base.size).reshape(base.shape), below_views(durations)
        if (elements >= shop.size).any() or self.waiting.pins.variable:
            are_ends = False
        elif base is node:
            are_ends = np.array_equal(rearrange(cells), elements + SPANS * shop.size)
        elif addend.is_constant and durations.is_constant:
            are_ends = np.array_equal(addend.data, durations.data[elements])
        else:
            are_ends = base is own_base and np.array_equal(rearrange(cells), own_rearrange(cells)[elements])
        pairs = shop.precedences.pairs
        earlier, later = pairs[(shop.lags >= 0) & shop.is_sure[pairs].all(axis=1)].T
        return ~(
            np.isin(elements, earlier[np.isin(later, elements)]) & are_ends & (not self.waiting.may_lack_room)
        )

    def kernel(self, place: Place) -> Any:
        if not self.is_plain:
            *vectors, needs = (each.values for each in place.inputs)
            choices = Choices._make([*vectors, needs.reshape(place.shapes[NEEDS])])
            return DecoderKernel(
                self.decoder(choices, timetables_in(place.scratch, self.shop.size)),
                place.watched,
                place.journal,
                place.output,
            )
        size, (starts, tasks) = self.shop.size, self.shop.precedences.predecessors
        tables, (order, durations, machines) = timetables_in(place.scratch, size), place.inputs[:NOT_BEFORE]
        first_predecessor = np.where(np.diff(starts) > 0, np.append(tasks, 0)[starts[:-1]], size)
        return JobShopKernel(
            order=order,
            durations=durations,
            machines=machines,
            not_before=place.inputs[NOT_BEFORE],
            longest_wait=float(self.waiting.longest_wait),
            release=read_only(self.shop.release),
            floors=self.shop.release.copy(),
            first_predecessor=read_only(first_predecessor.astype(np.int32)),
            predecessors=Adjacency(read_only(starts), read_only(tasks)),
            has_joins=int(np.diff(starts).max() > 1),
            setups=read_only(self.shop.setups.tables[0]),
            times=tables.times,
            previous_on_machine=tables.blockers,
            last_on_machine=np.zeros(self.shop.machine_count, np.int64),
            watched=read_only(place.watched[place.watched < size]),
            version=place.journal,
            starts=place.output,
        )

    def decoder(self, choices: Choices, tables: Timetables) -> Decoder:
        return self.shop.decoder(
            choices,
            tables,
            self.waiting.horizon,
            self.waiting.longest_wait,
            has_pins=bool(self.waiting.pins.variable),
        )
