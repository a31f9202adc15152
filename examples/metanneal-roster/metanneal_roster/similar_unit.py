"""A topology move. Rosters have no use for it; it is for `constructive.hidden_layer`."""

from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from metanneal.parts import Move, Now, Random, Setup, whole
from metanneal_constructive.extending import candidate_of


class SimilarUnitKernel(NamedTuple):
    slots: Any
    pool: np.ndarray
    neighbours: np.ndarray
    change: np.ndarray

    def possible(self, state: np.ndarray) -> bool:
        return self.slots.unit_count() > 0

    def propose(self, state: np.ndarray, now: Now, rng: Random) -> np.ndarray:
        slot = self.slots.used[rng.below(self.slots.unit_count())]
        near = self.neighbours[candidate_of(state[slot])]
        for at, value in enumerate(self.pool[near[rng.below(len(near))]]):
            self.change[at] = value
        self.change[-1] = slot
        return self.change


@attrs.frozen
class SimilarUnit(Move):
    """Replaces a unit by one of the `nearest` candidates that split the rows most like it."""

    nearest: int = attrs.field(default=30, validator=whole(1))
    kind: ClassVar[str] = "unit"

    def kernel(self, setup: Setup) -> Any:
        units, outputs = setup.space.pool_units, setup.space.pool_outputs
        neighbours = np.argsort(-np.abs(outputs @ outputs.T), axis=1, kind="stable")[:, : self.nearest + 1]
        return SimilarUnitKernel(setup.space_kernel, units, neighbours.copy(), np.zeros(units.shape[1] + 1))
