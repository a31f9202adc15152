import math

import numba
import numpy as np
import pytest
from scipy import optimize

import metanneal as ma
from metanneal_continuous import minimize

SQUARE = [(-5, 5)] * 2
LOCAL_SEARCHES = [None, {"method": "BFGS"}, {"method": "Powell"}, {"method": "Nelder-Mead"}]


def bowl(x):
    return np.sum((x - 1) ** 2)


@numba.njit
def counted(x, centre, calls):
    calls[0, 0] += 1
    return np.sum((x - centre) ** 2)


def test_the_result_is_scipys():
    result = minimize(optimize.rosen, optimize.Bounds([-5] * 4, [10] * 4), seed=0)
    assert isinstance(result, optimize.OptimizeResult)
    assert set(result) == set(optimize.dual_annealing(bowl, SQUARE, maxiter=1))
    assert result.success
    assert result.fun == optimize.rosen(result.x)
    np.testing.assert_allclose(result.x, 1, atol=1e-6)


def test_it_reaches_the_published_minimum_of_schwefels_function():
    result = minimize(
        lambda x: -np.sum(x * np.sin(np.sqrt(np.abs(x)))), [(-500, 500)] * 5, maxfun=6000, seed=0
    )
    np.testing.assert_allclose(result.x, 420.9687, atol=1e-3)


@pytest.mark.parametrize(("size", "no_local_search"), [(30, False), (6, True)])
def test_a_rotated_narrow_valley_is_solved(size, no_local_search, quadratic, narrow_valley):
    cost = quadratic(np.linspace(-3, 3, size), narrow_valley(size))
    assert minimize(cost, [(-5, 5)] * size, seed=0, no_local_search=no_local_search).fun < 1e-8


def test_a_rotated_rugged_funnel_is_solved(narrow_valley):
    rotation = narrow_valley(8) / np.geomspace(1, 1e3, 8)[:, None]

    def cost(x):
        z = rotation @ (x - 2)
        return np.sum(z * z * (1 + 10 * np.sin(z + 1) ** 2))

    assert minimize(cost, [(-10, 10)] * 8, maxfun=12_000, seed=0).fun < 1e-8


def test_a_small_budget_is_enough_for_a_smooth_problem():
    assert minimize(optimize.rosen, [(-5, 5)] * 10, x0=np.zeros(10), maxfun=1200, seed=0).fun < 1e-8


def test_many_variables(quadratic):
    assert minimize(quadratic(np.ones(150)), [(-5, 5)] * 150, maxfun=10_000, seed=0).fun < 1e-10


@pytest.mark.parametrize("maxfun", [0, 1, 2, 3, 4, 5, 7, 12, 50, 333, 13_000])
def test_maxfun_is_a_hard_cap_and_nfev_is_true(maxfun, recorded):
    plain, calls = recorded(bowl), np.zeros((1, 1))
    assert minimize(plain, SQUARE, maxfun=maxfun, seed=0).nfev == len(plain.points) <= maxfun
    result = minimize(counted, SQUARE, args=(np.ones(2), calls), maxfun=maxfun, seed=0)
    assert maxfun - 2 <= result.nfev == calls[0, 0] <= maxfun
    assert result.success == (maxfun > 0)


def test_the_smaller_of_two_budgets_holds():
    assert minimize(bowl, SQUARE, maxiter=10, maxfun=1e7).nfev in range(258, 261)
    assert minimize(bowl, SQUARE, maxiter=10, maxfun=40).nfev <= 40


def test_a_jitted_function_with_args_runs_compiled(monkeypatch):
    runs, anneal = [], ma.anneal
    monkeypatch.setattr(ma, "anneal", lambda *args, **kw: runs.append(anneal(*args, **kw)) or runs[-1], False)
    minimize(counted, SQUARE, (np.ones(2), np.zeros((1, 1))), maxfun=500, seed=0)
    assert len(runs) >= 3
    assert all(run.compiled for run in runs)


@pytest.mark.parametrize("options", LOCAL_SEARCHES)
def test_the_function_is_never_called_outside_the_box(options, recorded):
    cost = recorded(lambda x: math.sqrt(x[0]) + math.sqrt(1 - x[1]))
    result = minimize(cost, [(0, 1)] * 2, maxfun=1500, seed=0, minimizer_kwargs=options)
    assert 0 <= np.min(cost.points) <= np.max(cost.points) <= 1
    assert len(cost.points) <= 1500
    # The minimum is in a corner. Powell's line search can stop 1e-4 (its xtol) short of a bound, which the
    # square root turns into a cost of 0.01. How much of that the annealing removes depends on the seed.
    assert result.fun < (0.01 if options == {"method": "Powell"} else 1e-9)


