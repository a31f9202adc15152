"""HiGHS within a run: proofs, quantities, budgets, checkpoints and Ctrl-C."""

import itertools
import threading

import numpy as np
import pytest
from scipy.optimize import linprog

import metanneal as ma
from metanneal.parts import Findings, Turn
from metanneal_modeling import Model
from metanneal_modeling.running import Task


def knapsack(size=12, unit=1, offset=0, rows=1):
    rng, m = np.random.default_rng(0), Model()
    mass, value = unit * rng.integers(10, 99, (rows, size)), unit * (offset + rng.integers(10, 99, size))
    taken, room = m.bits(size, name="taken"), mass.sum(axis=1) / 3
    m.require(mass @ taken <= room, name="room")
    m.maximize(value @ taken)
    plans = np.array(list(itertools.product((0, 1), repeat=min(size, 12))))
    return m, size == 12 and (plans @ value)[(plans @ mass.T <= room).all(axis=1)].max()


@pytest.mark.parametrize("unit", [1, 2.0**-40, 1e12])
def test_a_small_model_is_proved_before_any_step_in_any_unit(unit):
    m, best = knapsack(unit=unit)
    solution = m.solve(seed=0)
    assert solution.objective == best
    if unit < 1e9:
        assert (solution.optimal, solution.bound, solution.result.steps) == (True, best, 0)
        assert str(solution).startswith("Optimal")


def test_nothing_is_claimed_where_tolerances_could_hide_a_gain():
    m, best = knapsack(offset=10**15)
    solution = m.solve(200_000, seed=0)
    assert not solution.optimal
    assert solution.bound is None or solution.bound >= best


def test_a_huge_factor_on_a_bit_gives_no_bound():
    m = Model()
    is_open, amount = m.bits(2), m.reals(2, 0, 1e12)
    m.require(amount <= 1e12 * is_open)
    m.require(amount.sum() >= 3)
    m.minimize([50, 70] @ is_open + amount.sum())
    solution = m.solve(200_000, seed=0)
    assert (solution.feasible, solution.bound, solution.objective) == (True, None, pytest.approx(53))


def test_rounding_that_a_rule_forgives_is_not_proved_impossible():
    m = Model()
    x = m.choices((), 2)
    m.require(m.constant([0.1, 5])[x] + 0.2 <= 0.3)
    m.minimize(x)
    assert m.solve(seed=0).optimal


def test_a_forbidden_choice_is_left_out():
    m, cost = Model(), np.array([[np.inf, 4, 6], [1, np.inf, 9], [2, 3, np.inf]])
    order = m.permutation(3)
    m.minimize(m.constant(cost)[np.arange(3), order].sum())
    solution = m.solve(seed=0)
    assert (solution.optimal, solution.objective) == (True, 10)


def test_annealing_alone_proves_nothing():
    solution = knapsack()[0].solve(30_000, seed=0, exact=False)
    assert (solution.optimal, solution.bound, solution.result.steps) == (False, None, 30_000)
    with pytest.raises(ma.MetannealError, match="exact is True, False"):
        knapsack()[0].solve(exact=1)


def test_an_impossible_model_says_so_and_its_conflict_is_proved():
    m = Model()
    x = m.bits(60)
    m.require(x[:20].sum() >= 15, name="left")
    m.require(x[40:].sum() <= 9, name="other")
    m.require(x[20:40].sum() >= 15, name="right")
    m.require(x[:40].sum() <= 29, name="both")
    m.maximize(x.sum())
    solution = m.solve(500_000, seed=0)
    explanation = solution.explain()
    assert (solution.feasible, solution.optimal, solution.bound) == (False, False, -np.inf)
    assert "proved that no plan" in str(solution)
    assert (explanation.conflict, explanation.proved) == (["left", "right", "both"], True)


def test_split_demand_reaches_the_best_of_all_sets_of_sites():
    rng, m = np.random.default_rng(0), Model()
    demand, cost, fixed = rng.uniform(5, 30, 12), rng.uniform(10, 90, (12, 5)), rng.uniform(50, 150, 5)
    is_open, share, room = m.bits(5), m.reals((12, 5), 0, 1), 0.4 * demand.sum()
    m.require(share.sum(axis=1) == 1)
    m.require(demand @ share <= room * is_open)
    m.minimize(fixed @ is_open + (cost * share).sum())
    loads, served = np.kron(demand, np.eye(5)), np.kron(np.eye(12), np.ones(5))
    best = min(
        fixed @ sites + (linprog(cost.ravel(), loads, room * sites, served, np.ones(12)).fun or np.inf)
        for sites in np.array(list(itertools.product((0, 1), repeat=5)))
    )
    solution = m.solve(2_000_000, seed=0)
    assert (solution.optimal, solution.objective) == (True, pytest.approx(best, rel=1e-8))


