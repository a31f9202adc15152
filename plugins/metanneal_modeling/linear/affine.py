"""The two ways in which a linear program holds an expression's elements. Both are flat."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np
from scipy import sparse


class NotLinearError(Exception):
    """The model has no linear form, or one too large for the budget."""


def widened(matrix: Any, width: int) -> Any:
    return sparse.csr_array((matrix.data, matrix.indices, matrix.indptr), (matrix.shape[0], width))


def _times(factors: Any, values: np.ndarray) -> np.ndarray:
    """A forbidden choice that is not taken costs nothing."""
    return np.where((factors == 0) | (values == 0), 0.0, factors * values)


@attrs.frozen(eq=False)
class Affine:
    """Each element is a constant plus a weighted sum of columns, and lies between `low` and `high`."""

    matrix: Any
    constant: np.ndarray
    low: np.ndarray
    high: np.ndarray

    __array_ufunc__ = None

    @staticmethod
    def of_numbers(numbers: Any) -> "Affine":
        numbers = np.ravel(numbers).astype(float)
        return Affine(sparse.csr_array((len(numbers), 0)), numbers, numbers, numbers)

    @staticmethod
    def of_columns(columns: np.ndarray, low: np.ndarray, high: np.ndarray) -> "Affine":
        count, width = len(columns), columns.max(initial=-1) + 1
        matrix = sparse.csr_array((np.ones(count), columns, np.arange(count + 1)), (count, width))
        return Affine(matrix, np.zeros(count), low.astype(float), high.astype(float))

    @staticmethod
    def joined(parts: Sequence["Affine"]) -> "Affine":
        width = max(each.matrix.shape[1] for each in parts)
        matrix = sparse.vstack([widened(each.matrix, width) for each in parts], "csr")
        return Affine(matrix, *np.hstack([(each.constant, each.low, each.high) for each in parts]))

    def __len__(self) -> int:
        return len(self.constant)

    def __getitem__(self, at: np.ndarray) -> "Affine":
        at = np.flatnonzero(at) if at.dtype == bool else np.ravel(at)
        return Affine(self.matrix[at], self.constant[at], self.low[at], self.high[at])

    def __add__(self, other: Any) -> "Affine":
        if not isinstance(other, Affine):
            return Affine(self.matrix, self.constant + other, self.low + other, self.high + other)
        width = max(self.matrix.shape[1], other.matrix.shape[1])
        matrix = widened(self.matrix, width) + widened(other.matrix, width)
        return Affine(matrix, self.constant + other.constant, self.low + other.low, self.high + other.high)

    def __mul__(self, factors: Any) -> "Affine":
        factors, matrix = np.broadcast_to(factors, len(self)), self.matrix.copy()
        matrix.data = _times(np.repeat(factors, np.diff(matrix.indptr)), matrix.data)
        matrix.eliminate_zeros()
        ends = _times(factors, self.low), _times(factors, self.high)
        return Affine(matrix, _times(factors, self.constant), np.minimum(*ends), np.maximum(*ends))

    def __neg__(self) -> "Affine":
        return Affine(-self.matrix, -self.constant, -self.high, -self.low)

    def __sub__(self, other: Any) -> "Affine":
        return self + -other

    def __rsub__(self, other: Any) -> "Affine":
        return -self + other

    __radd__, __rmul__ = __add__, __mul__

    def summed(self, groups: np.ndarray, count: int) -> "Affine":
        """`groups` has each element's place among the `count` sums."""
        entries = self.matrix.tocoo()
        shape = count, self.matrix.shape[1]
        matrix = sparse.csr_array((entries.data, (groups[entries.row], entries.col)), shape)
        matrix.eliminate_zeros()
        sums = (
            np.bincount(groups, each, count).astype(float) for each in (self.constant, self.low, self.high)
        )
        return Affine(matrix, *sums)

    def within(self, low: Any, high: Any) -> "Affine":
        return Affine(self.matrix, self.constant, np.fmax(self.low, low), np.fmin(self.high, high))

    @property
    def is_constant(self) -> bool:
        return not self.matrix.nnz


class Cases(NamedTuple):
    """Each element has one of a few values. Just one of its columns is 1, and says which."""

    columns: np.ndarray
    """Elements by cases, with -1 for a case that cannot occur. That has the value of one that can."""
    values: np.ndarray

    def picked(self, at: np.ndarray) -> "Cases":
        return Cases(self.columns[np.ravel(at)], self.values[np.ravel(at)])

    def indicators(self) -> Affine:
        """For each case of each element, whether it holds."""
        return Cases(self.columns.reshape(-1, 1), np.ones((self.columns.size, 1))).affine(may_be_zero=True)

    def affine(self, may_be_zero: bool = False) -> Affine:
        values = np.where(self.columns >= 0, self.values, 0.0 if may_be_zero else self.values).astype(float)
        low, high = (0 * values[:, 0] if may_be_zero else values.min(axis=1)), values.max(axis=1)
        rows, cases = np.nonzero((self.columns >= 0) & (values != 0))
        shape = len(values), self.columns.max(initial=0) + 1
        matrix = sparse.csr_array((values[rows, cases], (rows, self.columns[rows, cases])), shape)
        return Affine(matrix, np.zeros(len(values)), low, high)
