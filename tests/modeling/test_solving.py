import itertools
import logging

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from scipy.optimize import LinearConstraint, linear_sum_assignment, milp

import metanneal as ma
from metanneal_modeling import Model


def assignment(jobs=30, agents=4, seed=0, cost_unit=1, use_unit=1):
    rng = np.random.default_rng(seed)
    cost, use = rng.integers(5, 50, (2, agents, jobs))
    capacity = np.full(agents, int(0.65 * use.sum() / agents**2))
    m = Model()
    agent, each = m.choices(jobs, agents, name="agent"), np.arange(jobs)
    m.minimize(m.constant(cost * cost_unit)[agent, each].sum())
    load = np.bincount(agent, m.constant(use * use_unit)[agent, each], minlength=agents)
    m.require(load <= capacity * use_unit, name="capacity")
    return m, agent, (cost, use, capacity)


def optimal_assignment_cost(cost, use, capacity):
    once = LinearConstraint(np.tile(np.eye(cost.shape[1]), len(cost)), 1, 1)
    within = LinearConstraint(scipy.sparse.block_diag(use[:, None]), ub=capacity)
    return round(milp(cost.ravel(), constraints=[once, within], integrality=1).fun)


@pytest.mark.parametrize(("cost_unit", "use_unit"), [(1, 1), (1000, 1), (1, 1000)])
def test_an_assignment_comes_within_a_percent_of_the_optimum_in_any_units(cost_unit, use_unit):
    m, agent, (cost, use, capacity) = assignment(cost_unit=cost_unit, use_unit=use_unit)
    solution = m.solve(500_000, seed=0)
    chosen = solution[agent], np.arange(30)
    assert solution.feasible
    assert solution.result.compiled
    assert (np.bincount(chosen[0], use[chosen], 4) <= capacity).all()
    assert solution.objective == cost[chosen].sum() * cost_unit
    assert cost[chosen].sum() <= 1.01 * optimal_assignment_cost(cost, use, capacity)


def test_other_data_of_another_size_compiles_nothing(caplog):
    assignment()[0].solve(10)
    with caplog.at_level(logging.INFO, "metanneal.compiler"):
        assert assignment(jobs=47, agents=6, seed=1)[0].solve(10).result.compiled
    assert not caplog.records


def test_chains_cores_and_checkpoints_give_the_same_run(assert_same_run, tmp_path):
    m, _, _ = assignment()
    settings = {"steps": 200_000, "seed": 1, "chains": 2}
    unbroken = m.solve(**settings).result
    assert_same_run(m.solve(**settings, n_jobs=2).result, unbroken)
    path = tmp_path / "run.npz"
    stopped = m.solve(**settings, checkpoint=path, callback=lambda event: event.step > 50_000).result
    assert stopped.steps < unbroken.steps
    assert_same_run(assignment()[0].solve(**settings, checkpoint=path).result, unbroken)
    with pytest.raises(ma.MetannealError, match="differs in"):
        assignment(seed=1)[0].solve(**settings, checkpoint=path)


def test_on_dask_a_model_gives_the_same_run(assert_same_run):
    distributed = pytest.importorskip("distributed")
    import joblib

    m, _, _ = assignment()
    settings = {"steps": 100_000, "seed": 1, "chains": 2}
    alone = m.solve(**settings).result
    with distributed.Client(processes=False, dashboard_address=None), joblib.parallel_config("dask"):
        assert_same_run(m.solve(**settings, n_jobs=2).result, alone)


def test_ctrl_c_keeps_the_solution_so_far():
    def interrupt(event):
        if event.best_cost < np.inf:
            raise KeyboardInterrupt

    m, agent, (cost, _, _) = assignment()
    with pytest.raises(KeyboardInterrupt) as caught:
        m.solve(200_000, seed=0, callback=interrupt)
    solution = caught.value.solution
    assert solution.feasible
    assert solution.objective == cost[solution[agent], np.arange(30)].sum()


def test_fixed_elements_stay_and_a_rebuilt_model_starts_from_a_solution():
    earlier = assignment()[0].solve(100_000, seed=0)
    m, agent, _ = assignment()
    assert m.solve(0, start=earlier).objective == earlier.objective
    moved = (earlier.result.state[:3] + 1) % 4
    m.fix(agent[:3], moved)
    np.testing.assert_array_equal(m.solve(50_000, start=earlier, seed=0)[agent][:3], moved)


