"""Random moves on a network's weights."""

import math
from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from metanneal.learning import GRIDS
from metanneal.parts import Anisotropy, Move, Now, Random, Setup, Visiting, number, resolve, unsigned, whole
from metanneal_synaptic.cache import Change
from metanneal_synaptic.spaces import Weights

_LARGEST_STEP = 4.0
_ANOTHER = (0, 1, -1, 0)
"""From position level + 1, the two other ternary levels."""
_GROWTH, _SHRINKAGE = 1.15, 0.87
_REACH, _FURTHER, _NEARER = 0.7, 1.2, 0.6
_MEMORY = 0.5


def _visiting(given: Any) -> Any:
    return resolve(given, "visiting", Visiting, prefer="synaptic")


def _anisotropy(given: Any) -> Any:
    return resolve(given, "anisotropies", Anisotropy, prefer="synaptic")


class _Grid(NamedTuple):
    notches: np.ndarray
    most: float

    def nearest(self, position: int, value: float) -> float:
        notch = self.notches[unsigned(position)]
        return min(max(np.rint(value / notch), -self.most), self.most) * notch if notch else value


def _grid(space: Weights) -> _Grid:
    return _Grid(space.notches, float(GRIDS[space.grid] or math.inf))


class _JumpEverywhere(NamedTuple):
    visiting: Any
    anisotropy: Any
    grid: _Grid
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
    """The thesis's move: every weight jumps at once, by `step_size` times a draw.

    The step size is multiplied by `decay` at each reanneal, and swings by a factor of `swing` in `waves`.
    """

    visiting: Any = attrs.field(default="gaussian", converter=_visiting)
    anisotropy: Any = attrs.field(default="isotropic", converter=_anisotropy)
    step_size: float = attrs.field(default=0.01, validator=number(above=0))
    decay: float = attrs.field(default=0.1, validator=number(above=0))
    swing: float = attrs.field(default=1.0, validator=number(at_least=1))
    waves: int = attrs.field(default=5, validator=whole(1, 250))

    space_type = Weights

    def kernel(self, setup: Setup) -> Any:
        parts = self.visiting.kernel(), self.anisotropy.kernel(), _grid(setup.space)
        return _JumpEverywhere(*parts, self.step_size, self.decay, self.swing, self.waves, setup.state.copy())


class _JumpInTurn(NamedTuple):
    """A weight that moved goes on the same way, and one that was refused turns round.

    That carries weights along narrow valleys, where a walk without memory only wavers.
    """

    visiting: Any
    anisotropy: Any
    grid: _Grid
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
        self.sizes[at] = min(self.sizes[at] * (_GROWTH if accepted else _SHRINKAGE), _LARGEST_STEP) + 1e-9
        self.headings[at] = self.jump[0] if accepted else -self.jump[0]


@attrs.frozen
class OneWeight(Move):
    """Moves each weight in turn, by a step size of its own that adapts. The change is (position, value)."""

    visiting: Any = attrs.field(default="steady", converter=_visiting)
    anisotropy: Any = attrs.field(default="isotropic", converter=_anisotropy)
    step_size: float = attrs.field(default=0.1, validator=number(above=0))

    kind: ClassVar[str] = "weight"
    space_type = Weights

    def positions(self, space: Weights) -> np.ndarray:
        return np.arange(space.size)

    def kernel(self, setup: Setup) -> Any:
        return _JumpInTurn(
            visiting=self.visiting.kernel(),
            anisotropy=self.anisotropy.kernel(),
            grid=_grid(setup.space),
            sizes=np.full(setup.space.size, self.step_size),
            headings=np.zeros(setup.space.size),
            positions=self.positions(setup.space),
            cursor=np.zeros(1, np.int64),
            jump=np.zeros(1),
        )


class _FollowTrend(NamedTuple):
    grid: _Grid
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
        self.reach[0] = min(self.reach[0] * (_FURTHER if accepted else _NEARER), _LARGEST_STEP) + 1e-9


@attrs.frozen
class Extrapolate(Move):
    """Carries all weights further the way that they have lately gone. Mix it with one_weight.

    It does best at regular intervals: `every` as many steps as there are weights.
    """

    every: int | None = attrs.field(default=None, validator=whole(2, optional=True))

    space_type = Weights

    def kernel(self, setup: Setup) -> Any:
        state = setup.state
        return _FollowTrend(_grid(setup.space), state.copy(), 0 * state, state.copy(), np.array([_REACH]))


class Thresholds(OneWeight):
    """Moves only the outputs' biases."""

    def positions(self, space: Weights) -> np.ndarray:
        return space.wiring.starts[space.wiring.first_output : -1].copy()
