"""Lists in the state. Each number has a cell that holds the next in its list, and each list a cell for its first.

List k's cell, its head, is number `numbers + k`, and the list's last item leads back to it. A number in no list, and
the head of an empty list, hold themselves. So a change of a few links is a change of a few cells.

With reloads, as many cells again follow: where the vehicle reloads after each item, counted from 1, or 0. That has no
effect after a list's last item. So there are as many reloads as can be of use, and none before or after all items.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import attrs
import numpy as np

from metanneal.errors import InputError, InputTypeError
from metanneal_modeling.expressions.data import numbers_in
from metanneal_modeling.values import repeated
from metanneal_modeling.variables import VariableKind

NOWHERE = -1
"""Stands for a place where there is none, as for an open path's depot or a leg without a reload."""


def whole_numbers(name: str, given: Any) -> np.ndarray:
    """A vector of numbers from 0 up, from any collection."""
    values = numbers_in(sorted(given) if isinstance(given, set | frozenset) else given)
    if values.ndim != 1 or (values.size and (values.dtype == bool or (values != np.floor(values)).any())):
        raise InputTypeError(
            f"{name} must be a sequence of whole numbers, such as range(1, 10), not {given!r:.60}."
        )
    if values.size and not 0 <= values.min() <= values.max() < 2**31:
        raise InputError(
            f"{name} must lie from 0 to 2**31, but go from {values.min():g} to {values.max():g}."
        )
    return values.astype(np.int64)


def lists_in(links: np.ndarray, numbers: int, reloads: np.ndarray | None = None) -> list[np.ndarray]:
    """`links` must be a permutation. `reloads` has the place to visit after each cell, or NOWHERE."""
    following, lists = links.tolist(), []
    places = [NOWHERE] * len(links) if reloads is None else reloads.tolist()
    for head in range(numbers, len(following)):
        stops, cell = [], following[head]
        while cell < numbers:
            stops.append(cell)
            if places[cell] != NOWHERE and following[cell] < numbers:
                stops.append(places[cell])
            cell = following[cell]
        lists.append(np.array(stops, np.int64))
    return lists


@attrs.frozen(eq=False, kw_only=True)
class ListsVariable(VariableKind):
    items: np.ndarray
    """In rising order."""
    reloads: np.ndarray
    """NOWHERE, and then the places in rising order."""
    is_optional: bool
    points: np.ndarray | None
    """For drawing."""
    item_labels: Any = None
    list_labels: Any = None
    reload_labels: Any = ()

    @property
    def noun(self) -> str:
        return "lists"

    @property
    def numbers(self) -> int:
        return int(self.items[-1]) + 1

    @property
    def has_reloads(self) -> bool:
        return len(self.reloads) > 1

    @property
    def linked(self) -> int:
        """How many cells hold links."""
        return self.size // (1 + self.has_reloads)

    @property
    def count(self) -> int:
        return self.linked - self.numbers

    @property
    def is_fixable(self) -> bool:
        return True

    def answer_in(self, state: np.ndarray) -> list[np.ndarray]:
        cells = self.value_in(state)
        reloads = self.reloads[cells[self.linked :]] if self.has_reloads else None
        return lists_in(cells[: self.linked], self.numbers, reloads)

    def check_stops(self, what: str, lists: Iterable[np.ndarray], may_go_on: bool = False) -> None:
        listed = [self.items[:0]]
        for stops in lists:
            is_reload = np.isin(stops, self.reloads)
            is_gap = np.concatenate([[True], is_reload, [len(stops) and not may_go_on]])
            if (is_gap[1:] & is_gap[:-1]).any():
                raise InputError(
                    f"{what} has the list {stops.tolist()!s:.80}, but a reload lies between two items. Leave the "
                    "depot out at its ends, and give each reload once."
                )
            listed.append(stops[~is_reload])
        if len(unknown := np.setdiff1d(np.concatenate(listed), self.items)):
            raise InputError(
                f"{what} has {unknown[0]}, which is not an item of {self.name}. Leave depots out."
            )
        if len(twice := repeated(np.concatenate(listed))):
            raise InputError(f"{what} has the item {twice[0]} twice. Each is in one list only.")

    def description(self) -> str:
        items = "optional items" if self.is_optional else "items"
        return f"{len(self.items):,} {items} in {self.count:,} lists" + " with reloads" * self.has_reloads

    def check(self, values: np.ndarray) -> None:
        links = values[: self.linked]
        is_permutation = np.array_equal(np.sort(links), np.arange(self.linked))
        lists = lists_in(links, self.numbers) if is_permutation else []
        listed = np.concatenate([self.items[:0], *lists])
        if not np.isin(listed, self.items).all() or (self.cells_of(lists)[: self.linked] != links).any():
            raise InputError("It does not hold lists of the items. Give the lists their own start=.")
        if not self.is_optional and len(missing := np.setdiff1d(self.items, listed)):
            raise InputError(f"It leaves the item {missing[0]} out. Put it in a list.")

    def random_values(self, rng: np.random.Generator) -> np.ndarray:
        listed = len(self.items) // 2 if self.is_optional else len(self.items)
        return self.cells_of(np.array_split(rng.permutation(self.items)[:listed], self.count))

    def with_fixed(self, values: np.ndarray, fixed: np.ndarray) -> np.ndarray:
        """Pinned items leave their places, and go to the beginnings of their lists."""
        is_fixed = ~np.isnan(fixed)
        if (values == fixed)[is_fixed].all():
            return values
        cells = values.astype(np.int64)
        free, pinned = (
            lists_in(cells[: self.linked], self.numbers),
            fixed[: self.linked][is_fixed[: self.linked]],
        )
        lists = []
        for head, items in enumerate(free, self.numbers):
            beginning = [head]
            while is_fixed[beginning[-1]]:
                beginning.append(int(fixed[beginning[-1]]))
            lists.append(np.append(beginning, items[~np.isin(items, pinned)])[1:])
        cells[: self.linked] = self.cells_of(lists)[: self.linked]
        return np.where(is_fixed, fixed, cells)

    def cells_of(self, lists: Sequence[np.ndarray]) -> np.ndarray:
        cells = np.append(np.arange(self.linked), np.zeros(self.size - self.linked, np.int64))
        for head, stops in enumerate(lists, self.numbers):
            at = np.flatnonzero(np.isin(stops, self.reloads)) if self.has_reloads else np.zeros(0, np.int64)
            items = np.delete(stops, at)
            cells[np.append(head, items)] = np.append(items, head)
            cells[self.linked + stops[at - 1]] = np.searchsorted(self.reloads, stops[at])
        return cells
