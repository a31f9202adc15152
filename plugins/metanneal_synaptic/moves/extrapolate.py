"""A momentum move, which continues the recent change of all weights."""

from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.parts import Move, Now, Random, Setup, whole
from metanneal_synaptic.moves.common import MAX_STEP, Grid, grid_of
from metanneal_synaptic.spaces import Weights

_REACH, _FURTHER, _NEARER = 0.7, 1.2, 0.6
_MEMORY = 0.5


class _FollowTrend(NamedTuple):
    grid: Grid
    previous: np.ndarray
    trend: np.ndarray
    proposal: np.ndarray
    reach: np.ndarray

    def propose(self, state: np.ndarray, now: Now, rng: Random) -> np.ndarray:
        for position in range(len(state)):
            value = state[position]
            self.trend[position] = _MEMORY * self.trend[position] + value - self.previous[position]
            self.previous[position] = value
            self.proposal[position] = self.grid.nearest(
                position, value + self.reach[0] * self.trend[position]
            )
        return self.proposal

    def feedback(self, change: np.ndarray, accepted: bool) -> None:
        self.reach[0] = min(self.reach[0] * (_FURTHER if accepted else _NEARER), MAX_STEP) + 1e-9


@attrs.frozen
class Extrapolate(Move):
    """Carries all weights further the way that they have lately gone. Mix it with one_weight.

    It does best at regular intervals: `every` as many steps as there are weights.
    """

    every: int | None = attrs.field(default=None, validator=whole(2, optional=True))

    space_type = Weights

    def kernel(self, setup: Setup) -> Any:
        state = setup.state
        return _FollowTrend(grid_of(setup.space), state.copy(), 0 * state, state.copy(), np.array([_REACH]))