def test_a_permutation_finds_the_best_matching_with_pandas_data():
    gain = np.random.default_rng(0).integers(100, size=(12, 12))
    m = Model()
    partner = m.permutation(12)
    m.maximize((pd.Series(np.ones(12, int)) * m.constant(pd.DataFrame(gain))[np.arange(12), partner]).sum())
    best = gain[linear_sum_assignment(gain, maximize=True)].sum()
    solution = m.solve(200_000, seed=0, target=best)
    assert (solution.objective, solution.result.stop_reason) == (best, "target")


def test_ties_are_broken_without_costing_anything():
    sizes, tastes = np.array([3, 3, 3, 4, 2]), np.array([900, 100, 500, 0, 1000])
    m = Model()
    taken = m.bits(5)
    m.maximize(sizes @ taken, then=tastes @ taken)
    m.require(taken.sum() <= 2)
    pairs = itertools.combinations(range(5), 2)
    best = max(pairs, key=lambda pair: (sizes[list(pair)].sum(), tastes[list(pair)].sum()))
    solution = m.solve(400, seed=0, check=True)
    assert (solution.objective, tuple(np.flatnonzero(solution[taken]))) == (7, best)


def test_without_an_objective_a_loop_of_scalar_rules_stops_when_they_hold():
    m = Model()
    colour = m.choices(9, 3)
    for node in range(9):
        m.require(colour[node] != colour[(node + 1) % 9])
    solution = m.solve(5000, seed=0, check=True)
    assert (solution[colour] != np.roll(solution[colour], 1)).all()
    assert (solution.objective, solution.result.stop_reason) == (None, "target")


def test_a_solution_and_a_model_print_what_is_broken():
    m = Model()
    x = m.integers((2, 2), 0, 9, name="x", start=[[1, 7], [3, 9]])
    m.minimize(x.sum())
    m.require(x <= 5, name="small")
    m.require((x[0, 0] > 4) | (x[1, 0] == 5))
    m.require(~(x[0, 0] < 2) & (x[1, 0] != 3), name="small")
    solution = m.solve(0, check=True)
    small, either, both = solution.violations
    assert (small.indices.tolist(), small.amounts.tolist()) == ([[0, 1], [1, 1]], [2, 4])
    assert (either.amounts.tolist(), both.amounts.tolist()) == ([2], [2])
    assert either.name.startswith("test_solving.py:")
    assert "Not feasible, with objective 20.\nIt breaks:\n  small: [0, 1] by 2, [1, 1] by 4" in str(solution)
    assert "x: integers of shape (2, 2) from 0 to 9" in str(m)
    assert "small: 5 conditions" in str(m)


def test_sums_of_reals_neither_drift_nor_remember_an_infinite_term():
    table = np.array([0.1, 1e15 / 3, np.inf, -1e-3, 7e30])
    m = Model()
    pick = m.choices(3, 5)
    m.minimize(np.minimum(m.constant(table)[pick].sum(), 5.0))
    hot = ma.use("constant", temperature=1e3)
    states = []
    result = m.solve(1000, seed=0, schedule=hot, callback=lambda e: states.append((e.state, e.cost))).result
    assert result.cost == pytest.approx(-3e-3)
    assert sum(cost < 5 for _, cost in states) > 10
    for state, cost in states:
        assert cost == pytest.approx(min(table[state].sum(), 5), abs=1e-14)


def test_reals_meet_an_equality_at_the_projection():
    wish = np.array([0.5, 0.3, 0.4, 0.2])
    m = Model()
    share = m.reals(4, 0, 1)
    m.minimize(((share - wish) ** 2).sum())
    m.require(share.sum() == 1)
    solution = m.solve(200_000, seed=0)
    assert solution.feasible
    np.testing.assert_allclose(solution[share], wish - 0.1, atol=1e-3)


