"""What training saw of a column. A later value that is unlike it makes a prediction a guess."""

from typing import Self

import attrs
import numpy as np

_LARGEST = float(np.finfo(np.float64).max)
_FEW_ROWS = 100
"""With so few rows the ends of the range are uncertain, so the margins are twice as wide."""
_OPEN_SHARE = 0.005


@attrs.frozen(kw_only=True)
class SeenNumbers:
    least: float
    most: float
    low: float
    high: float
    """A value below `low` or above `high` is far outside the training data."""
    has_gaps: bool
    is_whole: bool
    rounding: float
    """The most that a value changes as a 32-bit float, apart from those of a long tail."""
    glitches: int
    """The number of values that were left out as glitches."""

    @classmethod
    def of(cls, values: np.ndarray, spread: float, has_gaps: bool, glitches: int) -> Self:
        """`values` are those that are neither missing nor glitches."""
        ordered, count = np.sort(values), len(values)
        ends = ordered[[0, -1]]
        with np.errstate(over="ignore"):
            # The longer a tail is, the further its next value may lie beyond the last.
            tails = np.abs(ends - ordered[[count // 20, -1 - count // 20]])
            margins = np.maximum(np.maximum(1.5 * tails, np.abs(ends - ordered[count // 2]) / 2), spread)
            low, high = (ends + margins * [-1, 1] * (1 + _FEW_ROWS / count)).clip(-_LARGEST, _LARGEST)
            rounding = min(
                np.abs(as_float32(values) - values).max(), half_step(abs(ordered[count // 2]) + spread)
            )
        return cls(
            least=float(ends[0]),
            most=float(ends[1]),
            low=float(low),
            high=float(high),
            has_gaps=has_gaps,
            is_whole=bool((values == values.round()).all()),
            rounding=min(float(rounding), _LARGEST),
            glitches=glitches,
        )

    def bounds(self) -> np.ndarray:
        """`low` and `high` as the finite 32-bit floats that Python and C both compare with."""
        largest = float(np.finfo(np.float32).max)
        return np.clip([self.low, self.high], -largest, largest).astype(np.float32)

    def is_unlike(self, values: np.ndarray) -> np.ndarray:
        (low, high), rounded = self.bounds(), as_float32(values)
        return np.where(np.isnan(values), not self.has_gaps, (rounded < low) | (rounded > high))


@attrs.frozen(kw_only=True)
class SeenCategories:
    has_gaps: bool
    is_open: bool
    """Whether so many categories occurred just once that new ones are to be expected."""

    @classmethod
    def of(cls, codes: np.ndarray) -> Self:
        is_gap = np.isnan(codes)
        singles = int(np.sum(np.bincount(codes[~is_gap].astype(np.int64)) == 1))
        return cls(has_gaps=bool(is_gap.any()), is_open=singles > max(1, _OPEN_SHARE * len(codes)))


def half_step(value: float) -> float:
    """The most that rounding to a 32-bit float changes a number of this size."""
    return abs(value) * 2.0**-24


def as_float32(values: np.ndarray) -> np.ndarray:
    """What an exported model is given. A value beyond the range becomes infinite."""
    with np.errstate(over="ignore", under="ignore"):
        return values.astype(np.float32)
