"""The largest rise in cost that each lane accepts in a step."""

from typing import Any, NamedTuple

import numpy as np

from metanneal.parts import Random, not_inlined, simd
from metanneal_graphs.quadratic.lanes import LaneTerms

REFUSED_TIES = 1 / 128
"""A flip of zero cost is refused below this exponential draw. Otherwise such flips repeat in a fixed cycle."""
_BELOW_ONE = 2.0**-26
"""The mean distance from 1 of the uniform draws that float32 rounds to 1."""
_WINDOW_BITS = 11
_WINDOW = 2**_WINDOW_BITS + simd.WIDE
_STEPS_PER_WINDOW = 1024
_OFFSET_STREAM, _STEPS_LEFT = range(2)


class Thresholds(NamedTuple):
    """Independent draws, of which none is used twice. Times `scale`, they are thresholds in the lanes' unit."""

    streams: np.ndarray
    per_unit: float
    one: Any
    """Of the float type in which rises and thresholds are compared."""
    tiny: float
    """Positive in that type, and below any rise that matters."""

    def exponentials(self) -> simd.Vector:
        """For Metropolis's rule."""
        return _BELOW_ONE - simd.log(simd.uniform_wide(self.streams))

    def logistics(self) -> simd.Vector:
        """For Gibbs's rule."""
        draws = simd.uniform_wide(self.streams)
        return simd.log((1 - draws + _BELOW_ONE) / draws)

    def scale(self, temperature: float) -> simd.Vector:
        return simd.filled_wide(self.one) * min(max(temperature * self.per_unit, self.tiny), 1 / self.tiny)


class SharedThresholds(NamedTuple):
    """Each step reads its lanes' thresholds side by side, at a random offset in a window of draws.

    That is faster than drawing them, but correlates the lanes.
    """

    fresh: Thresholds
    window: np.ndarray
    """In the lanes' own type."""
    largest: float
    below_zero: float
    temperature: np.ndarray
    cursor: np.ndarray

    def draw(self, temperature: float, rng: Random) -> simd.Vector:
        cursor = self.cursor
        if cursor[_STEPS_LEFT] == 0 or abs(temperature - self.temperature[0]) > 0.01 * temperature:
            self.renew(temperature, rng.below(2**32))
        cursor[_STEPS_LEFT] -= 1
        # The high bits of a linear congruential stream, which costs a third of `rng`.
        cursor[_OFFSET_STREAM] = stream = (cursor[_OFFSET_STREAM] * 1664525 + 1013904223) & 0xFFFFFFFF
        return simd.load_wide(self.window, 0, stream >> (32 - _WINDOW_BITS))

    @not_inlined
    def renew(self, temperature: float, seed: int) -> None:
        self.temperature[0] = temperature
        self.cursor[_OFFSET_STREAM], self.cursor[_STEPS_LEFT] = seed, _STEPS_PER_WINDOW
        scale = self.fresh.scale(temperature)
        for at in range(0, _WINDOW, simd.WIDE):
            draws = self.fresh.exponentials()
            limits = simd.if_above(draws, REFUSED_TIES, draws * scale, self.below_zero)
            simd.store(self.window, 0, at, simd.if_above(limits, self.largest, self.largest, limits))


def new_thresholds(terms: LaneTerms, rng: np.random.Generator) -> Thresholds:
    one, tiny = (np.float64(1), 1e-290) if terms.linear.dtype == np.float64 else (np.float32(1), 1e-28)
    return Thresholds(simd.random_streams(rng), 1 / terms.unit, one, tiny)


def shared_thresholds(fresh: Thresholds, dtype: np.dtype) -> SharedThresholds:
    largest, below_zero = (float(np.iinfo(dtype).max), -1.0) if dtype.kind == "i" else (1e30, -fresh.tiny)
    window = simd.aligned_zeros(1, _WINDOW, dtype)
    return SharedThresholds(fresh, window, largest, below_zero, np.zeros(1), np.zeros(2, np.int64))
