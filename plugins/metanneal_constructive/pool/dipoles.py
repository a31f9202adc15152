"""Finds boundary dipoles, and solves for the unit whose boundary crosses a group of them.

A dipole is a pair of nearby training rows of different classes. Its cross point is where the boundary crosses
the line between them.
"""

import numpy as np

from metanneal.learning import TrainingSet
from metanneal.parts import add_matvec, compiled
from metanneal_constructive.linalg import factorise, solve
from metanneal_constructive.state.layout import positions_of, terms_of, weights_of

_SLOPE_WEIGHT = 1e-2
_RIDGE = 1e-8
_DISTANCES_AT_ONCE = 2**22


def find_dipoles(data: TrainingSet, limit: int) -> np.ndarray:
    """Pair up to `limit` rows with their nearest row of another class, the lower class first.

    The rows are taken from each class in turn, so that rare classes get dipoles too.
    """
    from scipy.spatial.distance import cdist

    inputs, targets = data.inputs, data.targets
    by_class = np.argsort(targets, kind="stable")
    ranks = np.arange(len(targets)) - np.searchsorted(targets[by_class], targets[by_class])
    rows = by_class[np.argsort(ranks, kind="stable")[:limit]]
    partners = []
    for block in np.array_split(rows, min(len(rows), len(rows) * len(inputs) // _DISTANCES_AT_ONCE + 1)):
        distances = cdist(inputs[block], inputs, "sqeuclidean")
        distances[distances == 0] = np.finfo(float).max  # No boundary can pass between equal rows.
        distances[targets[block, None] == targets] = np.inf
        partners.append(distances.argmin(axis=1))
    pairs = np.column_stack((rows, np.concatenate(partners)))
    return np.unique(np.where(targets[pairs[:, :1]] < targets[pairs[:, 1:]], pairs, pairs[:, ::-1]), axis=0)


@compiled
def solve_weights(unit: np.ndarray, ends: np.ndarray, group: np.ndarray) -> None:
    """Set a unit's weights from its cross points. `ends` is (dipoles, 2, columns); -1 pads `group`.

    The paper's square system is often singular, so this uses least squares to make the unit's sum 0 at the
    cross points. A second term with a small weight prefers a sum that rises by 1 along each dipole.
    """
    terms, weights, positions = terms_of(unit), weights_of(unit), positions_of(unit)
    size, columns, points = len(terms), ends.shape[2], 0
    while points < len(group) and group[points] >= 0:
        points += 1
    equations, matrix = np.empty((size, 2 * points)), np.zeros((size, size))
    for term in range(size):
        first, second = divmod(int(terms[term]), columns)
        weights[term] = 0.0
        for point in range(points):
            low, high, along = ends[group[point], 0], ends[group[point], 1], positions[point]
            left = low[first] + along * (high[first] - low[first])
            right = low[second] + along * (high[second] - low[second])
            slope = _SLOPE_WEIGHT * (high[first] * high[second] - low[first] * low[second])
            equations[term, point], equations[term, points + point] = left * right, slope
            weights[term] += _SLOPE_WEIGHT * slope
        add_matvec(equations[: term + 1], equations[term], matrix[term])
        matrix[term, term] += _RIDGE + 1e-13 * matrix[term, term]
    factorise(matrix, size, _RIDGE)
    solve(matrix, size, weights)
