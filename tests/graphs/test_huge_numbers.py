import itertools
import sys

import numpy as np
import pytest

import metanneal as ma
from metanneal_graphs import max_cut, qubo, tsp

HUGE = [1e12, float(sys.maxsize), 1e99]
STATES = np.array(list(itertools.product([0, 1], repeat=12)))


@pytest.mark.parametrize("huge", [*HUGE, sys.float_info.max, np.inf])
@pytest.mark.parametrize("is_symmetric", [True, False])
def test_forbidden_legs_are_avoided_at_no_loss(huge, is_symmetric, shortest_tour):
    rng = np.random.default_rng(0)
    lengths, is_allowed = (
        rng.integers(100, 200, (13, 13)),
        (rng.random((13, 13)) < 0.2) | (np.eye(13, k=1) > 0),
    )
    is_allowed[12, 0] = True
    if is_symmetric:
        lengths, is_allowed = lengths + lengths.T, is_allowed | is_allowed.T
    result = ma.anneal(tsp(distances=np.where(is_allowed, lengths, huge)), seed=0)
    assert (result.cost, result.feasible) == (shortest_tour(np.where(is_allowed, lengths, np.inf)), True)


def test_a_tour_that_cannot_avoid_them_says_so():
    islands = np.kron(np.eye(2), np.ones((4, 4))) > 0
    assert ma.anneal(tsp(distances=np.where(islands, 1, 1e18)), seed=0).cost == 2e18
    for legs, options in ((2, {}), (1, {"start": 0})):
        result = ma.anneal(tsp(distances=np.where(islands, 1, np.inf), **options), chains=2, seed=0)
        assert (result.cost, result.feasible, result.violations) == (np.inf, False, {"forbidden legs": legs})
        assert "forbidden legs" in repr(result)


@pytest.mark.parametrize("huge", HUGE)
def test_huge_weights_do_not_drown_the_others(huge):
    rng = np.random.default_rng(0)
    small, is_huge = np.triu(rng.integers(-9, 9, (12, 12)), 1), np.triu(rng.random((12, 12)) < 0.08, 1)
    small[is_huge] = 0
    both, apart = STATES[:, :, None] & STATES[:, None, :], STATES[:, :, None] != STATES[:, None, :]
    for problem, pairs, sign in (
        (qubo(small + huge * is_huge), both, 1),
        (max_cut(small - huge * is_huge), apart, -1),
    ):
        allowed = ~(pairs & is_huge).any(axis=(1, 2))
        assert ma.anneal(problem, seed=0).cost == (sign * pairs * small).sum(axis=(1, 2))[allowed].min()
    forced = ma.anneal(qubo({(0, 0): -huge, (0, 1): 3, (1, 1): -2, (2, 2): -1}), seed=0)
    assert (forced.state.tolist(), forced.cost) == ([1, 0, 1], -huge - 1)


def test_huge_weights_of_several_sizes_do_not_drown_the_others():
    weights = np.diag([-1e18, 1.7e18, -1.3e18, 1, -2, 3]) + np.diag([0, 0, 0, -2, -4], 1)
    assert ma.anneal(qubo(weights), seed=0).state.tolist() == [1, 0, 1, 1, 1, 1]


def test_a_leg_keeps_its_own_length_beside_a_huge_one_that_is_added(shortest_tour):
    lengths = np.random.default_rng(0).integers(1, 100, (10, 10))
    crosses = np.kron(np.eye(2), np.ones((5, 5))) == 0
    result = ma.anneal(tsp(distances=lengths + 1e14 * crosses), seed=0)
    assert result.cost - 2e14 == shortest_tour(lengths + 1e4 * crosses) - 2e4


@pytest.mark.parametrize("decades", [(6, 7), (12, 13), (12, 30)])
def test_forbidden_legs_of_many_sizes_are_avoided_at_no_loss(decades, shortest_tour):
    rng = np.random.default_rng(0)
    lengths, is_forbidden = rng.integers(1, 100, (13, 13)), rng.random((13, 13)) < 0.3
    result = ma.anneal(
        tsp(distances=np.where(is_forbidden, 10 ** rng.uniform(*decades, (13, 13)), lengths)), seed=0
    )
    assert result.cost == shortest_tour(np.where(is_forbidden, np.inf, lengths))
