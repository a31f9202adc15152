"""Moves along the axes of a box, with a step size for each variable."""

import math
from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from metanneal.parts import Now, Random, Setup, Visiting, copy_state, resolve
from metanneal_continuous.box_moves import (
    FORGETTING,
    LOW,
    MARGIN,
    REACH,
    SMALLEST_STEP,
    UNIT,
    BoxMove,
    WideLeaps,
    grows_in_calibration,
    is_learning,
    is_wide,
    jumped,
    limit_jump,
    limits_of,
    longest_step,
    wide_leap,
)

_GOLDEN = (math.sqrt(5) - 1) / 2
_GROW, _SHRINK = 1.4, 0.85  # Step sizes are stable when a third of the jumps are accepted.
_VECTOR_ACCEPTANCE = 0.25
_FIRST_STEP = 0.1
_NONE = -1


def _visiting(given: Any) -> Visiting:
    return resolve(given, "visiting", Visiting)


def _follow_value(steps: np.ndarray, value: float, limits: np.ndarray, at: int, now: Now, grows: int) -> None:
    """Keep a wide variable's step size in proportion, since its value can change by many orders of magnitude."""
    longest = longest_step(value, limits, at)
    if is_learning(now):
        steps[at] = max(min(steps[at], longest), FORGETTING * steps[at])
    elif grows:
        steps[at] = _FIRST_STEP * longest


class _CoordinateKernel(NamedTuple):
    free: np.ndarray
    limits: np.ndarray
    visiting: Any
    leaps: float
    """The probability of a leap: a proposal anywhere in the variable's range."""
    grows: int
    steps: np.ndarray
    last_leap: np.ndarray
    """Where each variable's last leap landed, as a fraction of its range; negative before the first."""
    adapts: np.ndarray
    """Set by the first call of `feedback`. With `adapt=False` there is none, so leaps stay independent."""
    pending: np.ndarray
    """The variable whose step size the next `feedback` adapts, or _NONE."""

    def possible(self, state: np.ndarray) -> bool:
        return len(self.free) > 0

    def propose(self, state: np.ndarray, now: Now, rng: Random) -> tuple[int, float]:
        at = rng.below(len(self.free))
        index, limits = self.free[at], self.limits
        value, reach, margin = state[index], limits[at, REACH], limits[at, MARGIN]
        follows_value = is_wide(limits, at) and self.adapts[0]
        self.pending[0] = _NONE
        if rng.uniform() < self.leaps and (is_learning(now) or not is_wide(limits, at)):
            if follows_value:
                return index, wide_leap(value, limits, at, rng.uniform(), rng.uniform(), rng)
            return index, jumped(limits[at, LOW] - margin, self.next_leap(at, rng) * reach, limits, at)
        if follows_value and self.leaps:
            _follow_value(self.steps, value, limits, at, now, self.grows)
        if is_learning(now):
            self.pending[0] = at
        jump = limit_jump(float(self.steps[at]) * self.visiting.draw(now, rng), reach, rng)
        if margin:  # An integer variable must move by at least 1.
            jump = math.copysign(max(abs(jump), margin / limits[at, UNIT]), jump)
        return index, jumped(value, jump, limits, at)

    def next_leap(self, at: int, rng: Random) -> float:
        """Follow a golden-ratio sequence, which finds a narrow minimum sooner than random draws do."""
        last = self.last_leap[at]
        self.last_leap[at] = rng.uniform() if last < 0 or not self.adapts[0] else (last + _GOLDEN) % 1
        return self.last_leap[at]

    def feedback(self, change: tuple[int, float], accepted: bool) -> None:
        self.adapts[0] = True
        at = self.pending[0]
        if at != _NONE:
            shortest = self.limits[at, MARGIN] / 2 / self.limits[at, UNIT]
            step = self.steps[at] * (_GROW if accepted else _SHRINK)
            self.steps[at] = min(max(step, shortest, SMALLEST_STEP), self.limits[at, REACH])


@attrs.frozen(eq=False, kw_only=True)
class Coordinate(BoxMove):
    """Moves one variable by its step size times a visiting draw. The change is (index, new value).

    `step` is in the variables' own units; by default a tenth of each range. Unless it is given, some
    proposals leap anywhere in the range instead.
    """

    visiting: Any = attrs.field(default="cauchy", converter=_visiting)
    leaps: float = attrs.field(default=0.3, alias="_leaps")

    kind: ClassVar[str] = "assign"

    def kernel(self, setup: Setup) -> Any:
        box = setup.space
        return _CoordinateKernel(
            free=box.free,
            limits=limits_of(box),
            visiting=self.visiting.kernel(),
            leaps=self.leaps if self.step is None else 0.0,
            grows=grows_in_calibration(setup),
            steps=self.first_steps(setup, _FIRST_STEP),
            last_leap=np.full(len(box.free), -1.0),
            adapts=np.zeros(1, np.bool_),
            pending=np.full(1, _NONE),
        )


class _VectorKernel(NamedTuple):
    free: np.ndarray
    limits: np.ndarray
    visiting: Any
    steps: np.ndarray
    squared_draws: np.ndarray
    """Of the last proposal. All are 0 while step sizes do not adapt."""
    proposal: np.ndarray
    leaps: WideLeaps
    grows: int
    adapts: np.ndarray

    def possible(self, state: np.ndarray) -> bool:
        return len(self.free) > 0

    def propose(self, state: np.ndarray, now: Now, rng: Random) -> np.ndarray:
        copy_state(state, self.proposal)
        limits, learning = self.limits, is_learning(now)
        if self.adapts[0]:
            if self.leaps.are_due(now, rng):
                self.leaps.leap(self.proposal, rng)
                self.squared_draws[:] = 0.0
                return self.proposal
            for at in self.leaps.wide:
                _follow_value(self.steps, state[self.free[at]], limits, at, now, self.grows)
        for at in range(len(self.free)):
            index, draw = self.free[at], float(self.visiting.draw(now, rng))
            jump = limit_jump(float(self.steps[at]) * draw, limits[at, REACH], rng)
            self.proposal[index] = jumped(state[index], jump, limits, at)
            self.squared_draws[at] = min(draw * draw, 1e300) * learning
        return self.proposal

    def feedback(self, change: np.ndarray, accepted: bool) -> None:
        """Grow or shrink all step sizes, most of all for the variables that jumped furthest."""
        self.adapts[0] = True
        total, size = self.squared_draws.sum(), len(self.steps)
        if total > 0:
            excess = accepted - _VECTOR_ACCEPTANCE
            for at in range(size):
                factor = 1 + excess * (0.5 / (size + 1) + 0.2 * self.squared_draws[at] / total)
                self.steps[at] = min(max(self.steps[at] * factor, SMALLEST_STEP), self.limits[at, REACH])


@attrs.frozen(eq=False, kw_only=True)
class Vector(BoxMove):
    """Moves every variable by its step size times a visiting draw of its own.

    `step` is in the variables' own units; by default a tenth of each range.
    """

    visiting: Any = attrs.field(default="gaussian", converter=_visiting)

    def kernel(self, setup: Setup) -> Any:
        box = setup.space
        return _VectorKernel(
            free=box.free,
            limits=limits_of(box),
            visiting=self.visiting.kernel(),
            steps=self.first_steps(setup, _FIRST_STEP),
            squared_draws=np.zeros(len(box.free)),
            proposal=setup.state.copy(),
            leaps=self.wide_leaps(box),
            grows=grows_in_calibration(setup),
            adapts=np.zeros(1, np.bool_),
        )
