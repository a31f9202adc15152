"""Moves along the axes of a box, with a step size for each variable."""

import math
from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from metanneal.parts import Now, Random, Setup, Visiting, copy_state, resolve
from metanneal_continuous.box_moves import (
    HIGH,
    LOW,
    MARGIN,
    SMALLEST_STEP,
    BoxMove,
    is_learning,
    limit_jump,
    limits_of,
    reflect,
)

_GOLDEN = (math.sqrt(5) - 1) / 2
_GROW, _SHRINK = 1.4, 0.85  # Step sizes are stable when a third of the jumps are accepted.
_VECTOR_ACCEPTANCE = 0.25
_NONE = -1


def _visiting(given: Any) -> Visiting:
    return resolve(given, "visiting", Visiting)


class _CoordinateKernel(NamedTuple):
    free: np.ndarray
    limits: np.ndarray
    visiting: Any
    leaps: float
    """The probability of a leap: a proposal anywhere in the variable's range."""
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
        index = self.free[at]
        low, high, margin = self.limits[at, LOW], self.limits[at, HIGH], self.limits[at, MARGIN]
        if rng.uniform() < self.leaps:
            self.pending[0] = _NONE
            return index, reflect(low - margin, self.next_leap(at, rng), low, high, margin)
        self.pending[0] = at if is_learning(now) else _NONE
        jump = limit_jump(float(self.steps[at]) * self.visiting.draw(now, rng), rng)
        if margin:  # An integer variable must move by at least 1.
            jump = math.copysign(max(abs(jump), 1 / (high - low + 1)), jump)
        return index, reflect(state[index], jump, low, high, margin)

    def next_leap(self, at: int, rng: Random) -> float:
        """Follow a golden-ratio sequence, which finds a narrow minimum sooner than random draws do."""
        last = self.last_leap[at]
        self.last_leap[at] = rng.uniform() if last < 0 or not self.adapts[0] else (last + _GOLDEN) % 1
        return self.last_leap[at]

    def feedback(self, change: tuple[int, float], accepted: bool) -> None:
        self.adapts[0] = True
        at = self.pending[0]
        if at != _NONE:
            unit = (
                0.5 / (self.limits[at, HIGH] - self.limits[at, LOW] + 1) if self.limits[at, MARGIN] else 0.0
            )
            step = self.steps[at] * (_GROW if accepted else _SHRINK)
            self.steps[at] = min(max(step, unit, SMALLEST_STEP), 1.0)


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
            steps=self.first_steps(box, 0.1),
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

    def possible(self, state: np.ndarray) -> bool:
        return len(self.free) > 0

    def propose(self, state: np.ndarray, now: Now, rng: Random) -> np.ndarray:
        copy_state(state, self.proposal)
        limits, learning = self.limits, is_learning(now)
        for at in range(len(self.free)):
            index, draw = self.free[at], float(self.visiting.draw(now, rng))
            jump = limit_jump(float(self.steps[at]) * draw, rng)
            self.proposal[index] = reflect(
                state[index], jump, limits[at, LOW], limits[at, HIGH], limits[at, MARGIN]
            )
            self.squared_draws[at] = min(draw * draw, 1e300) * learning
        return self.proposal

    def feedback(self, change: np.ndarray, accepted: bool) -> None:
        """Grow or shrink all step sizes, most of all for the variables that jumped furthest."""
        total, size = self.squared_draws.sum(), len(self.steps)
        if total > 0:
            excess = accepted - _VECTOR_ACCEPTANCE
            for at in range(size):
                factor = 1 + excess * (0.5 / (size + 1) + 0.2 * self.squared_draws[at] / total)
                self.steps[at] = min(max(self.steps[at] * factor, SMALLEST_STEP), 1.0)


@attrs.frozen(eq=False, kw_only=True)
class Vector(BoxMove):
    """Moves every variable by its step size times a visiting draw of its own.

    `step` is in the variables' own units; by default a tenth of each range.
    """

    visiting: Any = attrs.field(default="gaussian", converter=_visiting)

    def kernel(self, setup: Setup) -> Any:
        box = setup.space
        steps = self.first_steps(box, 0.1)
        return _VectorKernel(
            box.free, limits_of(box), self.visiting.kernel(), steps, np.zeros(len(steps)), setup.state.copy()
        )
