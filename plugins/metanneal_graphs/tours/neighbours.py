"""Neighbour lists: for each city, the few cities that a good tour is likely to visit next.

Nearest neighbours alone never lead out of a cluster, so both methods here add links between clusters.
"""

from typing import NamedTuple

import numpy as np

from metanneal.parts import unsigned
from metanneal_graphs.tours.metric import MATRIX, Metric

_NEAREST = 5
_DIRECTIONS = 7
MAX_NEIGHBOURS = 24
_ROWS_AT_ONCE = 256
_MOST_SKEW = 0.3
"""Reversals pay up to this difference from the mean of both directions, as a share of the cost scale."""


class Neighbours(NamedTuple):
    """City i's neighbours are cities[starts[i]:starts[i + 1]], nearest first."""

    metric: Metric
    """The metric of `lengths`. It may be a reduced matrix, which ranks tours as the true distances do."""
    starts: np.ndarray
    cities: np.ndarray
    lengths: np.ndarray
    cost_scales: np.ndarray
    """Typical cost differences, which set the temperatures: among each city's nearest, and between clusters."""
    penalties: np.ndarray
    """What `lengths` add to the metric's, for each end of a link."""

    def between(self, origin: int, goal: int) -> float:
        return (
            self.metric.between(origin, goal)
            + self.penalties[unsigned(origin)]
            + self.penalties[unsigned(goal)]
        )


def neighbours_in_space(metric: Metric, points: np.ndarray) -> Neighbours:
    """The nearest points, and those adjacent in a Delaunay triangulation of the two widest axes."""
    from scipy.spatial import Delaunay, KDTree

    if len(points) <= 2 * _NEAREST:
        return _listed(metric, *_all_pairs(len(points)))
    # Cities at the same point are linked in a chain, whose two ends get that point's links.
    order = np.lexsort(points.T)
    is_new = np.append(True, (points[order[1:]] != points[order[:-1]]).any(axis=1))
    firsts, lasts = order[is_new], order[np.roll(is_new, -1)]
    spots = points[firsts] - np.median(points, axis=0)
    spots /= np.abs(spots).max() or 1
    count = min(_NEAREST + 1, len(spots))
    origins, goals = np.repeat(np.arange(len(spots)), count), KDTree(spots).query(spots, count)[1].ravel()
    if len(spots) > count:
        flat = spots[:, np.argsort(np.ptp(spots, axis=0))[-2:]]
        # Without QJ, which perturbs the input, points on a line or a circle fail or take minutes.
        starts, adjacent = Delaunay(flat, qhull_options="QJ Qbb").vertex_neighbor_vertices
        origins = np.append(origins, np.repeat(np.arange(len(spots)), np.diff(starts)))
        goals = np.append(goals, adjacent)
    links = [(ends[origins], others[goals]) for ends in (firsts, lasts) for others in (firsts, lasts)]
    links = links[:1] if is_new.all() else [*links, (order[:-1][~is_new[1:]], order[1:][~is_new[1:]])]
    origins, goals = np.concatenate(links, axis=1)
    return _listed(metric, np.append(origins, goals), np.append(goals, origins))


def neighbours_by_matrix(metric: Metric, is_symmetric: bool) -> Neighbours:
    """Link each city to its nearest, outgoing and incoming, and to the nearest in each other direction."""
    reduced = _reduced_matrix(metric.table)
    if is_symmetric:
        reduced += reduced.T
        reduced /= 2
    guide = Metric(MATRIX, reduced)
    if len(reduced) <= 2 * _NEAREST:
        return _listed(guide, *_all_pairs(len(reduced)))
    leaving = _links(reduced)
    arriving = leaving if is_symmetric else _links(np.ascontiguousarray(reduced.T))
    return _listed(guide, *np.concatenate([leaving, arriving[:, ::-1]]).T)


