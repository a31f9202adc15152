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
    notches: np.ndarray
    most: float

    def nearest(self, position: int, value: float) -> float:
        notch = self.notches[unsigned(position)]
        return min(max(np.rint(value / notch), -self.most), self.most) * notch if notch else value


def grid_of(space: Weights) -> Grid:
    return Grid(space.notches, float(GRIDS[space.grid] or math.inf))
