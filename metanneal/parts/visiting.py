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
_JUMP_BITS = 15
_SIZES = 2 ** (_JUMP_BITS - 1)
_TAIL = 32
"""This many of the largest quantiles lie too far apart to stand for the sizes between them."""
_LARGEST = 1e150  # Its square is still finite.


class Visiting(ABC):
    """A distribution of jumps."""

    @abstractmethod
    def kernel(self) -> Any:
        """A kernel with a method `draw(now, rng)` that returns one jump.

        It may also have `draw_many(jumps, now, rng)`, which fills an array faster.
        """


class _QuantileTable(NamedTuple):
    """Each level of `sizes` covers a 32nd of the tail of the one before, so far tails stay accurate."""

    sizes: np.ndarray
    jumps: np.ndarray
    """Evenly spaced quantiles, for `draw_many`: the positive ones from the largest, and then the negative."""
    in_stages: bool = False
    """Whether there is a table for each stage of the run, one after another."""

    def draw(self, now: Now, rng: Random) -> float:
        signed = 2 * rng.uniform() - 1 + 2.0**-53
        return math.copysign(self.size_exceeded(1 - abs(signed), self.stage(now)), signed)

    def draw_many(self, jumps: np.ndarray, now: Now, rng: Random) -> None:
        """Each random number picks three quantiles."""
        stage, third = self.stage(now), (len(jumps) + 2) // 3
        for index in range(third):
            bits = rng.below(2 ** (3 * _JUMP_BITS))
            for part in range(3):
                picked = (bits >> (part * _JUMP_BITS)) & (2 * _SIZES - 1)
                jump, rank = self.jumps[unsigned(2 * _SIZES * stage + picked)], picked & (_SIZES - 1)
                if rank < _TAIL:
                    jump = math.copysign(self.size_exceeded((rank + 1 - rng.uniform()) / _SIZES, stage), jump)
                jumps[unsigned(min(index + part * third, len(jumps) - 1))] = jump

    def stage(self, now: Now) -> int:
        return min(int(now.progress * _STAGES), _STAGES - 1) if self.in_stages else 0

    def size_exceeded(self, probability: float, stage: int) -> float:
        position, offset = probability * _CELLS, stage * _LEVELS * (_CELLS + 1)
        while position < _CELLS / _ZOOM:
            position *= _ZOOM
            offset += _CELLS + 1
        cell = min(int(position), _CELLS - 1)
        low, high = self.sizes[unsigned(offset + cell)], self.sizes[unsigned(offset + cell + 1)]
        return low + (high - low) * (position - cell)


class SymmetricVisiting(Visiting):
    """A distribution that is symmetric about 0, given by its quantiles and drawn from a table of them."""

    @abstractmethod
    def size_exceeded(self, probability: np.ndarray) -> np.ndarray:
        """The size that a jump exceeds, in either direction, with each probability in (0, 1]."""

    def kernel(self) -> Any:
        return _tabulate(self) if isinstance(self, Hashable) else _tabulate.__wrapped__(self)


@functools.lru_cache(maxsize=64)
def _tabulate(visiting: SymmetricVisiting) -> _QuantileTable:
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
    shares = (np.arange(_SIZES) + 0.5) / _SIZES
    body, tail = (
        np.interp(shares * _ZOOM**index, level, each)
        for index, each in enumerate(sizes.reshape(_LEVELS, -1)[:2])
    )
    quantiles = np.where(shares * _ZOOM < 1, tail, body)
    return _QuantileTable(_read_only(sizes), _read_only(quantiles, -quantiles))


def _read_only(*arrays: np.ndarray) -> np.ndarray:
    joined = np.concatenate(arrays)
    joined.flags.writeable = False
    return joined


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
        sizes, jumps, _ = zip(*map(_tabulate, stages), strict=True)
        return _QuantileTable(_read_only(*sizes), _read_only(*jumps), in_stages=True)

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
