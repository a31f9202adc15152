"""Tasks that wait because the objective or a rule rewards it, or that are pinned."""

import numpy as np
import pytest

import metanneal as ma
from metanneal_modeling import Model


@pytest.mark.parametrize("unit", [1, 100_000, 0.37])
def test_tasks_end_on_their_due_dates(unit):
    m = Model()
    tasks = m.schedule(unit * np.array([2, 3]))
    m.minimize(abs(tasks.end - unit * np.array([10, 20])).sum())
    np.testing.assert_allclose(m.solve(10_000, seed=0)[tasks], unit * np.array([8, 17]), rtol=1e-3)


def test_a_later_rule_lets_tasks_wait_and_leaves_earlier_solutions_as_they_were():
    m = Model()
    tasks = m.schedule([2, 3], [(0, 1)])
    m.minimize(tasks.end.max())
    first = m.solve(100, seed=0)
    m.require(tasks.start[1] >= 10)
    assert m.solve(3000, seed=0, start=first).objective == 13
    m.fix(tasks.start[0], 20)
    assert m.solve(3000, seed=0)[tasks].tolist() == [20, 22]
    assert first[tasks].tolist() == [0, 2]


def test_a_table_by_time_bounds_the_wait():
    m, price = Model(), np.array([5] * 22 + [3, 1])
    tasks = m.schedule([1, 1])
    m.minimize(m.constant(price)[tasks.start].sum())
    solution = m.solve(10_000, seed=0)
    assert solution.feasible
    assert sorted(solution[tasks]) == [22, 23]


def test_a_crew_can_be_a_rule_of_ones_own():
    m = Model()
    tasks = m.schedule([30, 30, 20, 20, 20], machines=np.arange(5))
    m.require(((tasks <= tasks[:, None]) & (tasks[:, None] < tasks.end)).sum(axis=1) <= 2)
    m.minimize(tasks.end.max())
    solution = m.solve(10_000, seed=0)
    assert (solution.feasible, solution.objective) == (True, 60)


COSTS = {
    "makespan": (lambda end, bit: end.max(), False),
    "tardiness": (lambda end, bit: np.array([1, 2]) @ np.maximum(end - 4, 0) ** 2 / 3, False),
    "jobs in time": (lambda end, bit: -np.where(end * bit <= 4, 3, 0).sum(), False),
    "a negative weight": (lambda end, bit: np.array([1, -2]) @ end, True),
    "a weight of either sign": (lambda end, bit: ((2 * bit - 1) * end).sum(), True),
    "the spread": (lambda end, bit: end.max() - end.min(), True),
    "the hour of the day": (lambda end, bit: (end % 24).sum(), True),
}


@pytest.mark.parametrize("name", COSTS)
def test_waits_are_searched_just_where_they_may_pay(name):
    (cost, may_pay), m = COSTS[name], Model()
    m.minimize(cost(m.schedule([2, 3], name="tasks").end, m.bits(2)))
    assert ("tasks.not_before" in [each.name for each in m.problem().space.variables]) == may_pay


def test_pins_that_clash_are_named():
    m = Model()
    tasks = m.schedule([5, 5, 1])
    m.fix(tasks.start[:2], [3, 6])
    (violation,) = m.solve(200, seed=0).violations
    assert (violation.name, violation.indices.tolist(), violation.amounts.tolist()) == (
        "pinned tasks",
        [[1]],
        [2],
    )
    with pytest.raises(ma.MetannealError, match=r"Task 2 cannot be pinned at 0\.5"):
        m.fix(tasks.start[2], 0.5)