@pytest.mark.parametrize("options", LOCAL_SEARCHES)
def test_pinned_and_integer_variables_stay_so(options, recorded):
    cost = recorded(lambda x: np.sum((x - 2.3) ** 2))
    result = minimize(
        cost, [(1, 1), (-5, 5), (-9, 9)], integrality=[0, 0, 1], maxfun=800, seed=0, minimizer_kwargs=options
    )
    pinned, _, whole = np.transpose(cost.points)
    assert (pinned == 1).all()
    assert (whole % 1 == 0).all()
    np.testing.assert_allclose(result.x, [1, 2.3, 2], atol=1e-4)


def test_with_every_variable_pinned_the_point_comes_back():
    result = minimize(bowl, [(1, 1), (3, 3)])
    assert (result.x.tolist(), result.fun, result.nfev, result.success) == ([1, 3], 4, 1, True)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, 1e300])
@pytest.mark.parametrize("options", LOCAL_SEARCHES[:2])
def test_a_minimum_at_the_edge_of_where_the_cost_exists(bad, options):
    def cost(x):
        return bad if x[0] > 0.5 else bowl(x)

    result = minimize(cost, SQUARE, x0=[4.5, 0], maxfun=2000, seed=0, minimizer_kwargs=options)
    assert result.fun == pytest.approx(0.25, abs=1e-2)


def test_a_cost_that_is_never_finite_is_an_error(quadratic):
    for cost in (lambda x: np.nan, quadratic([np.nan, 0])):
        with pytest.raises(ma.MetannealError, match=r"NaN or infinite at all (198|199|200) points"):
            minimize(cost, SQUARE, maxfun=200)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("low", "high", "centre", "height"),
    [
        (-1e-200, 1e-200, 3e-201, 1),
        (-1.7e308, 1.7e308, 1e307, 1),
        (-1e12, 1e12, 0.001, 1),
        (1e9, 1e9 + 1, 1e9 + 0.25, 1),
        (0, 1, 0.3, 1e-140),
        (0, 1, 0.3, 1e150),
    ],
)
def test_ranges_and_costs_of_any_magnitude(low, high, centre, height, quadratic):
    unit = min(abs(centre), high / 2 - low / 2)
    result = minimize(quadratic([centre] * 3, np.eye(3) * height / unit), [(low, high)] * 3, seed=0)
    np.testing.assert_allclose(result.x, centre, rtol=0, atol=1e-6 * unit)


def test_a_guess_is_tried_first_and_polished(recorded):
    needle, guess = recorded(lambda x: min(np.sum((x - 3) ** 2), 1e-5)), np.array([3.001, 3.001])
    assert minimize(needle, SQUARE, x0=guess, maxfun=300, seed=0).fun < 1e-12
    assert needle.points[0].tolist() == guess.tolist() == [3.001, 3.001]


def test_a_function_may_edit_its_argument_and_return_an_array_of_one():
    def cost(x, centre):
        x -= centre
        return np.array([x @ x])

    np.testing.assert_allclose(minimize(cost, SQUARE, args=2.0, maxfun=300, seed=0).x, 2)


@pytest.mark.parametrize("make", [int, np.int64, np.random.default_rng, np.random.RandomState])
def test_a_seed_repeats_a_search(make):
    seeds = [("seed", 0), ("rng", 0), ("seed", 1)]
    found = [minimize(bowl, SQUARE, maxfun=9, **{name: make(seed)}).fun for name, seed in seeds]
    assert found[0] == found[1] != found[2]


@pytest.mark.parametrize("jitted", [False, True])
def test_the_callback_hears_of_each_better_point_and_can_stop(jitted, quadratic):
    cost, heard = quadratic([1, 1]) if jitted else bowl, []
    result = minimize(cost, SQUARE, maxfun=600, seed=0, callback=lambda *news: heard.append(news))
    points, costs, contexts = zip(*heard, strict=True)
    assert list(costs) == sorted(map(cost, points), reverse=True)
    assert set(contexts) == {0, 1}
    assert costs[-1] == result.fun == minimize(cost, SQUARE, maxfun=600, seed=0).fun

    stopped = minimize(cost, SQUARE, maxfun=600, seed=0, callback=lambda x, f, context: f < 0.1)
    assert stopped.fun == next(each for each in costs if each < 0.1)
    assert stopped.nfev < 300
    assert not stopped.success


