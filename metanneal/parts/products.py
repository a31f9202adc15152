"""Products of a matrix and a vector for compiled code, where calling BLAS would cost more than the work."""

import numpy as np

from metanneal.compiler import compiled, reorder_sums


def _four_rows(matrix: np.ndarray, row: int) -> tuple[np.ndarray, ...]:
    """The last row stands in for any past the end."""
    last = len(matrix) - 1
    return matrix[row], matrix[min(row + 1, last)], matrix[min(row + 2, last)], matrix[min(row + 3, last)]


@compiled
@reorder_sums
def add_matvec(matrix: np.ndarray, vector: np.ndarray, totals: np.ndarray) -> None:
    """totals += matrix @ vector. Taking four rows at a time saves loads."""
    for row in range(0, len(matrix), 4):
        a, b, c, d = _four_rows(matrix, row)
        first = second = third = fourth = vector.dtype.type(0)
        for index in range(len(vector)):
            first += a[index] * vector[index]
            second += b[index] * vector[index]
            third += c[index] * vector[index]
            fourth += d[index] * vector[index]
        sums = (first, second, third, fourth)
        for each in range(min(4, len(matrix) - row)):
            totals[row + each] += sums[each]


@compiled
@reorder_sums
def vecmat(matrix: np.ndarray, factors: np.ndarray, totals: np.ndarray) -> None:
    """totals = factors @ matrix, in float32."""
    last = len(matrix) - 1
    for index in range(len(totals)):
        totals[index] = 0
    for row in range(0, len(matrix), 4):
        a, b, c, d = _four_rows(matrix, row)
        first = np.float32(factors[row])
        second = np.float32(factors[row + 1] if row + 1 <= last else 0)
        third = np.float32(factors[row + 2] if row + 2 <= last else 0)
        fourth = np.float32(factors[row + 3] if row + 3 <= last else 0)
        for index in range(len(totals)):
            totals[index] += first * a[index] + second * b[index] + third * c[index] + fourth * d[index]
