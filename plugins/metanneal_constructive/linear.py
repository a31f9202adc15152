"""Small dense algebra for compiled code, where a call to LAPACK would cost more than the work."""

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
def factorise(matrix: np.ndarray, size: int, least_pivot: float) -> None:
    """Overwrite the lower triangle with its Cholesky factor. `least_pivot` is the ridge that it contains."""
    for row in range(size):
        for column in range(row + 1):
            rest = matrix[row, column]
            for inner in range(column):
                rest -= matrix[row, inner] * matrix[column, inner]
            is_pivot = column == row
            matrix[row, column] = (
                math.sqrt(max(rest, least_pivot)) if is_pivot else rest / matrix[column, column]
            )


@compiled
@reorder_sums
def solve(factor: np.ndarray, size: int, values: np.ndarray) -> None:
    """Overwrite a right-hand side with the solution."""
    for row in range(size):
        rest = values[row]
        for inner in range(row):
            rest -= factor[row, inner] * values[inner]
        values[row] = rest / factor[row, row]
    for row in range(size - 1, -1, -1):
        values[row] = solved = values[row] / factor[row, row]
        for inner in range(row):
            values[inner] -= factor[row, inner] * solved
