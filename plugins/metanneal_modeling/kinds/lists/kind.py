"""Joins the cells of lists to their expressions, their guide, their moves and their picture."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal.parts import check_whole
from metanneal_modeling.expressions.agreement import Labels
from metanneal_modeling.expressions.conditions import Condition
from metanneal_modeling.expressions.data import labels_only, numbers_in
from metanneal_modeling.expressions.nodes import Node, check_size
from metanneal_modeling.kinds.lists.drawing import draw_routes
from metanneal_modeling.kinds.lists.lists import Lists
from metanneal_modeling.kinds.lists.naming import Naming
from metanneal_modeling.kinds.lists.plans import ListPlans
from metanneal_modeling.kinds.lists.search.guide import Guide, guide_for
from metanneal_modeling.kinds.lists.search.moves import ExchangeTails, Relocate, ReverseItems, SwapItems
from metanneal_modeling.kinds.lists.search.reload_moves import MoveReload, MoveTrip
from metanneal_modeling.kinds.lists.search.ruin_recreate import ReinsertItems, RuinRecreate
from metanneal_modeling.kinds.lists.search.workspace import Workspace
from metanneal_modeling.kinds.lists.variable import NOWHERE, ListsVariable, whole_numbers
from metanneal_modeling.labels.meaning import declared_index, is_pandas
from metanneal_modeling.notation.expression import Expression, owner_of
from metanneal_modeling.values import repeated


@attrs.frozen(eq=False, kw_only=True)
class ListsKind(ListsVariable):
    labels_of_points: Node
    given_points: Any = None
    """A DataFrame, which may also have depots that are named later."""

    plans_type = ListPlans

    def default_moves(self) -> Sequence[Any]:
        return (
            Relocate(),
            SwapItems(),
            ReverseItems(),
            ExchangeTails(),
            MoveReload(),
            MoveTrip(),
            ReinsertItems(),
            RuinRecreate(),
        )

    def handle(self, elements: Expression, labels: Labels) -> Lists:
        labels.name_axes(self.labels_of_points, (self, "items"), None)
        return Lists(self, owner_of(elements), labels)

    def attach(self, model: Any, handle: Lists) -> None:
        handle.model = model

    def guide(self, handle: Lists, cost: Node, conditions: Sequence[Condition]) -> Guide:
        return guide_for(handle.numbered, cost, conditions)

    def workspace(self, state: np.ndarray, guide: Guide) -> Workspace:
        return guide.workspace(state)

    def drawing(self, handle: Lists) -> Callable[[Any, np.ndarray], None] | None:
        points, places = self.points, handle.naming.places
        if self.given_points is not None:
            points = self.given_points.reindex(places).to_numpy(float)
        if points is None:
            return None
        return functools.partial(draw_routes, self, points, places, handle.numbered.depots)


def lists(
    items: Any, count: Any, optional: bool = False, points: Any = None, reloads: Any = None
) -> ListsKind:
    """The whole numbers `items`, divided among `count` ordered lists."""
    item_labels = None if is_pandas(items) else declared_index("items", items)
    list_labels = declared_index("lists", count)
    count, given_points = count if list_labels is None else len(list_labels), None
    naming = Naming(item_labels, list_labels, [], count)
    if item_labels is not None:
        items = range(len(items))
        if reloads is not None:
            reloads = naming.numbers_of("reload", list(reloads) if np.ndim(reloads) else reloads)
        given_points = points if is_pandas(points) else None
        points = None if points is None else naming.by_place(points, 0)[0].node.data
    items = np.sort(whole_numbers("items", items))
    if len(twice := repeated(items)):
        raise InputError(f"items has {twice[0]} twice. Give each visit a number of its own.")
    if not len(items):
        raise InputError("items is empty. Lists need at least one item.")
    numbers = int(items[-1]) + 1
    size = numbers + check_whole("count", count, 1)
    check_size([size])
    reloads = np.unique(whole_numbers("reloads", [] if reloads is None else numbers_in(reloads).ravel()))
    if len(both := np.intersect1d(reloads, items)):
        raise InputError(f"The reload {both[0]} is also an item. Leave it out of the items, as for a depot.")
    last = max(numbers - 1, reloads.max(initial=0))
    places = None if points is None else numbers_in(points)
    if places is not None and (places.shape[1:] != (2,) or len(places) <= last):
        raise InputError(f"points has x and y for each number up to {last}, not the shape {places.shape}.")
    low, high = np.arange(size), np.arange(size)  # A number that is no item always holds itself.
    moving = np.append(items, np.arange(numbers, size))
    low[moving], high[moving] = 0, size - 1
    if len(reloads):
        low, high = np.pad(low, (0, size)), np.append(high, len(reloads) * np.isin(np.arange(size), items))
    return ListsKind(
        shape=len(low),
        low=low,
        high=high,
        items=items,
        reloads=np.append(NOWHERE, reloads),
        is_optional=bool(optional),
        points=places,
        labels_of_points=labels_only(points),
        given_points=given_points,
        item_labels=item_labels,
        list_labels=list_labels,
        reload_labels=tuple(naming.others),
    )
