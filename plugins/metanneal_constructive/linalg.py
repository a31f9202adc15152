"""Small dense linear algebra for compiled code, where calling LAPACK would cost more than the work."""

import math

import numpy as np

from metanneal.parts import compiled, reorder_sums


@compiled
@reorder_sums
def dot(first: np.ndarray, second: np.ndarray) -> float:
    total = first.dtype.type(0)
    for index in range(len(first)):
        total += first[index] * second[index]
    return total


@compiled
@reorder_sums
def add_dots(lines: np.ndarray, vector: np.ndarray, totals: np.ndarray) -> None:
    """totals += lines @ vector. Taking four lines at a time saves loads."""
    last = len(lines) - 1
    for line in range(0, len(lines), 4):
        a, b, c, d = (
            lines[line],
            lines[min(line + 1, last)],
            lines[min(line + 2, last)],
            lines[min(line + 3, last)],
        )
        first = second = third = fourth = vector.dtype.type(0)
        for index in range(len(vector)):
            first += a[index] * vector[index]
            second += b[index] * vector[index]
            third += c[index] * vector[index]
            fourth += d[index] * vector[index]
        sums = (first, second, third, fourth)
        for each in range(min(4, len(lines) - line)):
            totals[line + each] += sums[each]


@compiled
@reorder_sums
def combine(lines: np.ndarray, factors: np.ndarray, totals: np.ndarray) -> None:
    """totals = factors @ lines, in float32."""
    last = len(lines) - 1
    for index in range(len(totals)):
        totals[index] = 0
    for line in range(0, len(lines), 4):
        a, b, c, d = (
            lines[line],
            lines[min(line + 1, last)],
            lines[min(line + 2, last)],
            lines[min(line + 3, last)],
        )
        first = np.float32(factors[line])
        second = np.float32(factors[line + 1] if line + 1 <= last else 0)
        third = np.float32(factors[line + 2] if line + 2 <= last else 0)
        fourth = np.float32(factors[line + 3] if line + 3 <= last else 0)
        for index in range(len(totals)):
            totals[index] += first * a[index] + second * b[index] + third * c[index] + fourth * d[index]


@compiled
@reorder_sums
def factorise(matrix: np.ndarray, size: int, min_pivot: float) -> None:
    """Overwrite the lower triangle with its Cholesky factor.

    `min_pivot` is the ridge that was added to the diagonal. Only rounding could make a pivot smaller.
    """
    for row in range(size):
        for column in range(row + 1):
            rest = matrix[row, column]
            for inner in range(column):
                rest -= matrix[row, inner] * matrix[column, inner]
            is_pivot = column == row
            matrix[row, column] = (
                math.sqrt(max(rest, min_pivot)) if is_pivot else rest / matrix[column, column]
            )


@compiled
@reorder_sums
def solve(factor: np.ndarray, size: int, values: np.ndarray) -> None:
    """Solve a linear system from its Cholesky factor. The solution overwrites `values`."""
    for row in range(size):
        rest = values[row]
        for inner in range(row):
            rest -= factor[row, inner] * values[inner]
        values[row] = rest / factor[row, row]
    for row in range(size - 1, -1, -1):
        values[row] = solved = values[row] / factor[row, row]
        for inner in range(row):
            values[inner] -= factor[row, inner] * solved


@compiled
@reorder_sums
def inverse_diagonal(factor: np.ndarray, diagonal: np.ndarray) -> None:
    """Fill `diagonal` with the diagonal of a matrix's inverse, given the matrix's Cholesky factor."""
    size = len(diagonal)
    column = np.empty(size)
    for start in range(size):
        total = 0.0
        for row in range(size - start):
            rest, line = 1.0 * (row == 0), factor[start + row, start:]
            for inner in range(row):
                rest -= line[inner] * column[inner]
            column[row] = rest / line[row]
            total += column[row] ** 2
        diagonal[start] = total
