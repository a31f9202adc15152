"""The length of the leg that leaves each cell of a lists variable."""

from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.parts import unsigned
from metanneal_modeling.expressions.nodes import Node
from metanneal_modeling.expressions.operation import Operation
from metanneal_modeling.expressions.tables import read_only
from metanneal_modeling.program.cells import Input, Output, Place

NOWHERE = -1
"""The place of a list's start or end where it has no depot. Legs from and to there have length 0."""


class Places(NamedTuple):
    """For each cell, the number that it stands for when a leg leaves it, and when one arrives."""

    origins: np.ndarray
    destinations: np.ndarray


class _Kernel(NamedTuple):
    table: np.ndarray
    places: Places
    links: Input
    lengths: Output

    def update(self, fresh: bool) -> None:
        origins, destinations = self.places.origins, self.places.destinations
        for cell in self.links.changed():
            following = self.links.values[unsigned(cell)]
            origin, destination = origins[unsigned(cell)], destinations[unsigned(following)]
            is_leg = following != cell and min(origin, destination) != NOWHERE
            self.lengths.set(cell, self.table[unsigned(origin), unsigned(destination)] if is_leg else 0)


def by_cell(*inputs: Node) -> list[tuple[np.ndarray, np.ndarray]]:
    """The dependencies of a result that has an element for each cell, as its inputs do."""
    return [(np.arange(each.size),) * 2 for each in inputs]


@attrs.frozen(eq=False)
class Legs(Operation):
    table: np.ndarray
    places: Places

    def outputs(self, *inputs: Node) -> Any:
        return inputs[0].shape, self.table.dtype.kind

    def value(self, *inputs: np.ndarray) -> np.ndarray:
        (links,) = inputs
        origins, destinations = self.places.origins, self.places.destinations[links]
        is_leg = (links != np.arange(len(links))) & (origins != NOWHERE) & (destinations != NOWHERE)
        return np.where(is_leg, self.table[origins, destinations], 0)

    def bounds(self, *inputs: Node) -> Any:
        return self.table.min(initial=0), self.table.max(initial=0)

    def dependencies(self, *inputs: Node) -> Any:
        return by_cell(*inputs)

    def kernel(self, place: Place) -> Any:
        return _Kernel(
            read_only(self.table), Places(*map(read_only, self.places)), place.inputs[0], place.output
        )

    def numbers(self) -> np.ndarray:
        return self.table

    def with_numbers(self, numbers: np.ndarray) -> Operation:
        return Legs(numbers, self.places)
