"""The visiting distribution that suits a move whose step sizes adapt."""

import math
from typing import Any, NamedTuple

import attrs

from metanneal.parts import Now, Random, Visiting


class _NearOne(NamedTuple):
    spread: float

    def draw(self, now: Now, rng: Random) -> float:
        signed = 2 * rng.uniform() - 1
        return math.copysign(1 + self.spread * (2 * abs(signed) - 1), signed)


@attrs.frozen
class Steady(Visiting):
    """Jumps of 0.85 to 1.15 either way, so that none is wasted on a step much too small or too large."""

    def kernel(self) -> Any:
        return _NearOne(0.15)
