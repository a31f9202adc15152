"""A stored state must work with a pool that differs from the one that it was annealed on."""

import warnings

import numpy as np
import pytest

import metanneal as ma
from metanneal.errors import InputError
from metanneal_constructive.pool.candidates import Candidates, Pool
from metanneal_constructive.state.layout import CANDIDATE, MOVED, TYPE, weights_of

COSTS = ["constructive.errors_and_units", "constructive.description_length"]
HOT = ma.use("constant", temperature=30)


def last_bits(pool):
    for unit in pool.units:
        weights_of(unit)[:] = np.nextafter(weights_of(unit), np.inf)
    return pool


def taken(pool, order):
    units = pool.units[order]
    units[:, CANDIDATE] = np.arange(len(units)) + 1
    return Candidates(units, pool.ends, pool.groups[order], pool.classes[order])


def shuffled(pool):
    return taken(last_bits(pool), np.random.default_rng(0).permutation(len(pool.units)))


def smaller(pool):
    return taken(pool, np.arange(12))


@pytest.fixture
def disturb(monkeypatch):
    """Changes every pool that is built from now on, as another processor might."""
    build = Pool.candidates
    return lambda change: monkeypatch.setattr(Pool, "candidates", lambda *given: change(build(*given)))


def used(state):
    return state[state[:, TYPE] != 0]


def annealed(space):
    """A state with units as the pool has them, and units whose cross points were moved."""
    states = []
    problem = ma.Problem(space=space, cost=COSTS[0])
    ma.anneal(problem, 100, schedule=HOT, seed=0, callback=lambda event: states.append(event.state))
    return next(state for state in reversed(states) if set(used(state)[:, MOVED]) == {0, 1})


def test_with_its_own_pool_a_state_is_unchanged(layer_of):
    space = layer_of()
    state = annealed(space)
    np.testing.assert_array_equal(space.validate(state), state)


@pytest.mark.parametrize("change", [last_bits, shuffled, smaller])
@pytest.mark.parametrize("cost", COSTS)
def test_a_state_keeps_its_cost_and_network_and_anneals_on(layer_of, disturb, change, cost):
    space = layer_of()
    state = annealed(space)
    disturb(change)
    other = layer_of()
    before, after = (ma.Problem(space=each, cost=cost) for each in (space, other))
    assert ma.anneal(after, 0, start=state).cost == ma.anneal(before, 0, start=state).cost
    np.testing.assert_array_equal(*(each.network(state).predict_proba(space.X) for each in (space, other)))
    result = ma.anneal(after, 100, start=state, schedule=HOT, seed=0, check=True)
    assert all(move.accepted for move in result.moves)


def test_units_find_their_dipoles_in_a_shuffled_pool(layer_of, disturb):
    def dipoles(space, state):
        return np.sort(space.candidates.groups[used(state)[:, CANDIDATE].astype(int) - 1])

    space = layer_of()
    state = annealed(space)
    disturb(shuffled)
    other = layer_of()
    matched = other.validate(state)
    assert used(matched)[:, [CANDIDATE, MOVED]].all()
    np.testing.assert_array_equal(dipoles(other, matched), dipoles(space, state))


def test_a_unit_that_matches_no_candidate_is_kept(layer_of):
    space = layer_of()
    state = space.start(np.random.default_rng(0))
    weights_of(state[0])[0] += 1
    state[1, CANDIDATE], own = 1e6, state[1:3, CANDIDATE].tolist()
    matched = space.validate(state)
    assert matched[:3, CANDIDATE].tolist() == [0, *own]
    np.testing.assert_array_equal(weights_of(matched[0]), weights_of(state[0]))
    assert not layer_of(pool=None).validate(state)[:, CANDIDATE].any()


def test_a_state_with_too_many_units_is_refused(layer_of):
    with pytest.raises(InputError, match="has 3 units, but this space holds at most 2"):
        layer_of(max_units=2).validate(layer_of().start(np.random.default_rng(0)))


@pytest.mark.parametrize("change", [last_bits, shuffled, smaller])
@pytest.mark.parametrize("max_units", [None, 6])
def test_a_checkpoint_resumes_with_another_pool(layer_of, disturb, change, max_units, tmp_path):
    def problem():
        return ma.Problem(space=layer_of(max_units=max_units), cost=COSTS[0])

    settings = {"schedule": ma.use("constant", temperature=2), "seed": 0, "checkpoint": tmp_path / "run.npz"}
    ma.anneal(problem(), 300, callback=lambda event: event.step >= 60, **settings)
    disturb(change)
    with warnings.catch_warnings():  # A warning that the cached cost has drifted stays an error.
        warnings.filterwarnings("ignore", ".*on another processor")
        result = ma.anneal(problem(), 300, **settings)
    assert 0 < result.chains[0].resumed_at < result.steps == 300
    assert result.cost == ma.anneal(problem(), 0, start=result.state).cost
