import functools

import numba
import numpy as np
import pytest


@numba.njit
def _quadratic(x, centre, matrix):
    total = 0.0
    for row in matrix:
        along = 0.0
        for index in range(len(x)):
            along += row[index] * (x[index] - centre[index])
        total += along * along
    return total


@pytest.fixture(scope="session")
def quadratic():
    """Makes a jitted |matrix (x - centre)|^2. All share one signature, and so one compiled loop."""

    def make(centre, matrix=None):
        matrix = np.eye(len(centre)) if matrix is None else np.ascontiguousarray(matrix, float)
        return functools.partial(_quadratic, centre=np.array(centre, float), matrix=matrix)

    return make


@pytest.fixture(scope="session")
def narrow_valley():
    """Makes the matrix of a rotated quadratic whose curvatures span a factor of a million."""

    def make(size):
        rotation = np.linalg.qr(np.random.default_rng(size).normal(size=(size, size)))[0]
        return np.geomspace(1, 1e3, size)[:, None] * rotation

    return make


class Recorded:
    def __init__(self, function):
        self.function, self.points = function, []

    def __call__(self, x):
        self.points.append(x.copy())
        return self.function(x)


@pytest.fixture
def recorded():
    """Wraps a cost so that it notes where it is called."""
    return Recorded
