"""The length of the leg that leaves each cell of a lists variable."""

from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.parts import unsigned
from metanneal_modeling.expressions.nodes import Node
from metanneal_modeling.expressions.procedures import Placement, Procedure, read_only
from metanneal_modeling.program.memory import Memory

NOWHERE = -1
"""The place of a list's start or end where it has no depot. Legs from and to there have length 0."""


class Places(NamedTuple):
    """For each cell, the number that it stands for when a leg leaves it, and when one arrives."""

    origins: np.ndarray
    destinations: np.ndarray


class _Kernel(NamedTuple):
    table: np.ndarray
    places: Places
    links: int
    first: int
    values: np.ndarray

    def run(self, memory: Memory, count: int, fresh: bool) -> int:
        origins, destinations = self.places.origins, self.places.destinations
        for changed in memory.dirty_in(0):
            cell = changed - self.links
            if 0 <= cell < len(origins):
                following = memory.new[unsigned(changed)]
                origin, destination = origins[unsigned(cell)], destinations[unsigned(following)]
                is_leg = following != cell and min(origin, destination) != NOWHERE
                length = self.table[unsigned(origin), unsigned(destination)] if is_leg else 0
                self.values[unsigned(self.first + cell)] = length
                count = memory.mark(self.first + cell, count)
        return count


@attrs.frozen(eq=False)
class Legs(Procedure):
    table: np.ndarray
    places: Places

    def value(self, *inputs: np.ndarray) -> np.ndarray:
        (links,) = inputs
        origins, destinations = self.places.origins, self.places.destinations[links]
        is_leg = (links != np.arange(len(links))) & (origins != NOWHERE) & (destinations != NOWHERE)
        return np.where(is_leg, self.table[origins, destinations], 0)

    def kernel(self, placement: Placement, memory: Memory) -> Any:
        values = memory.new_reals if self.table.dtype.kind == "f" else memory.new
        places = Places(*map(read_only, self.places))
        return _Kernel(read_only(self.table), places, placement.input_first(0), placement.first, values)


def legs_node(links: Node, legs: Legs) -> Node:
    node = Node("procedure", [links], legs, links.shape, legs.table.dtype.kind)
    low, high = float(min(legs.table.min(), 0)), float(max(legs.table.max(), 0))
    node.bounds, node.has_infinite_data = (np.array(low), np.array(high)), high - low == np.inf
    return node
