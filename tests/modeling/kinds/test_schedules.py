"""Schedules against plain Python: their rules, and the optimum by enumeration."""

import itertools

import numpy as np
import pytest

import metanneal as ma
from metanneal_modeling import Model

PAIRS = [(0, 1), (0, 2), (1, 3), (2, 3), (4, 5)]


def starts_for(order, durations, machines, release, setups, pairs=PAIRS):
    """None if the order breaks a precedence."""
    starts, last = {}, {}
    for task in order:
        before = [a for a, b in pairs if b == task]
        if not set(before) <= set(starts):
            return None
        ready = [release[task], *(starts[a] + durations[a] for a in before)]
        if (previous := last.get(machines[task])) is not None:
            ready.append(starts[previous] + durations[previous] + setups[previous, task])
        starts[task], last[machines[task]] = max(ready), task
    return np.array([starts[task] for task in range(len(order))])


@pytest.mark.parametrize("seed", range(2))
def test_a_flexible_shop_with_setups_has_exact_deltas_and_the_least_tardiness(seed):
    rng = np.random.default_rng(seed)
    time_on, setups, release = rng.uniform(1, 9, (6, 2)), rng.integers(0, 4, (6, 6)), rng.integers(0, 5, 6)
    due, weight, tasks = rng.integers(3, 12, 6), rng.integers(1, 5, 6), np.arange(6)
    m = Model()
    machine = m.choices(6, 2)
    duration = m.constant(time_on)[tasks, machine]
    start = m.schedule(duration, PAIRS, machine, release, setups)
    m.minimize(weight @ np.maximum(start + duration - due, 0))
    m.solve(500, seed=0, check=True)
    solution = m.solve(20_000, seed=0)
    assert solution.result.compiled
    starts = solution[start]
    np.testing.assert_allclose(
        starts, starts_for(np.argsort(starts), solution[duration], solution[machine], release, setups)
    )
    orders = [
        each for each in itertools.permutations(tasks) if all(each.index(a) < each.index(b) for a, b in PAIRS)
    ]
    ends = [
        starts_for(order, time_on[tasks, machines], machines, release, setups) + time_on[tasks, machines]
        for machines in itertools.product(range(2), repeat=6)
        for order in orders
    ]
    assert solution.objective == pytest.approx((np.maximum(np.array(ends) - due, 0) @ weight).min())


def job_shop(jobs, stages, seed=0, **options):
    rng = np.random.default_rng(seed)
    tasks, duration = np.arange(jobs * stages).reshape(jobs, stages), rng.integers(0, 30, jobs * stages)
    machines = 10 * rng.permuted(tasks % stages, axis=1).ravel()
    pairs = np.column_stack([tasks[:, :-1].ravel(), tasks[:, 1:].ravel()])
    m = Model()
    start = m.schedule(duration, pairs, machines, **options)
    m.minimize((start + duration).max())
    return m, start, (duration, machines, pairs)


def test_a_job_shop_keeps_its_rules_with_tasks_that_take_no_time():
    m, start, (duration, machines, pairs) = job_shop(8, 6)
    m.solve(300, seed=0, check=True)
    solution = m.solve(50_000, seed=0)
    starts = solution[start]
    ends = starts + duration
    assert starts.dtype == np.int64
    assert solution.objective == ends.max() < m.solve(0, seed=0).objective
    assert (ends[pairs[:, 0]] <= starts[pairs[:, 1]]).all()
    overlap = (starts[:, None] < ends) & (starts < ends[:, None]) & (machines[:, None] == machines)
    assert not np.triu(overlap, 1).any()
    assert job_shop(8, 6, start=starts)[0].solve(0).objective <= solution.objective


def test_deadlines_alone_are_met_on_one_machine():
    """Only the order by deadline meets them all."""
    rng = np.random.default_rng(0)
    duration, order = rng.integers(1, 20, 15), rng.permutation(15)
    deadline = np.cumsum(duration[order])[np.argsort(order)]
    m = Model()
    start = m.schedule(duration)
    m.require(start + duration <= deadline)
    np.testing.assert_array_equal(m.solve(200_000, seed=0)[start], deadline - duration)


def test_chains_cores_and_checkpoints_give_the_same_run(assert_same_run, tmp_path):
    def solve(**options):
        return job_shop(8, 6)[0].solve(80_000, seed=1, chains=2, **options).result

    unbroken, path = solve(), tmp_path / "run.npz"
    assert_same_run(solve(n_jobs=2), unbroken)
    assert solve(checkpoint=path, callback=lambda event: event.step > 20_000).steps < unbroken.steps
    assert_same_run(solve(checkpoint=path), unbroken)


