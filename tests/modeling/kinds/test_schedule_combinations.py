"""Random combinations of all that a schedule can have, against a plain checker and against brute force."""

import itertools
import math
from types import SimpleNamespace

import numpy as np
import pytest

from metanneal_modeling import Model

MACHINES, PRICE_OF_ABSENCE = 2, 9


def random_shop(seed, size):
    """Each task has two modes, with their own machine, duration and needs. Precedences lead to higher numbers."""
    rng = np.random.default_rng(seed)

    def sometimes(value, otherwise=None, chance=0.5):
        return value if rng.random() < chance else otherwise

    shop = SimpleNamespace(size=size, has_modes=sometimes(True, False))
    shop.duration = rng.integers(sometimes(0, 1, 0.2), 4, (size, 2))
    shop.needs = sometimes(rng.integers(0, 3, (size, 2, 2)), chance=0.6)
    shop.capacity = [sometimes([*rng.integers(0, 4, 6), sometimes(1, 2, 0.15)], [3]), [2]]
    shop.machine = sometimes(rng.integers(0, MACHINES, (size, 2)), chance=1 if shop.needs is None else 0.7)
    shop.pairs = [pair for pair in itertools.combinations(range(size), 2) if rng.random() < 1.3 / size]
    shop.lags = sometimes(rng.integers(-3, 3, len(shop.pairs)), np.zeros(len(shop.pairs), int))
    slack = rng.choice([0, 2, math.inf], len(shop.pairs))
    is_first = [a == min(c for c, d in shop.pairs if d == b) for a, b in shop.pairs]
    shop.max_lags = sometimes(np.where(is_first, shop.lags + slack, math.inf), chance=0.3)
    shop.release = rng.integers(0, 3, size) * sometimes(1, 0)
    periods = [
        (rng.integers(MACHINES), at, at + rng.integers(1, 3)) for at in rng.integers(0, 2 * size, size)
    ]
    shop.closed = [] if shop.machine is None else sometimes(periods, [])
    shop.pausable = sometimes(rng.random(size) < 0.6, np.zeros(size, bool))
    shop.families = rng.integers(0, 2, size)
    shop.setups = (
        None if shop.machine is None else sometimes(rng.integers(1, 3, (MACHINES, 2, 2)), chance=0.3)
    )
    shop.is_optional = sometimes(rng.random(size) < 0.5, np.zeros(size, bool))
    shop.pins = sometimes({int(rng.integers(size)): int(rng.integers(2, 2 * size))}, {}, 0.3)
    shop.due, shop.earliness = rng.integers(0, 2 * size, size), sometimes(1, 0)
    return shop


def model_of(shop):
    m, every = Model(), np.arange(shop.size)
    mode = m.choices(shop.size, 2) if shop.has_modes else m.constant(np.zeros(shop.size, int))
    present = (
        np.maximum(m.bits(shop.size), ~shop.is_optional) if shop.is_optional.any() else m.constant(every >= 0)
    )

    def chosen(table):
        return None if table is None else m.constant(table)[every, mode]

    tasks = m.schedule(
        chosen(shop.duration),
        shop.pairs,
        chosen(shop.machine),
        shop.release,
        shop.setups,
        families=None if shop.setups is None else shop.families,
        needs=chosen(shop.needs),
        capacity=None if shop.needs is None else shop.capacity,
        lags=shop.lags,
        max_lags=shop.max_lags,
        closed=shop.closed or None,
        pausable=shop.pausable,
        present=present,
    )
    for task, time in shop.pins.items():
        m.fix(tasks.start[task], time)
    cost = 2 * np.maximum(tasks.end - shop.due, 0)
    if shop.earliness:
        cost = cost + np.maximum(shop.due - tasks.end, 0)
    m.minimize(np.where(present, cost, PRICE_OF_ABSENCE).sum())
    return (
        m,
        lambda solution: [
            (mode, start) if is_present else None
            for mode, start, is_present in zip(
                solution[mode], solution[tasks.start], solution[present], strict=True
            )
        ],
        tasks,
    )


