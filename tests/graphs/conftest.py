import numpy as np
import pytest


@pytest.fixture
def write(tmp_path):
    def write(content):
        path = tmp_path / "problem.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture(scope="session")
def length_of():
    """A tour's length by a matrix, in plain NumPy."""
    return lambda matrix, order: matrix[order, np.roll(order, -1)].sum() if len(order) > 1 else 0


@pytest.fixture(scope="session")
def shortest_tour():
    """The optimum, by dynamic programming over sets of cities."""

    def shortest(matrix):
        others = len(matrix) - 1
        if not others:
            return 0
        best = np.full((2**others, others), np.inf)
        best[1 << np.arange(others), np.arange(others)] = matrix[0, 1:]
        for visited in range(1, 2**others):
            (free,) = np.nonzero(~visited >> np.arange(others) & 1)
            best[visited | 1 << free, free] = (best[visited, :, None] + matrix[1:, 1 + free]).min(axis=0)
        return (best[-1] + matrix[1:, 0]).min()

    return shortest
