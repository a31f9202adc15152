import itertools

import numba
import numpy as np
import pytest

import metanneal as ma


@numba.njit
def energy(state):
    total = 0.0
    for position in range(len(state)):
        total += (0.3 + 0.21 * position**2) * state[position] * (0.5 if state[position - 1] > 0 else 0.8)
    return total


def distance_from_boltzmann(costs, states, temperature):
    levels = np.array([energy(np.array(state)) for state in states])
    distinct, which = np.unique(levels.round(9), return_inverse=True)
    expected = np.bincount(which, np.exp(-levels / temperature))
    seen = (costs.round(9)[:, None] == distinct).mean(axis=0)
    return np.abs(seen - expected / expected.sum()).sum() / 2


BITS = ma.use("discrete.bits", size=4), list(itertools.product((0, 1), repeat=4))
ORDERS = ma.use("discrete.permutation", size=4), list(itertools.permutations(range(4)))
CHOICES = ma.use("discrete.choices", size=3, options=3), list(itertools.product(range(3), repeat=3))


@pytest.mark.parametrize(
    ("space", "states", "moves", "acceptance"),
    [
        (*BITS, "discrete.flip", "metropolis"),
        (*BITS, "discrete.flip", "barker"),
        (*ORDERS, None, "metropolis"),
        (*CHOICES, None, "metropolis"),
    ],
)
def test_a_fixed_temperature_gives_the_boltzmann_distribution(space, states, moves, acceptance):
    schedule = ma.use("constant", temperature=1)
    problem = ma.Problem(space=space, moves=moves, cost=energy)
    result = ma.anneal(
        problem, 300_000, schedule=schedule, acceptance=acceptance, adapt=False, trace="proposals", seed=0
    )
    assert result.compiled
    assert distance_from_boltzmann(result.trace.cost, states, 1) < 0.01
    assert distance_from_boltzmann(result.trace.cost, states, 1.3) > 0.03


def test_two_states_at_temperature_one():
    problem = ma.Problem(
        space=ma.use("discrete.bits", size=1), moves="discrete.flip", cost=lambda state: state[0]
    )
    trace = ma.anneal(
        problem, 60_000, schedule=ma.use("constant", temperature=1), trace="proposals", seed=0
    ).trace
    assert trace.acceptance[trace.proposed_cost == 1].mean() == pytest.approx(0.368, abs=0.007)
    assert trace.cost.mean() == pytest.approx(0.269, abs=0.005)


def test_tempering_gives_each_rung_its_distribution():
    problem = ma.Problem(space=BITS[0], moves="discrete.flip", cost=energy)
    schedule = ma.use("geometric", start=4, end=0.25)
    result = ma.anneal(
        problem, 200_000, schedule=schedule, chains=4, tempering=True, trace="proposals", seed=0
    )
    assert result.ladder[[0, -1]] == pytest.approx([4, 0.25])
    assert np.ptp(result.swap_rates) < 0.15
    assert np.ptp(np.diff(np.log(result.ladder))) > 0.05
    temperatures, costs = (
        np.array([getattr(each.trace, name) for each in result.chains]) for name in ("temperature", "cost")
    )
    for temperature in result.ladder:
        is_there = temperatures == temperature
        assert is_there.any(axis=1).all()
        assert distance_from_boltzmann(costs[is_there], BITS[1], temperature) < 0.015


def test_tempering_swaps_keep_the_distribution_by_themselves():
    from metanneal.engine.temperature.tempering import Ladder

    ladder, rng = Ladder(2, seed=0), np.random.default_rng(0)
    ladder.temperatures = [2.0, 0.5]
    chance_of_high = 1 / (1 + np.exp(1 / np.array(ladder.temperatures)))
    after = []
    for _ in range(20_000):
        ladder.occupants = [0, 1]
        costs = (rng.random(2) < chance_of_high) * 1.0
        ladder._swap(costs.tolist())
        after.append(costs[ladder.occupants])
    assert np.mean(after, axis=0) == pytest.approx(chance_of_high, abs=0.01)
    assert 0.5 < ladder.swap_rates[0] < 1
