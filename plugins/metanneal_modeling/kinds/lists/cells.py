"""Expressions that have an element for each cell of a lists variable, from which `Lists` builds its own."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from metanneal.errors import InputError, InputTypeError
from metanneal_modeling.expressions.agreement import Labels
from metanneal_modeling.expressions.building import node_for
from metanneal_modeling.expressions.data import constant, labels_only, numbers_in
from metanneal_modeling.expressions.nodes import DTYPES, Node
from metanneal_modeling.expressions.operation import Bounds
from metanneal_modeling.expressions.tables import square_table
from metanneal_modeling.kinds.lists.operations.legs import Places
from metanneal_modeling.kinds.lists.operations.scan import Scan
from metanneal_modeling.kinds.lists.operations.step import traced
from metanneal_modeling.kinds.lists.variable import NOWHERE, ListsVariable, whole_numbers
from metanneal_modeling.kinds.matrices import is_stack
from metanneal_modeling.notation.expression import Expression, expression, node_of, owner_of
from metanneal_modeling.operations.bincount import counted
from metanneal_modeling.operations.elementwise import cast
from metanneal_modeling.operations.variable import variable_node
from metanneal_modeling.variables import broadcast


class Cells:
    def __init__(self, variable: ListsVariable, owner: object, labels: Labels) -> None:
        self.variable, self._owner, self._labels = variable, owner, labels
        self.item_axis, self.list_axis = (variable, "items"), (variable, "lists")
        self.all: Any = Expression(variable_node(variable), owner)
        self.links = self.all[: variable.linked] if variable.has_reloads else self.all
        self._tables: list[np.ndarray] = []

    @functools.cached_property
    def reloads(self) -> Any:
        """The place that each leg goes by, or NOWHERE."""
        variable = self.variable
        if not variable.has_reloads:
            return expression(constant(np.full(variable.linked, NOWHERE)))
        places = expression(constant(variable.reloads))[self.all[variable.linked :]]
        return np.where(self.links < variable.numbers, places, NOWHERE)

    @functools.cached_property
    def owners(self) -> Any:
        count = self.variable.count
        return self._counted(lambda owner: owner, np.arange(count + 1), self._span(count, count - 1), False)

    def positions(self) -> Expression:
        variable = self.variable
        span = self._span(-1, (len(variable.items) - 1) * (1 + variable.has_reloads))
        return self._counted(
            lambda place: place + 1, np.full(variable.count + 1, -1), span, variable.has_reloads
        )

    @property
    def of_whole_lists(self) -> tuple[Node, Node, Node]:
        return self.links.node, self.reloads.node, self.owners.node

    def by_item(self, values: Expression) -> Expression:
        self._labels.name_axes(values.node, self.item_axis)
        return values

    def of_items(self, values: Expression) -> Expression:
        return self.by_item(values[: self.variable.numbers])

    def of_lists(self, values: Expression) -> Expression:
        heads = values[self.variable.numbers :]
        self._labels.name_axes(heads.node, self.list_axis)
        return heads

    def added_by_list(self, cells: Any, weights: Expression) -> Expression:
        """A cell in no list must weigh 0, since it is counted with the last."""
        count = self.variable.count
        total = counted(node_of(np.minimum(self.owners[cells], count - 1)), weights.node, count)
        self._labels.name_axes(total, self.list_axis)
        return expression(total, self, weights)

    def greatest_by_place(self, values: Any, depots: np.ndarray) -> Any:
        """Indexed by number: an item's own value, the greatest of a depot's lists, and else 0."""
        variable, (places, sizes) = self.variable, np.unique(depots, return_counts=True)
        ranks = (sizes.cumsum() - sizes)[:, None] + np.minimum(np.arange(sizes.max()), sizes[:, None] - 1)
        greatest = values[variable.numbers + np.argsort(depots)[ranks]].max(axis=1)
        sources = np.full(max(variable.numbers, places[-1] + 1), -1)
        sources[variable.items], sources[places] = variable.items, variable.numbers + np.arange(len(places))
        joined: Any = np.concatenate([values[: variable.numbers], greatest, [0]])
        return self.by_item(joined[sources])

    def places(self, depot: Any, end: Any) -> Places:
        def with_heads(name: str, given: Any) -> np.ndarray:
            heads = NOWHERE if given is None else whole_numbers(name, numbers_in(given).ravel())
            heads = broadcast(name, heads, (self.variable.count,))
            if len(both := np.intersect1d(heads, self.variable.items)):
                raise InputError(
                    f"The {name} {both[0]} is also an item, so a list would visit it like any other. Leave it out "
                    "of the items of m.lists. A stop at the same place needs a number of its own."
                )
            self._labels.name_axes(labels_only(given), self.list_axis)
            return np.append(np.arange(self.variable.numbers), heads).astype(np.int32)

        return Places(with_heads("depot", depot), with_heads("end", depot if end is None else end))

    def tables(self, name: str, given: Any, profile: Any, places: Places) -> tuple[np.ndarray, np.ndarray]:
        """A stack of matrices, which is shared with an earlier one that is equal, and each list's place in it."""
        given = given.node.data if hasattr(given, "node") and given.node.is_constant else given
        matrices = list(given) if not hasattr(given, "node") and is_stack(given) else [given]
        count = self.variable.count
        if profile is None and len(matrices) > 1:
            raise InputError(
                f"{name} has {len(matrices):,} matrices. Say which each list uses, with profile=."
            )
        if owner_of(profile):
            raise InputTypeError("profile must be constant. To choose among kinds, give each its own lists.")
        profiles = whole_numbers("profile", numbers_in(0 if profile is None else profile).ravel())
        if (profiles := broadcast("profile", profiles, (count,)).copy()).max() >= len(matrices):
            raise InputError(
                f"profile has {profiles.max()}, but {name} has no such matrix. They count from 0."
            )
        self._labels.name_axes(labels_only(profile), self.list_axis)
        numbers = np.setdiff1d(np.append(places, self.variable.reloads), [NOWHERE])
        squares = [square_table(name, each, int(numbers[-1]) + 1) for each in matrices]
        if len(set(map(len, squares))) > 1:
            raise InputError(f"The matrices of {name} differ in size. Give them all the same rows.")
        for each in matrices:
            self._labels.name_axes(labels_only(each), self.item_axis, self.item_axis, indexed_by=numbers)
        stack = np.stack(squares) if len(squares) > 1 else squares[0][None]
        for earlier in self._tables:
            if earlier.dtype == stack.dtype and np.array_equal(earlier, stack):
                return earlier, profiles
        self._tables.append(stack)
        return stack, profiles

    def scan(self, step: Callable[..., Any], start: Any, places: Places) -> tuple[Node, Any, Any]:
        """The node, and the values at items and on return."""
        variable, is_tuple = self.variable, _carries_a_tuple(step, start, self.variable.count, self._owner)
        given = list(map(self._for_each_list, start if is_tuple else [start]))
        starts = [
            each.node.data if each.node.is_constant else np.zeros(each.shape, each.dtype) for each in given
        ]
        by_cell: list[Any] = [
            None if each.node.is_constant else np.pad(each, (variable.numbers, 0)) for each in given
        ]

        def function(values: Sequence[Any], a: Any, b: Any, leg: Any) -> Sequence[Any]:
            values = [
                value if first is None else np.where(leg >= variable.numbers, first[leg], value)
                for value, first in zip(values, by_cell, strict=True)
            ]
            returned = step(tuple(values) if is_tuple else values[0], a, b)
            is_several = isinstance(returned, tuple | list)
            if returned is None or is_several != is_tuple or (is_several and len(returned) != len(values)):
                raise InputTypeError(
                    f"A scan's step returns as many values as start has, which is {len(values)}, not "
                    f"{returned!r:.60}. To carry several, start from a tuple."
                )
            return returned if is_tuple else [returned]

        starts = [np.append(each, each.min()) for each in starts]
        node, rows = self._scanned(function, starts, places, None, variable.has_reloads)
        is_empty = self.links[variable.numbers :] >= variable.numbers
        on_return = [
            self.of_lists(row) if first.node.is_constant else np.where(is_empty, first, self.of_lists(row))
            for row, first in zip(rows, given, strict=True)
        ]
        at_items = list(map(self.of_items, rows))
        return (node, tuple(at_items), tuple(on_return)) if is_tuple else (node, at_items[0], on_return[0])

    def _for_each_list(self, start: Any) -> Any:
        node, count = node_of(start), self.variable.count
        if node.shape not in ((), (1,), (count,)):
            raise InputError(f"start has the shape {node.shape}, which does not broadcast to {(count,)}.")
        self._labels.name_axes(node, self.list_axis)
        return np.broadcast_to(expression(node, start), (count,))

    def _span(self, in_no_list: int, high: int) -> Bounds:
        variable, low = self.variable, 0
        bounds = np.full((2, variable.linked), float(in_no_list))
        if variable.is_optional:
            low, high = min(low, in_no_list), max(high, in_no_list)
        bounds[:, variable.items] = [[low], [high]]
        # A head's is that on the return.
        bounds[:, variable.numbers :] = [[min(low, in_no_list)], [high + 1]]
        return bounds[0], bounds[1]

    def _counted(
        self, step: Callable[[Any], Any], starts: np.ndarray, span: Bounds, reloads: bool
    ) -> Expression:
        """A scan whose step ignores the places."""
        cells = np.append(np.arange(self.variable.numbers), np.zeros(self.variable.count)).astype(np.int32)
        return self._scanned(
            lambda values, *_: [step(*values)], [starts], Places(cells, cells), span, reloads
        )[1][0]

    def _scanned(
        self,
        function: Callable[..., Any],
        starts: Sequence[np.ndarray],
        places: Places,
        bounds: Bounds | None,
        has_reloads: bool,
    ) -> tuple[Node, list[Expression]]:
        variable = self.variable
        depots = (each[variable.numbers :] for each in places)
        real = np.concatenate([variable.items, variable.reloads[1:], *depots])
        span = int(real.min()), int(real.max())
        step = traced(function, starts, span, variable.linked, self._owner)
        for place in (step.arguments.a, step.arguments.b):
            self._labels.name_values(place, self.item_axis)
        self._labels.join(*step.results)
        # A number that is no item has a cell too, which must not index outside a table.
        origins, destinations = (expression(constant(each.clip(*span))) for each in places)
        arrivals, legs = destinations[self.links], constant(np.arange(variable.linked))
        inputs = step.inputs_for(origins.node, arrivals.node, legs)
        if has_reloads:
            turns = node_of(np.where(self.reloads != NOWHERE, np.maximum(self.reloads, span[0]), arrivals))
            inputs = step.inputs_for(origins.node, turns, legs) + step.inputs_for(turns, arrivals.node, legs)
            inputs.append(self.reloads.node)
        table = np.array(starts, DTYPES[step.dtype])
        scan = Scan(step, places, table, bounds or (-step.greatest, step.greatest), has_reloads)
        node = node_for(scan, self.links.node, *inputs)
        whole = expression(node, self)
        rows = list(whole.reshape(len(starts), -1)) if len(starts) > 1 else [whole]
        return node, [
            expression(cast(row.node, dtype), self) for row, dtype in zip(rows, step.dtypes, strict=True)
        ]


def _carries_a_tuple(step: Callable[..., Any], start: Any, count: int, owner: object) -> bool:
    """A tuple with a number for each list may also be one start for each. What the step makes of it tells."""
    if not isinstance(start, tuple) or len(start) != count or any(node_of(each).shape for each in start):
        return isinstance(start, tuple)
    zero, values = Expression(constant(0), owner), tuple(expression(node_of(each), each) for each in start)
    try:
        returned = step(values, zero, zero)
    except (TypeError, ValueError, AttributeError):
        return False
    return isinstance(returned, tuple | list) and len(returned) == count and returned is not values