def two_way_neighbours(matrix: np.ndarray, one_way: Neighbours) -> Neighbours | None:
    """Links in both directions, each with the shorter one's length. None unless most near links are about symmetric."""
    if len(matrix) < 3:
        return None
    skew = (matrix - matrix.T) / 2
    # A climb from one city to another is made up for on the rest of any tour.
    heights = np.median(skew, axis=1)
    skew -= heights[:, None]
    skew += heights
    origins, goals = np.repeat(np.arange(len(matrix)), np.diff(one_way.starts)), one_way.cities
    near = np.arange(len(goals)) - one_way.starts[origins] < _NEAREST
    if np.median(np.abs(skew[origins[near], goals[near]])) > _MOST_SKEW * np.median(one_way.cost_scales):
        return None
    guide = _reduced_matrix((matrix + matrix.T) / 2)
    guide = (guide + guide.T) / 2 + skew
    shorter = Metric(MATRIX, np.ascontiguousarray(np.minimum(guide, guide.T)))
    both_ways = _listed(shorter, np.append(origins, goals), np.append(goals, origins))
    return both_ways._replace(metric=Metric(MATRIX, guide))


def _reduced_matrix(matrix: np.ndarray) -> np.ndarray:
    """Remove constant offsets from rows and columns. They change all tours equally, but hide near cities.

    Subtract the k-th smallest entry from each row and then each column, halving k in every pass.
    """
    reduced, rank = matrix.copy(), len(matrix) // 2
    np.fill_diagonal(reduced, np.inf)
    while rank > 0:
        for rows in (reduced, reduced.T):
            for first in range(0, len(rows), _ROWS_AT_ONCE):
                block = rows[first : first + _ROWS_AT_ONCE]
                block -= np.partition(block, rank - 1)[:, rank - 1 : rank]
        rank = rank // 2 if rank > 3 else 0
    np.fill_diagonal(reduced, 0)
    return reduced


def _all_pairs(size: int) -> tuple[np.ndarray, np.ndarray]:
    return np.divmod(np.arange(size * size), size)


def _links(matrix: np.ndarray) -> np.ndarray:
    """Rows of (city, neighbour)."""
    rng, links = np.random.default_rng(0), []
    for city, lengths in enumerate(matrix):
        left = lengths.copy()
        left[city] = np.inf
        (near,) = np.nonzero(left <= np.partition(left, _NEAREST - 1)[_NEAREST - 1])
        # Ties must not favour the same few cities in every row.
        chosen = near[np.lexsort((rng.random(len(near)), left[near]))[:_NEAREST]].tolist()
        left[left == left.min()] = np.inf
        for _ in range(_DIRECTIONS):
            if left[goal := int(left.argmin())] == np.inf:
                break
            chosen.append(goal)
            # Skip cities that are nearer to the chosen one than to this one: they lie in the same direction.
            left[goal] = left[matrix[goal] < lengths] = np.inf
        links += [(city, goal) for goal in chosen]
    return np.array(links)


def _listed(metric: Metric, origins: np.ndarray, goals: np.ndarray) -> Neighbours:
    size = len(metric.table)
    links = np.sort((origins * size + goals)[origins != goals])  # Many times faster than np.unique.
    origins, goals = np.divmod(links[np.diff(links, prepend=-1) > 0], size)
    lengths = metric.legs(origins, goals)
    starts = np.searchsorted(origins, np.arange(size + 1))
    order = np.lexsort((lengths, origins))
    cost_scales = _cost_scales(origins, goals[order], starts, lengths[order])
    kept = order[np.arange(len(origins)) - starts[origins] < MAX_NEIGHBOURS]
    starts = np.searchsorted(origins[kept], np.arange(size + 1))
    return Neighbours(
        metric, starts, goals[kept].astype(np.int32), lengths[kept], cost_scales, np.zeros(size)
    )


def _cost_scales(
    origins: np.ndarray, goals: np.ndarray, starts: np.ndarray, lengths: np.ndarray
) -> np.ndarray:
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import minimum_spanning_tree

    if not len(lengths):
        return lengths
    excess = lengths - lengths[starts[origins]]
    # How much farther each city's fifth neighbour is than its first, or else the next that is farther.
    least = np.minimum.reduceat(np.where(excess > 0, excess, np.inf), starts[:-1])
    fifth = excess[np.minimum(starts[:-1] + _NEAREST, starts[1:]) - 1]
    cost_scales = np.where(least < np.inf, np.maximum(fifth, least), 0)
    # A spanning tree shows which longer links no tour can avoid. SciPy would read a 0 as a missing link.
    links = origins.astype(np.int32), goals.astype(np.int32)  # Older csgraph takes no wider indices.
    tree = minimum_spanning_tree(
        csr_array((np.maximum(excess, 1e-300), links), (len(cost_scales),) * 2)
    ).tocoo()
    return np.append(cost_scales, tree.data[tree.data > np.maximum(cost_scales[tree.row], 1e-300)])
