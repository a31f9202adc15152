"""A momentum move, which continues the recent change of all weights."""

from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.parts import Move, Now, Random, Setup, whole
from metanneal_synaptic.moves.common import MAX_STEP
from metanneal_synaptic.spaces import Weights

_INITIAL_FACTOR, _FACTOR_GROWTH, _FACTOR_SHRINKAGE = 0.7, 1.2, 0.6
_TREND_DECAY = 0.5


class _ExtrapolateKernel(NamedTuple):
    previous: np.ndarray
    trend: np.ndarray
    proposal: np.ndarray
    factor: np.ndarray

    def propose(self, state: np.ndarray, now: Now, rng: Random) -> np.ndarray:
        for position in range(len(state)):
            value = state[position]
            self.trend[position] = _TREND_DECAY * self.trend[position] + value - self.previous[position]
            self.previous[position] = value
            self.proposal[position] = value + self.factor[0] * self.trend[position]
        return self.proposal

    def feedback(self, change: np.ndarray, accepted: bool) -> None:
        self.factor[0] = (
            min(self.factor[0] * (_FACTOR_GROWTH if accepted else _FACTOR_SHRINKAGE), MAX_STEP) + 1e-9
        )


@attrs.frozen
class Extrapolate(Move):
    """Moves all weights further in the direction of their recent change. Combine it with one_weight.

    It works best at regular intervals: set `every` to the number of weights.
    """

    every: int | None = attrs.field(default=None, validator=whole(2, optional=True))

    space_type = Weights

    def kernel(self, setup: Setup) -> Any:
        state = setup.state
        return _ExtrapolateKernel(state.copy(), 0 * state, state.copy(), np.array([_INITIAL_FACTOR]))
