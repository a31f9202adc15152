"""Other solvers on one core. Each takes the seconds and a family's arguments, and returns an answer or None."""

import time
from functools import partial
from itertools import pairwise

import numpy as np
import scipy.optimize
import scipy.sparse


def scipy_qap(seconds, flow, distance):
    """FAQ from random starts, until the time is up."""
    rng, end, results = np.random.default_rng(0), time.perf_counter() + seconds, []
    while time.perf_counter() < end:
        options = {"P0": "randomized", "rng": rng}
        results.append(scipy.optimize.quadratic_assignment(flow, distance, options=options))
    return min(results, key=lambda result: result.fun).col_ind


def _highs(seconds, cost, *constraints):
    options = {"time_limit": seconds, "mip_rel_gap": 0}
    found = scipy.optimize.milp(cost, integrality=1, bounds=(0, 1), constraints=constraints, options=options)
    return None if found.x is None else np.rint(found.x).astype(int)


def highs_gap(seconds, cost, use, capacity):
    agents, jobs = cost.shape
    once = scipy.sparse.hstack([scipy.sparse.eye_array(jobs)] * agents), 1, 1
    loads = scipy.sparse.block_diag(use[:, None]), 0, capacity
    taken = _highs(seconds, cost.ravel(), once, loads)
    return None if taken is None else taken.reshape(agents, jobs).argmax(axis=0)


def highs_mkp(seconds, profit, use, capacity):
    return _highs(seconds, -profit, scipy.optimize.LinearConstraint(use, 0, capacity))


def highs_setcover(seconds, cost, covers):
    return _highs(seconds, cost, scipy.optimize.LinearConstraint(covers, 1))


def _cp_sat(model, variables, workers, seconds):
    from ortools.sat.python import cp_model

    solver = cp_model.CpSolver()
    solver.parameters.num_workers, solver.parameters.max_time_in_seconds = workers, seconds
    if solver.solve(model) not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
        return None
    return np.reshape([solver.value(each) for each in variables.flat], variables.shape)


def _object_array(shape, create):
    array = np.empty(shape, object)
    for index in np.ndindex(shape):
        array[index] = create(index)
    return array


def cp_sat_rostering(workers, seconds, ward):
    from ortools.sat.python import cp_model

    model, total = cp_model.CpModel(), cp_model.LinearExpr.sum
    has = _object_array(ward.dislike.shape, lambda index: model.new_bool_var(""))
    for person, days in enumerate(has):
        _add_personal_rules(model, ward, person, days)
    costs = [int(ward.dislike[index]) * has[index] for index in zip(*ward.dislike.nonzero(), strict=True)]
    for day, kind in np.ndindex(ward.needed.shape):
        if kind:
            under, over = (model.new_int_var(0, len(has), "") for _ in range(2))
            model.add(total(list(has[:, day, kind])) + under - over == ward.needed[day, kind])
            costs += [int(ward.under_price[day, kind]) * under, int(ward.over_price[day, kind]) * over]
    model.minimize(total(costs))
    found = _cp_sat(model, has, workers, seconds)
    return None if found is None else found.argmax(axis=-1)


def _add_personal_rules(model, ward, person, has):
    rests, works = list(has[:, 0]), [~each for each in has[:, 0]]
    for day, shifts in enumerate(has):
        model.add_exactly_one(shifts[:1] if ward.on_leave[person, day] else shifts)
        model.add_at_most_one(shifts)
    for today, tomorrow in pairwise(has):
        for kind in np.flatnonzero(ward.cannot_follow.any(axis=1)):
            model.add_at_most_one([today[kind], *tomorrow[ward.cannot_follow[kind]]])
    for kind in range(1, has.shape[1]):
        model.add(sum(has[:, kind]) <= ward.most_of_shift[person, kind])
    minutes = sum(int(length) * sum(column) for length, column in zip(ward.minutes, has.T, strict=True))
    model.add_linear_constraint(minutes, ward.least_minutes[person], ward.most_minutes[person])
    weekends = [model.new_bool_var("") for _ in range(len(has) // 7)]
    for week, weekend in enumerate(weekends):
        model.add_max_equality(weekend, works[7 * week + 5 : 7 * week + 7])
    model.add(sum(weekends) <= ward.most_weekends[person])
    for day in range(len(has) - ward.longest_work[person]):
        model.add_bool_or(rests[day : day + ward.longest_work[person] + 1])
    for inside, outside, least in ((works, rests, ward.shortest_work), (rests, works, ward.shortest_rest)):
        for days in range(1, least[person]):
            for day in range(1, len(has) - days):
                model.add_bool_or([inside[day - 1], *outside[day : day + days], inside[day + days]])


def cp_sat_jobshop(workers, seconds, machine, duration):
    from ortools.sat.python import cp_model

    model, horizon = cp_model.CpModel(), int(duration.sum())
    starts = _object_array(duration.shape, lambda index: model.new_int_var(0, horizon, ""))
    ends = _object_array(duration.shape, lambda index: starts[index] + int(duration[index]))
    for end, start in zip(ends[:, :-1].flat, starts[:, 1:].flat, strict=True):
        model.add(end <= start)
    for each in np.unique(machine):
        tasks = zip(starts[machine == each], duration[machine == each], strict=True)
        model.add_no_overlap(model.new_fixed_size_interval_var(*task, "") for task in tasks)
    makespan = model.new_int_var(0, horizon, "")
    model.add_max_equality(makespan, ends[:, -1].tolist())
    model.minimize(makespan)
    return _cp_sat(model, starts, workers, seconds)


def pyvrp_routes(seconds, distance, demand, capacity, vehicles, ready=None, due=None, service=None):
    import pyvrp
    from pyvrp.stop import MaxRuntime

    def window(node):
        return {} if due is None else {"tw_early": ready[node], "tw_late": due[node]}

    clients = [
        pyvrp.Client(
            node, [demand[node]], service_duration=0 if due is None else service[node], **window(node)
        )
        for node in range(1, len(demand))
    ]
    fleet = pyvrp.VehicleType(vehicles, [capacity], **window(0))
    locations = [pyvrp.Location(0, 0) for _ in demand]  # Only drawings use them.
    data = pyvrp.ProblemData(
        locations, clients, [pyvrp.Depot(0, **window(0))], [fleet], [distance], [distance]
    )
    best = pyvrp.solve(data, MaxRuntime(seconds), seed=0, collect_stats=False).best
    return [[visit.idx + 1 for visit in route if visit.is_client()] for route in best.routes()]


def _with_one_and_eight(solver):
    return {"CP-SAT, 1 worker": partial(solver, 1), "CP-SAT, 8 workers": partial(solver, 8)}


PEERS = {
    "qap": {"SciPy": scipy_qap},
    "gap": {"HiGHS": highs_gap},
    "mkp": {"HiGHS": highs_mkp},
    "setcover": {"HiGHS": highs_setcover},
    "rostering": _with_one_and_eight(cp_sat_rostering),
    "cvrp": {"PyVRP": pyvrp_routes},
    "vrptw": {"PyVRP": pyvrp_routes},
    "jobshop": _with_one_and_eight(cp_sat_jobshop),
}
