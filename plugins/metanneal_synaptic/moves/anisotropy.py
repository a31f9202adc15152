"""An anisotropy policy beyond the thesis's two."""

import math
from typing import Any, NamedTuple

import attrs

from metanneal.parts import Anisotropy, number


class _Pull(NamedTuple):
    strength: float

    def shift(self, value: float, step_size: float) -> float:
        return -math.copysign(min(abs(value), self.strength * step_size), value)


@attrs.frozen
class ConstantPull(Anisotropy):
    """Pulls every value towards 0 by `strength` step sizes, whatever its size, but never past 0."""

    strength: float = attrs.field(default=0.1, validator=number(at_least=0))

    def kernel(self) -> Any:
        return _Pull(self.strength)
