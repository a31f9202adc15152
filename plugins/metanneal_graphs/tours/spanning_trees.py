"""Better neighbours for a local search, from Held and Karp's penalties and Helsgaun's alpha-nearness.

A penalty on a city lengthens both of its legs, and so all tours alike. The penalties are chosen to make the least
spanning tree resemble a tour. A link is then promising if forcing it into that tree costs little.
"""

import numpy as np

from metanneal.parts import compiled, unsigned
from metanneal_graphs.tours.neighbours import Neighbours

SIZES = range(100, 5001)
"""Fewer cities are solved without this, and for more it would delay a short run too much."""
_ROUNDS, _FIRST_STEP, _DECAY, _MOMENTUM = 100, 0.15, 0.96, 0.3
_KEPT = 5
_LARGEST_SCALE = 20


@compiled
def _span(ends: np.ndarray, order: np.ndarray, forest: np.ndarray, replaced: np.ndarray) -> None:
    """Kruskal's method. It notes the link of the tree that each link would replace, which may be itself."""
    parents, joined_at, sizes = forest[0], forest[1], forest[2]
    for city in range(len(parents)):
        parents[city], joined_at[city], sizes[city] = city, len(order), 1
    for rank in range(len(order)):
        link = order[rank]
        one, other, latest = ends[0, unsigned(link)], ends[1, unsigned(link)], rank
        while one != other and min(joined_at[unsigned(one)], joined_at[unsigned(other)]) < rank:
            if joined_at[unsigned(one)] > joined_at[unsigned(other)]:
                one, other = other, one
            one, latest = parents[unsigned(one)], joined_at[unsigned(one)]
        if one != other:
            if sizes[one] > sizes[other]:
                one, other = other, one
            parents[one], joined_at[one], latest = other, rank, rank
            sizes[other] += sizes[one]
        replaced[unsigned(link)] = order[unsigned(latest)]


def alpha_nearest(near: Neighbours) -> Neighbours:
    """The most promising of each city's links, under penalties. The distances must be symmetric."""
    size = len(near.starts) - 1
    scales = near.cost_scales[:size][near.cost_scales[:size] > 0]
    if not len(scales):
        return near
    origins, goals = np.repeat(np.arange(size), np.diff(near.starts)), near.cities.astype(np.int64)
    ends = np.array(
        np.divmod(np.unique(np.minimum(origins, goals) * size + np.maximum(origins, goals)), size)
    )
    lengths, step = (
        near.metric.legs(*ends),
        _FIRST_STEP * scales.clip(0, _LARGEST_SCALE * np.median(scales)).mean(),
    )
    grain = 2.0 ** np.floor(np.log2(step) - 10)  # Sums of whole distances then stay exact.
    forest, replaced = np.zeros((3, size), np.int64), np.zeros(len(lengths), np.int64)
    penalties, direction = np.zeros(size), np.zeros(size)
    for _ in range(_ROUNDS):
        penalties += grain * np.round(step * direction / grain)
        penalised = lengths + penalties[ends[0]] + penalties[ends[1]]
        _span(ends, penalised.argsort(), forest, replaced)
        degrees = np.bincount(ends[:, replaced == np.arange(len(replaced))].ravel(), minlength=size)
        direction, step = (1 - _MOMENTUM) * (degrees - 2) + _MOMENTUM * direction, step * _DECAY
    origins, goals = np.hstack((ends, ends[::-1]))
    alphas, lengths = np.tile(penalised - penalised[replaced], 2), np.tile(penalised, 2)
    order = np.lexsort((lengths, alphas, origins))
    kept = order[np.arange(len(order)) - np.searchsorted(origins[order], origins[order]) < _KEPT]
    kept = kept[np.lexsort((lengths[kept], origins[kept]))]
    starts = np.searchsorted(origins[kept], np.arange(size + 1))
    return near._replace(
        starts=starts, cities=goals[kept].astype(np.int32), lengths=lengths[kept], penalties=penalties
    )
