"""Products of a matrix and a vector for compiled code, where calling BLAS would cost more than the work."""

import numpy as np

from metanneal.compiler import compiled, reorder_sums


def _four_lines(lines: np.ndarray, line: int) -> tuple[np.ndarray, ...]:
    """The last line stands in for any past the end."""
    last = len(lines) - 1
    return lines[line], lines[min(line + 1, last)], lines[min(line + 2, last)], lines[min(line + 3, last)]


@compiled
@reorder_sums
def add_dots(lines: np.ndarray, vector: np.ndarray, totals: np.ndarray) -> None:
    """totals += lines @ vector. Taking four lines at a time saves loads."""
    for line in range(0, len(lines), 4):
        a, b, c, d = _four_lines(lines, line)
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
        a, b, c, d = _four_lines(lines, line)
        first = np.float32(factors[line])
        second = np.float32(factors[line + 1] if line + 1 <= last else 0)
        third = np.float32(factors[line + 2] if line + 2 <= last else 0)
        fourth = np.float32(factors[line + 3] if line + 3 <= last else 0)
        for index in range(len(totals)):
            totals[index] += first * a[index] + second * b[index] + third * c[index] + fourth * d[index]
