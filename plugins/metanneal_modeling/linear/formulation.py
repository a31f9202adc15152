"""The columns and rows of a linear program, and the usual formulations of maxima, conditions and products.

Every row holds for the true values of any feasible state. So the program is at worst a relaxation, and its bounds hold.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from metanneal_modeling.linear.affine import Affine, Cases, NotLinearError

_MOST_CASES = 64
_WORK_OF_A_COLUMN = 10
Side = Callable[[np.ndarray], None]


class _Definition(NamedTuple):
    """New columns, and the rows that keep those under a mask from being too low or too high."""

    columns: np.ndarray
    floor: Side
    ceiling: Side


class Formulation:
    def __init__(self, work: float) -> None:
        self.work, self.width = work, 0
        self.shape: tuple[int, ...] = ()
        """Of the expression at hand."""
        self.bounds: list[np.ndarray] = []
        self.blocks: list[np.ndarray] = []
        """The columns, in the shapes of their expressions."""
        self.rows: list[tuple[Affine, bool]] = []
        """Each is at most 0, or exactly 0."""
        self._definitions: list[_Definition] = []
        self._may_rise, self._may_fall = np.zeros(0, bool), np.zeros(0, bool)

    def spend(self, work: float) -> None:
        """In entries of arrays."""
        self.work -= work
        if self.work < 0:
            raise NotLinearError

    def new_columns(self, low: np.ndarray, high: np.ndarray, is_whole: bool = False) -> Affine:
        count, first = len(low), self.width
        self.spend(_WORK_OF_A_COLUMN * count)
        self.width += count
        self.bounds.append(np.stack([low, high, np.full(count, is_whole)]).astype(float))
        numbers = np.arange(first, self.width)
        if count == np.prod(self.shape):
            self.blocks.append(numbers.reshape(self.shape))
        return Affine.of_columns(numbers, low, high)

    def new_bits(self, count: int, is_whole: bool = True) -> Affine:
        return self.new_columns(np.zeros(count), np.ones(count), is_whole)

    def new_cases(self, values: np.ndarray, is_possible: np.ndarray, is_whole: bool = True) -> Cases:
        columns, shape = np.full(values.shape, -1), self.shape
        self.shape = (-1,)  # Its block is added here, with an axis for the cases.
        columns[is_possible] = self.new_bits(int(is_possible.sum()), is_whole).matrix.indices
        self.shape = shape
        if is_whole and len(columns) == np.prod(shape):
            self.blocks.append(columns.reshape(shape + values.shape[1:]))
        self.require(Cases(columns, np.ones(values.shape)).affine() - 1, is_equality=True)
        first = np.take_along_axis(values, is_possible.argmax(axis=1)[:, None], 1)
        return Cases(columns, np.where(is_possible, values, first))

    def require(self, excess: Affine, is_equality: bool = False) -> None:
        self.spend(excess.matrix.nnz + len(excess))
        self.rows.append((excess, is_equality))
        self._note_gains(excess)
        if is_equality:
            self._note_gains(-excess)

    def _note_gains(self, lowered: Affine) -> None:
        if len(self._may_rise) < self.width:
            more = np.zeros(2 * self.width - len(self._may_rise), bool)
            self._may_rise, self._may_fall = np.append(self._may_rise, more), np.append(self._may_fall, more)
        matrix = lowered.matrix
        self._may_rise[matrix.indices[~(matrix.data > 0)]] = True
        self._may_fall[matrix.indices[~(matrix.data < 0)]] = True

    def finish(self, cost: Affine) -> None:
        """Add each side of a definition only where crossing it could help the cost or a row."""
        self._note_gains(cost)
        for columns, floor, ceiling in reversed(self._definitions):
            sides = (floor, self._may_fall[columns]), (ceiling, self._may_rise[columns])
            for side, is_needed in sides:
                if is_needed.any():
                    side(is_needed)

    def _defined(self, result: Affine, floor: Side, ceiling: Side) -> Affine:
        self._definitions.append(_Definition(result.matrix.indices.copy(), floor, ceiling))
        return result

    def running_sums(self, parts: Affine, places: np.ndarray) -> Affine:
        """Along the last axis of `places`, which numbers the parts. Columns of their own keep the rows short."""
        sums = self.new_columns(*(each[places].cumsum(axis=-1).ravel() for each in (parts.low, parts.high)))
        before = sums[np.roll(places, 1, -1)] * (places % max(places.shape[-1], 1) > 0).ravel()
        self.require(before + parts - sums, is_equality=True)
        return sums

    def greatest(self, parts: Affine, groups: np.ndarray, count: int) -> Affine:
        """Of the parts in each of `count` groups."""
        low, high = np.full((2, count), -np.inf)
        np.maximum.at(low, groups, parts.low)
        np.maximum.at(high, groups, parts.high)
        result, shape = self.new_columns(low, high), self.shape

        def floor(is_needed: np.ndarray) -> None:
            at = is_needed[groups] & (parts.high > low[groups])
            self.require(parts[at] - result[groups[at]])

        def ceiling(is_needed: np.ndarray) -> None:
            at = is_needed[groups] & (parts.high >= low[groups])
            self.shape = (*shape, int(at.sum()) // count)
            is_it, room = self.new_bits(int(at.sum())), high[groups[at]] - parts.low[at]
            self.require(1 - is_it.summed(groups[at], count)[is_needed])
            self.require(result[groups[at]] - parts[at] - room * (1 - is_it))

        return self._defined(result, floor, ceiling)

    def greater_of(self, first: Affine, second: Affine) -> Affine:
        order = np.arange(2 * len(first)).reshape(2, -1).T
        return self.greatest(
            Affine.joined([first, second])[order], order.ravel() % max(len(first), 1), len(first)
        )

    def all_of(self, bits: Affine, groups: np.ndarray, count: int) -> Affine:
        result = self.new_bits(count, is_whole=False)
        return self._defined(
            result,
            lambda at: self.require((1 - (1 - bits).summed(groups, count) - result)[at]),
            lambda at: self.require((result[groups] - bits)[at[groups]]),
        )

    def both(self, first: Affine, second: Affine) -> Affine:
        return self.all_of(Affine.joined([first, second]), np.tile(np.arange(len(first)), 2), len(first))

    def is_at_most_zero(self, excess: Affine, is_whole: bool) -> Affine:
        """At exactly 0, a real's may be either."""
        if is_whole and ((excess.low >= 0) & (excess.high <= 1)).all():
            return 1 - excess
        result, step = self.new_bits(len(excess)), float(is_whole)
        return self._defined(
            result,
            lambda at: self.require((step + (excess.low - step) * result - excess)[at]),
            lambda at: self.require((excess - excess.high * (1 - result))[at]),
        )

    def is_zero(self, value: Affine, is_whole: bool) -> Affine:
        return self.both(self.is_at_most_zero(value, is_whole), self.is_at_most_zero(-value, is_whole))

    def product(self, bits: Affine, amounts: Affine) -> Affine:
        if amounts.is_constant or bits.is_constant:
            return bits * amounts.constant if amounts.is_constant else amounts * bits.constant
        low, high = amounts.low, amounts.high
        result = self.new_columns(np.minimum(low, 0), np.maximum(high, 0))

        def floor(at: np.ndarray) -> None:
            self.require((low * bits - result)[at & (low != 0)])
            self.require((amounts - high * (1 - bits) - result)[at])

        def ceiling(at: np.ndarray) -> None:
            self.require((result - high * bits)[at & (high != 0)])
            self.require((result - amounts + low * (1 - bits))[at])

        return self._defined(result, floor, ceiling)

    def split(self, cases: Cases, amounts: Affine) -> Affine:
        """For each case of each element: its amount if the case holds, and else 0."""
        owners, bits = np.repeat(np.arange(len(amounts)), cases.columns.shape[1]), cases.indicators()
        if amounts.is_constant:
            return bits * amounts.constant[owners]
        low, high = amounts.low[owners], amounts.high[owners]
        shares = self.new_columns(np.minimum(low, 0), np.maximum(high, 0))
        self.require(shares.summed(owners, len(amounts)) - amounts, is_equality=True)
        self.require(shares - high * bits)
        self.require((low * bits - shares)[low != 0])
        return shares

    def cases_of_whole(self, numbers: Affine) -> Cases:
        low, high = np.ceil(numbers.low), np.floor(numbers.high)
        if not ((high - low < _MOST_CASES) & (abs(low) < 2**52)).all():
            raise NotLinearError
        values = low[:, None].astype(np.int64) + np.arange(int((high - low).max(initial=0)) + 1)
        cases = self.new_cases(values, values <= high[:, None])
        self.require(cases.affine() - numbers, is_equality=True)
        return cases

    def paired(self, first: Cases, second: Cases) -> tuple[Cases, Cases]:
        """Both, with a case for each pair of theirs."""
        if np.array_equal(first.columns, second.columns):
            return first, second
        counts = first.columns.shape[1], second.columns.shape[1]
        self.spend(len(first.columns) * counts[0] * counts[1])
        own = np.indices(counts).reshape(2, -1)
        is_possible = (first.columns[:, own[0]] >= 0) & (second.columns[:, own[1]] >= 0)
        pairs = self.new_cases(
            np.broadcast_to(np.arange(own.shape[1]), is_possible.shape), is_possible, False
        )
        bits, results = pairs.indicators(), []
        for cases, at, count in zip((first, second), own, counts, strict=True):
            groups = (count * np.arange(len(cases.columns))[:, None] + at).ravel()
            self.require(bits.summed(groups, cases.columns.size) - cases.indicators(), is_equality=True)
            results.append(Cases(pairs.columns, np.take_along_axis(cases.values, at[pairs.values], 1)))
        return results[0], results[1]
