"""Huge and infinite numbers that mean "forbidden". Sums that pass through them lose all other digits."""

import math
from typing import Any, NamedTuple

import numpy as np

_WORTH_SHRINKING = 1000
_GAP_IN_CHANGES, _FEWEST_ORDINARY = 100, 10
_MOST_MULTIPLES = 2**20
_DIGITS_OF_UNRELATED = 2.0**30
_PROPORTIONAL = 2.0**8


class HugeNumbers(NamedTuple):
    """The largest of some numbers, where a gap parts them from all the others."""

    unit: float
    """The size of the smallest of them."""
    largest_ordinary: float

    @classmethod
    def among(cls, values: Any, gap: float) -> "HugeNumbers | None":
        """Those that are over `gap` times any other, of either sign. Infinities and zeros do not count."""
        sizes = np.abs(values, dtype=float)
        unit = float(sizes.max(where=sizes < math.inf, initial=0))
        while (lower := float(sizes.min(where=sizes >= unit / gap, initial=unit))) < unit:
            unit = lower
        ordinary = float(sizes.max(where=sizes < unit, initial=0))
        return cls(unit, ordinary) if ordinary else None

    @classmethod
    def among_changes(cls, changes: np.ndarray) -> "HugeNumbers | None":
        """The lowest gap in a sample of changes that has enough of them below it to tell their scale."""
        sizes, found = np.abs(changes[changes != 0]), None
        least = max(_FEWEST_ORDINARY, len(sizes) / 500)
        while (huge := cls.among(sizes, _GAP_IN_CHANGES)) and len(sizes := sizes[sizes < huge.unit]) >= least:
            found = huge
        return found

    def remainders(self, values: np.ndarray) -> np.ndarray:
        """The values without their huge parts: of `cost + 1e15 * forbidden`, the costs less a common one."""
        is_huge = np.abs(values, dtype=float) >= self.unit
        with np.errstate(all="ignore"):
            left = values[is_huge] - np.rint(values[is_huge] / self.unit) * self.unit
        remainders = values.copy()
        remainders[is_huge] = left if (np.abs(left) <= 4 * self.largest_ordinary).all() else 0
        return remainders

    @classmethod
    def shrunk(cls, values: np.ndarray, terms: int | None = None) -> np.ndarray:
        """Reals with stand-ins for those that are huge or infinite, or the same array if there are none.

        Sums of up to `terms` of them, by default of any, keep their order. So the stand-ins are only as large
        as it takes to come first.
        """
        huge, is_infinite = cls.among(values, _WORTH_SHRINKING), np.isinf(values)
        if huge:
            values = huge._shrunk(values, terms)
        if is_infinite.any():
            enough = _enough(np.where(is_infinite, 0, values), terms)
            values = np.where(is_infinite, np.copysign(enough, values), values)
        return values

    def _shrunk(self, values: np.ndarray, terms: int | None) -> np.ndarray:
        is_huge = (np.abs(values) >= self.unit) & np.isfinite(values)
        ordinary = np.where(np.isfinite(values), self.remainders(values), 0)
        multiples = (values[is_huge] - ordinary[is_huge]) / self.unit
        # A few tiny numbers among ordinary ones do not make those huge.
        is_few = 2 * np.count_nonzero(ordinary[~is_huge]) < min(terms or math.inf, len(multiples))
        if is_few and np.abs(multiples).max() > 2:
            return values
        ordinary = self.shrunk(ordinary, terms)
        stand_in = _enough(ordinary, terms)
        if np.abs(multiples).max() < _MOST_MULTIPLES and np.allclose(multiples, np.rint(multiples), 1e-15, 0):
            multiples = np.rint(multiples)
        elif np.abs(multiples).max() < _MOST_MULTIPLES:
            stand_in *= _DIGITS_OF_UNRELATED
        else:  # No float holds so many decades, so the larger ones keep only their own order.
            sizes, stand_in = np.abs(multiples) / _PROPORTIONAL, stand_in * _PROPORTIONAL
            multiples = np.sign(multiples) * _PROPORTIONAL * np.where(sizes > 1, 1 + np.log(sizes), sizes)
        shrunk = np.where(np.isfinite(values), ordinary, values)
        shrunk[is_huge] += multiples * stand_in
        is_worth_it = np.abs(values[is_huge]).max() > _WORTH_SHRINKING * np.abs(shrunk[is_huge]).max()
        return shrunk if is_worth_it else values


def _enough(ordinary: np.ndarray, terms: int | None) -> float:
    """A power of two that outweighs any difference between two sums of these."""
    with np.errstate(over="ignore"):
        reach = np.abs(ordinary).sum() if terms is None else terms * np.ptp(np.append(ordinary, 0))
    return 2.0 ** math.ceil(math.log2(min(4 * float(reach), 2.0**1000) or 1))