def test_a_tie_break_on_counts_costs_nothing():
    m = Model()
    sizes = np.bincount(m.choices(12, 3), minlength=3)
    m.minimize(sizes.max(), then=-(sizes * sizes).sum())
    assert m.solve(2000, seed=0, check=True).objective == 4


def test_a_number_with_no_known_bounds_indexes_once_it_is_clipped():
    m = Model()
    index = m.apply(np.sum, m.bits(5)).astype(int)
    m.maximize(m.constant([1, 7, 2])[np.clip(index, 0, 2)])
    assert m.solve(200, seed=0, check=True).objective == 7


def test_fixed_costs_do_not_keep_too_many_sites_open():
    rng = np.random.default_rng(0)
    customers, sites = (rng.random(count) + 1j * rng.random(count) for count in (150, 12))
    haul, rent = np.rint(100 * abs(customers[:, None] - sites)).astype(int), rng.integers(400, 700, 12)
    m = Model()
    site = m.choices(150, 12)
    m.minimize(m.constant(haul)[np.arange(150), site].sum() + rent @ (np.bincount(site, minlength=12) > 0))
    m.require(np.bincount(site, minlength=12) <= 150)
    subsets = (list(each) for count in range(1, 13) for each in itertools.combinations(range(12), count))
    least = min(haul[:, each].min(axis=1).sum() + rent[each].sum() for each in subsets)
    assert m.solve(500_000, seed=0).objective == least
    np.testing.assert_array_equal(m.problem().space.guides["choices_0"].costs, haul)
    regrouping = ma.Problem(space=m.problem().space, cost=m.problem().cost, moves=["modeling.regroup"])
    assert ma.anneal(regrouping, 200, seed=0, check=True).moves[0].accepted


def test_variables_are_found_by_name_in_a_solution_and_in_a_start():
    m, agent, _ = assignment()
    plan = np.arange(30) % 4
    solution = m.solve(0, start={"agent": plan})
    assert solution["agent"].tolist() == solution[agent].tolist() == plan.tolist()
    with pytest.raises(ma.MetannealError, match="Did you mean 'agent'"):
        solution["agents"]
    with pytest.raises(ma.MetannealError, match="start"):
        m.solve(0, start={"agent": plan + 1})


def test_a_start_from_a_solution_follows_the_names_and_not_the_order():
    def plan(*names, **starts):
        m = Model()
        m.minimize(sum(m.integers(2, 0, 9, name=name, start=starts.get(name, 5)).sum() for name in names))
        return m

    old = plan("make", None, "buy", make=[1, 2], buy=[3, 4]).solve(0, check=True)
    new = plan("rent", "buy", "make", None).solve(0, start=old, check=True)
    assert [new[name].tolist() for name in ("make", "buy", "integers_3")] == [[1, 2], [3, 4], [5, 5]]
    with pytest.raises(ma.MetannealError, match="'buy', and the model has 'purchase'"):
        plan("make", "purchase").solve(0, start=old)


def test_a_maximum_is_annealed_where_it_falls():
    """Few proposals change it, so their rate alone stops the cooling at a bandwidth of over 20."""
    m = Model()
    m.minimize(abs(np.diff(m.permutation(150))).max())
    assert m.solve(1_000_000, seed=0).objective <= 16


def test_a_roster_is_repaired_with_few_changes():
    """The pilot run is too short to find a feasible roster, so its penalty weights say nothing about temperatures."""
    plan = np.array([np.roll([1, 1, 2, 2, 3, 3, 0, 0] * 4, 2 * person) for person in range(24)])
    m = Model()
    shift = m.choices(plan.shape, 4, start=plan)
    m.minimize((shift != plan).sum())
    m.require((shift[..., None] == np.arange(4)).sum(axis=0)[:, 1:] >= 6)
    m.require((shift[:, 1:] >= shift[:, :-1]) | (shift[:, 1:] == 0))
    m.require((shift[:, 1:-1] == shift[:, 2:]) | (shift[:, 1:-1] == shift[:, :-2]))
    m.require((shift > 0).sum(axis=1) <= 26)
    m.require(shift[0, 9] == 0)
    solutions = [m.solve(300_000, seed=seed) for seed in range(4)]
    assert all(each.feasible for each in solutions)
    assert max(each.objective for each in solutions) < 0.1 * plan.size
