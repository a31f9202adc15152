"""An anisotropy policy in addition to the two in the thesis."""

import math
from typing import Any, NamedTuple

import attrs

from metanneal.parts import Anisotropy, number


class _ConstantPullKernel(NamedTuple):
    strength: float

    def shift(self, value: float, step_size: float) -> float:
        return -math.copysign(min(abs(value), self.strength * step_size), value)


@attrs.frozen
class ConstantPull(Anisotropy):
    """Shifts every value towards 0 by `strength` step sizes, regardless of its magnitude, but never past 0."""

    strength: float = attrs.field(default=0.1, validator=number(at_least=0))

    def kernel(self) -> Any:
        return _ConstantPullKernel(self.strength)
