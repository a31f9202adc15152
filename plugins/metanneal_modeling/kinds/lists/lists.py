"""`Lists`: what `m.lists` returns, and the expressions that it offers."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

import numpy as np

from metanneal.errors import InputError, InputTypeError
from metanneal.parts import check_whole
from metanneal_modeling.expressions.building import common_dtype, node_for
from metanneal_modeling.expressions.data import labels_only
from metanneal_modeling.expressions.labels import Labels
from metanneal_modeling.expressions.nodes import Node, range_of
from metanneal_modeling.kinds.lists.cells import Cells
from metanneal_modeling.kinds.lists.operations import timetable
from metanneal_modeling.kinds.lists.operations.application import Application
from metanneal_modeling.kinds.lists.operations.hours import checked_breaks, checked_hours
from metanneal_modeling.kinds.lists.operations.legs import Legs, Places
from metanneal_modeling.kinds.lists.operations.peak import Peak
from metanneal_modeling.kinds.lists.operations.times import Clock, Times
from metanneal_modeling.kinds.lists.variable import ListsVariable, whole_numbers
from metanneal_modeling.notation.expression import Expression, expression, node_of, owner_of
from metanneal_modeling.operations.elementwise import cast

_LARGEST_WHOLE_LOAD = 2.0**62


class Lists:
    """Items divided among ordered lists. `solution[lists]` gives one array for each list."""

    def __init__(self, variable: ListsVariable, owner: object, labels: Labels) -> None:
        self.variable, self._owner, self._labels = variable, owner, labels
        self._cells = Cells(variable, owner, labels)
        self.model: Any = None
        # What has been asked for, from which the moves learn the model's structure.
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
        """The number of items in each list."""
        return self.sum(np.ones(self.variable.numbers, np.int64))

    @functools.cached_property
    def owner(self) -> Expression:
        """Indexed by item: the number of its list. A number that is in no list has the owner `count`."""
        owners = self._cells.of_items(self._cells.owners)
        self._labels.name_values(owners.node, self._cells.list_axis)
        return owners

    @functools.cached_property
    def position(self) -> Expression:
        """Indexed by item: its place in its list, from 0, where reloads count. A number in no list has -1."""
        return self._cells.of_items(self._cells.positions())

    @functools.cached_property
    def present(self) -> Expression:
        """Indexed by item: whether it is in a list."""
        numbers = self.variable.numbers
        return self._cells.by_item(self._cells.links[:numbers] != np.arange(numbers))

    def sum(self, values: Any) -> Expression:
        """For each list, the sum over its items of `values`, which is indexed by item and may be an expression."""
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

    def peak(self, deliveries: Any, pickups: Any = None) -> Expression:
        """For each list, the greatest load on board. Each trip sets out with its deliveries and brings its pick-ups.

        Both are indexed by item, and may be expressions. With a column for each capacity, the result has one too.
        """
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

    def length(self, distance: Any, depot: Any = None, end: Any = None, *, profile: Any = None) -> Expression:
        """For each list, the sum of `distance[a, b]` over its legs, from `depot` and back to it, or on to `end`.

        Each is one number, or one for each list. Without them a list is an open path. An empty list has length 0.
        With several matrices, `profile` gives each list's.
        """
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
        depot: Any,
        end: Any = None,
        service: Any = 0,
        earliest: Any = 0,
        latest: Any = np.inf,
        release: Any = None,
        breaks: Any = None,
        *,
        profile: Any = None,
    ) -> Clock:
        """The times of each route. The model gains the rule "windows", and "breaks" if there are any.

        `earliest` and `latest` bound the start of service, and are a depot's opening hours. A trip is loaded no
        earlier than its items' `release`. `breaks` has rows of earliest start, latest start and duration, and each
        vehicle in use takes each between two stops. With several matrices of `travel`, `profile` gives each list's.
        """
        if depot is None:
            raise InputTypeError(
                "times needs a depot. For an open path, add a number that is 0 away from all."
            )
        variable, cells = self.variable, self._cells
        places, (breaks, order) = cells.places(depot, end), checked_breaks(breaks, variable.count)
        given = {
            "earliest": earliest,
            "latest": latest,
            "service": service,
            "release": 0 if release is None else release,
        }
        for each in given.values():
            self._labels.name_axes(labels_only(each), cells.item_axis, indexed_by=variable.items)
        hours = checked_hours(
            variable, *cells.tables("travel", travel, profile, places), places, given, breaks
        )
        self.clocks.append(node_for(Times(hours), *cells.of_whole_lists))
        rows, heads = expression(self.clocks[-1], self), np.arange(variable.numbers, variable.linked)
        self.model.require(cells.greatest_by_place(rows[timetable.LATE], hours.ends) <= 0, name="windows")
        if order.size:
            self.model.require(cells.of_lists(rows[timetable.LATE_FOR_BREAKS]) <= 0, name="breaks")
        starts = rows[timetable.BREAKS + order, heads[:, None]]
        self._labels.name_axes(starts.node, cells.list_axis, None)
        return Clock(
            *(cells.of_items(rows[row]) for row in (timetable.START, timetable.WAITING)),
            *(cells.of_lists(rows[row]) for row in (timetable.LEAVE, timetable.BACK, timetable.DURATION)),
            starts,
        )

    def scan(self, step: Callable[..., Any], start: Any, depot: Any, end: Any = None) -> tuple[Any, Any]:
        """Carry a value along each list: `step(value, a, b)` gives its next value on the leg from a to b.

        Return the value at each item, indexed by item, and the value on each list's return to `depot`, or `end`.
        `start` is one number, or one for each list, and may be an expression. An empty list keeps it. If `start` is
        a tuple and `step` returns one, both results are tuples.
        """
        if not callable(step):
            raise InputTypeError(f"scan takes a function step(value, a, b) first, not {step!r:.60}.")
        if depot is None:
            raise InputTypeError("scan needs a depot, which is the `a` of each list's first leg.")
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

    def pinned(self, beginnings: Any) -> tuple[Expression, np.ndarray]:
        """The cells that make lists begin with these stops, and their values."""
        variable, pins = self.variable, dict(self.beginnings)
        if not np.iterable(beginnings):
            raise InputTypeError(
                f"m.fix takes a dict from lists' numbers to their first stops, not {beginnings!r:.60}."
            )
        for key, given in beginnings.items() if isinstance(beginnings, Mapping) else enumerate(beginnings):
            if (number := check_whole("The number of a list", key, 0)) >= variable.count:
                raise InputError(
                    f"m.fix names the list {number}, but they go from 0 to {variable.count - 1:,}."
                )
            shorter, pins[number] = sorted(
                [pins.get(number, []), whole_numbers("Each list in m.fix", given)], key=len
            )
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

    def __repr__(self) -> str:
        return f"<{self.variable.name}: {self.variable.description()}; solution[...] gives their values>"

    def __array__(self, *args: Any, **options: Any) -> NoReturn:
        raise InputTypeError(
            "Lists are not an array, because their lengths vary. Use their sizes, sum, peak, length, times, owner, "
            "position, present or scan, or m.apply(function, lists)."
        )

    __getitem__ = __array__
