"""`Lists`: what `m.lists` returns, and the expressions that it offers."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from metanneal.errors import InputError, InputTypeError
from metanneal_modeling.expressions.building import node_for
from metanneal_modeling.expressions.data import constant, labels_only, numbers_in
from metanneal_modeling.expressions.labels import Labels
from metanneal_modeling.expressions.nodes import DTYPES, Node
from metanneal_modeling.expressions.operation import Bounds
from metanneal_modeling.expressions.tables import square_table
from metanneal_modeling.kinds.lists.operations.application import Application
from metanneal_modeling.kinds.lists.operations.legs import NOWHERE, Legs, Places
from metanneal_modeling.kinds.lists.operations.scan import Scan
from metanneal_modeling.kinds.lists.operations.step import traced
from metanneal_modeling.kinds.lists.variable import ListsVariable, whole_numbers
from metanneal_modeling.notation.expression import Expression, expression, node_of, owner_of
from metanneal_modeling.operations.bincount import counted
from metanneal_modeling.operations.elementwise import cast
from metanneal_modeling.operations.variable import variable_node
from metanneal_modeling.variables import broadcast


class Lists:
    """Items divided among ordered lists. `solution[lists]` gives one array for each list."""

    def __init__(self, variable: ListsVariable, owner: object, labels: Labels) -> None:
        self.variable, self._owner, self._labels = variable, owner, labels
        self._item_axis, self._list_axis = (variable, "items"), (variable, "lists")
        self.links = Expression(variable_node(variable), owner)
        # What has been asked for, from which the moves learn the model's structure.
        self.lengths: dict[Node, Any] = {}
        """The legs that each adds up."""
        self.sums: dict[Node, np.ndarray] = {}
        """The values that each adds up, if they are constant."""
        self.scans: list[Any] = []

    @functools.cached_property
    def sizes(self) -> Expression:
        """The number of items in each list."""
        return self.sum(np.ones(self.variable.numbers, np.int64))

    @functools.cached_property
    def owner(self) -> Expression:
        """Indexed by item: the number of its list. A number that is in no list has the owner `count`."""
        owners = self._by_item(self._owners[: self.variable.numbers])
        self._labels.name_values(owners.node, self._list_axis)
        return owners

    @functools.cached_property
    def position(self) -> Expression:
        """Indexed by item: its place in its list, from 0. A number that is in no list has -1."""
        variable = self.variable
        span = self._span(-1, 0, len(variable.items) - 1)
        positions = self._scanned(
            lambda place, a, b: place + 1, np.full(variable.count + 1, -1), self._any_places, span
        )
        return self._by_item(positions[: variable.numbers])

    @functools.cached_property
    def present(self) -> Expression:
        """Indexed by item: whether it is in a list."""
        return self._by_item(self.links[: self.variable.numbers] != np.arange(self.variable.numbers))

    def sum(self, values: Any) -> Expression:
        """For each list, the sum over its items of `values`, which is indexed by item and may be an expression."""
        variable, node = self.variable, node_of(values)
        if len(node.shape) != 1 or node.size < variable.numbers:
            raise InputError(
                f"sum takes one value for each number up to {variable.numbers - 1}, not the shape {node.shape}. "
                "Give depots an entry too, and call it once for each kind of value."
            )
        self._labels.name_axes(node, self._item_axis, indexed_by=variable.items)
        weights: Any = expression(node, self, values)[variable.items]
        if variable.is_optional:
            present = self.present[variable.items]
            weights = np.where(present, weights, np.zeros((), weights.dtype))
        total = self._by_list(variable.items, weights)
        if node.is_constant:
            self.sums[total.node] = node.data[: variable.numbers]
        return total

    def length(self, distance: Any, depot: Any = None, end: Any = None) -> Expression:
        """For each list, the sum of `distance[a, b]` over its legs, from `depot` and back to it, or on to `end`.

        Each is one number, or one for each list. Without them a list is an open path. An empty list has length 0.
        """
        places = self._places(depot, end)
        table = square_table("distance", distance, int(np.max(places)) + 1)
        numbers = np.setdiff1d(places, [NOWHERE])
        self._labels.name_axes(labels_only(distance), self._item_axis, self._item_axis, indexed_by=numbers)
        known = (legs.op.table for legs in self.lengths.values())
        table = next(
            (each for each in known if each.dtype == table.dtype and np.array_equal(each, table)), table
        )
        legs = node_for(Legs(table, places), self.links.node)
        total = self._by_list(slice(None), expression(legs, self))
        self.lengths[total.node] = legs
        return total

    def scan(
        self, step: Callable[..., Any], start: Any, depot: Any, end: Any = None
    ) -> tuple[Expression, Expression]:
        """Carry a value along each list: `step(value, a, b)` gives its next value on the leg from a to b.

        Return the value at each item, indexed by item, and the value on each list's return to `depot`, or `end`.
        `start` is one number, or one for each list. An empty list keeps it, and a number in no list has the least.
        """
        if not callable(step):
            raise InputTypeError(f"scan takes a function step(value, a, b) first, not {step!r:.60}.")
        if depot is None:
            raise InputTypeError("scan needs a depot, which is the `a` of each list's first leg.")
        if owner_of(start):
            raise InputTypeError(
                "scan needs a constant start. Start from 0 and add the expression afterwards, as in "
                "routes.sum(demand)[routes.owner[items]] + values[items]."
            )
        if isinstance(start, tuple) and len(start) != self.variable.count:
            raise InputTypeError("scan carries one number, not a tuple. Write one scan for each value.")
        starts = broadcast("start", start, (self.variable.count,))
        values = self._scanned(step, np.append(starts, starts.min()), self._places(depot, end))
        self.scans.append(values.node if isinstance(values.node.op, Scan) else values.node.args[0])
        returns = values[self.variable.numbers :]
        for node in (labels_only(start), returns.node):
            self._labels.name_axes(node, self._list_axis)
        return self._by_item(values[: self.variable.numbers]), returns

    @property
    def depots(self) -> Places:
        """Those of the first length or scan."""
        nodes = [*self.lengths.values(), *self.scans]
        return nodes[0].op.places if nodes else self._places(None, None)

    def applied(self, function: Callable[[np.ndarray], Any]) -> Expression:
        application = Application(function, self.variable.numbers)
        return expression(node_for(application, self.links.node, self._owners.node), self)

    def __repr__(self) -> str:
        return f"<{self.variable.name}: {self.variable.description()}; solution[...] gives their values>"

    def __array__(self, *args: Any, **options: Any) -> NoReturn:
        raise InputTypeError(
            "Lists are not an array, because their lengths vary. Use their sizes, sum, length, owner, position, "
            "present or scan, or m.apply(function, lists)."
        )

    __getitem__ = __array__

    @functools.cached_property
    def _owners(self) -> Expression:
        """Of every cell, the heads included."""
        count = self.variable.count
        span = self._span(count, 0, count - 1)
        return self._scanned(lambda owner, a, b: owner, np.arange(count + 1), self._any_places, span)

    @property
    def _any_places(self) -> Places:
        """For a step that ignores them."""
        cells = np.append(np.arange(self.variable.numbers), np.zeros(self.variable.count)).astype(np.int32)
        return Places(cells, cells)

    def _by_item(self, values: Expression) -> Expression:
        self._labels.name_axes(values.node, self._item_axis)
        return values

    def _span(self, in_no_list: int, low: int, high: int) -> Bounds:
        variable = self.variable
        bounds = np.full((2, variable.size), float(in_no_list))
        if variable.is_optional:
            low, high = min(low, in_no_list), max(high, in_no_list)
        bounds[:, variable.items] = [[low], [high]]
        bounds[:, variable.numbers :] = [
            [min(low, in_no_list)],
            [high + 1],
        ]  # A head's is that on the return.
        return bounds[0], bounds[1]

    def _by_list(self, cells: Any, weights: Expression) -> Expression:
        """A cell in no list must weigh 0, since it is counted with the last."""
        count = self.variable.count
        bins = np.minimum(self._owners[cells], count - 1)
        total = counted(node_of(bins), weights.node, count)
        self._labels.name_axes(total, self._list_axis)
        return expression(total, self, weights)

    def _places(self, depot: Any, end: Any) -> Places:
        def with_heads(name: str, given: Any) -> np.ndarray:
            heads = NOWHERE if given is None else whole_numbers(name, numbers_in(given).ravel())
            heads = broadcast(name, heads, (self.variable.count,))
            if len(both := np.intersect1d(heads, self.variable.items)):
                raise InputError(
                    f"The {name} {both[0]} is also an item, so a list would visit it like any other. Leave it out "
                    "of the items of m.lists. A stop at the same place needs a number of its own."
                )
            self._labels.name_axes(labels_only(given), self._list_axis)
            return np.append(np.arange(self.variable.numbers), heads).astype(np.int32)

        return Places(with_heads("depot", depot), with_heads("end", depot if end is None else end))

    def _scanned(
        self, function: Callable[..., Any], starts: np.ndarray, places: Places, bounds: Bounds | None = None
    ) -> Expression:
        variable = self.variable
        real = np.concatenate([variable.items, *(each[variable.numbers :] for each in places)])
        span = int(real.min()), int(real.max())
        # A number that is no item has a cell too, which must not index outside a table.
        origins, destinations = (expression(constant(each.clip(*span))) for each in places)
        legs: Sequence[Node] = origins.node, destinations[self.links].node
        step, inputs = traced(function, starts, legs, span, self._owner)
        for place in step.arguments[1:3]:
            self._labels.name_values(place, self._item_axis)
        self._labels.join(step.nodes[-1])
        scan = Scan(
            step, places, starts.astype(DTYPES[step.dtype]), bounds or (-step.greatest, step.greatest)
        )
        node = node_for(scan, self.links.node, *inputs)
        return expression(cast(node, "i") if step.is_widened else node, self)