def test_the_gantt_chart_has_a_bar_for_each_task():
    m, start, (duration, _, _) = job_shop(3, 2)
    solution = m.solve(1000, seed=0)
    bars = [path.get_extents() for row in solution.plot().axes[0].collections for path in row.get_paths()]
    assert sorted((bar.x0, bar.width) for bar in bars) == sorted(zip(solution[start], duration, strict=True))


@pytest.mark.usefixtures("interpreted")
def test_the_chart_shows_pauses_closed_periods_and_the_load():
    m = Model()
    tasks = m.schedule([4], machines=[0], needs=[2], capacity=3, closed=[(0, 1, 6)], pausable=True)
    m.minimize(tasks.end.max())
    axes = m.solve(10, seed=0).plot().axes[0]
    spans = [[tuple(path.get_extents().intervalx) for path in row.get_paths()] for row in axes.collections]
    assert spans == [[(0, 1), (6, 9)], [(1, 6)]]
    (load, times, floor), (capacity, _, _) = (each.get_data() for each in axes.patches)
    assert times.tolist() == [0, 1, 6, 9]
    np.testing.assert_allclose(3 * (floor - load) / (floor - capacity), [2, 0, 2])


@pytest.mark.parametrize("need", [1, 10**12, 0.1])
def test_any_one_of_many_resources_can_be_the_scarce_one(need):
    """They take several words. Three real needs of 0.1 fit into 0.3."""
    m, capacity = Model(), np.round(need * np.array([6] * 29 + [3]), 1)
    tasks = m.schedule([10**9] * 6, needs=np.full((6, 30), need), capacity=capacity)
    m.minimize(tasks.end.max())
    assert sorted(m.solve(10, seed=0)[tasks]) == [0] * 3 + [10**9] * 3


MISTAKES = {
    "cycle: task 1 before 2 before 3 before 1": lambda m: m.schedule(
        [1] * 5, [(0, 1), (1, 2), (2, 3), (3, 1)]
    ),
    "cycle: task 1 before 1": lambda m: m.schedule([1, 1], [(1, 1)]),
    "names the task 2": lambda m: m.schedule([1, 1], [(0, 2)]),
    "np.column_stack": lambda m: m.schedule([1] * 4, [[0, 1, 2], [1, 2, 3]]),
    "must not be negative": lambda m: m.schedule([1, -1]),
    r"\.ravel\(\)": lambda m: m.schedule(np.ones((2, 2))),
    "there are 2 tasks": lambda m: m.schedule([1, 1], machines=[0, 1, 2]),
    "must be constants": lambda m: m.schedule([1, 1], release=m.bits(2)),
    r"Task 1 needs 4 of resource 0, .* at most 3\..* tasks \[2\]": lambda m: m.schedule(
        [1, 1, 1], needs=[3, 4, 5], capacity=[2, 3, 0]
    ),
    "tasks 0, 1, 2 contradict": lambda m: m.schedule(
        [1, 5, 1, 1], [(0, 1), (1, 2), (0, 2), (2, 3)], max_lags=[np.inf, np.inf, 4, 0]
    ),
    "tasks 1, 2 contradict": lambda m: m.schedule([1, 1, 1], [(1, 2)], lags=3, max_lags=2),
    "Task 1 takes 5, but machine 7 is never open": lambda m: m.schedule(
        [4, 5], machines=[7, 7], closed=[(7, 4, 6), (7, 8, np.inf)]
    ),
    "Row 0 of closed": lambda m: m.schedule([1], closed=[(0, 5, 3)]),
    "go together": lambda m: m.schedule([1], needs=[1]),
    "capacity has 3 entries": lambda m: m.schedule([1], needs=[[1, 1]], capacity=[1, 1, 1]),
    "the tasks have none": lambda m: m.schedule([1], needs=[1], capacity=1, closed=[(0, 1, 2)]),
    "tables for 1 machines": lambda m: m.schedule([1, 1], machines=[0, 1], setups=np.zeros((1, 2, 2))),
    "a boolean or a bit": lambda m: m.schedule([1, 1], present=m.choices(2, 3)),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_explained(message):
    with pytest.raises(ma.MetannealError, match=message):
        MISTAKES[message](Model())
