"""A move of one weight, so that threshold units can be trained by their weights as well as by their choice."""

import math
from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from metanneal.parts import Move, Now, Random, Setup
from metanneal_constructive.spaces import HiddenLayer
from metanneal_constructive.state.changes import Slots, copy_into
from metanneal_constructive.state.layout import weights_of


class _Kernel(NamedTuple):
    slots: Slots
    change: np.ndarray

    def possible(self, state: np.ndarray) -> bool:
        return self.slots.unit_count() > 0

    def propose(self, state: np.ndarray, now: Now, rng: Random) -> np.ndarray:
        slot = self.slots.used[rng.below(self.slots.unit_count())]
        copy_into(state[slot], self.change)
        self.change[-1] = slot
        weights, squares = weights_of(self.change), 1e-30
        for weight in weights:
            squares += weight * weight
        for term in range(len(weights)):  # Their scale means nothing to the unit, and would drift.
            weights[term] /= math.sqrt(squares)
        weights[rng.below(len(weights))] += rng.normal() * 30.0 ** -rng.uniform()
        return self.change


@attrs.frozen
class Weight(Move):
    """Changes one weight of a unit, by a random share of the norm of its weights."""

    kind: ClassVar[str] = "unit"
    space_type = HiddenLayer

    def kernel(self, setup: Setup) -> Any:
        return _Kernel(setup.space_kernel, np.zeros(setup.state.shape[1] + 1))
