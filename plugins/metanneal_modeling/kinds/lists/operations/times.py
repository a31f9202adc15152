"""The operation behind `Lists.times`, and the `Clock` that it returns."""

from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.parts import unsigned
from metanneal_modeling.expressions.nodes import Node
from metanneal_modeling.expressions.operation import Operation
from metanneal_modeling.expressions.tables import read_only
from metanneal_modeling.kinds.lists.operations.hours import Hours
from metanneal_modeling.kinds.lists.operations.timetable import BREAKS, LATE, Timetable, new_timetable
from metanneal_modeling.kinds.lists.operations.whole_lists import LINKS, RELOADS, ChangedLists, changed_lists
from metanneal_modeling.kinds.lists.variable import lists_in
from metanneal_modeling.notation.expression import Expression
from metanneal_modeling.program.cells import Output, Place

_TERMS_IN_A_STOP = 4


@attrs.frozen(eq=False, repr=False)
class Clock:
    """What `Lists.times` returns."""

    start: Expression
    """Indexed by item: when its service starts. A number in no list has 0."""
    waiting: Expression
    """Indexed by item: the time since the stop before that is neither travel nor a break."""
    leave: Expression
    """For each list, the first time of leaving that makes its duration least. Any loading comes after it."""
    back: Expression
    duration: Expression
    """An empty list has 0, and leaves and is back when its depot opens and its shift begins."""
    breaks: Expression
    """Lists by breaks: when each starts."""


class _Kernel(NamedTuple):
    timetable: Timetable
    changed: ChangedLists
    item_rows: np.ndarray
    """Those in which the model reads anything of an item."""
    result: Output

    def update(self, fresh: bool) -> None:
        timetable, changed, cells = self.timetable, self.changed, len(self.changed.owners)
        for cell in changed.links.changed():
            if cell < changed.numbers and changed.links.values[unsigned(cell)] == cell:
                for row in self.item_rows:
                    self.set(row * cells + cell, 0.0)
        for number in changed.all(0):
            size = changed.copy_stops(number, timetable.stops[1:])
            timetable.fill(number, size)
            for at in range(1, size + 1):
                if timetable.hours.is_item[unsigned(timetable.stops[at])]:
                    for row in self.item_rows:
                        self.set(row * cells + timetable.stops[at], timetable.by_stop[at, unsigned(row)])
            for row in range(len(timetable.by_list)):
                self.set(row * cells + changed.numbers + number, timetable.by_list[row])
            self.result.count_work(_TERMS_IN_A_STOP * size * len(timetable.labels))

    def set(self, position: int, time: float) -> None:
        if time != self.result.values[unsigned(position)]:
            self.result.set(position, time)


@attrs.frozen(eq=False)
class Times(Operation):
    """Its result has a column for each cell, and the rows that a `Timetable` has for items and for lists."""

    hours: Hours

    @property
    def may_return_infinity(self) -> bool:  # type: ignore[override]
        return self.hours.horizon == np.inf

    def has_infinite_data(self) -> bool:
        return self.may_return_infinity

    def outputs(self, *inputs: Node) -> Any:
        shape = BREAKS + self.hours.breaks.shape[1], inputs[LINKS].size
        return shape, "i" if self.hours.tolerance == 1 else "f"

    def bounds(self, *inputs: Node) -> Any:
        return 0, self.hours.horizon * (2 + self.hours.breaks.shape[1])  # Lateness adds up.

    def dependencies(self, *inputs: Node) -> Any:
        (rows, size), nothing = self.outputs(*inputs)[0], np.zeros(0, np.int64)
        return [(np.tile(np.arange(size), rows), np.arange(rows * size)), *[(nothing, nothing)] * 2]

    def value(self, *inputs: np.ndarray) -> np.ndarray:
        numbers = len(inputs[LINKS]) - len(self.hours.depots)
        timetable = new_timetable(self.hours, numbers)
        result = np.zeros((len(timetable.by_list), len(inputs[LINKS])))
        for number, stops in enumerate(lists_in(inputs[LINKS], numbers, inputs[RELOADS])):
            timetable.stops[1 : len(stops) + 1] = stops
            timetable.fill(number, len(stops))
            at = np.flatnonzero(self.hours.is_item[stops])
            result[: LATE + 1, stops[at]] = timetable.by_stop[at + 1, : LATE + 1].T
            result[:, numbers + number] = timetable.by_list
        return result

    def kernel(self, place: Place) -> Any:
        cells = place.shapes[LINKS][0]
        numbers, (rows, columns) = cells - len(self.hours.depots), np.divmod(place.watched, cells)
        item_rows = np.unique(rows[(columns < numbers) & (rows <= LATE)]).astype(np.int64)
        timetable, changed = new_timetable(self.hours, numbers), changed_lists(place, numbers)
        return _Kernel(timetable, changed, read_only(item_rows), place.output)

    def numbers(self) -> np.ndarray:
        return self.hours.travel

    def with_numbers(self, numbers: np.ndarray) -> Operation:
        return Times(self.hours._replace(travel=numbers))
