"""The examples with rules of their own. Each answer is checked here in plain Python."""

import re
import runpy
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import openpyxl
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples" / "models"


@pytest.fixture
def example(tmp_path, monkeypatch):
    def run(name):
        monkeypatch.chdir(tmp_path)
        found = SimpleNamespace(**runpy.run_path(str(EXAMPLES / f"{name}.py")))
        assert found.solution.feasible
        assert found.solution.result.compiled
        return found

    return run


def length(route, distance, depot=0):
    return sum(distance[leg] for leg in pairwise([depot, *route, depot]))


def test_mixed_fleet(example):
    e = example("mixed_fleet")
    routes = e.solution[e.routes]
    assert sorted(np.concatenate(routes)) == list(range(1, 61))
    assert ([e.demand[route].sum() for route in routes] <= e.capacity).all()
    costs = [
        e.per_kilometre[k] * length(route, e.distance) + e.per_day[k]
        for k, route in enumerate(routes)
        if len(route)
    ]
    assert e.solution.objective == pytest.approx(sum(costs))


def test_pickup_and_delivery(example):
    e = example("pickup_and_delivery")
    routes = e.solution[e.routes]
    assert sorted(np.concatenate(routes)) == list(range(1, 51))
    for route in routes:
        on_board = set()
        for stop in route:
            on_board.add(stop) if stop <= 25 else on_board.remove(stop - 25)
            assert len(on_board) <= 4
        assert not on_board
        assert length(route, e.distance) <= 400


def test_prizes(example):
    e = example("prizes")
    routes = e.solution[e.routes]
    lengths = [length(route, e.distance) for route in routes]
    assert max(lengths) <= 150
    assert (
        0
        < e.solution.objective
        == pytest.approx(e.prize[np.unique(np.concatenate(routes))].sum() - sum(lengths))
    )


def test_balanced_workloads(example):
    e = example("balanced_workloads")
    routes = e.solution[e.routes]
    days = [length(route, e.travel, home) + e.work[route].sum() for home, route in enumerate(routes)]
    assert sorted(np.concatenate(routes)) == list(range(4, 44))
    assert np.ptp(list(map(len, routes))) <= 2
    assert e.solution.objective == pytest.approx(max(days))


def test_flexible_job_shop(example):
    e = example("flexible_job_shop")
    machine, start = e.solution[e.machine], e.solution[e.start]
    end = start + e.time_on[np.arange(48), machine]
    assert e.can_run[np.arange(48), machine].all()
    assert (end[e.tasks[:, :-1]] <= start[e.tasks[:, 1:]]).all()
    assert not np.triu(
        (start[:, None] < end) & (start < end[:, None]) & (machine[:, None] == machine), 1
    ).any()
    assert e.solution.objective == e.weight @ np.maximum(end[e.tasks[:, -1]] - e.due, 0)


def test_ward(example):
    e = example("ward")
    rows = ["".join(".ELN"[each] for each in row) for row in e.solution[e.shift]]
    assert (rows[0][7:14], rows[6][4:7]) == ("." * 7, "." * 3)
    assert not any(re.search("LE|NE|NL|[ELN]{6}", row) for row in rows)
    for day, shifts in enumerate(zip(*rows, strict=True)):
        assert shifts.count("E") >= (3 if day % 7 < 5 else 2)
        assert min(shifts.count("L"), shifts.count("N")) >= 2
    hours = {".": 0, "E": 8, "L": 8, "N": 9.5}
    worked = [sum(hours[each] * (1.5 if day % 7 >= 5 else 1) for day, each in enumerate(row)) for row in rows]
    assert e.solution.objective == ((np.array(worked) - ([160] * 10 + [96] * 2)) ** 2).sum()


def test_workshop(example):
    e = example("workshop")
    machine, start, end = (e.solution[each] for each in (e.machine, e.tasks.start, e.tasks.end))
    taken, busy, load = e.solution[e.accepted] > 0, np.zeros((5, 5 * e.DAY), int), np.zeros(5 * e.DAY, int)
    is_open = np.ones_like(busy)
    for own, first, last in e.closed:
        is_open[own, first:last] = 0
    for task in np.flatnonzero(taken[e.order]):
        span = slice(start[task], end[task])
        works = is_open[machine[task], span]
        assert works.sum() == e.time_on[task, machine[task]]
        assert works.all() or e.stage[task] < 2
        busy[machine[task], span] += 1
        load[span] += e.people[task] * works
    assert (busy.max(), start[0]) == (1, 9 * e.HOUR)
    assert (load <= e.crew).all()
    assert (end[e.cut] <= start[e.weld]).all()
    cooling = (start[e.paint] - end[e.weld])[taken]
    assert e.HOUR <= cooling.min() <= cooling.max() <= e.DAY
    for a, b in pairwise(sorted(e.paint[taken], key=start.__getitem__)):
        assert start[b] - end[a] >= 30 * (e.colour[e.order[a]] != e.colour[e.order[b]])


def test_roster(example):
    e = example("roster")
    before, after = (
        list(openpyxl.load_workbook(f"{name}.xlsx", data_only=True).active.values)[1:]
        for name in ("roster", "repaired")
    )
    for rows in before, after:
        assert [row[0] for row in rows[-3:]] == ["NA", "007", "=Agency"]
        assert not any(re.search("le|ne|nl|[eln]{6}", "".join(each[0] for each in row[1:])) for row in rows)
        for day, needed in enumerate(e.demand.to_dict("records"), 1):
            assert all(sum(row[day] == shift for row in rows) >= count for shift, count in needed.items())
    assert after[0][5:8] == ("off",) * 3
    changed = np.array(before) != np.array(after)
    assert not changed[:, :5].any()
    assert e.solution.costs["changes"] == 5 * changed.sum() <= 5 * 12
