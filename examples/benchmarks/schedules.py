"""Projects and flexible job shops, also with breaks, optional jobs and due dates. Plain Python checks every answer.

    python schedules.py --data DATA [--seconds 10] [--peer] [FAMILY[:NAME,NAME] ...]

DATA has the folders rcpsp and fjsp, each with its files and best_known.csv.
"""

import resource
import time
from types import SimpleNamespace

import numpy as np
from families import harness

from metanneal_modeling import Model

INSTANCES = {
    "rcpsp": None,
    "fjsp": None,
    "accept": ["mk06", "mk10", "mk15"],
    "breaks": ["mk02", "mk06", "mk10"],
    "jit": ["mk10", "mk15"],
    "generated": ["500x2", "500x10", "10000x4"],
}
"""Generated projects are named by their tasks and resources. Those of 10,000 tasks get six times as long."""


def project(path):
    numbers = map(int, path.read_text().split())
    size, resources = next(numbers), next(numbers)
    capacity, rows, pairs = [next(numbers) for _ in range(resources)], [], []
    for task in range(size):
        rows.append([next(numbers) for _ in range(1 + resources)])
        pairs += [(task, next(numbers) - 1) for _ in range(next(numbers))]
    rows = np.array(rows)
    return SimpleNamespace(duration=rows[:, 0], needs=rows[:, 1:], capacity=capacity, pairs=np.array(pairs))


