"""A visiting distribution for moves with adaptive step sizes."""

import math
from typing import Any, NamedTuple

import attrs

from metanneal.parts import Now, Random, Visiting


class _SteadyKernel(NamedTuple):
    spread: float

    def draw(self, now: Now, rng: Random) -> float:
        signed = 2 * rng.uniform() - 1
        return math.copysign(1 + self.spread * (2 * abs(signed) - 1), signed)


@attrs.frozen
class Steady(Visiting):
    """Jumps of size 0.85 to 1.15 and random sign, so that no proposal is far too small or too large."""

    def kernel(self) -> Any:
        return _SteadyKernel(0.15)
