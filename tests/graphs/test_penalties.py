"""QUBOs whose constraints are squared penalties, against optima found without them."""

import itertools

import attrs
import numpy as np
import pytest
import scipy.stats
from scipy.optimize import linear_sum_assignment

import metanneal as ma
from metanneal.testing import check_problem
from metanneal_graphs import qubo


def penalised(costs, rows, totals, penalty):
    """The matrix of costs + penalty * |rows @ x - totals|², and the constant that it leaves out."""
    matrix = costs + penalty * (rows.T @ rows - 2 * np.diag(totals @ rows))
    return matrix, penalty * totals @ totals


def assignment(size, penalty):
    prices, one = np.random.default_rng(0).integers(1, 100, (size, size)), np.ones((1, size))
    rows = np.vstack([np.kron(np.eye(size), one), np.kron(one, np.eye(size))])
    matrix, offset = penalised(np.diag(prices.ravel()), rows, np.ones(2 * size), penalty)
    return matrix, prices[linear_sum_assignment(prices)].sum() - offset


@pytest.mark.parametrize("penalty", [150, 1e4, 1e8])
def test_an_assignment(penalty):
    matrix, optimum = assignment(10, penalty)
    assert ma.anneal(qubo(matrix), 200_000, seed=0).cost == optimum


def test_choosing_k_of_n():
    costs = np.random.default_rng(0).integers(0, 30, (18, 18))
    matrix, offset = penalised(costs, np.ones((1, 18)), np.array([6]), 1e5)
    optimum = min(costs[np.ix_(chosen, chosen)].sum() for chosen in itertools.combinations(range(18), 6))
    assert ma.anneal(qubo(matrix), 100_000, seed=0).cost + offset == optimum


@pytest.mark.parametrize("seed", range(3))
def test_independent_knapsacks_with_slack_bits(seed):
    rng, subsets = np.random.default_rng(seed), np.array(list(itertools.product([0, 1], repeat=8)))
    sizes, values, room = rng.integers(5, 40, 8), rng.integers(10, 99, 8), np.array([50, 80, 110])
    optimum = sum((subsets @ values)[subsets @ sizes <= each].max() for each in room)
    rows = np.kron(np.eye(3), np.append(sizes, 2 ** np.arange(7)))
    matrix, offset = penalised(np.diag(np.tile(np.append(-values, np.zeros(7)), 3)), rows, room, 5000)
    assert ma.anneal(qubo(matrix), seed=0).cost + offset == -optimum


@pytest.mark.parametrize("size", [3, 9], ids=["dense", "sparse"])
def test_chains_keep_their_word_also_on_other_costs(size):
    problem = qubo(assignment(size, 1e4)[0])
    assert len(problem.moves) == 2
    check_problem(problem)
    other = attrs.evolve(problem, space=ma.use("discrete.bits", size=size**2), cost=lambda bits: -bits.sum())
    assert ma.anneal(other, 300, check=True, seed=0).cost < -(size**2) / 2


def test_at_a_constant_temperature_the_chain_is_still_boltzmann():
    matrix, seen = assignment(2, 1000)[0], []
    problem, states = qubo(matrix), np.array(list(itertools.product([0, 1], repeat=4)))
    assert len(problem.moves) == 2
    ma.anneal(problem, 1_001_000, schedule=ma.use("constant", temperature=2000), callback=seen.append, seed=0)
    weights = np.exp(-np.einsum("si,ij,sj->s", states, matrix, states) / 2000)
    counts = np.bincount([event.state @ [8, 4, 2, 1] for event in seen], minlength=16)
    assert scipy.stats.chisquare(counts, len(seen) * weights / weights.sum()).pvalue > 1e-4
