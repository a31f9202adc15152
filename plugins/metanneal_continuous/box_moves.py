"""What all moves on a box share: step sizes as fractions of a variable's range, and reflection at bounds."""

from typing import Any

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal.parts import Move, Now, Random
from metanneal_continuous.spaces import Box

SMALLEST_STEP = 1e-300
LOW, HIGH, MARGIN = range(3)


def limits_of(box: Box) -> np.ndarray:
    """Return LOW, HIGH and MARGIN for each free variable.

    An integer variable has a margin of 0.5, so that its outermost values are as likely as the others.
    """
    return np.column_stack((box.low, box.high, box.integrality / 2))[box.free]


def reflect(value: float, jump: float, low: float, high: float, margin: float) -> float:
    """Return the value after a jump of at most one range. Reflection keeps a symmetric move symmetric."""
    # Work with halved values, because high - low may overflow.
    floor, ceiling, start = (low - margin) / 2, (high + margin) / 2, value / 2
    offset = jump * (ceiling - floor)
    if offset > ceiling - start:
        landed = ceiling - (offset - (ceiling - start))
    elif offset < floor - start:
        landed = floor - (offset - (floor - start))
    else:
        landed = start + offset
    landed = (2 * landed + 0.5) // 1 if margin else 2 * landed
    return min(max(landed, low), high)


def limit_jump(jump: float, rng: Random) -> float:
    """Replace a jump longer than the range with one that lands anywhere with equal probability."""
    return jump if abs(jump) <= 1 else 2 * rng.uniform() - 1


def is_learning(now: Now) -> bool:
    """Whether step sizes may adapt, which they must not during calibration.

    Calibration is a greedy descent. It would shrink the steps, and so underestimate the cost changes.
    """
    return now.progress > 0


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

    def first_steps(self, box: Box, default: float) -> np.ndarray:
        """Return the free variables' initial step sizes, as fractions of their ranges."""
        if self.step is None:
            return np.full(len(box.free), default)
        low, high, margin = limits_of(box).T
        with np.errstate(over="ignore", divide="ignore"):
            shares = np.broadcast_to(self.step, box.low.shape)[box.free] / 2 / (high / 2 - low / 2 + margin)
        return shares.clip(SMALLEST_STEP, 1 / SMALLEST_STEP)
