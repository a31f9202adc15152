"""Acceptance rules: how large a rise in cost to put up with."""

import math
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.compiler import when_compiled
from metanneal.parts.arrays import unsigned
from metanneal.parts.random import Random
from metanneal.parts.validation import number


class Acceptance(ABC):
    """Turns a temperature and a draw from (0, 1] into the largest rise that it would accept."""

    @abstractmethod
    def kernel(self) -> Any:
        """A kernel with `threshold(temperature, draw)`, and optionally `accepts(rise, temperature, rng)`.

        `accepts` is a shortcut to the same probabilities for when the rise is known first.
        """


_CELL_BITS = 9
_CELLS = 2**_CELL_BITS
# -log(draw) at the edges of equal cells of draws. No draw is below 2**-53.
_RISES = -np.log(np.maximum(1 - np.arange(_CELLS + 1) / _CELLS, 2.0**-53))
_RISES.flags.writeable = False


def _accepts_by_table(kernel: Any, rise: float, temperature: float, rng: Random) -> bool:
    # Always drawing costs less than the mispredicted branches that could avoid it,
    # and the table settles nearly every draw without a logarithm.
    bits = rng.bits()
    cell = bits >> (53 - _CELL_BITS)
    if rise > temperature * kernel.rises[unsigned(cell + 1)]:
        return False
    return rise <= temperature * kernel.rises[unsigned(cell)] or rise <= kernel.threshold(
        temperature, 1 - bits * 2.0**-53
    )


class _MetropolisKernel(NamedTuple):
    rises: np.ndarray = _RISES

    def threshold(self, temperature: float, draw: float) -> float:
        return -temperature * math.log(draw)

    @when_compiled(_accepts_by_table)
    def accepts(self, rise: float, temperature: float, rng: Random) -> bool:
        return rise <= -temperature * math.log(1 - rng.uniform())


@attrs.frozen
class Metropolis(Acceptance):
    """Accepts a rise with probability exp(-rise / T)."""

    def kernel(self) -> Any:
        return _MetropolisKernel()


class _BarkerKernel(NamedTuple):
    def threshold(self, temperature: float, draw: float) -> float:
        return temperature * math.log(max(1 - draw, 1e-300) / draw)


@attrs.frozen
class Barker(Acceptance):
    """Accepts any change with probability 1 / (1 + exp(rise / T))."""

    def kernel(self) -> Any:
        return _BarkerKernel()


class _GeneralizedKernel(NamedTuple):
    power: float

    def threshold(self, temperature: float, draw: float) -> float:
        return -temperature * math.expm1(self.power * math.log(draw)) / self.power


@attrs.frozen
class GeneralizedMetropolis(Acceptance):
    """Accepts a rise with probability (1 - (1 - q) rise / T)^(1 / (1 - q)); q = 1 is Metropolis."""

    q: float = attrs.field(default=-5.0, validator=number(below=10))

    def kernel(self) -> Any:
        return _MetropolisKernel() if self.q == 1 else _GeneralizedKernel(1 - self.q)


class _ThresholdKernel(NamedTuple):
    share: float

    def threshold(self, temperature: float, draw: float) -> float:
        return self.share * temperature

    def accepts(self, rise: float, temperature: float, rng: Random) -> bool:
        return rise <= self.share * temperature


@attrs.frozen
class Threshold(Acceptance):
    """Accepts every rise up to the temperature, and none beyond."""

    def kernel(self) -> Any:
        return _ThresholdKernel(1.0)


@attrs.frozen
class Greedy(Acceptance):
    """Accepts no rise."""

    def kernel(self) -> Any:
        return _ThresholdKernel(0.0)