def moments_of(shop, task, mode, start):
    """The units of time in which it works, or None if it cannot start then."""
    machine = None if shop.machine is None else shop.machine[task, mode]
    shut = {time for on, first, last in shop.closed if on == machine for time in range(first, last)}
    usable = (time for time in itertools.count(start) if time not in shut)
    moments = list(itertools.islice(usable, shop.duration[task, mode]))
    is_whole = moments == list(range(start, start + len(moments)))
    return moments if is_whole or (shop.pausable[task] and moments[0] == start) else None


def checked_cost(shop, plan):
    """Of the first tasks, each with its mode and start or None. It is infinite if they break a rule."""
    ends, passed_on, load, cost = {}, {}, {}, 0
    for task, entry in enumerate(plan):
        arcs = [(at, a) for at, (a, b) in enumerate(shop.pairs) if b == task]
        ready = max((passed_on[a] + shop.lags[at] for at, a in arcs), default=-math.inf)
        if entry is None:
            passed_on[task], cost = ready, cost + (PRICE_OF_ABSENCE if shop.is_optional[task] else math.inf)
            continue
        mode, start = entry
        moments = moments_of(shop, task, mode, start)
        if moments is None or start < max(ready, shop.release[task]) or start != shop.pins.get(task, start):
            return math.inf
        if shop.max_lags is not None and any(
            a in ends and start - ends[a] > shop.max_lags[at] for at, a in arcs
        ):
            return math.inf
        end = ends[task] = passed_on[task] = moments[-1] + 1 if moments else start
        for time, (resource, row) in itertools.product(
            moments, enumerate(shop.capacity * (shop.needs is not None))
        ):
            load[time, resource] = load.get((time, resource), 0) + shop.needs[task, mode, resource]
            if load[time, resource] > row[min(time, len(row) - 1)]:
                return math.inf
        for other in list(ends)[:-1] * (shop.machine is not None):
            if (machine := shop.machine[task, mode]) == shop.machine[other, plan[other][0]]:
                # These set-ups obey the triangle inequality, so they hold between any two tasks.
                table = np.zeros((2, 2)) if shop.setups is None else shop.setups[machine]
                own, its = shop.families[[task, other]]
                if end + table[own, its] > plan[other][1] and ends[other] + table[its, own] > start:
                    return math.inf
        cost += 2 * max(end - shop.due[task], 0) + shop.earliness * max(shop.due[task] - end, 0)
    return cost


def least_cost(shop, plan=(), bound=math.inf):
    if (cost := checked_cost(shop, plan)) >= bound or len(plan) == shop.size:
        return min(cost, bound)
    for entry in [None, *itertools.product(range(1 + shop.has_modes), range(16))]:
        bound = least_cost(shop, (*plan, entry), bound)
    return bound


@pytest.mark.parametrize("seed", range(6))
def test_every_feasible_answer_keeps_the_rules(seed):
    shop = random_shop(seed, 10)
    m, plan_in, tasks = model_of(shop)
    is_compiled = seed < 2  # Each combination takes seconds to compile.
    m.solve(150 * is_compiled, seed=0, check=True)
    for steps in (0, 50, 5000) if is_compiled else (0, 50, 250):
        solution = m.solve(steps, seed=seed, check=not is_compiled)
        plan = plan_in(solution)
        if solution.feasible:
            assert solution.objective == checked_cost(shop, plan)
        absent = [entry is None for entry in plan]
        assert not solution[tasks.start][absent].any()
        assert not solution[tasks.end][absent].any()


@pytest.mark.parametrize("seed", range(100, 103))
def test_tiny_schedules_reach_the_optimum(seed):
    shop = random_shop(seed, 4)
    m, plan_in, _ = model_of(shop)
    solution = m.solve(10_000, seed=0)
    found = checked_cost(shop, plan_in(solution))
    assert found == (solution.objective if solution.feasible else math.inf)
    assert least_cost(shop, bound=found) == found
