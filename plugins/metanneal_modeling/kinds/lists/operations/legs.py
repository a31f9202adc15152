"""The length of the leg that leaves each cell of a lists variable, by way of any reload."""

from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.parts import unsigned
from metanneal_modeling.expressions.nodes import Node
from metanneal_modeling.expressions.operation import Operation
from metanneal_modeling.expressions.tables import read_only, with_read_only_arrays
from metanneal_modeling.kinds.lists.variable import NOWHERE
from metanneal_modeling.program.cells import Input, Output, Place


class Places(NamedTuple):
    """For each cell, the number that it stands for when a leg leaves it, and when one arrives."""

    origins: np.ndarray
    destinations: np.ndarray


class _Kernel(NamedTuple):
    tables: np.ndarray
    places: Places
    has_reloads: bool
    has_profiles: bool
    links: Input
    reloads: np.ndarray
    profiles: np.ndarray
    lengths: Output

    def update(self, fresh: bool) -> None:
        origins, destinations = self.places.origins, self.places.destinations
        for cell in self.links.changed():
            following = self.links.values[unsigned(cell)]
            origin, destination = origins[unsigned(cell)], destinations[unsigned(following)]
            table = self.tables[unsigned(self.profiles[unsigned(cell)] if self.has_profiles else 0)]
            if following == cell or min(origin, destination) == NOWHERE:
                self.lengths.set(cell, 0)
            elif self.has_reloads and self.reloads[unsigned(cell)] != NOWHERE:
                reload = self.reloads[unsigned(cell)]
                self.lengths.set(cell, _sum_in_64_bits(table[origin, reload], table[reload, destination]))
            else:
                self.lengths.set(cell, table[unsigned(origin), unsigned(destination)])


def _sum_in_64_bits(one: Any, other: Any) -> Any:
    return np.int64(0) + one + other


@attrs.frozen(eq=False)
class Legs(Operation):
    """Its inputs are the links, each leg's reload if there are reloads, and its table if there are several."""

    tables: np.ndarray
    places: Places
    profiles: np.ndarray
    """Each list's table."""
    has_reloads: bool

    def outputs(self, *inputs: Node) -> Any:
        return inputs[0].shape, self.tables.dtype.kind

    def value(self, *inputs: np.ndarray) -> np.ndarray:
        links, tables, profiles = inputs[0], self.tables, inputs[-1] if len(self.tables) > 1 else 0
        origins, destinations = self.places.origins, self.places.destinations[links]
        lengths = tables[profiles, origins, destinations]
        if self.has_reloads:
            reloads = inputs[1]
            detours = tables[profiles, origins, reloads], tables[profiles, reloads, destinations]
            lengths = np.where(reloads != NOWHERE, _sum_in_64_bits(*detours), lengths)
        is_leg = (links != np.arange(len(links))) & (origins != NOWHERE) & (destinations != NOWHERE)
        return np.where(is_leg, lengths, 0)

    def bounds(self, *inputs: Node) -> Any:
        parts = 1 + self.has_reloads
        return parts * float(self.tables.min(initial=0)), parts * float(self.tables.max(initial=0))

    def dependencies(self, *inputs: Node) -> Any:
        return [(np.arange(each.size),) * 2 for each in inputs]

    def kernel(self, place: Place) -> Any:
        return _Kernel(
            tables=read_only(self.tables),
            places=with_read_only_arrays(self.places),
            has_reloads=self.has_reloads,
            has_profiles=len(self.tables) > 1,
            links=place.any_input,
            reloads=place.inputs[self.has_reloads].values,
            profiles=place.inputs[-1].values,
            lengths=place.output,
        )

    def numbers(self) -> np.ndarray:
        return self.tables

    def with_numbers(self, numbers: np.ndarray) -> Operation:
        return attrs.evolve(self, tables=numbers)
