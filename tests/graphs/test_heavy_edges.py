import itertools

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

import metanneal as ma
from metanneal_graphs import coloring, max_cut


def tied_graph(groups=12, members=20):
    """Light edges, and heavy ones that tie each group's nodes into a path, on alternate sides or on one."""
    rng, size = np.random.default_rng(0), groups * members
    ties = np.diag(rng.choice([-1, 1], size - 1) * (np.arange(1, size) % members > 0), 1)
    light = np.triu(rng.integers(-8, 9, (size, size)) * (rng.random((size, size)) < 0.04), 2)
    return light, ties


@pytest.mark.parametrize("heavy", [1e3, 1e9, 1e18])
def test_a_cut_moves_nodes_that_heavy_edges_tie_together(heavy):
    light, ties = tied_graph()
    groups, sides = connected_components(ties)[1], np.cumsum(np.append(0, np.diag(ties, 1) > 0)) % 2
    allowed = np.array(list(itertools.product([0, 1], repeat=12)))[:, groups] ^ sides
    tails, heads = np.nonzero(light)
    state = ma.anneal(max_cut(light + heavy * ties), seed=0).state
    assert (np.diff(state) % 2 == (np.diag(ties, 1) > 0))[np.diag(ties, 1) != 0].all()
    cuts = (allowed[:, tails] != allowed[:, heads]) @ light[tails, heads]
    assert (state[tails] != state[heads]) @ light[tails, heads] == cuts.max()


def test_the_flip_of_a_cluster_is_scored_exactly():
    light, ties = tied_graph()
    result = ma.anneal(max_cut(light + 1000 * ties), 3000, check=True, seed=0)
    assert result.moves[1].accepted > 0


def test_heavy_edges_that_connect_the_graph_leave_it_to_the_replicas():
    weights = np.triu(np.random.default_rng(0).choice([0, 1, 10], (40, 40)), 1)
    assert ma.anneal(max_cut(weights), 2000, seed=0).replicas is not None


@pytest.mark.parametrize("heavy", [1e3, 1e9, 1e18])
def test_a_colouring_settles_its_light_edges_beside_heavy_ones(heavy):
    rng, planted = np.random.default_rng(0), np.arange(120) % 6
    differences, draws = np.triu(planted[:, None] - planted), rng.random((120, 120))
    weights = np.select(
        [(differences % 2 > 0) & (draws < 0.3), (differences != 0) & (draws < 0.7)], [heavy, 1]
    )
    assert ma.anneal(coloring(weights, 6), seed=0).cost == 0


def test_a_colouring_reports_the_true_weight_of_a_huge_conflict():
    assert ma.anneal(coloring(np.diag([1e18, 1, 2], 1), 1), seed=0).cost == 1e18
