"""Overflow, tolerances, huge costs, tie-breaks and wide bounds, each against Python's integers or SciPy."""

import gc
import itertools
import sys
import weakref
from fractions import Fraction

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment, linprog

import metanneal as ma
from metanneal_modeling import Model
from metanneal_modeling.analysis.overflow import widened
from metanneal_modeling.expressions.evaluation import Evaluator, value_of

HUGE = [1e7, 1e15, 1e18, sys.maxsize, 1e99, sys.float_info.max, np.inf]
ROWS = np.arange(12)


def solved(m, steps=1500, **options):
    """Small models run in Python, with every change held against NumPy, which spares compiling them."""
    return m.solve(steps, seed=0, check=True, **options)


BIG = np.array([2**62, -(2**62), 3, sys.maxsize])
OVERFLOWING = {
    "square": lambda x, big: ((x * 2 * 10**9) ** 2).sum(),
    "product": lambda x, big: (x * big).sum(),
    "difference": lambda x, big: (big[x[0] % 4] - big[x[1] % 4]) - big[x[2] % 4],
    "power": lambda x, big: (7 ** (abs(x) * 9)).sum(),
    "running sum": lambda x, big: np.cumsum(big[(x % 4).astype(int)]).max(),
    "negative": lambda x, big: -(big[x[0] % 4] * 2) + ~(x[1] * big[0]),
    "quotient": lambda x, big: (x[0] * big[0] * 8) // 10**17,
    "clipped": lambda x, big: np.clip(x * big, -5, 5).sum(),
    "compared": lambda x, big: (x * big[0] > 0).sum() + np.where(x * big[0] < 0, 10, 0).sum(),
    "stacked": lambda x, big: np.concatenate([x[:1] * big[0], x[1:]])[x[2] % 2],
}


@pytest.mark.parametrize("name", OVERFLOWING)
def test_whole_numbers_never_wrap_around(name):
    m = Model()
    x = m.integers(4, -3, 3)
    expression = OVERFLOWING[name](x, m.constant(BIG))
    searched, reported = Evaluator(widened([expression.node]), value_of), Evaluator([expression.node])
    for state in np.random.default_rng(0).integers(-3, 4, (60, 4)):
        exact = OVERFLOWING[name](state.astype(object), BIG.astype(object))
        assert reported(state)[0].item() == exact
        # A real lacks the last digits of terms that cancel.
        lost = 2**12 * (name in ("product", "difference", "running sum", "negative"))
        assert float(searched(state)[0]) == pytest.approx(float(exact), rel=1e-14, abs=lost)


def test_squared_loads_in_bytes_are_balanced():
    sizes = np.random.default_rng(0).integers(10**9, 4 * 10**9, 7)
    m = Model()
    load = np.bincount(m.choices(7, 3), sizes, minlength=3)
    m.minimize((load**2).sum())
    loads = (np.bincount(each, sizes, 3) for each in itertools.product(range(3), repeat=7))
    solution = solved(m)
    assert solution.objective == min(sum(int(each) ** 2 for each in three) for three in loads) > 2**63
    assert solution[load].dtype == np.int64


def test_loose_bounds_that_are_never_reached_change_nothing():
    m = Model()
    x = m.integers(2, 0, 10**15)
    m.minimize((x[0] * x[1]) % 1009 + x.sum())
    m.require((x * x >= [50, 80]) & (x[0] * x[1] <= 200))
    solution = solved(m, 5000)
    assert (solution.objective, solution[x].tolist(), solution[x * x].dtype) == (89, [8, 9], np.int64)


def test_a_remainder_of_a_number_that_has_overflowed_is_refused():
    m = Model()
    m.minimize(m.integers((), 10**10, 10**11) ** 2 % 7)
    with pytest.raises(ma.MetannealError, match=r"passes 2\*\*63"):
        solved(m, 10)


def test_constants_and_scans_do_not_wrap_around():
    m = Model()
    lists, weight = m.lists([1, 2, 3], 1, start=[[1, 2, 3]]), m.constant([0, 2**62, 2**62, 2**61])
    total = lists.scan(lambda load, a, b: load + weight[b], 0, depot=0)[1]
    flags = lists.scan(lambda seen, a, b: seen | m.constant([0, 1, 2**62, 2**61])[b], 0, depot=0)[1]
    m.require(total <= 2**62)
    solution = solved(m, 0)
    assert (solution.feasible, solution[total][0], solution[flags][0]) == (False, 5 * 2**61, 3 * 2**61 + 1)
    assert solution[weight.sum()] == 5 * 2**61