def generated_project(size, resources):
    """Durations are minutes, from half an hour to two days."""
    rng = np.random.default_rng(0)
    later = np.repeat(np.arange(size // 20, size), 2)
    pairs = np.unique(np.column_stack([later - rng.integers(1, size // 20 + 1, len(later)), later]), axis=0)
    pairs = pairs[rng.random(len(pairs)) < 0.6]
    needs = rng.integers(1, 11, (size, resources)) * (rng.random((size, resources)) < 0.6)
    capacity = rng.integers(20, 40, resources).tolist()
    return SimpleNamespace(duration=rng.integers(30, 2880, size), needs=needs, capacity=capacity, pairs=pairs)


def shop(path, family, makespan):
    numbers = map(int, path.read_text().split())
    jobs, machines, rows, job = next(numbers), next(numbers), [], []
    for number in range(jobs):
        for _ in range(next(numbers)):
            options = {next(numbers): next(numbers) for _ in range(next(numbers))}
            rows.append([options.get(machine, 0) for machine in range(machines)])
            job.append(number)
    earlier = np.flatnonzero(np.diff(job) == 0)
    shifts = range(40, int(2.2 * makespan) + 50, 50) if family == "breaks" else []
    return SimpleNamespace(
        family=family,
        time_on=np.array(rows),
        job=np.array(job),
        pairs=np.column_stack([earlier, earlier + 1]),
        last=np.flatnonzero(np.diff([*job, jobs])),
        closed=[(machine, at, at + 10) for machine in range(machines) for at in shifts],
        due=(makespan * np.random.default_rng(0).uniform(0.6, 1.4, jobs)).astype(int),
        value=np.random.default_rng(0).integers(10, 100, jobs),
        deadline=round(0.6 * makespan),
    )


def project_model(data):
    m = Model()
    tasks = m.schedule(data.duration, data.pairs, needs=data.needs, capacity=data.capacity)
    m.minimize(tasks.end.max())
    return m, lambda solution: solution[tasks.start]


def shop_model(data):
    m, (size, machines) = Model(), data.time_on.shape
    machine = m.choices(size, machines, allowed=data.time_on > 0)
    taken = m.bits(len(data.last)) if data.family == "accept" else m.constant(np.ones(len(data.last), int))
    duration = m.constant(data.time_on)[np.arange(size), machine]
    tasks = m.schedule(duration, data.pairs, machine, closed=data.closed, present=taken[data.job])
    if data.family == "accept":
        m.require(tasks.end[data.last] <= data.deadline)
        m.maximize(data.value @ taken)
    elif data.family == "jit":
        late = tasks.end[data.last] - data.due
        m.minimize(np.maximum(-2 * late, 5 * late).sum())
    else:
        m.minimize(tasks.end.max())
    return m, lambda solution: (solution[taken], solution[machine], solution[tasks.start])


def project_value(data, start):
    end = np.add(start, data.duration)
    assert min(start) >= 0
    assert all(end[a] <= start[b] for a, b in data.pairs)
    events = sorted(
        [(at, 1, task) for task, at in enumerate(start)] + [(at, -1, task) for task, at in enumerate(end)]
    )
    load = np.zeros(len(data.capacity), int)
    for _, sign, task in events:
        load += sign * data.needs[task]
        assert (load <= data.capacity).all()
    return end.max()


def shop_value(data, answer):
    taken, machine, start = map(np.array, answer)
    end, is_done = start + data.time_on[np.arange(len(start)), machine], taken[data.job] > 0
    assert ((start >= 0) & (start < end))[is_done].all()
    assert all(end[a] <= start[b] for a, b in data.pairs if is_done[a])
    for own in range(data.time_on.shape[1]):
        spans = [(start[task], end[task]) for task in np.flatnonzero(is_done & (machine == own))]
        spans = np.reshape(sorted(spans + [row[1:] for row in data.closed if row[0] == own]), (-1, 2))
        assert (spans[:-1, 1] <= spans[1:, 0]).all()
    if data.family == "accept":
        assert (end[is_done] <= data.deadline).all()
        return data.value @ taken
    assert is_done.all()
    late = end[data.last] - data.due
    return np.maximum(-2 * late, 5 * late).sum() if data.family == "jit" else end.max()


def project_for_cp_sat(model, data):
    horizon = int(data.duration.sum())
    start, makespan = (
        [model.new_int_var(0, horizon, "") for _ in data.duration],
        model.new_int_var(0, horizon, ""),
    )
    spans = [
        model.new_fixed_size_interval_var(*pair, "")
        for pair in zip(start, data.duration.tolist(), strict=True)
    ]
    for a, b in data.pairs:
        model.add(spans[a].end_expr() <= start[b])
    for needs, capacity in zip(data.needs.T.tolist(), data.capacity, strict=True):
        model.add_cumulative(spans, needs, capacity)
    model.add_max_equality(makespan, [each.end_expr() for each in spans])
    model.minimize(makespan)
    return lambda value: list(map(value, start))


def shop_for_cp_sat(model, data):
    horizon = data.deadline if data.family == "accept" else int(data.time_on.max(axis=1).sum())
    start, end = ([model.new_int_var(0, horizon, "") for _ in data.job] for _ in range(2))
    taken = [model.new_int_var(int(data.family != "accept"), 1, "") for _ in data.last]
    uses, spans = [{} for _ in data.job], [[] for _ in data.time_on.T]
    for machine, first, last in data.closed:
        spans[machine].append(model.new_fixed_size_interval_var(first, last - first, ""))
    for task, machine in np.argwhere(data.time_on).tolist():
        used = uses[task][machine] = model.new_bool_var("")
        length = int(data.time_on[task, machine])
        spans[machine].append(model.new_optional_fixed_size_interval_var(start[task], length, used, ""))
    for task, options in enumerate(uses):
        model.add(sum(options.values()) == taken[data.job[task]])
        model.add(
            end[task] == start[task] + sum(int(data.time_on[task, k]) * used for k, used in options.items())
        )
    for a, b in data.pairs:
        model.add(end[a] <= start[b])
    for own in spans:
        model.add_no_overlap(own)
    costs = [model.new_int_var(0, 5 * horizon, "") for _ in data.last]
    if data.family == "accept":
        model.maximize(sum(value * bit for value, bit in zip(data.value.tolist(), taken, strict=True)))
    elif data.family == "jit":
        for cost, task, due in zip(costs, data.last, data.due.tolist(), strict=True):
            model.add_max_equality(cost, [2 * (due - end[task]), 5 * (end[task] - due)])
        model.minimize(sum(costs))
    else:
        model.add_max_equality(costs[0], [end[task] for task in data.last])
        model.minimize(costs[0])
    return lambda value: (
        list(map(value, taken)),
        [max(options, key=lambda machine: value(options[machine])) for options in uses],
        list(map(value, start)),
    )


def by_cp_sat(state, data, seconds, workers):
    from ortools.sat.python import cp_model

    model, solver = cp_model.CpModel(), cp_model.CpSolver()
    answer = state(model, data)
    solver.parameters.max_time_in_seconds, solver.parameters.num_workers = seconds, workers
    return answer(solver.value) if solver.solve(model) in (cp_model.OPTIMAL, cp_model.FEASIBLE) else None


def run(family, name, options):
    folder, seconds = options.data / ("rcpsp" if family == "rcpsp" else "fjsp"), options.seconds
    best = harness.best_known(folder, int).get(name)
    if family == "generated":
        data = generated_project(*map(int, name.split("x")))
        seconds *= 6 if len(data.duration) >= 10_000 else 1
    else:
        data = (
            project(folder / f"{name}.rcp")
            if family == "rcpsp"
            else shop(folder / f"{name}.txt", family, best)
        )
    is_project = family in ("rcpsp", "generated")
    build, value_of, state = (
        (project_model, project_value, project_for_cp_sat)
        if is_project
        else (shop_model, shop_value, shop_for_cp_sat)
    )
    build(data)[0].solve(20, seed=0)  # Compiles.
    began, (m, answer_in) = time.process_time(), build(data)
    first = m.solve(0, seed=0)
    spent, value = time.process_time() - began, value_of(data, answer_in(first)) if first.feasible else None
    line = f"{family:9} {name:10} first={value} in {spent:.1f} s"
    began, solution = time.process_time(), m.solve(seconds=seconds, seed=options.seed)
    value = value_of(data, answer_in(solution)) if solution.feasible else None
    line += f", metanneal={value} in {time.process_time() - began:.1f} s and {solution.result.steps:,} steps"
    line += f", peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB" * (
        family == "generated"
    )
    gap = 100 * (value / best - 1) if family in ("rcpsp", "fjsp") else None
    for workers in (1, 8) * options.peer:
        answer = by_cp_sat(state, data, seconds, workers)
        line += f", CP-SAT with {workers}={answer and value_of(data, answer)}"
    print(line + ("" if gap is None else f", best known {best}, gap {gap:.2f}%"), flush=True)
    return gap


if __name__ == "__main__":
    options = harness.parsed_options(__doc__, INSTANCES, "CP-SAT, with 1 worker and with 8")
    for family, names in harness.chosen(options):
        names = names or INSTANCES[family] or harness.best_known(options.data / family)
        gaps = [run(family, name, options) for name in names]
        if None not in gaps:
            print(f"{family}: mean gap {np.mean(gaps):.2f}%")
