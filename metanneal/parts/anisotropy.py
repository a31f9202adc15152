"""Anisotropy policies: a shift of each variable's jump that depends on its value."""

import math
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import attrs

from metanneal.parts.validation import number


class Anisotropy(ABC):
    """Moves the centre of the visiting distribution, variable by variable."""

    @abstractmethod
    def kernel(self) -> Any:
        """A kernel with a method `shift(value, step_size)` that returns what to add to the jump."""


class _PullTowardsZero(NamedTuple):
    threshold: float
    share: float
    share_per_step_size: float

    def shift(self, value: float, step_size: float) -> float:
        pull = -value * (self.share + self.share_per_step_size * step_size)
        return pull if abs(value) > self.threshold else 0.0


@attrs.frozen
class Isotropic(Anisotropy):
    """No shift."""

    def kernel(self) -> Any:
        return _PullTowardsZero(math.inf, 0.0, 0.0)


@attrs.frozen
class WeightBased(Anisotropy):
    """Pulls a value larger than `threshold` towards 0 by value / `shrink`.

    With `scaled` the pull is multiplied by the step size, as the jump is.
    """

    threshold: float = attrs.field(default=1.0, validator=number(at_least=0))
    shrink: float = attrs.field(default=2.0, validator=number(at_least=1))
    scaled: bool = True

    def kernel(self) -> Any:
        share = 1 / self.shrink
        return _PullTowardsZero(self.threshold, *((0.0, share) if self.scaled else (share, 0.0)))
