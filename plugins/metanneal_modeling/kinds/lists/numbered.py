"""The expressions on lists, in plain numbers. It keeps what was asked for, from which the moves learn the model."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from metanneal.errors import InputError
from metanneal_modeling.expressions.agreement import Labels
from metanneal_modeling.expressions.building import common_dtype, node_for
from metanneal_modeling.expressions.data import labels_only
from metanneal_modeling.expressions.nodes import Node, range_of
from metanneal_modeling.kinds.lists.cells import Cells
from metanneal_modeling.kinds.lists.operations import timetable
from metanneal_modeling.kinds.lists.operations.application import Application
from metanneal_modeling.kinds.lists.operations.hours import checked_breaks, checked_hours, checked_shifts
from metanneal_modeling.kinds.lists.operations.legs import Legs, Places
from metanneal_modeling.kinds.lists.operations.peak import Peak
from metanneal_modeling.kinds.lists.operations.times import Clock, Times
from metanneal_modeling.kinds.lists.variable import ListsVariable
from metanneal_modeling.notation.expression import Expression, expression, node_of, owner_of
from metanneal_modeling.operations.elementwise import cast

_LARGEST_WHOLE_LOAD = 2.0**62


class NumberedLists:
    def __init__(self, variable: ListsVariable, owner: object, labels: Labels) -> None:
        self.variable, self._owner, self._labels = variable, owner, labels
        self._cells = Cells(variable, owner, labels)
        self.lengths: dict[Node, Any] = {}
        """The legs that each adds up."""
        self.sums: dict[Node, np.ndarray] = {}
        """The values that each adds up, if they are constant."""
        self.scans: list[Any] = []
        self.peaks: list[Any] = []
        self.clocks: list[Any] = []
        self.beginnings: dict[int, np.ndarray] = {}

    @functools.cached_property
    def sizes(self) -> Expression:
        return self.sum(np.ones(self.variable.numbers, np.int64))

    @functools.cached_property
    def owner(self) -> Expression:
        owners = self._cells.of_items(self._cells.owners)
        self._labels.name_values(owners.node, self._cells.list_axis)
        return owners

    @functools.cached_property
    def position(self) -> Expression:
        return self._cells.of_items(self._cells.positions())

    @functools.cached_property
    def present(self) -> Expression:
        numbers = self.variable.numbers
        return self._cells.by_item(self._cells.links[:numbers] != np.arange(numbers))

    def sum(self, values: Any) -> Expression:
        variable, node = self.variable, node_of(values)
        if len(node.shape) != 1 or node.size < variable.numbers:
            raise InputError(
                f"sum takes one value for each number up to {variable.numbers - 1}, not the shape {node.shape}. "
                "Give depots an entry too, and call it once for each kind of value."
            )
        self._labels.name_axes(node, self._cells.item_axis, indexed_by=variable.items)
        weights: Any = expression(node, self, values)[variable.items]
        if variable.is_optional:
            present = self.present[variable.items]
            weights = np.where(present, weights, np.zeros((), weights.dtype))
        total = self._cells.added_by_list(variable.items, weights)
        if node.is_constant:
            self.sums[total.node] = node.data[: variable.numbers]
        return total

    def peak(self, deliveries: Any, pickups: Any) -> Expression:
        variable, given = self.variable, [node_of(deliveries), node_of(0 if pickups is None else pickups)]
        shapes = {each.shape for each in given} - {()}
        shape = min(shapes, default=(variable.numbers,))
        if len(shapes) > 1 or len(shape) > 2 or shape[0] < variable.numbers or 0 in shape:
            raise InputError(
                f"deliveries and pickups have one row for each number up to {variable.numbers - 1}, and the same "
                f"columns if any, not the shapes {given[0].shape} and {given[1].shape}. Give depots an entry too."
            )
        is_item = np.isin(np.arange(variable.numbers), variable.items)[:, None]
        tables = []
        for node in given:
            self._labels.name_axes(
                node, self._cells.item_axis, *[None] * len(shape[1:]), indexed_by=variable.items
            )
            table: Any = np.broadcast_to(expression(node, self, deliveries, pickups), shape)
            tables.append(node_of(np.where(is_item, table.reshape(shape[0], -1)[: variable.numbers], 0)))
        ranges = [range_of(each) for each in tables]
        least = ranges[0][0]
        if given[0].is_constant and least < 0:
            raise InputError(
                f"deliveries has {least:g}. Give what is collected as pickups, where a negative amount is unloaded."
            )
        if pickups is None and not variable.has_reloads and len(shape) == 1 and least >= 0:
            return self.sum(expression(tables[0], self)[:, 0])
        is_large = np.abs(ranges).max() * variable.numbers > _LARGEST_WHOLE_LOAD
        loads = (cast(each, "f" if is_large else common_dtype(tables)) for each in tables)
        self.peaks.append(node_for(Peak(), *self._cells.of_whole_lists, *loads))
        self._labels.name_axes(self.peaks[-1], self._cells.list_axis, None)
        return expression(self.peaks[-1], self)[(slice(None), 0) if len(shape) == 1 else ...]

    def length(self, distance: Any, depot: Any, end: Any, profile: Any) -> Expression:
        cells, has_reloads = self._cells, self.variable.has_reloads
        places = cells.places(depot, end)
        tables, profiles = cells.tables("distance", distance, profile, places)
        inputs = [cells.links.node] + [cells.reloads.node] * has_reloads
        if len(tables) > 1:
            inputs.append(node_of(expression(node_of(np.pad(profiles, (0, 2))))[cells.owners]))
        legs = node_for(Legs(tables, places, profiles, has_reloads), *inputs)
        total = cells.added_by_list(slice(None), expression(legs, self))
        self.lengths[total.node] = legs
        return total

    def times(
        self,
        travel: Any,
        depots: Any,
        given: dict[str, Any],
        by_list: dict[str, Any],
        profile: Any,
        names: Any,
        time: Any,
    ) -> tuple[Clock, dict[str, Expression]]:
        """Also the rules, by name. `by_list` has the breaks and the shifts."""
        variable, cells = self.variable, self._cells
        places, (breaks, order) = cells.places(*depots), checked_breaks(by_list["breaks"], variable.count)
        shifts = checked_shifts(by_list["shifts"], variable.count)
        given = {name: 0 if values is None else values for name, values in given.items()}
        for each in given.values():
            self._labels.name_axes(labels_only(each), cells.item_axis, indexed_by=variable.items)
        hours = checked_hours(
            variable,
            *cells.tables("travel", travel, profile, places),
            places,
            given,
            breaks,
            shifts,
            names,
            time,
        )
        self.clocks.append(node_for(Times(hours), *cells.of_whole_lists))
        rows, heads = expression(self.clocks[-1], self), np.arange(variable.numbers, variable.linked)
        rules = {"windows": cells.greatest_by_place(rows[timetable.LATE], hours.ends) <= 0}
        if order.size:
            rules["breaks"] = cells.of_lists(rows[timetable.LATE_FOR_BREAKS]) <= 0
        if np.isfinite(shifts[:, 1]).any():  # An unused vehicle is back when it is ready.
            rules["shifts"] = cells.of_lists(rows[timetable.BACK]) <= np.maximum(shifts[:, 1], hours.ready)
        starts = rows[timetable.BREAKS + order, heads[:, None]]
        self._labels.name_axes(starts.node, cells.list_axis, None)
        by_item = [cells.of_items(rows[row]) for row in (timetable.START, timetable.WAITING)]
        of_lists = [
            cells.of_lists(rows[row]) for row in (timetable.LEAVE, timetable.BACK, timetable.DURATION)
        ]
        return Clock(*[*by_item, *of_lists, starts]), rules

    def scan(self, step: Callable[..., Any], start: Any, depot: Any, end: Any) -> tuple[Any, Any]:
        owner_of(self, start)
        node, at_items, on_return = self._cells.scan(step, start, self._cells.places(depot, end))
        self.scans.append(node)
        return at_items, on_return

    @property
    def depots(self) -> Places:
        """Those of the first length, scan or times."""
        known = [each.op.places for each in (*self.lengths.values(), *self.scans)]
        known += [self._cells.places(each.op.hours.depots, each.op.hours.ends) for each in self.clocks]
        return known[0] if known else self._cells.places(None, None)

    def applied(self, function: Callable[[np.ndarray], Any]) -> Expression:
        return expression(
            node_for(Application(function, self.variable.numbers), *self._cells.of_whole_lists), self
        )

    def pinned(self, beginnings: dict[int, np.ndarray]) -> tuple[Expression, np.ndarray]:
        variable, pins = self.variable, dict(self.beginnings)
        for number, stops in beginnings.items():
            shorter, pins[number] = sorted([pins.get(number, stops[:0]), stops], key=len)
            if not np.array_equal(shorter, pins[number][: len(shorter)]):
                raise InputError(
                    f"List {number} is pinned to two beginnings. Build the model again to change it."
                )
        variable.check_stops("m.fix", pins.values(), may_go_on=True)
        self.beginnings, cells = pins, []
        for number, stops in pins.items():
            items = stops[~np.isin(stops, variable.reloads)]
            cells += [variable.numbers + number, *items][:-1]
            cells += [variable.linked + each for each in items if each != stops[-1] and variable.has_reloads]
        values = variable.cells_of([pins.get(number, variable.items[:0]) for number in range(variable.count)])
        return self._cells.all[np.array(cells, np.int64)], values[np.array(cells, np.int64)]
