import math

import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize

import metanneal as ma
from metanneal.parts import Setup
from metanneal.testing import check_problem
from metanneal_constructive.default_method.lbfgs import fit, unpack
from metanneal_constructive.default_method.samples import SIGN, WEIGHT, samples_of
from metanneal_constructive.default_method.surrogate import objective, workspace
from metanneal_constructive.state.layout import OFFSET, VOTE, weights_of


@pytest.fixture(scope="module")
def pair(layer_of):
    """One unit of each type, with random weights, on 300 weighted rows."""
    rng = np.random.default_rng(0)
    space = layer_of(300, sample_weight=rng.uniform(1, 3, 300))
    state = space.start(rng)
    for unit in state[:3]:
        weights_of(unit)[:] = rng.normal(size=len(weights_of(unit)))
        unit[VOTE], unit[OFFSET] = rng.normal(size=2)
    table = samples_of(space.data, space.class_pairs, 1000).tabulate(0, state[:3])
    return space, state, table


def log_odds(sums, votes, bias):
    says = sums / np.sqrt(1 + sums**2)
    return (bias + says @ votes) / np.sqrt(1 + np.pi / 8 * (1 - says**2) @ votes**2)


def reference_objective(values, units, data, sums_of):
    bounds, precisions, _ = unpack(units, 4)
    units = units.copy()
    for unit, weights in zip(units, np.split(values, bounds[1:]), strict=False):
        weights_of(unit)[:] = weights
    odds = log_odds(
        np.column_stack([sums_of(unit, data.inputs) for unit in units]), values[-4:-1], values[-1]
    )
    return data.weights @ np.logaddexp(0, -odds * (2 * data.targets - 1)) + precisions @ values**2 / 2


def test_the_objective_and_its_gradient_match_plain_numpy(pair, sums_of):
    space, state, table = pair
    bounds, precisions, values = unpack(state[:3], 4)
    gradient, given = np.empty_like(values), (state[:3], space.data, sums_of)
    loss = objective(table, bounds, precisions, values, gradient, workspace(table, 3))
    assert loss == pytest.approx(reference_objective(values, *given), rel=1e-4)
    np.testing.assert_allclose(gradient, approx_fprime(values, reference_objective, 1e-6, *given), atol=5e-3)


def test_a_fit_ends_where_scipy_finds_little_more(pair, sums_of):
    space, state, table = pair
    units, given = state[:3].copy(), (state[:3], space.data, sums_of)
    fit(table, units, 4, 600.0, 500)
    before, after = (unpack(each, 4)[2] for each in (state[:3], units))
    least = minimize(reference_objective, after, given, method="L-BFGS-B", options={"maxiter": 30}).fun
    assert reference_objective(after, *given) < least + 0.5 < reference_objective(before, *given) - 50


def test_the_description_length_matches_plain_numpy(pair, sums_of):
    space, state, _ = pair
    units, data = state[:3], space.data
    bounds, precisions, values = unpack(units, 4)
    sums, votes, bias = (
        np.column_stack([sums_of(unit, data.inputs) for unit in units]),
        values[-4:-1],
        values[-1],
    )
    odds, hard = log_odds(sums, votes, bias), np.sign(sums) @ votes + bias > 0
    expected = reference_objective(values, units, data, sums_of) + 2 + 3 + 4 + 0.25 * (4 + 7 + 10)
    expected += data.weights @ (1.0 * (hard != data.targets) + (hard != (odds > 0))) / 2
    for place, unit in enumerate(units):
        slopes = (log_odds(sums + 1e-6 * np.eye(3)[place], votes, bias) - odds) / 1e-6
        features, probe = [], unit.copy()
        for axis in np.eye(len(weights_of(unit))):
            weights_of(probe)[:] = axis
            features.append(sums_of(probe, data.inputs))
        scaled = np.array(features) / np.sqrt(precisions[bounds[place] : bounds[place + 1], None])
        stiffness = data.weights * slopes**2 / (2 + 2 * np.cosh(odds))
        expected += np.linalg.slogdet(np.eye(len(scaled)) + scaled * stiffness @ scaled.T)[1] / 2
    kernel = ma.use("constructive.description_length", size_penalty=0.25).kernel(Setup(space, None, state))
    assert kernel.evaluate(state) == pytest.approx(expected, rel=1e-4)


def test_a_sample_keeps_a_rare_class_and_the_classes_proportions(blobs):
    X, _ = blobs(2000)
    space = ma.use("constructive.hidden_layer", X=X, y=np.arange(2000) < 20, pool=None)
    table = samples_of(space.data, space.class_pairs, 100).tabulate(0, np.zeros((0, 20)))
    signs, weights = table[:, SIGN].ravel(), table[:, WEIGHT].ravel()
    assert (np.sum(signs > 0), np.sum(signs < 0)) == (20, 80)
    assert weights[signs < 0].sum() / weights[signs > 0].sum() == pytest.approx(99)


@pytest.mark.parametrize(("classes", "max_units"), [(2, 5), (3, 2), (4, 9)])
def test_refit_passes_check_problem(layer_of, classes, max_units):
    space = layer_of(classes=classes, pool=None, max_units=max_units)
    check_problem(ma.Problem(space=space, cost="constructive.description_length"), steps=80)


@pytest.mark.parametrize("cost", ["description_length", "errors_and_units"])
def test_every_move_works_with_either_cost(layer_of, cost):
    space = layer_of(classes=3, max_units=6)
    moves = [f"constructive.{name}" for name in ("activate", "deactivate", "swap", "cross_point", "refit")]
    problem = ma.Problem(space=space, moves=moves, cost=f"constructive.{cost}")
    result = ma.anneal(problem, 300, schedule=ma.use("geometric", start=300, end=1), seed=0, check=True)
    assert result.cost < ma.anneal(problem, 0, seed=0, check=True).cost
    assert all(move.accepted for move in result.moves)


def test_only_the_allowed_types_are_made(rings):
    space = ma.use("constructive.hidden_layer", X=rings[0], y=rings[1], pool=None)
    cost = ma.use("constructive.description_length", unit_costs=(2, math.inf, 4))
    for move, expected in (
        ("constructive.refit", {"se"}),
        (ma.use("constructive.refit", types="hp"), {"hp"}),
    ):
        result = ma.anneal(ma.Problem(space=space, moves=[move], cost=cost), seed=0)
        assert set(space.unit_types(result.state)) == expected


def test_the_searchs_own_tuning_is_no_parameter():
    with pytest.raises(ma.MetannealError, match=r"no parameter '_edits'\. Choose from: types\."):
        ma.use("constructive.refit", _edits={"add": 1})
