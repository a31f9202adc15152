"""Plans as the start of a changed model, as its pins, and as what it evaluates."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

import metanneal as ma
from metanneal_modeling import Model

DAYS = pd.date_range("2027-01-04", periods=4)
AT = pd.Series({"depot": 0, "a": 1, "b": 2, "c": 3, "d": -1, "e": -2})
DISTANCE = pd.DataFrame(abs(AT.to_numpy()[:, None] - AT.to_numpy()), AT.index, AT.index)
KEPT_AS = pytest.mark.parametrize(
    "kept",
    [lambda s: s, lambda s: json.loads(json.dumps(s.to_dict())), lambda s: pickle.loads(pickle.dumps(s))],
    ids=["solution", "json", "pickle"],
)


def roster(people, days, options):
    m = Model()
    return m, m.choices((pd.Index(people), days), options, name="shift")


def published_roster():
    m, shift = roster(["Ada", "Bo"], DAYS[:3], ["off", "early", "late"])
    return m.evaluate({shift: [["off", "early", "late"], ["late", "late", "early"]]})


@KEPT_AS
def test_elements_and_options_are_matched_by_label(kept):
    m, shift = roster(["Cy", "Bo"], DAYS[1:], ["late", "night", "early"])
    plan = kept(published_roster())
    assert m.solve(0, start=plan)[shift].loc["Bo"].tolist()[:2] == ["late", "early"]
    nights = m.evaluate({shift: np.full((2, 3), "night")})
    assert nights[m.changes(shift, plan)].to_numpy().tolist() == [[False] * 3, [True, True, False]]
    m.fix(shift.loc["Bo", : DAYS[1]], plan)
    m.prefer(shift == "night")
    assert m.solve(2000, seed=0, start=plan)[shift].loc["Bo"].tolist() == ["late", "night", "night"]


def deliveries(stops, vans):
    m = Model()
    routes = m.lists(pd.Index(list(stops)), pd.Index(vans), name="routes")
    m.minimize(routes.length(DISTANCE, depot="depot").sum())
    return m, routes


@KEPT_AS
def test_routes_drop_what_has_gone_and_place_what_is_new(kept):
    m, routes = deliveries("acde", ["red", "blue"])
    plan = kept(m.evaluate({routes: {"red": ["a", "c"], "blue": ["d", "e"]}}))
    m, routes = deliveries("cbae", ["blue", "red"])
    start = m.solve(0, start=plan)
    assert (start[routes]["blue"], start.objective) == (["e"], 10)
    assert [each for each in start[routes]["red"] if each != "b"] == ["a", "c"]
    moved = m.evaluate({routes: {"red": ["a"], "blue": ["b", "c", "e"]}})[m.changes(routes, plan)]
    assert moved.to_dict() == {"c": True, "b": False, "a": False, "e": False}
    m, routes = deliveries("acde", ["blue"])
    assert sorted(m.solve(0, start=plan)[routes]["blue"]) == list("acde")


def test_the_stops_already_made_stay():
    m, routes = deliveries("abcde", ["red", "blue"])
    m.fix(routes, {"blue": ["c", "e"]})
    solution = m.solve(3000, seed=0)
    assert (solution[routes]["blue"][:2], solution.objective) == (["c", "e"], 3 + 5 + 2 + 4)
    by_hand = m.evaluate({routes: {"red": list("abcde")}})
    assert not by_hand.feasible


def shop(hours, **more):
    m = Model()
    tasks = m.schedule(pd.Series(hours), name="tasks", **more)
    m.minimize(tasks.end.max())
    return m, tasks


@KEPT_AS
def test_a_schedule_keeps_its_order_and_its_past(kept):
    m, tasks = shop({"a": 2, "b": 3, "c": 4})
    plan = kept(m.evaluate({tasks: pd.Series({"c": 0, "a": 4, "b": 6})}))
    m, tasks = shop({"new": 1, "b": 3, "a": 2})
    start = m.solve(0, start=plan)[tasks.start]
    assert start["a"] < start["b"]
    m.fix(tasks.start.loc[["a"]], plan)
    solution = m.solve(2000, seed=0, start=plan)
    assert (solution[tasks.start]["a"], solution.objective) == (4, 6)


def test_a_schedule_made_by_hand_is_scored_as_it_is():
    m, tasks = shop({"a": 2, "b": 3})
    idle, overlapping = (m.evaluate({tasks: pd.Series({"a": 0, "b": each})}) for each in (10, 1))
    assert (idle.feasible, idle.objective, idle[tasks.start]["b"]) == (True, 13, 10)
    assert [(each.labels, each.amounts.tolist()) for each in overlapping.violations] == [([("b",)], [1])]


SPOILT = {
    "Upgrade metanneal": lambda plan: plan | {"format": "metanneal plan 99"},
    "not as Solution.to_dict": lambda plan: (
        plan | {"variables": {"shift": {"kind": "choices", "shape": [2]}}}
    ),
    "none of the model's variables": lambda plan: plan | {"variables": {}},
    "no variable named 'shifts'": lambda plan: {"shifts": 0},
    "A plan is a solution": json.dumps,
    r"no value for shift\[Cy, 2027-01-04\]": lambda plan: plan,
}


@pytest.mark.parametrize("message", SPOILT)
def test_a_plan_that_cannot_be_evaluated_is_refused(message):
    m, _ = roster(["Bo", "Cy"], DAYS[:3], ["off", "early", "late"])
    with pytest.raises(ma.MetannealError, match=message):
        m.evaluate(SPOILT[message](published_roster().to_dict()))


def test_tasks_that_have_all_left_their_old_times_find_them_again():
    rng, steps = np.random.default_rng(0), np.arange(12).reshape(4, 3)
    m = Model()
    machine = m.choices(12, 3, name="machine")
    pairs = np.column_stack([steps[:, :-1].ravel(), steps[:, 1:].ravel()])
    tasks = m.schedule(rng.integers(1, 50, 12), pairs, machine, name="tasks")
    old = rng.permutation(4)[:, None] * 1000 + [7, 213, 540]
    m.minimize(m.changes(tasks, old.ravel()).sum())
    assert m.solve(0, seed=0).objective == 12
    assert m.solve(30, seed=0, moves="restore_tasks", check=True)[tasks].tolist() == old.ravel().tolist()
