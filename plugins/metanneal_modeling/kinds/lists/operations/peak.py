"""The greatest load on board of each list. A trip sets out with its deliveries, and returns with its pick-ups."""

from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.parts import unsigned
from metanneal_modeling.expressions.nodes import Node
from metanneal_modeling.expressions.operation import Operation
from metanneal_modeling.kinds.lists.operations.whole_lists import (
    LINKS,
    RELOADS,
    ChangedLists,
    changed_lists,
    from_heads,
)
from metanneal_modeling.kinds.lists.variable import NOWHERE, lists_in
from metanneal_modeling.program.cells import Input, Output, Place

DELIVERIES, PICKUPS = 3, 4
"""The last two inputs, which are numbers by capacities."""


class _Kernel(NamedTuple):
    changed: ChangedLists
    deliveries: Input
    pickups: Input
    width: int
    zero: Any
    result: Output

    def update(self, fresh: bool) -> None:
        count = 0
        for position in self.deliveries.changed():
            count = self.changed.note(position // self.width, count)
        for position in self.pickups.changed():
            count = self.changed.note(position // self.width, count)
        for number in self.changed.all(count):
            for column in range(self.width):
                self.result.set(number * self.width + column, self.peak(number, column))

    def peak(self, number: int, column: int) -> Any:
        links, reloads, numbers = self.changed.links.values, self.changed.reloads.values, self.changed.numbers
        item, size = links[unsigned(numbers + number)], 0
        greatest = of_trip = picked = self.zero
        while item < numbers:
            at = unsigned(item * self.width + column)
            picked += self.pickups.values[at]
            of_trip = max(of_trip + self.deliveries.values[at], picked)
            if reloads[unsigned(item)] != NOWHERE:
                greatest, of_trip, picked = max(greatest, of_trip), self.zero, self.zero
            item, size = links[unsigned(item)], size + 1
        self.result.count_work(size)
        return max(greatest, of_trip)


@attrs.frozen(eq=False)
class Peak(Operation):
    def outputs(self, *inputs: Node) -> Any:
        numbers, width = inputs[DELIVERIES].shape
        return (inputs[LINKS].size - numbers, width), inputs[DELIVERIES].dtype

    def bounds(self, *inputs: Node) -> Any:
        most = np.maximum(np.maximum(inputs[DELIVERIES].high, inputs[PICKUPS].high), 0).sum(axis=0)
        return 0, most

    def dependencies(self, *inputs: Node) -> Any:
        return from_heads(inputs, *inputs[DELIVERIES].shape)

    def value(self, *inputs: np.ndarray) -> np.ndarray:
        deliveries, pickups, reloads = inputs[DELIVERIES], inputs[PICKUPS], inputs[RELOADS]
        lists = lists_in(inputs[LINKS], len(deliveries))
        peaks = np.zeros((len(lists), deliveries.shape[1]), deliveries.dtype)
        for peak, items in zip(peaks, lists, strict=True):
            for trip in np.split(items, 1 + np.flatnonzero(reloads[items] != NOWHERE)):
                on_board = np.zeros((len(trip) + 1, len(peak)), peak.dtype)
                on_board[:-1] += deliveries[trip[::-1]].cumsum(axis=0)[::-1]
                on_board[1:] += pickups[trip].cumsum(axis=0)
                peak[:] = np.maximum(peak, on_board.max(axis=0))
        return peaks

    def kernel(self, place: Place) -> Any:
        numbers, width = place.shapes[DELIVERIES]
        deliveries, pickups = place.inputs[DELIVERIES:]
        zero = np.zeros((), deliveries.values.dtype).item()
        return _Kernel(changed_lists(place, numbers), deliveries, pickups, width, zero, place.output)
