"""Random moves on a network's weights."""

import math
from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from metanneal.parts import Move, Now, Random, Setup, number, unsigned
from metanneal_synaptic.kernels.wiring import Change
from metanneal_synaptic.moves.common import MAX_STEP, Grid, as_anisotropy, as_visiting, grid_of
from metanneal_synaptic.spaces import Weights

_ANOTHER = (0, 1, -1, 0)
"""From position level + 1, the two other ternary levels."""
_GROWTH, _SHRINKAGE = 1.15, 0.87


class _JumpInTurn(NamedTuple):
    """A weight that moved goes on the same way, and one that was refused turns round.

    That carries weights along narrow valleys, where a walk without memory only wavers.
    """

    visiting: Any
    anisotropy: Any
    grid: Grid
    sizes: np.ndarray
    headings: np.ndarray
    positions: np.ndarray
    cursor: np.ndarray
    jump: np.ndarray

    def propose(self, state: np.ndarray, now: Now, rng: Random) -> Change:
        turn = self.cursor[0]
        self.cursor[0] = turn + 1 if turn + 1 < len(self.positions) else 0
        position = int(self.positions[unsigned(turn)])
        at = unsigned(position)
        value, size, notch, draw = (
            state[at],
            self.sizes[at],
            self.grid.notches[at],
            self.visiting.draw(now, rng),
        )
        if self.headings[at]:
            draw = math.copysign(draw, self.headings[at])
        self.jump[0] = jump = size * draw + self.anisotropy.shift(value, size)
        if notch and self.grid.most == 1:
            return position, notch * _ANOTHER[int(np.rint(value / notch)) + 1 + rng.below(2)]
        return position, self.grid.nearest(position, value + math.copysign(max(abs(jump), notch), jump))

    def feedback(self, change: Change, accepted: bool) -> None:
        at = unsigned(change[0])
        self.sizes[at] = min(self.sizes[at] * (_GROWTH if accepted else _SHRINKAGE), MAX_STEP) + 1e-9
        self.headings[at] = self.jump[0] if accepted else -self.jump[0]


@attrs.frozen
class OneWeight(Move):
    """Moves each weight in turn, by a step size of its own that adapts. The change is (position, value)."""

    visiting: Any = attrs.field(default="steady", converter=as_visiting)
    anisotropy: Any = attrs.field(default="isotropic", converter=as_anisotropy)
    step_size: float = attrs.field(default=0.1, validator=number(above=0))

    kind: ClassVar[str] = "weight"
    space_type = Weights

    def positions(self, space: Weights) -> np.ndarray:
        return np.arange(space.size)

    def kernel(self, setup: Setup) -> Any:
        return _JumpInTurn(
            visiting=self.visiting.kernel(),
            anisotropy=self.anisotropy.kernel(),
            grid=grid_of(setup.space),
            sizes=np.full(setup.space.size, self.step_size),
            headings=np.zeros(setup.space.size),
            positions=self.positions(setup.space),
            cursor=np.zeros(1, np.int64),
            jump=np.zeros(1),
        )


class Thresholds(OneWeight):
    """Moves only the outputs' biases."""

    def positions(self, space: Weights) -> np.ndarray:
        return space.wiring.starts[space.wiring.first_output : -1].copy()
