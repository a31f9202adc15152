"""Schedules, tours and choices against CP-SAT, and the rest of CPMpy's solver interface."""

import numpy as np
import pytest

cp = pytest.importorskip("cpmpy")

from cpmpy.exceptions import NotSupportedError  # noqa: E402
from cpmpy.solvers.solver_interface import ExitStatus  # noqa: E402
from cpmpy.transformations.normalize import toplevel_list  # noqa: E402

from metanneal.errors import InputError  # noqa: E402
from metanneal_cpmpy import Solver  # noqa: E402

pytestmark = pytest.mark.usefixtures("interpreted")


def job_shop(rng):
    durations, machines = rng.integers(1, 9, (3, 3)), rng.permuted(np.tile(range(3), (3, 1)), axis=1)
    start, end = cp.intvar(0, 90, (3, 3), name="start"), cp.intvar(0, 90, (3, 3), name="end")
    rules = [
        cp.NoOverlap(start[on], durations[on], end[on]) for on in (machines == each for each in range(3))
    ]
    return cp.Model(rules, end[:, :-1] + 1 <= start[:, 1:], minimize=cp.max(end)), "Schedule"


def project(rng):
    start, durations = cp.intvar(-3, 60, 8, name="start"), rng.integers(1, 6, 8)
    crew = cp.Cumulative([*start, 2], [*durations, 3], demand=rng.integers(1, 4, 9), capacity=5)
    ends = start + durations
    return cp.Model(crew, ends[:2] <= start[2:4], start[7] >= 4, minimize=cp.max(ends)), "Schedule"


def machines_to_choose(rng):
    start, end = cp.intvar(0, 60, 8, name="start"), cp.intvar(0, 60, 8, name="end")
    on, durations = cp.boolvar((8, 2), name="on"), rng.integers(1, 9, (8, 2))
    rules = [cp.NoOverlapOptional(start, durations[:, each], end, on[:, each]) for each in range(2)]
    return cp.Model(rules, on.sum(axis=1) == 1, end[0] <= start[1], minimize=cp.max(end)), "Schedule"


def tour(rng):
    following, distances = cp.intvar(0, 7, 8, name="next"), cp.cpm_array(rng.integers(-5, 50, (8, 8)))
    length = cp.sum([row[each] for row, each in zip(distances, following, strict=True)])
    return cp.Model(cp.Circuit(following), following[0] != 1, minimize=length), "Lists"


def one_hot_rows(rng):
    takes = cp.boolvar((5, 3), name="takes")
    gain = (takes * rng.integers(1, 20, (5, 3))).sum()
    return cp.Model(takes.sum(axis=1) <= 1, takes.sum(axis=0) <= [1, 2, 1], maximize=gain), "Choices"


def ordering(rng):
    place = cp.intvar(1, 6, 6, name="place")
    spread = cp.sum(cp.abs(place[:-1] - place[1:]) * rng.integers(1, 9, 5))
    return cp.Model(cp.AllDifferent(place), place[0] == 3, minimize=spread), "Permutation"


@pytest.mark.parametrize("make", [job_shop, project, machines_to_choose, tour, one_hot_rows, ordering])
def test_a_structure_is_searched_whole_and_reaches_cp_sats_optimum(make):
    model, kind = make(np.random.default_rng(1))
    assert model.solve("ortools", num_search_workers=1)
    optimum, solver = model.objective_value(), Solver(model)
    assert kind.lower() in repr(solver.native_model).lower()
    assert solver.solve(steps=800, seed=0)
    assert all(each.value() for each in toplevel_list(model.constraints))
    assert all(each.lb <= each.value() <= each.ub for each in solver.user_vars)
    assert solver.objective_value() == model.objective_.value() == optimum


@pytest.mark.parametrize("make", [job_shop, tour, one_hot_rows, ordering])
def test_a_hint_is_the_start(make):
    model, _ = make(np.random.default_rng(2))
    model.solve("ortools", num_search_workers=1)
    optimum, solver = model.objective_value(), Solver(model)
    variables = list(solver.user_vars)
    solver.solution_hint(variables, [each.value() for each in variables])
    assert solver.solve(steps=1, exact=False, seed=0)
    assert solver.objective_value() == optimum


def test_constraints_and_objectives_can_be_changed_between_solves():
    x = cp.intvar(0, 9, 3, name="x")
    solver = Solver(cp.Model(cp.sum(x) == 12))
    assert solver.solve(time_limit=20)
    assert (solver.status().exitstatus, solver.objective_value()) == (ExitStatus.FEASIBLE, None)
    solver.maximize(x[0] - x[1])
    solver += x[2] <= 1
    assert solver.solve(time_limit=20)
    assert (solver.status().exitstatus, x.value().tolist()) == (ExitStatus.OPTIMAL, [9, 2, 1])
    solver += x[0] + x[1] < 11
    assert not solver.solve(time_limit=20)
    assert (solver.status().exitstatus, x[0].value()) == (ExitStatus.UNSATISFIABLE, None)


def test_finding_nothing_proves_nothing():
    start = cp.intvar(0, 6, 8, name="start")
    solver = Solver(cp.Model(cp.NoOverlap(start, [1] * 8)))
    assert not solver.solve(steps=200)
    assert solver.status().exitstatus == ExitStatus.UNKNOWN


@pytest.mark.parametrize(("values", "holds"), [([1, 2, 1], False), ([0, 0, 1], True)])
def test_a_global_of_fixed_variables_is_still_checked(values, holds):
    x = cp.intvar(0, 3, 3, name="x")
    assert Solver(cp.Model(x == values, cp.AllDifferentExcept0(x))).solve(steps=10) == holds


def test_what_cannot_be_taken_is_refused():
    x = cp.intvar(0, 3, 2, name="x")
    with pytest.raises(NotSupportedError, match="direct constraint"):
        Solver(cp.Model(cp.DirectConstraint("AddAllDifferent", x)))
    with pytest.raises(InputError, match="time_limit"):
        Solver(cp.Model(x[0] < x[1])).solve(time_limit=0)
    with pytest.raises(InputError, match="one for each"):
        Solver().solution_hint(x, [1])