@pytest.mark.parametrize("at", [1, 30, 150, 290])
@pytest.mark.parametrize("sort", [ZeroDivisionError, ma.MetannealError, KeyboardInterrupt])
def test_exceptions_pass_through(at, sort):
    seen = [math.inf]

    def cost(x):
        if len(seen) == at:
            raise sort("mine")
        seen.append(bowl(x))
        return seen[-1]

    with pytest.raises(sort, match="mine") as caught:
        minimize(cost, SQUARE, maxfun=300, seed=0)
    assert sort is not KeyboardInterrupt or caught.value.result.fun == min(seen)


def test_a_gradient_gets_the_args_and_is_counted():
    options = {"method": "L-BFGS-B", "jac": lambda x, centre: 2 * (x - centre)}
    result = minimize(lambda x, c: np.sum((x - c) ** 2), SQUARE, (2,), maxfun=60, minimizer_kwargs=options)
    assert result.fun < 1e-12
    assert result.njev > 0
    assert set(options) == {"method", "jac"}


@pytest.mark.parametrize(
    "option",
    [
        {"initial_temp": 5230},
        {"restart_temp_ratio": 0.1},
        {"visit": 2.62},
        {"accept": -5},
        {"no_local_search": 1},
    ],
)
def test_no_option_of_dual_annealing_is_ignored(option, recorded):
    without, given = recorded(bowl), recorded(bowl)
    minimize(without, SQUARE, maxfun=1000, seed=0)
    assert minimize(given, SQUARE, maxfun=1000, seed=0, **option).fun < 1e-3
    assert not np.array_equal(without.points, given.points)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fun": 3}, "must be a function"),
        ({"fun": lambda x: x}, "must return one number"),
        ({"fun": lambda x: None}, "must return one number"),
        ({"callback": True}, "must be a function"),
        ({"x0": [0]}, "x0 does not fit"),
        ({"x0": [0, 6]}, "Variable 1 is 6"),
        ({"maxfun": -1}, "at least 0"),
        ({"maxiter": 1.5}, "whole number"),
        ({"seed": 1, "rng": 1}, "only one"),
        ({"seed": "a"}, "A seed must be"),
        ({"visit": 3}, "visit must be below 3"),
        ({"restart_temp_ratio": 1}, "below 1"),
        ({"minimizer_kwargs": "Powell"}, "must be a dict"),
        ({"minimizer_kwargs": {"constraints": [{"type": "eq"}]}}, "cannot contain constraints"),
        ({"minimizer_kwargs": {"metod": "Powell"}}, "Did you mean 'method'"),
    ],
)
def test_bad_arguments_are_refused(options, message):
    with pytest.raises(ma.MetannealError, match=message):
        minimize(**{"fun": bowl, "bounds": SQUARE} | options)


def test_each_round_tries_two_new_basins(monkeypatch, quadratic):
    starts, anneal = [], ma.anneal
    monkeypatch.setattr(ma, "anneal", lambda *args, **kw: starts.append(kw["start"]) or anneal(*args, **kw))
    minimize(quadratic([1, 1]), SQUARE, maxfun=4000, seed=0)
    assert [np.allclose(start, 1) for start in starts] == [False, False, True, True]


@pytest.mark.parametrize("bounds", [(-1e20, 1e20), (-9, 1e50), (-np.finfo(float).max, np.finfo(float).max)])
@pytest.mark.parametrize(("x0", "far"), [(np.ones(3), 1), (None, 1), (None, 1e5)])
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_huge_bounds_stand_for_none(bounds, x0, far):
    centre = np.array([3.0 * far, -2, 0.5])

    def cost(x):
        with np.errstate(over="ignore"):
            return np.sum((x - centre) ** 2)

    np.testing.assert_allclose(minimize(cost, [bounds] * 3, x0=x0, seed=0).x, centre, atol=1e-4)


def test_scipys_ways_of_calling_work():
    def cost(x, low, high):
        return (x - (low + high) / 2) ** 2

    calls = {"bounds": [(-5, 5)], "maxfun": 300, "seed": 0}
    assert minimize(func=cost, args=np.array([1.0, 2]), **calls).x == pytest.approx(1.5)
    assert minimize(numba.njit(cost), args=(1.0, 2.0), **calls).x == pytest.approx(1.5)
    assert minimize(lambda x, ends: cost(x, *ends), args=np.array([1.0, 2]), **calls).x == pytest.approx(1.5)
    ignored = {"no_local_search": True, "minimizer_kwargs": {"method": "Powell"}}
    assert minimize(cost, args=(1, 2), **ignored, **calls).x == pytest.approx(1.5, abs=0.01)
