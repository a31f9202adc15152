"""What the random moves share: rounding to the weight grid, a step limit and parameter converters."""

import math
from typing import Any, NamedTuple

import numpy as np

from metanneal.learning import GRIDS
from metanneal.parts import Anisotropy, Visiting, resolve, unsigned
from metanneal_synaptic.spaces import Weights

MAX_STEP = 4.0


def as_visiting(given: Any) -> Any:
    return resolve(given, "visiting", Visiting, prefer="synaptic")


def as_anisotropy(given: Any) -> Any:
    return resolve(given, "anisotropies", Anisotropy, prefer="synaptic")


class Grid(NamedTuple):
    """The values allowed for int8 or ternary weights: multiples of a step, up to `max_level` of them."""

    grid_steps: np.ndarray
    """For each position in the state; 0 if it may take any value."""
    max_level: float

    def nearest(self, position: int, value: float) -> float:
        grid_step = self.grid_steps[unsigned(position)]
        return (
            min(max(np.rint(value / grid_step), -self.max_level), self.max_level) * grid_step
            if grid_step
            else value
        )


def grid_of(space: Weights) -> Grid:
    return Grid(space.grid_steps, float(GRIDS[space.grid] or math.inf))
