import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import metanneal as ma
from metanneal.errors import MetannealError
from metanneal.testing import check_problem
from metanneal_continuous import Box
from metanneal_continuous.box_moves import reflect

MOVES = ["continuous.coordinate", "continuous.vector", "continuous.direction"]
FINITE = st.floats(allow_nan=False, allow_infinity=False)


def constant(temperature):
    return ma.use("constant", temperature=temperature)


@given(st.lists(FINITE, min_size=3, max_size=3), st.floats(-1, 1))
def test_a_bounce_stays_between_walls_of_any_size(numbers, jump):
    low, value, high = sorted(numbers)
    assert low <= reflect(value, jump * (high / 2 - low / 2), low, high, 0.0) <= high


@pytest.mark.parametrize(("jump", "landed"), [(0.1, 9), (0.5, 7), (-0.9, 1), (1, 2)])
def test_a_bounce_is_a_reflection(jump, landed):
    assert reflect(8.0, 5 * jump, 0.0, 10.0, 0.0) == pytest.approx(landed)


@pytest.mark.parametrize("move", MOVES)
def test_moves_keep_their_word(move, quadratic):
    box = Box([(-5, 5), (1, 1), (-3, 7), (0, 1e-3)], [0, 0, 1, 0])
    check_problem(ma.Problem(space=box, moves=[move], cost=quadratic([1, 2, 3, 4])))


@pytest.mark.parametrize("move", MOVES)
def test_a_chain_samples_the_boltzmann_distribution_beside_a_wall(move, quadratic):
    problem = ma.Problem(space=Box([(0, 6)] * 2), moves=[move], cost=quadratic([0, 0]))
    costs = ma.anneal(problem, 400_000, schedule=constant(1), adapt=False, seed=0).trace.cost
    assert stats.kstest(costs, "expon").pvalue > 0.001


@pytest.mark.parametrize("move", MOVES)
def test_whole_numbers_are_visited_in_the_boltzmann_proportions(move, quadratic):
    problem = ma.Problem(space=Box([(0, 2)], True), moves=[ma.use(move, step=1.2)], cost=quadratic([0]))
    run = ma.anneal(problem, 100_000, schedule=constant(3), adapt=False, seed=0, trace="proposals")
    weights = np.exp(-np.array([0, 1, 4]) / 3)
    shares = np.unique(run.trace.cost, return_counts=True)[1] / run.steps
    np.testing.assert_allclose(shares, weights / weights.sum(), atol=0.015)


@pytest.mark.parametrize("move", MOVES[:2])
def test_steps_are_kept_as_given_without_adaptation(move, recorded):
    cost = recorded(lambda x: 0.0)
    move = ma.use(move, visiting="gaussian", step=[0.01, 3])
    problem = ma.Problem(space=Box([(-1e4, 1e4)] * 2), start=[0, 0], moves=[move], cost=cost)
    ma.anneal(problem, 2000, schedule=constant(1), adapt=False, seed=0)
    for jumps, step in zip(np.diff(cost.points[:-1], axis=0).T, [0.01, 3], strict=True):
        assert stats.kstest(jumps[jumps != 0] / step, "norm").pvalue > 0.001


@pytest.mark.parametrize("move", MOVES)
def test_each_variable_finds_its_own_step_size(move, quadratic):
    cost = quadratic([1, 2, 3], np.diag([1, 1e3, 1e6]))
    problem = ma.Problem(space=Box([(-5, 5)] * 3), moves=[move], cost=cost)
    assert ma.anneal(problem, 5000, schedule=constant(0), seed=0).cost < 1e-12
    assert ma.anneal(problem, 5000, schedule=constant(0), seed=0, adapt=False).cost > 1


@pytest.mark.parametrize("move", MOVES)
def test_a_variable_without_effect_does_not_hold_up_the_others(move, quadratic):
    cost = quadratic([1, 2, 3], np.diag([0, 1, 1]))
    problem = ma.Problem(space=Box([(-5, 5)] * 3), moves=[move], cost=cost)
    assert ma.anneal(problem, 200_000, seed=0).cost < 1e-12


@pytest.mark.parametrize("move", MOVES[:2])
@pytest.mark.parametrize("visiting", ["cauchy", ma.use("tsallis", q=2.99), ma.use("uniform", width=1e9)])
def test_huge_jumps_stay_inside_and_go_everywhere(move, visiting, recorded):
    cost = recorded(lambda x: np.sqrt(x).sum())
    problem = ma.Problem(
        space=Box([(0, 1)] * 2), moves=[ma.use(move, visiting=visiting, step=1e3)], cost=cost
    )
    ma.anneal(problem, 1000, schedule=constant(1e9), adapt=False, seed=0)
    assert stats.kstest(np.unique(cost.points), "uniform").pvalue > 0.001
    assert 0 <= np.min(cost.points) <= np.max(cost.points) <= 1


def test_the_defaults_solve_a_rotated_narrow_valley_compiled(quadratic, narrow_valley):
    centre = np.linspace(-3, 3, 10)
    problem = ma.Problem(space=Box([(-5, 5)] * 10), cost=quadratic(centre, narrow_valley(10)))
    result = ma.anneal(problem, seed=0)
    assert result.compiled
    np.testing.assert_allclose(result.state, centre, atol=1e-4)


@pytest.mark.parametrize(("width", "height"), [(1e-150, 1), (1e150, 1), (1, 1e-100), (1, 1e100), (8e307, 1)])
def test_the_defaults_suit_any_magnitude(width, height, quadratic):
    centre = np.array([0.3, -0.1, 0.7]) * width
    cost = quadratic(centre, np.eye(3) * height / width)
    result = ma.anneal(ma.Problem(space=Box([(-width, 1.5 * width)] * 3), cost=cost), 20_000, seed=0)
    np.testing.assert_allclose(result.state, centre, rtol=1e-5)


def test_the_defaults_escape_traps():
    def rastrigin(x):
        return np.sum((x - 1) ** 2 + 10 - 10 * np.cos(2 * np.pi * x))

    assert ma.anneal(ma.Problem(space=Box([(-5, 5)] * 4), cost=rastrigin), 15_000, seed=0).cost < 1e-6


@pytest.mark.parametrize("move", MOVES)
def test_with_every_variable_pinned_the_point_comes_back(move, quadratic):
    problem = ma.Problem(space=Box([(1, 1), (2, 2)]), moves=[move], cost=quadratic([0, 0]))
    assert ma.anneal(problem, 100).state.tolist() == [1, 2]


def test_a_start_where_the_cost_is_nan_is_left_behind():
    problem = ma.Problem(space=Box([(-5, 5)]), start=[4.5], cost=lambda x: np.nan if x[0] > 4 else x[0] ** 2)
    assert ma.anneal(problem, 2000, seed=0).cost < 1e-10


@pytest.mark.parametrize(
    ("move", "options", "size", "message"),
    [
        ("coordinate", {"step": 0}, 2, "above 0"),
        ("vector", {"step": "big"}, 2, "above 0"),
        ("vector", {"step": [1, 2, 3]}, 2, "3 sizes"),
        ("coordinate", {"_leaps": 0.5}, 2, "_leaps"),
        ("vector", {"visiting": "gausian"}, 2, "Did you mean 'gaussian'"),
        ("vector", {"visiting": 3}, 2, "not one of the visiting"),
        ("direction", {}, 100_000, "up to 2,000"),
    ],
)
def test_bad_options_are_refused(move, options, size, message):
    with pytest.raises(MetannealError, match=message):
        ma.Problem(space=Box([(0, 1)] * size), moves=[ma.use(f"continuous.{move}", **options)], cost=np.sum)
