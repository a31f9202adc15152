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
