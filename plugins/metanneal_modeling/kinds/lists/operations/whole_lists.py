"""What the operations share that work out a whole list again whenever it changes.

Their first three inputs have an element for each cell: its link, its leg's reload, and its list.
"""

from typing import NamedTuple

import numpy as np

from metanneal.parts import unsigned
from metanneal_modeling.expressions.nodes import Node
from metanneal_modeling.kinds.lists.variable import NOWHERE
from metanneal_modeling.program.cells import Input, Place

LINKS, RELOADS, OWNERS = range(3)


class ChangedLists(NamedTuple):
    links: Input
    reloads: Input
    owners: np.ndarray
    numbers: int
    found: np.ndarray
    is_found: np.ndarray
    """It has one more entry, for the numbers in no list."""

    def note(self, cell: int, count: int) -> int:
        number = self.owners[unsigned(cell)]
        if self.is_found[unsigned(number)]:
            return count
        self.found[unsigned(count)], self.is_found[unsigned(number)] = number, 1
        return count + 1

    def all(self, count: int) -> np.ndarray:
        """Each once, with the `count` that are noted already."""
        for cell in self.links.changed():
            count = self.note(cell, count)
        for cell in self.reloads.changed():
            count = self.note(cell, count)
        for number in self.found[:count]:
            self.is_found[unsigned(number)] = 0
        return self.found[:count]

    def copy_stops(self, number: int, stops: np.ndarray) -> int:
        """Write a list's items and reloads, and return how many they are."""
        links, reloads = self.links.values, self.reloads.values
        size, item = 0, links[unsigned(self.numbers + number)]
        while item < self.numbers:
            stops[unsigned(size)], stops[unsigned(size + 1)] = item, reloads[unsigned(item)]
            size, item = size + 1 + (reloads[unsigned(item)] != NOWHERE), links[unsigned(item)]
        return size


def changed_lists(place: Place, numbers: int) -> ChangedLists:
    links, reloads, owners = place.inputs[: OWNERS + 1]
    found, is_found = np.zeros((2, len(links.values) - numbers + 1), np.int64)
    is_found[-1] = 1
    return ChangedLists(links, reloads, owners.values, numbers, found, is_found)


def room_for_stops(numbers: int) -> np.ndarray:
    return np.zeros(2 * numbers + 2, np.int64)


def from_heads(inputs: tuple[Node, ...], numbers: int, width: int = 1) -> list[tuple[np.ndarray, np.ndarray]]:
    """The dependencies of a result that has `width` elements for each list. They lead moves to its head."""
    results = np.arange((inputs[LINKS].size - numbers) * width)
    return [(numbers + results // width, results), *[(results[:0], results[:0])] * (len(inputs) - 1)]
