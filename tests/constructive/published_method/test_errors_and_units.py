import math

import numpy as np
import pytest

import metanneal as ma
from metanneal.errors import InputError
from metanneal.parts import Setup
from metanneal_constructive.state.layout import PRIOR_STDS, set_terms, weights_of


def cost_of(space, state, **settings):
    cost = ma.use("constructive.errors_and_units", **settings)
    return cost.kernel(Setup(space, space.kernel(state), state)).evaluate(space.validate(state))


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, 1 + 3),
        ({"unit_costs": (3, 3.5, 4)}, 1 + 10.5),
        ({"unit_costs": (3, 3.5, 4), "complexity_limit": 10}, 1 + 10.5 + 0.5),
        ({"unit_costs": (10, 10, 5), "overfit_penalty": 3}, 1 + 25 + 3 * 5),
    ],
)
def test_the_papers_cost_worked_by_hand(settings, expected):
    # Every unit fires from the middle on, so the one stray label is the one error.
    space = ma.use("constructive.hidden_layer", X=np.arange(8.0)[:, None], y=[0, 1, 0, 0, 1, 1, 1, 1])
    state = np.zeros(space.shape)
    for slot in range(3):
        set_terms(state[slot], slot + 1, np.arange(2), np.ones(2, bool))
        weights_of(state[slot])[1] = 1
    assert state[:3, PRIOR_STDS].all()
    assert cost_of(space, state, **settings) == expected


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("weighted", [False, True])
def test_errors_equal_those_of_a_fresh_least_squares_fit(layer_of, sums_of, classes, weighted):
    rng = np.random.default_rng(0)
    space = layer_of(1100, 3, classes, sample_weight=rng.integers(1, 9, 1100) if weighted else None)
    data, pool = space.data, space.candidates.units
    for _ in range(5):
        state = np.zeros(space.shape)
        state[rng.choice(20, 4, replace=False)] = units = pool[rng.choice(len(pool), 4)]
        outputs = np.column_stack([np.ones(1100), *(np.sign(sums_of(unit, data.inputs)) for unit in units)])
        root = np.sqrt(data.weights)[:, None]
        scores = outputs @ np.linalg.lstsq(outputs * root, (2 * np.eye(classes)[data.targets] - 1) * root)[0]
        if classes == 2:
            guesses = [scores[:, 1] > cut + 1e-9 for cut in (-np.inf, *np.unique(scores[:, 1]))]
        else:
            guesses = [scores.argmax(axis=1)]
        errors = min(data.weights @ (guess != data.targets) for guess in guesses)
        assert cost_of(space, state, unit_costs=(0, 0, 0)) == errors


def test_a_type_that_is_left_out_is_driven_from_the_layer(layer_of):
    space = layer_of()
    cost = ma.use("constructive.errors_and_units", unit_costs=(1, math.inf, math.inf))
    assert set(space.unit_types(ma.anneal(ma.Problem(space=space, cost=cost), 500, seed=0).state)) == {"hp"}


@pytest.mark.parametrize(
    "costs", [1, (1, 1), (1, -1, 1), (math.inf,) * 3, (1, math.nan, 1), "abc", (1, (2, 3), 1)]
)
def test_bad_unit_costs_are_refused(costs):
    with pytest.raises(InputError, match="cost"):
        ma.use("constructive.errors_and_units", unit_costs=costs)


def test_two_classes_cost_the_same_with_numba_switched_off(layer_of, monkeypatch):
    problem = ma.Problem(space=layer_of(), cost="constructive.errors_and_units")
    expected = ma.anneal(problem, steps=0, seed=0).cost
    monkeypatch.setattr("numba.config.DISABLE_JIT", True)
    result = ma.anneal(problem, steps=0, seed=0)
    assert (result.cost, result.compiled) == (expected, False)
