"""The thesis's move, which changes every weight at once."""

import math
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.parts import Move, Now, Random, Setup, number, whole
from metanneal_synaptic.moves.common import Grid, as_anisotropy, as_visiting, grid_of
from metanneal_synaptic.spaces import Weights


class _AllWeightsKernel(NamedTuple):
    visiting: Any
    anisotropy: Any
    grid: Grid
    step_size: float
    decay: float
    swing: float
    waves: int
    proposal: np.ndarray

    def propose(self, state: np.ndarray, now: Now, rng: Random) -> np.ndarray:
        size = self.size(now)
        for position in range(len(state)):
            value = state[position]
            moved = value + size * self.visiting.draw(now, rng) + self.anisotropy.shift(value, size)
            self.proposal[position] = self.grid.nearest(position, moved)
        return self.proposal

    def size(self, now: Now) -> float:
        wave = math.sin(2 * math.pi * self.waves * now.progress)
        return self.step_size * self.decay**now.reanneals * self.swing**wave


@attrs.frozen
class AllWeights(Move):
    """The thesis's move: every weight changes at once, by `step_size` times a draw from `visiting`.

    The step size is multiplied by `decay` at each reanneal. It also oscillates by a factor of `swing`,
    `waves` times during the run.
    """

    visiting: Any = attrs.field(default="gaussian", converter=as_visiting)
    anisotropy: Any = attrs.field(default="isotropic", converter=as_anisotropy)
    step_size: float = attrs.field(default=0.01, validator=number(above=0))
    decay: float = attrs.field(default=0.1, validator=number(above=0))
    swing: float = attrs.field(default=1.0, validator=number(at_least=1))
    waves: int = attrs.field(default=5, validator=whole(1, 250))

    space_type = Weights

    def kernel(self, setup: Setup) -> Any:
        parts = self.visiting.kernel(), self.anisotropy.kernel(), grid_of(setup.space)
        return _AllWeightsKernel(
            *parts, self.step_size, self.decay, self.swing, self.waves, setup.state.copy()
        )
