"""What all moves on a box share: step sizes as fractions of a variable's range, and reflection at bounds."""

import math
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal.parts import Move, Now, Random, Setup, not_inlined
from metanneal_continuous.magnitudes import leap_area, nearby
from metanneal_continuous.spaces import Box

SMALLEST_STEP = 1e-300
LOW, HIGH, MARGIN, UNIT, REACH = range(5)
FORGETTING = 0.7
"""A wide variable's step that is too long for its value shrinks by this each time, as it may only be passing 0."""
_LEAPS_OF_WHOLE_STATES = 0.15


def limits_of(box: Box) -> np.ndarray:
    """Return LOW, HIGH, MARGIN, UNIT and REACH for each free variable.

    An integer variable has a margin of 0.5, so that its outermost values are as likely as the others.
    A jump of 1 is twice UNIT long, and REACH is the range as a jump. That is 1, except for a wide variable,
    whose shortest and longest jumps could not all be floats.
    """
    margin = box.integrality / 2
    half_range = ((box.high + margin) / 2 - (box.low - margin) / 2).clip(min=math.ulp(0))
    unit = np.where(box.is_wide, np.sqrt(half_range), half_range)
    return np.column_stack((box.low, box.high, margin, unit, half_range / unit))[box.free]


def reflect(value: float, half_jump: float, low: float, high: float, margin: float) -> float:
    """Return the value after a jump of at most one range. Reflection keeps a symmetric move symmetric."""
    # Work with halved values, because high - low may overflow.
    floor, ceiling, start = (low - margin) / 2, (high + margin) / 2, value / 2
    if half_jump > ceiling - start:
        landed = ceiling - (half_jump - (ceiling - start))
    elif half_jump < floor - start:
        landed = floor - (half_jump - (floor - start))
    else:
        landed = start + half_jump
    landed = (2 * landed + 0.5) // 1 if margin else 2 * landed
    return min(max(landed, low), high)


def jumped(value: float, jump: float, limits: np.ndarray, at: int) -> float:
    """Return the value of the free variable `at` after a jump of at most its REACH."""
    half_jump = float(jump) * float(limits[at, UNIT])
    return reflect(value, half_jump, limits[at, LOW], limits[at, HIGH], limits[at, MARGIN])


def limit_jump(jump: float, reach: float, rng: Random) -> float:
    """Replace a jump longer than the range with one that lands anywhere with equal probability."""
    return jump if abs(jump) <= reach else (2 * rng.uniform() - 1) * reach


def is_wide(limits: np.ndarray, at: int) -> bool:
    return limits[at, REACH] > 1


def longest_step(value: float, limits: np.ndarray, at: int) -> float:
    """The range as a jump, or what stands for the range of a wide variable."""
    if not is_wide(limits, at):
        return 1.0
    return nearby(value, limits[at, HIGH] / 2 - limits[at, LOW] / 2) / limits[at, UNIT]


def wide_leap(value: float, limits: np.ndarray, at: int, kind: float, depth: float, rng: Random) -> float:
    low, high = limits[at, LOW], limits[at, HIGH]
    centre, radius = leap_area(value, low, high, kind, depth)
    return reflect(centre, (rng.uniform() - 0.5) * radius, low, high, limits[at, MARGIN])


class WideLeaps(NamedTuple):
    """For moves that propose a whole state. They move one wide variable, or all by like distances."""

    wide: np.ndarray
    """Their places among the free variables; none if the step sizes were given."""
    free: np.ndarray
    limits: np.ndarray

    def are_due(self, now: Now, rng: Random) -> bool:
        return len(self.wide) > 0 and is_learning(now) and rng.uniform() < _LEAPS_OF_WHOLE_STATES

    @not_inlined
    def leap(self, point: np.ndarray, rng: Random) -> None:
        kind, depth, chosen = rng.uniform(), rng.uniform(), rng.below(2 * len(self.wide))
        for number in range(len(self.wide)):
            if chosen == number or chosen >= len(self.wide):
                at = self.wide[number]
                point[self.free[at]] = wide_leap(point[self.free[at]], self.limits, at, kind, depth, rng)


def is_learning(now: Now) -> bool:
    """Whether step sizes may adapt, which they must not during calibration.

    Calibration is a greedy descent. It would shrink the steps, and so underestimate the cost changes. Nor may
    wide variables leap then, which would overestimate them.
    """
    return now.progress > 0


def grows_in_calibration(setup: Setup) -> int:
    """Whether wide variables' steps follow their values during calibration, which finds the answer's size.

    With constraints it would not: the first descent ignores them, and may run off to the bounds.
    """
    return int(setup.rows is None or not len(setup.rows.table))


def _step_sizes(given: Any) -> np.ndarray | None:
    if given is None:
        return None
    sizes = np.array(given)
    if sizes.dtype.kind not in "iuf" or sizes.ndim > 1 or not (np.isfinite(sizes) & (sizes > 0)).all():
        raise InputError(f"step must be a number above 0, or one for each variable, not {given!r:.60}.")
    return sizes.astype(np.float64)


@attrs.frozen(eq=False, kw_only=True)
class BoxMove(Move):
    step: np.ndarray | None = attrs.field(default=None, converter=_step_sizes)

    space_type = Box

    def check_fits(self, space: Any) -> None:
        super().check_fits(space)
        if self.step is not None and self.step.shape not in ((), space.low.shape):
            raise InputError(
                f"step has {len(self.step)} sizes, but the box has {len(space.low)} variables. "
                "Give one size, or one for each."
            )

    def first_steps(self, setup: Setup, default: float) -> np.ndarray:
        """Return the free variables' initial step sizes. `default` is a share of their longest."""
        box, limits = setup.space, limits_of(setup.space)
        if self.step is None:
            values = enumerate(setup.state[box.free])
            return default * np.array([longest_step(value, limits, at) for at, value in values])
        with np.errstate(over="ignore"):
            jumps = np.broadcast_to(self.step, box.low.shape)[box.free] / 2 / limits[:, UNIT]
        return jumps.clip(SMALLEST_STEP, 1 / SMALLEST_STEP)

    def wide_leaps(self, box: Box) -> WideLeaps:
        return WideLeaps(
            np.flatnonzero(box.is_wide[box.free] & (self.step is None)), box.free, limits_of(box)
        )
