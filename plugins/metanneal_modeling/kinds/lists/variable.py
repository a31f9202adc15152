"""Lists in the state. Each number has a cell that holds the next in its list, and each list a cell for its first.

List k's cell, its head, is number `numbers + k`, and the list's last item leads back to it. A number in no list, and
the head of an empty list, hold themselves. So a change of a few links is a change of a few cells.
"""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from metanneal.errors import InputError, InputTypeError
from metanneal.parts import check_whole
from metanneal_modeling.expressions.data import numbers_in
from metanneal_modeling.expressions.nodes import check_size
from metanneal_modeling.variables import Variable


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
class ListsVariable(Variable):
    items: np.ndarray
    """In rising order."""
    is_optional: bool
    points: np.ndarray | None
    """For drawing."""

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
        listed, counts = np.unique(np.concatenate([self.items[:0], *lists]), return_counts=True)
        for stranger in np.setdiff1d(listed, self.items):
            raise InputError(f"start has {stranger}, which is not an item of {self.name}. Leave depots out.")
        for repeated in listed[counts > 1]:
            raise InputError(f"start has the item {repeated} twice. Each is in one list only.")
        return self._links_of(lists)

    def description(self, fixed: np.ndarray | None) -> str:
        return (
            f"{self.name}: {len(self.items):,} {'optional ' * self.is_optional}items in {self.count:,} lists"
        )

    def check(self, what: str, values: np.ndarray, elements: np.ndarray | None = None) -> None:
        is_permutation = np.array_equal(np.sort(values), np.arange(self.size))
        lists = lists_in(values.astype(np.int64), self.numbers) if is_permutation else []
        listed = np.concatenate([self.items[:0], *lists])
        if not np.array_equal(self._links_of(lists), values) or not np.isin(listed, self.items).all():
            raise InputError(
                f"{what} does not hold lists of the items of {self.name}. Give it its own start=."
            )
        for missing in [] if self.is_optional else np.setdiff1d(self.items, listed):
            raise InputError(f"{what} leaves the item {missing} out of {self.name}. Put it in a list.")

    def random_values(self, rng: np.random.Generator, reach: float = np.inf) -> np.ndarray:
        items = rng.permutation(self.items)
        return self._links_of(np.array_split(items[: len(items) // (1 + self.is_optional)], self.count))

    def _links_of(self, lists: Sequence[np.ndarray]) -> np.ndarray:
        links = np.arange(self.size)
        for head, items in enumerate(lists, self.numbers):
            links[np.append(head, items)] = np.append(items, head)
        return links


def lists_variable(
    name: str, first: int, items: Any, count: int, optional: bool, points: Any
) -> ListsVariable:
    distinct, repeats = np.unique(whole_numbers("items", items), return_counts=True)
    for repeated in distinct[repeats > 1]:
        raise InputError(f"items has {repeated} twice. Give each visit a number of its own.")
    if not len(distinct):
        raise InputError("items is empty. Lists need at least one item.")
    numbers = int(distinct[-1]) + 1
    size = numbers + check_whole("count", count, 1)
    check_size([size])
    if points is not None:
        points = numbers_in(points)
        if points.shape[1:] != (2,) or len(points) < numbers:
            raise InputError(
                f"points has x and y for each number up to {numbers - 1}, not the shape {points.shape}."
            )
    low, high = np.arange(size), np.arange(size)  # A number that is no item always holds itself.
    moving = np.append(distinct, np.arange(numbers, size))
    low[moving], high[moving] = 0, size - 1
    return ListsVariable(
        name=name,
        kind="lists",
        first=first,
        shape=(size,),
        low=low,
        high=high,
        items=distinct,
        is_optional=bool(optional),
        points=points,
    )