@pytest.mark.parametrize(
    ("rule", "holds"),
    [
        (lambda n, r: n == 1e7 + 1, False),
        (lambda n, r: n * 1.0 + 1e15 <= 1e15 + 1e7 - 1, False),
        (lambda n, r: n * 0.5 == 5e6 + 0.5, False),
        (lambda n, r: n * 1e-19 <= 0.999e-12, False),
        (lambda n, r: n * 1e-19 - 0.999e-12 <= 0, False),
        (lambda n, r: n * 1e-19 > 0, True),
        (lambda n, r: n < 1e7, False),
        (lambda n, r: r[0] > 0.1, False),
        (lambda n, r: r[0] * 1e-12 < 0.2e-12, True),
        (lambda n, r: r[0] * 1e-12 == r[1] * 1e-12, False),
        (lambda n, r: r[0] * 1e8 == 1e7 + 1, False),
        (lambda n, r: r[0] <= 0.1 - 1e-12, False),
        (lambda n, r: (r[0] * 1e-12 <= 0) | (n == 0), False),
        (lambda n, r: r.sum() == 0.3000001, True),
        (lambda n, r: (n > 0) * 0.1 + 0.2 <= 0.3, True),
        (lambda n, r: (n > 0) * 0.1 + 0.2 - 0.3 == 0, True),
        (lambda n, r: (n > 0) * 1e20 / 3 + 2e20 / 3 <= 1e20 + 2e4, True),
    ],
)
def test_feasible_forgives_only_rounding(rule, holds):
    m = Model()
    m.require(rule(m.integers((), 0, 10**8, start=10**7), m.reals(2, 0, 1, start=[0.1, 0.2])))
    solution = solved(m, 0)
    assert solution.feasible == solution.result.feasible == holds


@pytest.mark.parametrize("unit", [Fraction(1, 10**12), Fraction(1, 10), Fraction(10**12)])
def test_a_knapsack_has_the_same_optimum_in_any_units(unit):
    weights, values = np.random.default_rng(0).integers(1, 10, (2, 12))
    packings = np.array(list(itertools.product([0, 1], repeat=12)))
    m = Model()
    x = m.bits(12)
    m.maximize((values * float(unit)) @ x)
    m.require((weights * float(unit)) @ x <= float(20 * unit))
    solution = m.solve(20_000, seed=0)
    assert solution.feasible
    assert weights @ solution[x] <= 20
    assert values @ solution[x] == (packings @ values)[packings @ weights <= 20].max()


def assignment(unavoidable=0):
    rng = np.random.default_rng(0)
    cost, is_forbidden = rng.integers(1, 100, (12, 12)), rng.random((12, 12)) < 0.3
    is_forbidden[:unavoidable] = True
    exact = np.where(is_forbidden, 10**6, cost)
    return (
        cost,
        is_forbidden,
        lambda chosen: exact[ROWS, chosen].sum() - exact[linear_sum_assignment(exact)].sum(),
    )


@pytest.mark.parametrize("unavoidable", [0, 2])
@pytest.mark.parametrize("huge", HUGE)
def test_huge_costs_forbid_at_no_loss(huge, unavoidable):
    cost, is_forbidden, excess = assignment(unavoidable)
    m = Model()
    chosen = m.permutation(12)
    m.maximize(m.constant(np.where(is_forbidden, -huge, -cost))[ROWS, chosen].sum())
    solution = m.solve(300_000, seed=0)
    assert excess(solution[chosen]) == 0
    with np.errstate(over="ignore"):
        objective = -sum(np.where(is_forbidden, huge, cost)[ROWS, solution[chosen]].tolist())
    assert solution.objective == pytest.approx(objective, rel=1e-15)
    assert solution.feasible == solution.result.feasible == (objective > -np.inf)


@pytest.mark.parametrize("huge", [1e18, np.inf])
def test_huge_numbers_in_a_product_a_rule_or_a_function(huge):
    m = Model()
    x = m.bits(5)
    prices = np.array([huge, 3, -2, -4, -1])
    m.minimize(prices @ x + m.apply(lambda bits: huge if bits[3] else 0, x) + huge * (x[1] == 0))
    m.require(np.array([1, 1, 2, 1, huge]) @ x <= 3)
    solution = solved(m, 300)
    assert (solution.feasible, solution.objective, solution[x].tolist()) == (True, 1, [0, 1, 1, 0, 0])


