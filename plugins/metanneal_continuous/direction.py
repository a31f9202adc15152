"""A move that learns from the chain's history: the directions of a valley, and the centre of a funnel.

A jump is `mixture @ axes`, for a random mixture of length 1. Each verdict stretches or squeezes the axes
along that jump, and a run of accepted jumps that point the same way stretches them along its path.
"""

import math
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal.parts import Now, Random, Setup, compiled, copy_state
from metanneal_continuous.walls import HIGH, LOW, MARGIN, BoxMove, bounce, is_learning, share, walls_of

MOST_VARIABLES = 2000
_SIZE_RATE, _STRETCH_RATE, _SQUEEZE_RATE, _PATH_RATE = 1.6, 1.3, 2.0, 0.35
_ACCEPTANCE, _PULLED_ACCEPTANCE = 0.16, 0.1
_PULLED_SHAPE_RATE = 0.15  # A pulled chain roams a rugged funnel, whose verdicts say little of its shape.
_STEPS_REMEMBERED = 50  # By the centre, for each variable.
# The rows of a kernel's `vectors`.
_MIXTURE, _JUMP, _PATH, _ALONG_PATH, _CENTRE = range(5)


def _combine(weights: np.ndarray, axes: np.ndarray, into: np.ndarray) -> None:
    for column in range(len(into)):
        into[column] = 0.0
    for row in range(len(weights)):
        weight, axis = weights[row], axes[row]
        for column in range(len(into)):
            into[column] += weight * axis[column]


def _stretch(axes: np.ndarray, scale: float, rate: float, mixture: np.ndarray, jump: np.ndarray) -> None:
    for row in range(len(mixture)):
        weight, axis = rate * mixture[row], axes[row]
        for column in range(len(jump)):
            axis[column] = scale * (axis[column] + weight * jump[column])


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
    squares = 1e-300
    for value in mixture:
        squares += value * value
    for at in range(len(free)):
        mixture[at] *= 1 / math.sqrt(squares)
    _combine(mixture, axes, jump)
    recency = 1 / min(1 + step / 3, _STEPS_REMEMBERED * len(free))
    for at in range(len(free)):
        start, widths = point[free[at]], jump[at]
        if pull:
            centre[at] += recency * start - recency * centre[at]
            start += pull * centre[at] - pull * start
        if abs(widths) > 1:
            widths = (widths + 1) % 2 - 1
        point[free[at]] = bounce(start, widths, walls[at, LOW], walls[at, HIGH], walls[at, MARGIN])


@compiled
def _learn(surprise: float, shape_rate: float, vectors: np.ndarray, axes: np.ndarray) -> None:
    """`surprise` is the verdict, 1 or 0, less the share of jumps that should be accepted."""
    mixture, jump, path, along_path = vectors[_MIXTURE], vectors[_JUMP], vectors[_PATH], vectors[_ALONG_PATH]
    size = len(axes)
    # Axes that shrank to nothing could never grow again.
    scale = 1 + surprise * _SIZE_RATE / (1 + size / 2) if abs(jump[0]) + abs(jump[-1]) > 1e-290 else 2.0
    rate = shape_rate * surprise * (_STRETCH_RATE if surprise > 0 else _SQUEEZE_RATE) / (size + 2)
    _stretch(axes, scale, rate, mixture, jump)
    if surprise > 0:
        fading = 2 / (size + 2)
        for at in range(size):
            path[at] = (1 - fading) * path[at] + math.sqrt(fading * (2 - fading)) * mixture[at]
        _combine(path, axes, along_path)
        rate = shape_rate * _PATH_RATE * size / (size * size + 6)
        _stretch(axes, 1 - rate / size, rate, path, along_path)
    # A variable that the cost hardly feels would have its jumps grow without end.
    for column in range(size):
        if abs(jump[column]) > 0.5:
            for row in range(size):
                axes[row, column] *= 0.5 / abs(jump[column])


class _DirectionKernel(NamedTuple):
    free: np.ndarray
    walls: np.ndarray
    pull: float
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
        for at in range(len(mixture)):
            mixture[at] = rng.uniform() - 0.5
        copy_state(state, self.proposal)
        self.is_pulled[0] = self.adapts[0] and self.pull > 0 and now.progress < self.pull_until
        _land(
            self.proposal,
            self.pull if self.is_pulled[0] else 0.0,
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
            _learn((1.0 if accepted else 0.0) - acceptance, shape_rate, self.vectors, self.axes)


@attrs.frozen(eq=False, kw_only=True)
class Direction(BoxMove):
    """Moves all variables together, along directions that it learns from the chain's history.

    `step` is the first length of a jump, in the variables' own units; by default 0.3 of each range.
    With a `pull`, jumps set out from that share of the way to the mean of the chain's recent states,
    which evens out the ripples of a rugged funnel. It acts for the share `pull_until` of the run.
    """

    pull: float = attrs.field(default=0.0, validator=share())
    pull_until: float = attrs.field(default=0.5, validator=share())

    def check_fits(self, space: Any) -> None:
        super().check_fits(space)
        if len(space.free) > MOST_VARIABLES:
            raise InputError(
                f"continuous.direction keeps a square matrix, so it takes up to {MOST_VARIABLES:,} free "
                f"variables, not {len(space.free):,}. Use continuous.coordinate or continuous.vector."
            )

    def kernel(self, setup: Setup) -> Any:
        box = setup.space
        vectors = np.zeros((5, len(box.free)))
        vectors[_CENTRE] = setup.state[box.free]
        return _DirectionKernel(
            free=box.free,
            walls=walls_of(box),
            pull=self.pull,
            pull_until=self.pull_until,
            axes=np.diag(self.first_steps(box, 0.3).clip(max=1e100)),
            vectors=vectors,
            proposal=setup.state.copy(),
            on_trial=np.zeros(1, np.bool_),
            adapts=np.zeros(1, np.bool_),
            is_pulled=np.zeros(1, np.bool_),
        )
