"""`Solution.explain`, on models whose answers can be seen."""

import json

import numpy as np
import pandas as pd
import pytest

from metanneal_modeling import Model


def test_it_lists_costs_tight_rules_and_what_keeps_each_bit_out():
    goods = pd.DataFrame({"value": [9, 8, 5, 4], "mass": [4, 3, 9, 1], "bulk": [1, 1, 1, 9]}, list("abcd"))
    m = Model()
    taken = m.bits(goods.index, name="taken")
    m.require(taken @ goods["mass"] <= 8, name="mass")
    m.require(taken @ goods["bulk"] <= 2, name="bulk")
    m.prefer(taken.loc[["a", "c"]] == 0, weight=2, name="fragile")
    m.maximize(taken @ goods["value"])
    explanation = m.solve(2000, seed=0).explain()
    assert (explanation.costs, explanation.tight) == ({"fragile": 2}, {"bulk": [()]})
    assert explanation.left_out == {("taken", "c"): ["bulk", "mass"], ("taken", "d"): ["bulk"]}
    assert "fragile: 2, at [a]" in str(explanation)
    assert "more seconds" not in str(explanation)
    assert json.loads(json.dumps(explanation.to_dict()))["paid_at"] == {"fragile": [["a"]]}


def test_it_says_why_each_stop_is_left_out():
    at, load = np.array([0, 1, 2, 50, 3, 8]), np.array([0, 1, 1, 1, 9, 1])
    m, distance = Model(), abs(at[:, None] - at)
    routes = m.lists(range(1, 6), 1, optional=True, name="routes")
    length = routes.length(distance, depot=0)
    m.require(routes.sum(load) <= 5, name="capacity")
    m.require(length <= 40, name="range")
    m.maximize(np.array([0, 9, 9, 900, 900, 5]) @ routes.present - length.sum())
    explanation = m.solve(3000, seed=0).explain()
    assert explanation.left_out == {("routes", 3): ["range"], ("routes", 4): ["capacity"], ("routes", 5): []}
    assert "routes 5: it fits, but the objective would be worse by 7" in str(explanation)


def test_it_says_why_each_task_is_left_out():
    m, hours = Model(), pd.Series([2, 3, 9], ["cut", "weld", "paint"])
    done = m.bits(hours.index, name="done")
    m.require(m.schedule(hours, present=done, name="tasks").end <= 8, name="deadline")
    m.maximize(done.sum())
    assert m.solve(3000, seed=0).explain().left_out["tasks", "paint"] == ["deadline"]


@pytest.mark.parametrize(("size", "is_proved"), [(3, True), (15, False)])
def test_it_finds_the_rules_in_conflict_and_says_whether_that_is_proved(size, is_proved):
    m, rng = Model(), np.random.default_rng(0)
    x = m.bits(60)
    for number in range(8):
        m.require(x[rng.choice(60, 10, replace=False)].sum() <= 9, name=f"other {number}")
    m.require(x[:size].sum() >= size - 1, name="left")
    m.require(x[size : 2 * size].sum() >= size - 1, name="right")
    m.require(x[: 2 * size].sum() <= 2 * size - 3, name="both")
    solution = m.solve(20_000, seed=0)
    explanation = solution.explain()
    assert (explanation.conflict, explanation.proved) == (["left", "right", "both"], is_proved)
    assert ("That is not proved" in str(explanation)) != is_proved
    assert "more seconds" not in f"{solution} {explanation}"


def test_a_rule_beyond_the_bounds_is_proved_alone():
    m = Model()
    m.require(m.integers(3, 0, 4).sum() >= 13, name="enough")
    solution = m.solve(1000, seed=0)
    assert "No values within the variables' bounds meet enough" in str(solution)
    assert (solution.explain().conflict, solution.explain().proved) == (["enough"], True)


def test_more_time_is_advised_where_the_rules_can_be_met():
    m = Model()
    x = m.bits(100)
    m.require(x[:50] == 1, name="on")
    m.require(x[50:] == 0, name="off")
    explanation = m.solve(5, seed=0).explain()
    assert explanation.conflict == []
    assert "do not conflict" in str(explanation)
