"""A move that learns from the chain's history: the directions of a valley, and the centre of a funnel.

A jump is `axes @ mixture`, for a random mixture of length 1. Each verdict stretches or squeezes the axes
along that jump, and a run of accepted jumps that point the same way stretches them along its path.
"""

import math
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal.parts import Now, Random, Setup, compiled, copy_state, reorder_sums, unsigned
from metanneal_continuous.walls import HIGH, LOW, MARGIN, BoxMove, bounce, is_learning, walls_of

MOST_VARIABLES = 2000
_SIZE_RATE, _STRETCH_RATE, _SQUEEZE_RATE, _PATH_RATE = 1.6, 1.3, 2.0, 0.35
_ACCEPTANCE, _PULLED_ACCEPTANCE = 0.16, 0.1
_PULL = 0.7
_PULLED_SHAPE_RATE = 0.15  # A pulled chain roams a rugged funnel, whose verdicts say little of its shape.
_STEPS_REMEMBERED = 50  # By the centre, for each variable.
_LANES = 4  # Axes and vectors are padded with zeros to a multiple of this, so loops have no remainder.
# The rows of a kernel's `vectors`.
_MIXTURE, _JUMP, _PATH, _ALONG_PATH, _CENTRE = range(5)


@reorder_sums
def _combine(axes: np.ndarray, weights: np.ndarray, into: np.ndarray) -> None:
    """Four rows at once, because a lone short sum spends its time waiting for its last addition."""
    for block in range(len(axes) // _LANES):
        row, first, second, third, fourth = _LANES * block, 0.0, 0.0, 0.0, 0.0
        for column in range(len(weights)):
            first += axes[row, column] * weights[column]
            second += axes[row + 1, column] * weights[column]
            third += axes[row + 2, column] * weights[column]
            fourth += axes[row + 3, column] * weights[column]
        into[row], into[row + 1], into[row + 2], into[row + 3] = first, second, third, fourth


@reorder_sums
def _stretch(axes: np.ndarray, scale: float, rate: float, mixture: np.ndarray, jump: np.ndarray) -> None:
    for row in range(len(axes)):
        weight = scale * rate * jump[row]
        for column in range(len(mixture)):
            axes[row, column] = scale * axes[row, column] + weight * mixture[column]


@reorder_sums
def _normalise(vector: np.ndarray) -> None:
    squares = 1e-300
    for at in range(len(vector)):
        squares += vector[at] * vector[at]
    factor = 1 / math.sqrt(squares)
    for at in range(len(vector)):
        vector[at] *= factor


@compiled
def _land(
    point: np.ndarray,
    pull: float,
    step: int,
    vectors: np.ndarray,
    axes: np.ndarray,
    free: np.ndarray,
    walls: np.ndarray,
) -> None:
    mixture, jump, centre = vectors[_MIXTURE], vectors[_JUMP], vectors[_CENTRE]
    _normalise(mixture)
    _combine(axes, mixture, jump)
    recency = 1 / min(1 + step / 3, _STEPS_REMEMBERED * len(free))
    for at in range(len(free)):
        index = unsigned(free[at])
        start, low, high, margin = point[index], walls[at, LOW], walls[at, HIGH], walls[at, MARGIN]
        if pull:
            centre[at] += recency * start - recency * centre[at]
            start += pull * centre[at] - pull * start
        landed = start + jump[at] * (high - low)
        if margin or not low < landed < high:
            widths = (jump[at] + 1) % 2 - 1 if abs(jump[at]) > 1 else jump[at]
            landed = bounce(start, widths, low, high, margin)
        point[index] = landed


@compiled
def _learn(surprise: float, shape_rate: float, size: int, vectors: np.ndarray, axes: np.ndarray) -> None:
    """`surprise` is the verdict, 1 or 0, less the share of jumps that should be accepted."""
    mixture, jump, path, along_path = vectors[_MIXTURE], vectors[_JUMP], vectors[_PATH], vectors[_ALONG_PATH]
    # Axes that shrank to nothing could never grow again.
    scale = 1 + surprise * _SIZE_RATE / (1 + size / 2) if abs(jump[0]) + abs(jump[size - 1]) > 1e-290 else 2.0
    rate = shape_rate * surprise * (_STRETCH_RATE if surprise > 0 else _SQUEEZE_RATE) / (size + 2)
    _stretch(axes, scale, rate, mixture, jump)
    if surprise > 0:
        fading = 2 / (size + 2)
        for at in range(size):
            path[at] = (1 - fading) * path[at] + math.sqrt(fading * (2 - fading)) * mixture[at]
        _combine(axes, path, along_path)
        rate = shape_rate * _PATH_RATE * size / (size * size + 6)
        _stretch(axes, 1 - rate / size, rate, path, along_path)
    # A variable that the cost hardly feels would have its jumps grow without end.
    for row in range(size):
        if abs(jump[row]) > 0.5:
            for column in range(size):
                axes[row, column] *= 0.5 / abs(jump[row])


class _DirectionKernel(NamedTuple):
    free: np.ndarray
    walls: np.ndarray
    pull_until: float
    axes: np.ndarray
    vectors: np.ndarray
    proposal: np.ndarray
    on_trial: np.ndarray
    adapts: np.ndarray
    """Set by the first verdict. With `adapt=False` none comes, and the move stays symmetric."""
    is_pulled: np.ndarray

    def possible(self, state: np.ndarray) -> bool:
        return len(self.free) > 0

    def propose(self, state: np.ndarray, now: Now, rng: Random) -> np.ndarray:
        mixture = self.vectors[_MIXTURE]
        for at in range(len(self.free)):
            mixture[at] = rng.uniform() - 0.5
        copy_state(state, self.proposal)
        self.is_pulled[0] = self.adapts[0] and now.progress < self.pull_until
        _land(
            self.proposal,
            _PULL if self.is_pulled[0] else 0.0,
            now.step,
            self.vectors,
            self.axes,
            self.free,
            self.walls,
        )
        self.on_trial[0] = is_learning(now)
        return self.proposal

    def feedback(self, change: np.ndarray, accepted: bool) -> None:
        self.adapts[0] = True
        if self.on_trial[0]:
            acceptance, shape_rate = (
                (_PULLED_ACCEPTANCE, _PULLED_SHAPE_RATE) if self.is_pulled[0] else (_ACCEPTANCE, 1.0)
            )
            _learn(
                (1.0 if accepted else 0.0) - acceptance, shape_rate, len(self.free), self.vectors, self.axes
            )


@attrs.frozen(eq=False, kw_only=True)
class Direction(BoxMove):
    """Moves all variables together, along directions that it learns from the chain's history.

    `step` is the first length of a jump, in the variables' own units; by default 0.3 of each range.
    For the first half of the run, jumps set out from most of the way to the mean of the chain's recent
    states, which evens out the ripples of a rugged funnel.
    """

    pull_until: float = attrs.field(default=0.5, alias="_pull_until")

    def check_fits(self, space: Any) -> None:
        super().check_fits(space)
        if len(space.free) > MOST_VARIABLES:
            raise InputError(
                f"continuous.direction keeps a square matrix, so it takes up to {MOST_VARIABLES:,} free "
                f"variables, not {len(space.free):,}. Use continuous.coordinate or continuous.vector."
            )

    def kernel(self, setup: Setup) -> Any:
        box = setup.space
        size = len(box.free)
        steps = np.zeros(math.ceil(size / _LANES) * _LANES)
        steps[:size] = self.first_steps(box, 0.3).clip(max=1e100)
        vectors = np.zeros((5, len(steps)))
        vectors[_CENTRE, :size] = setup.state[box.free]
        return _DirectionKernel(
            free=box.free,
            walls=walls_of(box),
            pull_until=self.pull_until,
            axes=np.diag(steps),
            vectors=vectors,
            proposal=setup.state.copy(),
            on_trial=np.zeros(1, np.bool_),
            adapts=np.zeros(1, np.bool_),
            is_pulled=np.zeros(1, np.bool_),
        )
