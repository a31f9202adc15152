"""The default move, which changes one weight at a time."""

import math
from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from metanneal.parts import Move, Now, Random, Setup, number, unsigned
from metanneal_synaptic.kernels.wiring import Change
from metanneal_synaptic.moves.common import MAX_STEP, as_anisotropy, as_visiting
from metanneal_synaptic.spaces import Weights

_TERNARY_CYCLE = (0, 1, -1, 0)
"""The two entries from index `level + 1` are the ternary levels other than `level`."""
_STEP_GROWTH, _STEP_SHRINKAGE = 1.15, 0.87


class _OneWeightKernel(NamedTuple):
    """A weight keeps its direction after an accepted proposal, and reverses it after a rejected one.

    This makes progress along narrow valleys of the cost, where a memoryless random walk is slow.
    """

    visiting: Any
    anisotropy: Any
    grid: Any
    step_sizes: np.ndarray
    directions: np.ndarray
    positions: np.ndarray
    cursor: np.ndarray
    jump: np.ndarray

    def propose(self, state: np.ndarray, now: Now, rng: Random) -> Change:
        index = self.cursor[0]
        self.cursor[0] = index + 1 if index + 1 < len(self.positions) else 0
        position = int(self.positions[unsigned(index)])
        at = unsigned(position)
        value, size, grid_step, draw = (
            state[at],
            self.step_sizes[at],
            self.grid.grid_steps[at],
            self.visiting.draw(now, rng),
        )
        if self.directions[at]:
            draw = math.copysign(draw, self.directions[at])
        self.jump[0] = jump = size * draw + self.anisotropy.shift(value, size)
        if grid_step and self.grid.max_level == 1:
            return position, grid_step * _TERNARY_CYCLE[int(np.rint(value / grid_step)) + 1 + rng.below(2)]
        return position, value + math.copysign(max(abs(jump), grid_step), jump)

    def feedback(self, change: Change, accepted: bool) -> None:
        at = unsigned(change[0])
        self.step_sizes[at] = (
            min(self.step_sizes[at] * (_STEP_GROWTH if accepted else _STEP_SHRINKAGE), MAX_STEP) + 1e-9
        )
        self.directions[at] = self.jump[0] if accepted else -self.jump[0]


@attrs.frozen
class OneWeight(Move):
    """Changes each weight in turn, with its own adaptive step size. The change is (position, value)."""

    visiting: Any = attrs.field(default="steady", converter=as_visiting)
    anisotropy: Any = attrs.field(default="isotropic", converter=as_anisotropy)
    step_size: float = attrs.field(default=0.1, validator=number(above=0))

    kind: ClassVar[str] = "weight"
    space_type = Weights

    def positions(self, space: Weights) -> np.ndarray:
        return np.arange(space.size)

    def kernel(self, setup: Setup) -> Any:
        return _OneWeightKernel(
            visiting=self.visiting.kernel(),
            anisotropy=self.anisotropy.kernel(),
            grid=setup.space_kernel,
            step_sizes=np.full(setup.space.size, self.step_size),
            directions=np.zeros(setup.space.size),
            positions=self.positions(setup.space),
            cursor=np.zeros(1, np.int64),
            jump=np.zeros(1),
        )


class Thresholds(OneWeight):
    """Changes only the output biases, which set the decision thresholds."""

    def positions(self, space: Weights) -> np.ndarray:
        return space.wiring.starts[space.wiring.first_output : -1].copy()