@pytest.mark.parametrize("huge", [10**18, sys.maxsize, np.inf])
def test_closed_roads_are_avoided(huge):
    distance = np.where(np.roll(np.eye(6), 1, axis=1) > 0, 1, huge)
    m = Model()
    lists = m.lists(range(1, 6), 1)
    m.minimize(lists.length(distance, depot=0).sum())
    assert solved(m, 300).objective == 6


def test_a_target_counts_huge_costs_in_full():
    m = Model()
    x = m.bits(30, start=1)
    m.minimize(1e18 * x.sum() + x[0])
    solution = solved(m, target=3e18)
    assert (solution.result.stop_reason, solution.objective <= 3e18) == ("target", True)
    assert solution.result.cost == solution.objective


@pytest.mark.parametrize(
    ("unit", "tastes"),
    [
        (1e-12, [9, 1, 2]),
        (1e9, [9, 1, 2]),
        (1, [1e18, 1, 2]),
        (1e-12, [1e18, 1, 2]),
        (0.1, [np.inf, 1e-30, 2e-30]),
    ],
)
def test_a_tie_break_never_outweighs_the_objective(unit, tastes):
    m = Model()
    k, q = m.choices(2, 3), m.integers((), 0, 10**9)
    first = m.constant([10.0, 11.0, 11.0])[k[0]] + (k[1] == 0) + (q - 3.0) ** 2
    m.minimize(unit * first, then=m.constant(tastes)[k[0]] + m.apply(lambda k: 1e6 * k[1], k))
    solution = solved(m, 1500)
    assert solution.objective == 10 * unit
    assert solution[k][1] == 1 or tastes[0] > 1e17  # Beside that, NumPy loses the second term too.


@pytest.mark.parametrize("bound", [1e3, 1e12, 1e290])
def test_wide_bounds_keep_the_optimum_of_a_linear_program(bound):
    rng = np.random.default_rng(0)
    use, limits, gains = rng.integers(1, 9, (4, 6)), rng.integers(500, 900, 4), rng.integers(1, 9, 6)
    m = Model()
    x = m.reals(6, 0, bound)
    m.maximize(gains @ x)
    m.require(use @ x <= limits)
    solution = m.solve(200_000, seed=0)
    assert solution.feasible
    assert solution.objective == pytest.approx(-linprog(-gains, use, limits).fun, rel=1e-6)


@pytest.mark.parametrize(("bound", "unit"), [(30, 1), (1e15, 1), (1e50, 1e-9), (1e12, 1e7)])
def test_wide_bounds_keep_the_projection_on_an_equality(bound, unit):
    wish = np.array([0.5, 0.3, 0.4, 0.2])
    m = Model()
    share = m.reals(4, -bound, bound)
    m.minimize(((share - wish * unit) ** 2).sum())
    m.require(share.sum() == unit)
    solution = m.solve(200_000, seed=0)
    assert solution.feasible
    np.testing.assert_allclose(solution[share] / unit, wish - 0.1, atol=1e-4)


def test_an_index_may_be_clipped_before_it_is_made_whole():
    m = Model()
    lists, travel = m.lists([1, 2], 1, start=[[1, 2]]), m.constant([4.0, 7.0, 1.0])
    back = lists.scan(lambda time, a, b: time + travel[np.clip(time // 4, 0, 2).astype(int)], 0, depot=0)[1]
    assert solved(m, 0)[back] == 4 + 7 + 1


def test_the_progress_bar_shows_a_maximum_in_its_own_sign(capsys):
    m = Model()
    m.maximize(12 * m.bits(5).sum())
    solved(m, 300, progress=True)
    assert "best 60" in capsys.readouterr().err


def test_a_solved_model_is_freed():
    m = Model()
    m.minimize(m.constant(assignment()[0])[ROWS, m.permutation(12)].sum())
    assert m.solve(100).result.compiled
    data = [weakref.ref(each) for each in (m.problem().cost.evaluator, m.problem().space.program.numbers)]
    del m
    gc.collect()
    assert [each() for each in data] == [None, None]
