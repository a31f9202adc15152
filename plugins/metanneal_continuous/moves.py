"""Moves along the axes of a box, with a step size for each variable."""

import math
from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from metanneal.parts import Now, Random, Setup, Visiting, copy_state, resolve
from metanneal_continuous.walls import (
    HIGH,
    LOW,
    MARGIN,
    SMALLEST_STEP,
    BoxMove,
    bounce,
    is_learning,
    walls_of,
    within_a_width,
)

_GOLDEN = (math.sqrt(5) - 1) / 2
_GROW, _SHRINK = 1.4, 0.85  # They balance when a third of the jumps is accepted.
_VECTOR_ACCEPTANCE = 0.25
_NONE = -1


def _visiting(given: Any) -> Visiting:
    return resolve(given, "visiting", Visiting)


class _CoordinateKernel(NamedTuple):
    free: np.ndarray
    walls: np.ndarray
    visiting: Any
    leaps: float
    steps: np.ndarray
    leapt_to: np.ndarray
    """Each variable's last leap, as a share of its range; negative before the first."""
    adapts: np.ndarray
    """Set by the first verdict. With `adapt=False` none comes, and leaps stay independent."""
    on_trial: np.ndarray
    """Whose step size the next verdict is about."""

    def possible(self, state: np.ndarray) -> bool:
        return len(self.free) > 0

    def propose(self, state: np.ndarray, now: Now, rng: Random) -> tuple[int, float]:
        at = rng.below(len(self.free))
        index = self.free[at]
        low, high, margin = self.walls[at, LOW], self.walls[at, HIGH], self.walls[at, MARGIN]
        if rng.uniform() < self.leaps:
            self.on_trial[0] = _NONE
            return index, bounce(low - margin, self.next_leap(at, rng), low, high, margin)
        self.on_trial[0] = at if is_learning(now) else _NONE
        jump = within_a_width(float(self.steps[at]) * self.visiting.draw(now, rng), rng)
        if margin:  # Less than one unit would be no move.
            jump = math.copysign(max(abs(jump), 1 / (high - low + 1)), jump)
        return index, bounce(state[index], jump, low, high, margin)

    def next_leap(self, at: int, rng: Random) -> float:
        """Steps of the golden ratio leave no gaps, so they find a narrow dip sooner than random draws."""
        last = self.leapt_to[at]
        self.leapt_to[at] = rng.uniform() if last < 0 or not self.adapts[0] else (last + _GOLDEN) % 1
        return self.leapt_to[at]

    def feedback(self, change: tuple[int, float], accepted: bool) -> None:
        self.adapts[0] = True
        at = self.on_trial[0]
        if at != _NONE:
            unit = 0.5 / (self.walls[at, HIGH] - self.walls[at, LOW] + 1) if self.walls[at, MARGIN] else 0.0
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
            walls=walls_of(box),
            visiting=self.visiting.kernel(),
            leaps=self.leaps if self.step is None else 0.0,
            steps=self.first_steps(box, 0.1),
            leapt_to=np.full(len(box.free), -1.0),
            adapts=np.zeros(1, np.bool_),
            on_trial=np.full(1, _NONE),
        )


class _VectorKernel(NamedTuple):
    free: np.ndarray
    walls: np.ndarray
    visiting: Any
    steps: np.ndarray
    blame: np.ndarray
    """The squares of the last draws; all 0 while the step sizes are not on trial."""
    proposal: np.ndarray

    def possible(self, state: np.ndarray) -> bool:
        return len(self.free) > 0

    def propose(self, state: np.ndarray, now: Now, rng: Random) -> np.ndarray:
        copy_state(state, self.proposal)
        walls, learning = self.walls, is_learning(now)
        for at in range(len(self.free)):
            index, draw = self.free[at], float(self.visiting.draw(now, rng))
            jump = within_a_width(float(self.steps[at]) * draw, rng)
            self.proposal[index] = bounce(
                state[index], jump, walls[at, LOW], walls[at, HIGH], walls[at, MARGIN]
            )
            self.blame[at] = min(draw * draw, 1e300) * learning
        return self.proposal

    def feedback(self, change: np.ndarray, accepted: bool) -> None:
        """All step sizes follow the verdict, and most those of the variables that jumped furthest."""
        total, size = self.blame.sum(), len(self.steps)
        if total > 0:
            surprise = accepted - _VECTOR_ACCEPTANCE
            for at in range(size):
                factor = 1 + surprise * (0.5 / (size + 1) + 0.2 * self.blame[at] / total)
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
            box.free, walls_of(box), self.visiting.kernel(), steps, np.zeros(len(steps)), setup.state.copy()
        )
