"""Lists in the state. Each number has a cell that holds the next in its list, and each list a cell for its first.

List k's cell, its head, is number `numbers + k`, and the list's last item leads back to it. A number in no list, and
the head of an empty list, hold themselves. So a change of a few links is a change of a few cells.
"""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from metanneal.errors import InputError, InputTypeError
from metanneal_modeling.expressions.data import numbers_in
from metanneal_modeling.values import repeated
from metanneal_modeling.variables import VariableKind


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


def lists_in(links: np.ndarray, numbers: int) -> list[np.ndarray]:
    """`links` must be a permutation."""
    following, lists = links.tolist(), []
    for head in range(numbers, len(following)):
        items, cell = [], following[head]
        while cell < numbers:
            items.append(cell)
            cell = following[cell]
        lists.append(np.array(items, np.int64))
    return lists


@attrs.frozen(eq=False, kw_only=True)
class ListsVariable(VariableKind):
    items: np.ndarray
    """In rising order."""
    is_optional: bool
    points: np.ndarray | None
    """For drawing."""

    @property
    def noun(self) -> str:
        return "lists"

    @property
    def numbers(self) -> int:
        return int(self.items[-1]) + 1

    @property
    def count(self) -> int:
        return self.size - self.numbers

    def answer_in(self, state: np.ndarray) -> list[np.ndarray]:
        return lists_in(self.value_in(state), self.numbers)

    def cells_for(self, start: Any) -> np.ndarray:
        if not np.iterable(start):
            raise InputTypeError(f"start must be a list of lists of items, not {start!r:.60}.")
        lists = [whole_numbers("Each list of start", each) for each in start]
        if len(lists) > self.count:
            raise InputError(f"start has {len(lists):,} lists, but {self.name} has only {self.count:,}.")
        listed = np.concatenate([self.items[:0], *lists])
        if len(strangers := np.setdiff1d(listed, self.items)):
            raise InputError(
                f"start has {strangers[0]}, which is not an item of {self.name}. Leave depots out."
            )
        if len(twice := repeated(listed)):
            raise InputError(f"start has the item {twice[0]} twice. Each is in one list only.")
        return self._links_of(lists)

    def cells_from(self, earlier: VariableKind, state: np.ndarray) -> np.ndarray:
        """The same cells can stand for other items and another number of lists."""
        return self.cells_for(earlier.answer_in(state))

    def description(self) -> str:
        items = "optional items" if self.is_optional else "items"
        return f"{len(self.items):,} {items} in {self.count:,} lists"

    def check(self, values: np.ndarray) -> None:
        is_permutation = np.array_equal(np.sort(values), np.arange(self.size))
        lists = lists_in(values, self.numbers) if is_permutation else []
        listed = np.concatenate([self.items[:0], *lists])
        if not np.array_equal(self._links_of(lists), values) or not np.isin(listed, self.items).all():
            raise InputError("It does not hold lists of the items. Give the lists their own start=.")
        if not self.is_optional and len(missing := np.setdiff1d(self.items, listed)):
            raise InputError(f"It leaves the item {missing[0]} out. Put it in a list.")

    def random_values(self, rng: np.random.Generator) -> np.ndarray:
        listed = len(self.items) // 2 if self.is_optional else len(self.items)
        return self._links_of(np.array_split(rng.permutation(self.items)[:listed], self.count))

    def _links_of(self, lists: Sequence[np.ndarray]) -> np.ndarray:
        links = np.arange(self.size)
        for head, items in enumerate(lists, self.numbers):
            links[np.append(head, items)] = np.append(items, head)
        return links
