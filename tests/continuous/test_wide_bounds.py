import functools

import numba
import numpy as np
import pytest

import metanneal as ma
from metanneal.testing import check_problem
from metanneal_continuous import Box, minimize

MOVES = ["continuous.coordinate", "continuous.vector", "continuous.direction"]
NEAR, LARGEST = np.array([1.5, -2, 0.01]), np.finfo(float).max
CASES = {
    "1e8": ([(-1e8, 1e8)] * 3, NEAR),
    "1e50": ([(-1e50, 1e50)] * 3, NEAR),
    "all floats": ([(-LARGEST, LARGEST)] * 3, NEAR),
    "one-sided": ([(0, 1e300), (-1e100, 0), (-9, 1e20)], NEAR),
    "mixed widths": ([(-5, 5), (-1e50, 1e50), (0, 1e9)], NEAR),
    "away from 0": ([(1e10, 1e300)] * 3, np.abs(NEAR) * 1e13),
    "far": ([(-1e50, 1e50)] * 3, NEAR * 1e25),
    "far and near": ([(-1e50, 1e50)] * 3, np.array([1e20, 1.5, -1e8])),
    "tiny": ([(-1e300, 1e300)] * 3, NEAR * 1e-20),
    "tiny in a narrow box": ([(-1, 1)] * 3, NEAR * 1e-15),
}

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def in_own_units(quadratic, centre):
    return quadratic(centre, np.diag(1 / np.abs(centre)))


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("moves", [{}] + [{"moves": [move]} for move in MOVES], ids=str)
def test_a_box_of_any_width_gives_the_minimum(case, moves, quadratic):
    bounds, centre = CASES[case]
    problem = ma.Problem(space=Box(bounds), cost=in_own_units(quadratic, centre), **moves)
    np.testing.assert_allclose(ma.anneal(problem, seed=0).state, centre, rtol=1e-6)


@pytest.mark.parametrize("case", CASES)
def test_minimize_does_too(case, quadratic):
    bounds, centre = CASES[case]
    result = minimize(in_own_units(quadratic, centre), bounds, seed=0)
    np.testing.assert_allclose(result.x, centre, rtol=1e-5)
    assert result.nfev <= 9300


@pytest.mark.parametrize("budget", [0, 1, 2, 5, 40])
def test_minimize_starts_at_its_guess_and_keeps_a_tiny_budget(budget, recorded):
    cost = recorded(lambda x: np.abs(x).sum())
    result = minimize(cost, [(-1e50, 1e50)] * 2, x0=[3, 1e30], maxfun=budget, seed=0)
    assert result.nfev == len(cost.points) <= budget
    assert [point.tolist() for point in cost.points[:1]] == [[3, 1e30]] * (budget > 0)


def test_whole_numbers_between_wide_bounds(quadratic):
    centre, bounds = [7, -123_456_789, 0], [(-1e15, 1e15)] * 3
    problem = ma.Problem(space=Box(bounds, True), cost=quadratic(centre))
    assert ma.anneal(problem, seed=0).state.tolist() == centre
    assert minimize(quadratic(centre), bounds, integrality=True, seed=0).x.tolist() == centre


@numba.njit
def rastrigin(x, centre, unit):
    total = 0.0
    for value in x:
        offset = (value - centre) / unit
        total += offset**2 + 10 - 10 * np.cos(2 * np.pi * offset)
    return total


@pytest.mark.parametrize(
    ("centre", "unit", "bound"), [(1.5, 1.0, 1e50), (3e5, 1.0, 1e50), (3e12, 1e12, 5e12)]
)
def test_traps_of_any_size_are_escaped(centre, unit, bound):
    cost = functools.partial(rastrigin, centre=centre, unit=unit)
    assert ma.anneal(ma.Problem(space=Box([(-bound, bound)] * 3), cost=cost), seed=0).cost < 1e-6


def test_a_cost_that_only_a_constraint_bounds():
    problem = ma.Problem(
        space=Box([(-1e50, 1e50)] * 2), cost=lambda x: -x.sum(), constraints={"disc": lambda x: x @ x - 2}
    )
    result = ma.anneal(problem, 20_000, seed=0)
    assert result.feasible
    assert result.cost == pytest.approx(-2, abs=1e-3)


@pytest.mark.parametrize("move", MOVES)
def test_wide_moves_keep_their_word_and_their_bounds(move, recorded):
    box, cost = Box([(-LARGEST, LARGEST), (1, 1), (0, 1e12), (0, 1)], [0, 0, 1, 0]), recorded(lambda x: 0.0)
    problem = ma.Problem(space=box, moves=[move], cost=cost)
    check_problem(problem, compiles=False)
    ma.anneal(problem, 3000, seed=0)
    np.testing.assert_array_equal(cost.points, [box.admit(point) for point in cost.points])


@pytest.mark.parametrize("move", MOVES)
def test_without_adaptation_a_wide_box_keeps_the_boltzmann_distribution(move, quadratic):
    problem = ma.Problem(space=Box([(-1e50, 1e50)] * 2), start=[0, 0], moves=[move], cost=quadratic([0, 0]))
    run = ma.anneal(problem, 400_000, schedule=ma.use("constant", temperature=1), adapt=False, seed=0)
    assert run.trace.cost.mean() == pytest.approx(1, abs=0.1)
