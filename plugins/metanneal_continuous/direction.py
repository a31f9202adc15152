"""A move that adapts its covariance to the cost, and pulls towards the mean of the chain's recent states.

A jump is `axes @ mixture`, where `mixture` is a random unit vector. An accepted jump stretches the axes in
its direction, and a rejected one shrinks them. Accepted jumps that point the same way also stretch the axes
along their running mean, the path.
"""

import math
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal.parts import Now, Random, Setup, compiled, copy_state, reorder_sums, unsigned
from metanneal_continuous.box_moves import (
    FORGETTING,
    HIGH,
    LOW,
    MARGIN,
    REACH,
    UNIT,
    BoxMove,
    WideLeaps,
    grows_in_calibration,
    is_learning,
    jumped,
    limits_of,
    longest_step,
)

MAX_VARIABLES = 2000
_SIZE_RATE, _STRETCH_RATE, _SQUEEZE_RATE, _PATH_RATE = 1.6, 1.3, 2.0, 0.35
_ACCEPTANCE, _PULLED_ACCEPTANCE = 0.16, 0.1
_FIRST_STEP, _PULL = 0.3, 0.7
_PULLED_SHAPE_RATE = 0.15  # Slower, since acceptance in a rugged funnel says little about its shape.
_OWN_AXIS = 0.05
_STEPS_REMEMBERED = 50  # Steps per variable that the running mean of the states covers.
_LANES = 4  # Axes and vectors are padded with zeros to a multiple of this, so loops have no remainder.
# The rows of a kernel's `vectors`.
_MIXTURE, _JUMP, _PATH, _ALONG_PATH, _CENTRE, _LONGEST = range(6)


@reorder_sums
def _combine(axes: np.ndarray, weights: np.ndarray, into: np.ndarray) -> None:
    """into = axes @ weights. It sums four rows at once, since one short sum is limited by latency."""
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
def _apply_jump(
    point: np.ndarray,
    pull: float,
    step: int,
    vectors: np.ndarray,
    axes: np.ndarray,
    free: np.ndarray,
    limits: np.ndarray,
) -> None:
    mixture, jump, centre = vectors[_MIXTURE], vectors[_JUMP], vectors[_CENTRE]
    _normalise(mixture)
    _combine(axes, mixture, jump)
    recency = 1 / min(1 + step / 3, _STEPS_REMEMBERED * len(free))
    for at in range(len(free)):
        index = unsigned(free[at])
        start, low, high, margin = point[index], limits[at, LOW], limits[at, HIGH], limits[at, MARGIN]
        if pull:
            centre[at] += recency * start - recency * centre[at]
            start += pull * centre[at] - pull * start
        landed = start + jump[at] * limits[at, UNIT] * 2
        if margin or not low < landed < high:
            reach = limits[at, REACH]
            folded = (jump[at] + reach) % (2 * reach) - reach if abs(jump[at]) > reach else jump[at]
            landed = jumped(start, folded, limits, at)
        point[index] = landed


@compiled
def _adapt_axes(excess: float, shape_rate: float, size: int, vectors: np.ndarray, axes: np.ndarray) -> None:
    """`excess` is 1 for an accepted jump or 0 for a rejected one, minus the target acceptance rate."""
    mixture, jump, path, along_path = vectors[_MIXTURE], vectors[_JUMP], vectors[_PATH], vectors[_ALONG_PATH]
    # Double axes that are about to underflow, because from 0 they could never grow again.
    scale = 1 + excess * _SIZE_RATE / (1 + size / 2) if abs(jump[0]) + abs(jump[size - 1]) > 1e-290 else 2.0
    rate = shape_rate * excess * (_STRETCH_RATE if excess > 0 else _SQUEEZE_RATE) / (size + 2)
    _stretch(axes, scale, rate, mixture, jump)
    if excess > 0:
        fading = 2 / (size + 2)
        for at in range(size):
            path[at] = (1 - fading) * path[at] + math.sqrt(fading * (2 - fading)) * mixture[at]
        _combine(axes, path, along_path)
        rate = shape_rate * _PATH_RATE * size / (size * size + 6)
        _stretch(axes, 1 - rate / size, rate, path, along_path)
    # Cap the jumps, which would grow without limit for a variable that hardly affects the cost.
    for row in range(size):
        cap = 0.5 * vectors[_LONGEST, row]
        if abs(jump[row]) > cap:
            for column in range(size):
                axes[row, column] *= cap / abs(jump[row])
            # Nothing else keeps such rows from drifting parallel, which would trap the chain in a subspace.
            axes[row, row] += math.copysign(_OWN_AXIS * cap, axes[row, row])


