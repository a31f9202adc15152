"""The largest rise in cost that each lane accepts in a step."""

import math
from typing import Any, NamedTuple

import numpy as np

from metanneal.parts import not_inlined, simd, unsigned
from metanneal_graphs.quadratic.lanes import LaneTerms

REFUSED_TIES = 1 / 128
"""A flip of zero cost is refused below this exponential draw. Otherwise such flips repeat in a fixed cycle."""
_BELOW_ONE = 2.0**-26
"""The mean distance from 1 of the uniform draws that float32 rounds to 1."""
_WINDOW_BITS = 11
_WINDOW = 2**_WINDOW_BITS + simd.WIDE
_STEPS_PER_WINDOW = 1024
_RARE_FROM = 3.0
"""The least rise, in units of the temperature, from which drawing only the nonzero thresholds is faster."""
SPARSE_STEPS = 64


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


class SparseThresholds(NamedTuple):
    """Metropolis's thresholds for whole rises at a low temperature, where most round down to 0.

    Only the others are drawn, and the gaps between them. Both are geometric, so nothing is approximated.
    """

    fresh: Thresholds
    are_rises_whole: int
    rows: np.ndarray
    """For each of the next steps, in the lanes' own type."""
    flat: np.ndarray
    draws: np.ndarray

    def pay_at(self, temperature: float) -> bool:
        return self.are_rises_whole != 0 and 0 < temperature * self.fresh.per_unit * _RARE_FROM < 1

    @not_inlined
    def renew(self, temperature: float) -> None:
        flat, draws, scale = self.flat, self.draws, max(temperature * self.fresh.per_unit, 0.002)
        for row in range(SPARSE_STEPS):
            simd.store(self.rows, row, 0, simd.filled_wide(self.rows[0, 0]) * 0)
        at, mean_gap = -1, -1 / math.log1p(-math.exp(-1 / scale))
        while True:
            simd.store(draws, 0, 0, self.fresh.exponentials())
            for pair in range(0, simd.WIDE, 2):
                at += 1 + int(min(float(draws[0, pair]) * mean_gap, len(flat)))
                if at >= len(flat):
                    return
                flat[unsigned(at)] = 1 + int(draws[0, pair + 1] * scale)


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
    stream: np.ndarray
    """Linear congruential, which costs a third of `rng`. Its high bits are the offset, and its low bits cycle."""

    def draw(self, temperature: float) -> simd.Vector:
        self.stream[0] = stream = (self.stream[0] * 1664525 + 1013904223) & 0xFFFFFFFF
        if stream % _STEPS_PER_WINDOW == 0 or abs(temperature - self.temperature[0]) > 0.01 * temperature:
            self.renew(temperature)
        return simd.load_wide(self.window, 0, stream >> (32 - _WINDOW_BITS))

    @not_inlined
    def renew(self, temperature: float) -> None:
        self.temperature[0] = temperature
        scale = self.fresh.scale(temperature)
        for at in range(0, _WINDOW, simd.WIDE):
            draws = self.fresh.exponentials()
            limits = simd.if_above(draws, REFUSED_TIES, draws * scale, self.below_zero)
            simd.store(self.window, 0, at, simd.if_above(limits, self.largest, self.largest, limits))


def new_thresholds(terms: LaneTerms, rng: np.random.Generator) -> Thresholds:
    one, tiny = (np.float64(1), 1e-290) if terms.linear.dtype == np.float64 else (np.float32(1), 1e-28)
    return Thresholds(simd.random_streams(rng), 1 / terms.unit, one, tiny)


def sparse_thresholds(fresh: Thresholds, terms: LaneTerms) -> SparseThresholds:
    rows = simd.aligned_zeros(SPARSE_STEPS, simd.WIDE, terms.linear.dtype)
    return SparseThresholds(fresh, terms.is_exact, rows, rows.reshape(-1), simd.aligned_zeros(1, simd.WIDE))


def shared_thresholds(fresh: Thresholds, dtype: np.dtype) -> SharedThresholds:
    largest, below_zero = (float(np.iinfo(dtype).max), -1.0) if dtype.kind == "i" else (1e30, -fresh.tiny)
    window = simd.aligned_zeros(1, _WINDOW, dtype)
    return SharedThresholds(fresh, window, largest, below_zero, np.full(1, -1.0), np.zeros(1, np.int64))
