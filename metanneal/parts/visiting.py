"""Visiting distributions: how far a continuous move jumps."""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Hashable
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal.parts.arrays import unsigned
from metanneal.parts.protocols import Now
from metanneal.parts.random import Random
from metanneal.parts.validation import number

_CELLS = 2048
_ZOOM = 32
_LEVELS = 11  # 32**-11 is below the smallest tail probability that a 53-bit draw can give.
_STAGES = 16
_LARGEST = 1e150  # Its square is still finite.


class Visiting(ABC):
    """A distribution of jumps."""

    @abstractmethod
    def kernel(self) -> Any:
        """A kernel with a method `draw(now, rng)` that returns one jump."""


class _QuantileTable(NamedTuple):
    """Each level of `sizes` covers a 32nd of the tail of the one before, so far tails stay accurate."""

    sizes: np.ndarray
    in_stages: bool = False
    """Whether there is a table for each stage of the run, one after another."""

    def draw(self, now: Now, rng: Random) -> float:
        signed = 2 * rng.uniform() - 1 + 2.0**-53
        position, offset = (1 - abs(signed)) * _CELLS, 0
        if self.in_stages:
            offset = min(int(now.progress * _STAGES), _STAGES - 1) * _LEVELS * (_CELLS + 1)
        while position < _CELLS / _ZOOM:
            position *= _ZOOM
            offset += _CELLS + 1
        cell = int(position)
        low, high = self.sizes[unsigned(offset + cell)], self.sizes[unsigned(offset + cell + 1)]
        return math.copysign(low + (high - low) * (position - cell), signed)


class SymmetricVisiting(Visiting):
    """A distribution that is symmetric about 0, given by its quantiles and drawn from a table of them."""

    @abstractmethod
    def size_exceeded(self, probability: np.ndarray) -> np.ndarray:
        """The size that a jump exceeds, in either direction, with each probability in (0, 1]."""

    def kernel(self) -> Any:
        return _QuantileTable(_tabulate(self) if isinstance(self, Hashable) else _tabulate.__wrapped__(self))


@functools.lru_cache(maxsize=64)
def _tabulate(visiting: SymmetricVisiting) -> np.ndarray:
    level = np.linspace(0, 1, _CELLS + 1).clip(min=1 / _ZOOM)
    probabilities = np.outer(float(_ZOOM) ** -np.arange(_LEVELS), level).ravel()
    sizes = np.minimum(visiting.size_exceeded(probabilities), _LARGEST, dtype=np.float64)
    if sizes.shape != probabilities.shape or not (
        sizes.min() >= -1e-9 and sizes.max() > 0 and sizes[_CELLS // 4] >= sizes[_CELLS]
    ):
        raise InputError(
            f"{type(visiting).__name__}.size_exceeded(p) must give, for each p of an array, the size that a share p of "
            "the jumps exceed, from 0 upwards. For a distribution with the quantile function Q, that is Q(1 - p / 2)."
        )
    sizes.flags.writeable = False
    return sizes


@attrs.frozen
class Gaussian(SymmetricVisiting):
    """The normal distribution with standard deviation `scale`."""

    scale: float = attrs.field(default=1.0, validator=number(above=0))

    def size_exceeded(self, probability: np.ndarray) -> np.ndarray:
        from scipy.special import ndtri

        return -self.scale * ndtri(probability / 2)


@attrs.frozen
class Cauchy(SymmetricVisiting):
    """The Cauchy distribution: half of the jumps are larger than `scale`."""

    scale: float = attrs.field(default=1.0, validator=number(above=0))

    def size_exceeded(self, probability: np.ndarray) -> np.ndarray:
        return self.scale / np.tan(np.pi / 2 * probability)


@attrs.frozen
class Uniform(SymmetricVisiting):
    """Evenly spread over `width`, centred on 0."""

    width: float = attrs.field(default=1.0, validator=number(above=0))

    def size_exceeded(self, probability: np.ndarray) -> np.ndarray:
        return self.width / 2 * (1 - probability)


@attrs.frozen
class Tsallis(SymmetricVisiting):
    """The distribution of generalised annealing: q = 1 is Gaussian, q = 2 is Cauchy.

    With a `limit`, draws come from the distribution conditioned on being no larger; none is clipped.
    Given final values, q falls linearly and the temperature geometrically over the run, in 16 stages.
    """

    q: float = attrs.field(default=2.6, validator=number(at_least=1, below=3))
    temperature: float = attrs.field(default=1.0, validator=number(above=0))
    limit: float | None = attrs.field(default=None, validator=number(above=0, optional=True))
    final_q: float | None = attrs.field(default=None, validator=number(at_least=1, below=3, optional=True))
    final_temperature: float | None = attrs.field(default=None, validator=number(above=0, optional=True))

    def kernel(self) -> Any:
        if self.final_q is None and self.final_temperature is None:
            return super().kernel()
        qs = np.linspace(self.q, self.final_q or self.q, _STAGES)
        temperatures = np.geomspace(self.temperature, self.final_temperature or self.temperature, _STAGES)
        stages = [
            Tsallis(q, temperature, self.limit) for q, temperature in zip(qs, temperatures, strict=True)
        ]
        sizes = np.concatenate([_tabulate(stage) for stage in stages])
        sizes.flags.writeable = False
        return _QuantileTable(sizes, in_stages=True)

    def size_exceeded(self, probability: np.ndarray) -> np.ndarray:
        """Student's t with (3 - q) / (q - 1) degrees of freedom, scaled by T^(1/(3-q)) / sqrt(3 - q)."""
        from scipy.special import betainc, betaincinv, ndtr, ndtri

        log_scale = math.log(self.temperature) / (3 - self.q) - math.log(3 - self.q) / 2
        scale = math.exp(min(max(log_scale, -300), 300))
        limit = min(min(self.limit or _LARGEST, _LARGEST) / scale, _LARGEST)
        if self.q - 1 < 1e-7:
            beyond = 2 * ndtr(-limit)
            return -scale * ndtri((beyond + (1 - beyond) * probability) / 2)
        freedom = (3 - self.q) / (self.q - 1)
        beyond = betainc(freedom / 2, 0.5, freedom / (freedom + limit**2))
        share = betaincinv(freedom / 2, 0.5, beyond + (1 - beyond) * probability)
        return scale * np.minimum(np.sqrt(freedom * (1 - share)) / np.sqrt(share), limit)
