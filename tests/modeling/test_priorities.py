"""Soft rules and objectives in order, against trying every plan."""

import itertools

import numpy as np
import pytest

import metanneal as ma
from metanneal_modeling import Model

PLANS = np.array(list(itertools.product(range(3), repeat=7)))


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("units", [(1, 1, 1), (2.0**-30, 1e9, 1), (10**9, 2.0**-30, 1e6)])
def test_objectives_hold_their_order_in_any_units(units, sign):
    rng, rows = np.random.default_rng(0), np.arange(7)
    tables = [unit * rng.integers(0, size, (7, 3)) for unit, size in zip(units, (2, 2, 50), strict=True)]
    m = Model()
    x = m.choices(7, 3)
    m.require(np.bincount(x, minlength=3) <= 3)
    first, *later = (m.constant(each)[rows, x].sum() for each in tables)
    (m.minimize if sign > 0 else m.maximize)(first, then=later)
    allowed = [plan for plan in PLANS if np.bincount(plan).max() <= 3]
    best = min(tuple(sign * each[rows, plan].sum() for each in tables) for plan in allowed)
    solution = m.solve(60_000, seed=0)
    assert solution.objectives == tuple(sign * each for each in best)
    assert solution.result.steps <= 60_000
    assert solution.result.trace.best_cost[-1] == solution.objective


@pytest.mark.parametrize("has_second", [True, False])
def test_a_maximum_nears_its_lower_bound_with_or_without_a_second_objective(has_second):
    m, hours = Model(), np.random.default_rng(0).integers(10, 100, (30, 600))
    x = m.choices(600, 30)
    load = np.bincount(x, m.constant(hours)[x, np.arange(600)], minlength=30)
    m.minimize(load.max(), then=(load**2).sum() if has_second else None)
    assert m.solve(300_000, seed=0).objective < 1.15 * hours.min(axis=0).sum() / 30


def test_a_start_that_is_best_only_in_the_first_objective_is_not_optimal():
    m = Model()
    x = m.bits(4, start=[0, 0, 1, 1])
    m.minimize(x[:2].sum(), then=x[2:].sum())
    start, solved = m.solve(0), m.solve(2000, seed=0)
    assert (start.objectives, start.optimal) == ((0, 2), False)
    assert (solved.objectives, solved.optimal) == ((0, 0), True)


def test_the_trace_and_the_target_are_in_the_stated_sign():
    m = Model()
    m.maximize(m.bits(50).sum())
    solution = m.solve(100_000, seed=0, target=40)
    assert solution.result.stop_reason == "target"
    assert 40 <= solution.objective == solution.result.trace.best_cost[-1] < 50


def test_objectives_in_order_resume_from_their_checkpoints(tmp_path):
    m, rng = Model(), np.random.default_rng(0)
    x = m.bits(40)
    m.require(rng.integers(1, 9, 40) @ x >= 80)
    m.minimize(x.sum(), then=rng.random(40) @ x)
    first, again = (m.solve(20_000, seed=0, checkpoint=tmp_path / "run") for _ in range(2))
    assert first.objectives == again.objectives == m.solve(20_000, seed=0).objectives
    assert again.result.resumed_at


@pytest.mark.parametrize("objective", [None, "minimize", "maximize"])
def test_soft_rules_cost_their_weight_times_their_amount(objective):
    m, gain, weights = Model(), np.array([3, -1, 2, 0, 5, -4, 1]), np.arange(7)
    x = m.integers(7, 0, 2)
    m.prefer(x.sum() <= 4, weight=2, name="few")
    m.prefer(x == 1, weight=weights, name="ones")
    m.prefer(x[:3] != x[4:], weight=0.5, name="ones")
    few = 2 * np.maximum(PLANS.sum(axis=1) - 4, 0)
    ones = abs(PLANS - 1) @ weights + 0.5 * (PLANS[:, :3] == PLANS[:, 4:]).sum(axis=1)
    sign = -1 if objective == "maximize" else 1
    if objective:
        getattr(m, objective)(gain @ x)
    solution = m.solve(20_000, seed=0)
    at = np.ravel_multi_index(solution[x], (3,) * 7)
    assert solution.feasible
    assert solution.costs == {"few": few[at], "ones": ones[at]}
    assert sign * solution.objective == (few + ones + sign * bool(objective) * PLANS @ gain).min()


def test_a_wrong_choice_counts_once():
    m = Model()
    x = m.choices(2, 9)
    m.prefer(x == 0, name="first")
    assert m.evaluate({x: [8, 1]}).costs == {"first": 2}


@pytest.mark.parametrize(
    ("weight", "message"), [(-1, "not negative"), (np.inf, "use m.require"), (np.ones((2, 3)), "the shape")]
)
def test_a_bad_weight_is_refused(weight, message):
    m = Model()
    with pytest.raises(ma.MetannealError, match=message):
        m.prefer(m.bits(3) == 1, weight)
