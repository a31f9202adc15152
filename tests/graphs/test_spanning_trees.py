"""Alpha-nearness against SciPy's spanning trees."""

import numpy as np
import pytest
from scipy.sparse.csgraph import minimum_spanning_tree

from metanneal_graphs import tsp


@pytest.fixture(scope="module")
def cities():
    return tsp(points=np.random.default_rng(0).uniform(0, 1000, (100, 2))).space.cities


def links_of(near):
    """A matrix of lengths, with 0 for no link."""
    matrix = np.zeros((100, 100))
    matrix[np.repeat(np.arange(100), np.diff(near.starts)), near.cities] = near.lengths
    return matrix


def penalised_links(cities):
    plain, penalties = links_of(cities.neighbours), cities.search_neighbours[0].penalties
    plain = np.maximum(plain, plain.T)
    return plain, np.where(plain > 0, plain + penalties + penalties[:, None] + 1e4, 0)


def test_penalties_make_the_least_tree_resemble_a_tour(cities):
    def share_with_two_links(matrix):
        tree = minimum_spanning_tree(matrix).toarray() > 0
        return np.mean(tree.sum(axis=0) + tree.sum(axis=1) == 2)

    plain, penalised = map(share_with_two_links, penalised_links(cities))
    assert plain < 0.65 < 0.8 < penalised


@pytest.mark.parametrize("city", [0, 17, 50, 99])
def test_a_city_keeps_the_links_that_lengthen_the_least_tree_least(cities, city):
    matrix, kept = penalised_links(cities)[1], links_of(cities.search_neighbours[0])[city]

    def tree_with(other):
        forced = matrix.copy()
        forced[city, other] = forced[other, city] = 1
        return minimum_spanning_tree(forced).sum() + matrix[city, other]

    trees = {other: tree_with(other) for other in np.flatnonzero(matrix[city])}
    assert sorted(trees[each] for each in np.flatnonzero(kept)) == pytest.approx(sorted(trees.values())[:5])
    np.testing.assert_allclose(kept[kept != 0] + 1e4, matrix[city, kept != 0])