@compiled
def _follow_values(
    state: np.ndarray,
    resets: int,
    vectors: np.ndarray,
    axes: np.ndarray,
    wide: np.ndarray,
    free: np.ndarray,
    limits: np.ndarray,
) -> None:
    """Keep wide variables' jumps and means in proportion, since their values can change by many orders of magnitude."""
    for at in wide:
        value = state[free[at]]
        longest = longest_step(value, limits, at)
        vectors[_LONGEST, at] = max(longest, FORGETTING * vectors[_LONGEST, at])
        if resets:
            axes[at, at] = _FIRST_STEP * longest
        if abs(vectors[_CENTRE, at] / 2 - value / 2) / limits[at, UNIT] > vectors[_LONGEST, at]:
            vectors[_CENTRE, at] = value


class _DirectionKernel(NamedTuple):
    free: np.ndarray
    limits: np.ndarray
    pull_until: float
    axes: np.ndarray
    vectors: np.ndarray
    proposal: np.ndarray
    awaits_feedback: np.ndarray
    adapts: np.ndarray
    """Set by the first call of `feedback`. With `adapt=False` there is none, so the move stays symmetric."""
    is_pulled: np.ndarray
    leaps: WideLeaps
    grows: int

    def possible(self, state: np.ndarray) -> bool:
        return len(self.free) > 0

    def propose(self, state: np.ndarray, now: Now, rng: Random) -> np.ndarray:
        copy_state(state, self.proposal)
        if self.adapts[0] and len(self.leaps.wide):
            if self.leaps.are_due(now, rng):
                self.leaps.leap(self.proposal, rng)
                self.awaits_feedback[0] = False
                return self.proposal
            resets = 0 if is_learning(now) else self.grows
            _follow_values(state, resets, self.vectors, self.axes, self.leaps.wide, self.free, self.limits)
        mixture = self.vectors[_MIXTURE]
        for at in range(len(self.free)):
            mixture[at] = rng.uniform() - 0.5
        self.is_pulled[0] = self.adapts[0] and now.progress < self.pull_until
        _apply_jump(
            self.proposal,
            _PULL if self.is_pulled[0] else 0.0,
            now.step,
            self.vectors,
            self.axes,
            self.free,
            self.limits,
        )
        self.awaits_feedback[0] = is_learning(now)
        return self.proposal

    def feedback(self, change: np.ndarray, accepted: bool) -> None:
        self.adapts[0] = True
        if self.awaits_feedback[0]:
            acceptance, shape_rate = (
                (_PULLED_ACCEPTANCE, _PULLED_SHAPE_RATE) if self.is_pulled[0] else (_ACCEPTANCE, 1.0)
            )
            _adapt_axes(
                (1.0 if accepted else 0.0) - acceptance, shape_rate, len(self.free), self.vectors, self.axes
            )


@attrs.frozen(eq=False, kw_only=True)
class Direction(BoxMove):
    """Moves all variables together, along directions that it learns from the chain's history.

    `step` is the first length of a jump, in the variables' own units; by default 0.3 of each range.
    For the first half of the run, each jump starts from a point pulled most of the way to the mean of the
    chain's recent states, which averages out the local minima of a rugged funnel.
    """

    pull_until: float = attrs.field(default=0.5, alias="_pull_until")

    def check_fits(self, space: Any) -> None:
        super().check_fits(space)
        if len(space.free) > MAX_VARIABLES:
            raise InputError(
                f"continuous.direction stores a square matrix, so it supports up to {MAX_VARIABLES:,} free "
                f"variables, not {len(space.free):,}. Use continuous.coordinate or continuous.vector."
            )

    def kernel(self, setup: Setup) -> Any:
        box = setup.space
        size, limits = len(box.free), limits_of(box)
        steps = np.zeros(math.ceil(size / _LANES) * _LANES)
        steps[:size] = self.first_steps(setup, _FIRST_STEP).clip(max=1e100 * limits[:, REACH])
        vectors = np.zeros((6, len(steps)))
        vectors[_CENTRE, :size] = setup.state[box.free]
        vectors[_LONGEST, :size] = limits[:, REACH]
        return _DirectionKernel(
            free=box.free,
            limits=limits,
            pull_until=self.pull_until,
            axes=np.diag(steps),
            vectors=vectors,
            proposal=setup.state.copy(),
            awaits_feedback=np.zeros(1, np.bool_),
            adapts=np.zeros(1, np.bool_),
            is_pulled=np.zeros(1, np.bool_),
            leaps=self.wide_leaps(box),
            grows=grows_in_calibration(setup),
        )
