"""Brings a program's numbers near 1, and judges whether HiGHS's tolerances leave its bounds true."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from metanneal_modeling.extending import LinearProgram

_WIDEST_ROW, _WIDEST_COST, _LARGEST_WHOLE, _LARGEST_LIMIT = 1e6, 1e8, 1e7, 1e9
_LARGEST_REAL_COST, _PRICE_OF_SLACK = 1e3, 100
_ABSOLUTE, _RELATIVE = 2e-6, 1e-8
"""By how much a bound may be off: in scaled units, and as a share of its size."""


class Arrays(NamedTuple):
    """As in a `LinearProgram`, without the offset."""

    cost: np.ndarray
    matrix: Any
    row_low: np.ndarray
    row_high: np.ndarray
    low: np.ndarray
    high: np.ndarray
    is_whole: np.ndarray

    def with_fixed(self, is_fixed: np.ndarray, values: np.ndarray) -> "Arrays":
        return self._replace(
            low=np.where(is_fixed, values, self.low), high=np.where(is_fixed, values, self.high)
        )

    def with_slack(self, is_soft: np.ndarray) -> "Arrays":
        """Further columns let these rows be broken, at a price far above any cost."""
        rows = sparse.eye_array(len(is_soft), format="csc")
        slack = sparse.hstack([-rows[:, is_soft], rows[:, is_soft & (self.row_low > -math.inf)]])
        more = np.zeros(slack.shape[1])
        return self._replace(
            cost=np.append(self.cost, more + _PRICE_OF_SLACK * (abs(self.cost).max() or 1)),
            matrix=sparse.hstack([self.matrix, slack], "csr"),
            low=np.append(self.low, more),
            high=np.append(self.high, more + math.inf),
            is_whole=np.append(self.is_whole, more > 0),
        )

    @property
    def is_binary(self) -> np.ndarray:
        return self.is_whole & (self.high - self.low <= 1)


class Scaled(NamedTuple):
    program: LinearProgram
    arrays: Arrays
    units: np.ndarray
    """Of the columns."""
    cost_unit: float
    is_trusted: bool

    def true_cost(self, cost: float) -> float:
        return cost * self.cost_unit + self.program.offset

    def tolerance(self, cost: float) -> float:
        """How far a bound near this true cost may be off."""
        share = _RELATIVE / 10 if self.program.has_whole_cost else _RELATIVE
        return _ABSOLUTE * self.cost_unit + share * abs(cost - self.program.offset) + 1e-14 * abs(cost)


def _power_of_two(sizes: Any) -> Any:
    return np.exp2(np.rint(np.log2(sizes)))


def _extremes_by_row(matrix: Any) -> tuple[np.ndarray, np.ndarray]:
    """An empty row has 1."""
    sizes, is_filled = abs(matrix.data), np.diff(matrix.indptr) > 0
    least, largest = np.ones((2, len(is_filled)))
    least[is_filled] = np.minimum.reduceat(sizes, matrix.indptr[:-1][is_filled])
    largest[is_filled] = np.maximum.reduceat(sizes, matrix.indptr[:-1][is_filled])
    return least, largest


def scaled(program: LinearProgram) -> Scaled:
    """Powers of two lose no digits."""
    reach = np.maximum(abs(program.low), abs(program.high))
    units = _power_of_two(np.where(program.is_whole | (reach == 0), 1, np.minimum(reach, 1)))
    matrix, cost = sparse.csr_array(program.matrix * units), program.cost * units
    matrix.eliminate_zeros()
    least, largest = _extremes_by_row(matrix)
    has_fractions = (abs(program.matrix) @ ~program.is_whole > 0) | (least < 1)
    row_units = _power_of_two(
        np.where(has_fractions | (largest > _LARGEST_WHOLE), np.sqrt(least) * np.sqrt(largest), 1)
    )
    row_low, row_high = program.row_low / row_units, program.row_high / row_units
    costs = abs(cost[cost != 0]) if cost.any() else np.ones(1)
    keeps_unit = program.has_whole_cost and costs.max() <= _LARGEST_WHOLE
    cost_unit = 1.0 if keeps_unit else float(_power_of_two(costs.max() / _LARGEST_REAL_COST))
    arrays = Arrays(
        cost / cost_unit,
        sparse.csr_array(matrix / row_units[:, None]),
        row_low,
        row_high,
        program.low / units,
        program.high / units,
        program.is_whole,
    )
    limits = np.concatenate([row_high[row_high < math.inf], reach[program.is_whole]])
    is_trusted = (
        (largest <= _WIDEST_ROW * least).all()
        and (largest <= _LARGEST_WHOLE)[abs(program.matrix) @ program.is_whole > 0].all()
        and costs.max() <= _WIDEST_COST * costs.min()
        and abs(limits).max(initial=0) <= _LARGEST_LIMIT
    )
    return Scaled(program, arrays, units, cost_unit, bool(is_trusted))
