from types import SimpleNamespace

import numpy as np
import pytest

import metanneal as ma
from metanneal.parts import Setup
from metanneal.parts.random import InterpretedRandom
from metanneal.testing import check_problem
from metanneal_constructive.published_method.moves import CrossPoint
from metanneal_constructive.state.layout import CANDIDATE, TYPE, positions_of, weights_of


def proposals(space, move, heat=1.0, count=200):
    state = space.start(np.random.default_rng(0))
    kernel = move.kernel(Setup(space, space.kernel(state), state))
    now, rng = SimpleNamespace(heat=heat, temperature=4 * heat), InterpretedRandom(np.random.default_rng(0))
    return state, [kernel.propose(state, now, rng).copy() for _ in range(count)]


@pytest.mark.parametrize(("classes", "weights"), [(2, None), (3, np.linspace(0.3, 3, 90))])
def test_the_papers_moves_pass_check_problem(layer_of, classes, weights):
    space = layer_of(classes=classes, max_units=6, sample_weight=weights)
    cost = ma.use("constructive.errors_and_units", unit_costs=(1, 1.5, 2), complexity_limit=4)
    check_problem(ma.Problem(space=space, cost=cost), steps=300)


@pytest.mark.parametrize(("name", "slots"), [("activate", {3}), ("swap", {0, 1, 2})])
def test_only_inactive_candidates_are_brought_in(layer_of, name, slots):
    space = layer_of(pool=ma.use("constructive.pool", max_dipoles=3))
    state, changes = proposals(space, ma.use(f"constructive.{name}"))
    inactive = set(space.candidates.units[:, CANDIDATE]) - set(state[:, CANDIDATE])
    assert {change[CANDIDATE] for change in changes} == inactive
    assert {change[-1] for change in changes} == slots


@pytest.mark.parametrize("move", [CrossPoint(), CrossPoint(4.0)])
@pytest.mark.parametrize(("heat", "reach"), [(1, 0.5), (0.1, 0.1)])
def test_the_range_limiter_shrinks_with_the_temperature(layer_of, move, heat, reach):
    state, changes = proposals(layer_of(), move, heat)
    shifts = np.array([positions_of(change) - positions_of(state[int(change[-1])]) for change in changes])
    assert (np.count_nonzero(shifts, axis=1) == 1).all()
    assert -reach <= shifts.min() < -0.9 * reach
    assert 0.9 * reach < shifts.max() <= reach
    assert all((weights_of(change) != weights_of(state[int(change[-1])])).any() for change in changes)


def test_moves_stop_at_one_unit_and_at_the_whole_pool(layer_of):
    space, counts = layer_of(pool=ma.use("constructive.pool", max_dipoles=2)), set()
    problem = ma.Problem(space=space, cost="constructive.errors_and_units")
    hot = ma.use("constant", temperature=1e9)
    ma.anneal(
        problem,
        500,
        schedule=hot,
        seed=0,
        callback=lambda at: counts.add(np.count_nonzero(at.state[:, TYPE])),
    )
    assert counts == set(range(1, len(space.candidates.units) + 1))


def test_a_sweep_finds_the_best_first_unit(layer_of, sums_of):
    space = layer_of(pool=ma.use("constructive.pool", types="hp"))
    pool, data = space.candidates.units, space.data
    problem = ma.Problem(space=space, moves=["constructive.sweep"], cost="constructive.errors_and_units")
    wrong = np.array([np.sum((sums_of(unit, data.inputs) >= 0) != data.targets) for unit in pool])
    assert (
        ma.anneal(problem, len(pool), acceptance="greedy", seed=0).cost
        == np.minimum(wrong, 90 - wrong).min() + 1
    )
