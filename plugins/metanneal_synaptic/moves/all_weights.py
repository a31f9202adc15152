"""The thesis's move, which changes every weight at once."""

import math
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.parts import Move, Now, Random, Setup, number, whole
from metanneal_synaptic.moves.common import as_anisotropy, as_visiting
from metanneal_synaptic.spaces import Weights


class _OneByOne(NamedTuple):
    visiting: Any

    def draw_many(self, jumps: np.ndarray, now: Now, rng: Random) -> None:
        for index in range(len(jumps)):
            jumps[index] = self.visiting.draw(now, rng)


class _AllWeightsKernel(NamedTuple):
    draw_many: Any
    anisotropy: Any
    step_size: float
    decay: float
    swing: float
    waves: int
    proposal: np.ndarray

    def propose(self, state: np.ndarray, now: Now, rng: Random) -> np.ndarray:
        size, proposal = self.size(now), self.proposal
        self.draw_many(proposal, now, rng)
        for position in range(len(state)):
            value = state[position]
            proposal[position] = value + size * proposal[position] + self.anisotropy.shift(value, size)
        return proposal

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
        visiting = self.visiting.kernel()
        draw_many = getattr(visiting, "draw_many", _OneByOne(visiting).draw_many)
        anisotropy = self.anisotropy.kernel()
        return _AllWeightsKernel(
            draw_many, anisotropy, self.step_size, self.decay, self.swing, self.waves, setup.state.copy()
        )