def test_quantities_are_solved_for_where_the_rest_is_not_linear():
    rng, m = np.random.default_rng(0), Model()
    price, supply = rng.uniform(1, 9, (6, 6)), rng.uniform(5, 9, 6)
    flow, x = m.reals((6, 6), 0, 9), m.choices(2, 5)
    m.require(flow.sum(axis=0) == supply)
    m.require(flow.sum(axis=1) == supply[::-1])
    m.minimize((price * flow).sum() + m.apply(lambda pair: float((pair[0] - 2) ** 2 + pair[1]), x))
    sums = np.vstack([np.tile(np.eye(6), 6), np.repeat(np.eye(6), 6, axis=1)])
    best = linprog(price.ravel(), A_eq=sums, b_eq=np.append(supply, supply[::-1])).fun
    solution = m.solve(20_000, seed=0)
    assert (solution.feasible, solution.bound) == (True, None)
    assert solution[(price * flow).sum()] == pytest.approx(best, rel=1e-5)


def test_neighbourhoods_mend_a_state_that_breaks_rules():
    rng, m = np.random.default_rng(0), Model()
    demand = rng.integers(10, 90, (30, 6))
    make = m.integers(demand.shape, 0, 600)
    m.require((make - demand).cumsum(axis=1) >= 0)
    m.require((make + 30 * (make > 0)).sum(axis=0) <= 3000)
    m.minimize(make.sum() + 50 * (make > 0).sum())
    findings = Findings(reserved=1.0)
    solver = ma.use("highs.solver", model=Task.first_of(m._statement()).linear())
    solver.take_turn(Turn(2, np.full(180, 200), findings, 10.0, False, np.inf, -np.inf, 0))
    solution = m.evaluate({make: findings.state.reshape(30, 6)})
    assert (solution.feasible, solution.objective) == (True, findings.cost)


def test_each_objective_in_turn_is_proved():
    m = Model()
    x = m.integers(4, 0, 5)
    m.require([3, 5, 7, 9] @ x == 40)
    m.minimize(x.sum(), then=[x.max(), x[0]])
    plans = [each for each in itertools.product(range(6), repeat=4) if np.dot([3, 5, 7, 9], each) == 40]
    solution = m.solve(seed=0)
    assert solution.objectives == min((sum(each), max(each), each[0]) for each in plans)
    assert (solution.optimal, solution.bound) == (True, solution.objective)


def test_steps_and_a_seed_repeat_on_any_cores_and_after_a_kill(tmp_path):
    m, _ = knapsack(150, rows=8)
    run = {"steps": 400_000, "seed": 0, "chains": 2}
    first, threaded = m.solve(**run), m.solve(n_jobs=2, **run)

    def kill(event):
        if event.step > 200_000:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        m.solve(checkpoint=tmp_path / "run", checkpoint_seconds=0, callback=kill, **run)
    resumed = m.solve(checkpoint=tmp_path / "run", **run)
    assert resumed.result.resumed_at > 100_000
    assert first.objective < first.bound
    for other in threaded, resumed:
        assert (other["taken"].tolist(), other.bound) == (first["taken"].tolist(), first.bound)


def test_ctrl_c_during_highs_keeps_what_it_found(monkeypatch):
    class Interrupted(threading.Thread):
        def join(self, timeout=None):
            super().join()
            raise KeyboardInterrupt

    m = Model()
    taken = m.bits(30)
    m.require(np.random.default_rng(0).integers(10, 99, (2, 30)) @ taken <= 500)
    m.require(taken.sum() >= 1)
    m.maximize(np.arange(1, 31) @ taken)
    m.solve(10)  # Compiles, with threads of its own.
    monkeypatch.setattr(threading, "Thread", Interrupted)
    with pytest.raises(KeyboardInterrupt) as caught:
        m.solve(start={taken: np.zeros(30, int)})
    solution = caught.value.solution
    assert (solution.feasible, solution.result.steps, solution.result.stop_reason) == (True, 0, "interrupted")
