"""The few cities that a good tour is likely to visit next from each one.

The nearest alone would never lead out of a cluster, so each way of finding them adds links between clusters.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from metanneal_graphs.tours.metric import MATRIX, Metric

_NEAREST = 5
MOST_NEIGHBOURS = 24


class Neighbours(NamedTuple):
    """City i's are cities[starts[i]:starts[i + 1]], nearest first."""

    metric: Metric
    """What `lengths` are measured by. It ranks tours as the true distances do."""
    starts: np.ndarray
    cities: np.ndarray
    lengths: np.ndarray
    stakes: np.ndarray
    """How much the choice among its nearest matters to each city. Temperatures are set by this."""


def neighbours_in_space(metric: Metric, points: np.ndarray) -> Neighbours:
    """The nearest points, and those adjacent in a Delaunay triangulation of the two widest axes."""
    from scipy.spatial import Delaunay, KDTree, QhullError

    if len(points) <= 2 * _NEAREST:
        return _listed(metric, *_all_pairs(len(points)))
    # Cities in one spot form a chain, and its two ends take that spot's links.
    order = np.lexsort(points.T)
    is_new = np.append(True, (points[order[1:]] != points[order[:-1]]).any(axis=1))
    firsts, lasts = order[is_new], order[np.roll(is_new, -1)]
    spots = points[firsts] - points.mean(axis=0)
    spots /= np.abs(spots).max() or 1
    count = min(_NEAREST + 1, len(spots))
    origins, goals = np.repeat(np.arange(len(spots)), count), KDTree(spots).query(spots, count)[1].ravel()
    with suppress(QhullError):  # The spots lie on a line.
        flat = spots[:, np.argsort(np.ptp(spots, axis=0))[-2:]]
        starts, adjacent = Delaunay(flat).vertex_neighbor_vertices
        origins = np.append(origins, np.repeat(np.arange(len(spots)), np.diff(starts)))
        goals = np.append(goals, adjacent)
    links = [(ends[origins], others[goals]) for ends in (firsts, lasts) for others in (firsts, lasts)]
    links = links[:1] if is_new.all() else [*links, (order[:-1][~is_new[1:]], order[1:][~is_new[1:]])]
    origins, goals = np.concatenate(links, axis=1)
    return _listed(metric, np.append(origins, goals), np.append(goals, origins))


def neighbours_by_matrix(metric: Metric, is_symmetric: bool) -> Neighbours:
    """The nearest once every city's unavoidable toll is taken off, and the links of near-minimal trees."""
    from scipy.cluster.hierarchy import cophenet, linkage
    from scipy.spatial.distance import squareform

    size = len(metric.table)
    reduced = metric.table.copy()
    np.fill_diagonal(reduced, np.inf if size > 1 else 0)
    reduced -= reduced.min(axis=0)
    reduced -= reduced.min(axis=1, keepdims=True)
    guide = metric if is_symmetric else Metric(MATRIX, reduced)
    if size <= 2 * _NEAREST:
        return _listed(guide, *_all_pairs(size))
    leaving, arriving = _least_in_rows(reduced), _least_in_rows(reduced.T)
    spans = squareform(metric.table if is_symmetric else np.minimum(reduced, reduced.T), checks=False)
    spans -= spans.min()
    # What a link would add to the minimum spanning tree that is forced to hold it.
    spans -= cophenet(linkage(spans, "single"))
    rows, bridging = np.repeat(np.arange(size), _NEAREST), _least_in_rows(squareform(spans))
    origins = np.concatenate([rows, arriving, rows, bridging])
    return _listed(guide, origins, np.concatenate([leaving, rows, bridging, rows]), Metric(MATRIX, reduced))


def _all_pairs(size: int) -> tuple[np.ndarray, np.ndarray]:
    return np.divmod(np.arange(size * size), size)


def _least_in_rows(matrix: np.ndarray) -> np.ndarray:
    """The columns of each row's least entries off the diagonal. Ties do not favour the same few columns."""
    size, rng = len(matrix), np.random.default_rng(0)
    columns = np.empty((size, _NEAREST), np.int64)
    for row in range(size):
        values = matrix[row].copy()
        values[row] = np.inf
        (near,) = np.nonzero(values <= np.partition(values, _NEAREST - 1)[_NEAREST - 1])
        columns[row] = near[np.lexsort((rng.random(len(near)), values[near]))[:_NEAREST]]
    return columns.ravel()


def _listed(metric: Metric, origins: np.ndarray, goals: np.ndarray, net: Metric | None = None) -> Neighbours:
    """Sort links into lists. `net` is the metric without tolls, which are no part of what is at stake."""
    size = len(metric.table)
    origins, goals = np.divmod(np.unique((origins * size + goals)[origins != goals]), size)
    lengths = metric.legs(origins, goals)
    starts = np.searchsorted(origins, np.arange(size + 1))
    stakes = _stakes(origins, starts, net.legs(origins, goals) if net else lengths)
    kept = np.lexsort((lengths, origins))[np.arange(len(origins)) - starts[origins] < MOST_NEIGHBOURS]
    starts = np.searchsorted(origins[kept], np.arange(size + 1))
    return Neighbours(metric, starts, goals[kept].astype(np.int32), lengths[kept], stakes)


def _stakes(origins: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """How much farther each city's fifth neighbour is than its first, or else the next that is farther."""
    stakes = np.zeros(len(starts) - 1)
    if len(lengths):
        lengths = lengths[np.lexsort((lengths, origins))]
        excess = lengths - lengths[starts[origins]]
        least = np.minimum.reduceat(np.where(excess > 0, excess, np.inf), starts[:-1])
        fifth = excess[np.minimum(starts[:-1] + _NEAREST, starts[1:]) - 1]
        stakes = np.where(least < np.inf, np.maximum(fifth, least), 0)
    return stakes
