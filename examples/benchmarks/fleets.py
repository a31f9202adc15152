"""Several depots with shifts, several trips, and pick-up and delivery. Plain Python checks every answer.

    python fleets.py --data DATA [--seconds 10] [--peer] [FAMILY[:NAME,NAME] ...]

DATA has the folders mdvrptw, multitrip and pdptw, each with its files and best_known.csv. The family `generated` has
time windows on as many customers as its name says, and gets six times as long.
"""

import math
import resource
import time
from types import SimpleNamespace

import numpy as np
from families import harness
from scipy.spatial.distance import cdist

from metanneal_modeling import Model

FAMILIES = "mdvrptw", "multitrip", "pdptw"
VEHICLE = 1_000_000
"""What one counts in the best known values of pick-up and delivery."""


def day_with(**fields):
    return SimpleNamespace(**{"depots": 1, "shift": math.inf, "reloads": [], "pairs": None} | fields)


def from_vrplib(path, family):
    import vrplib

    file = vrplib.read_instance(path)
    size, depots, is_multitrip = file["dimension"], len(file["depot"]), family == "multitrip"
    unit, exact = 10 if is_multitrip else 1000, cdist(file["node_coord"], file["node_coord"])
    return day_with(
        path=path,
        distance=(np.floor if is_multitrip else np.rint)(unit * exact).astype(int),
        depots=depots,
        home=np.broadcast_to(file.get("vehicles_depot", 1) - 1, file["vehicles"]),
        capacity=file["capacity"],
        deliveries=file["demand"],
        pickups=np.zeros(size, int),
        windows=unit * file["time_window"],
        service=unit * file["service_time"] * (np.arange(size) >= depots),
        release=unit * np.broadcast_to(file.get("release_time", 0), size),
        shift=unit * file.get("vehicles_max_duration", math.inf),
        reloads=[0] * is_multitrip,
    )


def from_li_lim(path):
    (vehicles, capacity, _), rows = np.loadtxt(path, int, max_rows=1), np.loadtxt(path, int, skiprows=1)
    pickups, zeros = np.flatnonzero(rows[:, 8]), np.zeros(len(rows), int)
    return day_with(
        points=rows[:, 1:3],
        distance=cdist(rows[:, 1:3], rows[:, 1:3]),
        home=np.zeros(vehicles, int),
        capacity=capacity,
        deliveries=zeros,
        pickups=rows[:, 3],
        windows=rows[:, 4:6],
        service=rows[:, 6],
        release=zeros,
        pairs=np.column_stack([pickups, rows[pickups, 8]]),
    )


def generated(customers):
    """Seconds in a day of ten hours, with windows of two. A van holds the goods for about 20 stops."""
    rng = np.random.default_rng(0)
    points, opens = rng.uniform(0, 5000, (customers + 1, 2)), rng.integers(3600, 24_000, customers + 1)
    points[0], is_customer = 2500, np.arange(customers + 1) > 0
    distance = np.empty((customers + 1,) * 2, np.int32)
    for row, point in zip(distance, points, strict=True):
        row[:] = np.rint(cdist([point], points))
    return day_with(
        points=points,
        distance=distance,
        home=np.zeros(customers // 15, int),
        capacity=100,
        deliveries=rng.integers(1, 10, customers + 1) * is_customer,
        pickups=0 * opens,
        windows=np.where(is_customer[:, None], np.column_stack([opens, opens + 7200]), [0, 36_000]),
        service=600 * is_customer,
        release=0 * opens,
    )


def model_of(day):
    m = Model()
    routes = m.lists(range(day.depots, len(day.distance)), len(day.home), reloads=day.reloads)
    clock = routes.times(day.distance, day.home, None, day.service, *day.windows.T, day.release)
    length = routes.length(day.distance, depot=day.home).sum()
    m.require(routes.peak(day.deliveries, day.pickups if day.pickups.any() else None) <= day.capacity)
    if day.shift < math.inf:
        m.require(clock.duration <= day.shift)
    if day.pairs is None:
        m.minimize(length)
    else:
        m.require(routes.owner[day.pairs[:, 0]] == routes.owner[day.pairs[:, 1]])
        m.require(routes.position[day.pairs[:, 0]] < routes.position[day.pairs[:, 1]])
        m.minimize((routes.sizes > 0).sum(), then=length)
    return m, routes


def value_of(day, routes):
    routes, total = [list(each) for each in routes], 0
    visits = sorted(stop for route in routes for stop in route if stop not in day.reloads)
    assert visits == list(range(day.depots, len(day.distance)))
    assert len(routes) <= len(day.home)
    pickup_of = {} if day.pairs is None else {delivery: pickup for pickup, delivery in day.pairs.tolist()}
    for home, route in ((home, route) for home, route in zip(day.home, routes, strict=False) if route):
        path = [home, *route, home]
        now = day.windows[home, 1]
        for at in range(len(path) - 2, -1, -1):
            now = min(
                now - day.distance[path[at], path[at + 1]] - day.service[path[at]], day.windows[path[at], 1]
            )
        leave = now = max(now, day.windows[home, 0])
        for at, stop in enumerate(path[:-1]):
            if stop < day.depots:
                trip = path[at + 1 : next(k for k in range(at + 1, len(path)) if path[k] < day.depots)]
                now, load = max([now, *day.release[trip]]), day.deliveries[trip].sum()
            load += day.pickups[stop] - day.deliveries[stop]
            assert load <= day.capacity
            assert stop not in pickup_of or pickup_of[stop] in path[:at]
            leg = day.distance[stop, path[at + 1]].item()
            now, total = max(now + day.service[stop] + leg, day.windows[path[at + 1], 0]), total + leg
            assert now <= day.windows[path[at + 1], 1] + 1e-6
        assert now - leave <= day.shift
        total += VEHICLE * (day.pairs is not None)
    return total


def data_for_pyvrp(day):
    """Distances are rounded up to thousandths where they are real, and a vehicle then costs 1,000 in their unit."""
    import pyvrp

    if hasattr(day, "path"):
        return pyvrp.read(day.path, "dimacs" if day.reloads else "exact")
    unit, clients, shipments = 1 if day.pairs is None else 1000, [], []
    times = (unit * np.column_stack([day.windows, day.service])).tolist()
    if day.pairs is None:
        clients = [
            pyvrp.Client(at, [int(day.deliveries[at])], [], times[at][2], *times[at][:2])
            for at in range(1, len(times))
        ]
    else:
        shipments = [
            pyvrp.Shipment(a, b, *times[a], *times[b], amount=[int(day.pickups[a])])
            for a, b in day.pairs.tolist()
        ]
    distance = np.ceil(unit * day.distance).astype(int)
    fixed_cost = 0 if day.pairs is None else 1000 * unit
    return pyvrp.ProblemData(
        locations=[pyvrp.Location(*each) for each in day.points.tolist()],
        clients=clients,
        depots=[pyvrp.Depot(0)],
        vehicle_types=[
            pyvrp.VehicleType(len(day.home), [day.capacity], fixed_cost=fixed_cost, tw_late=times[0][1])
        ],
        distance_matrices=[distance],
        duration_matrices=[distance],
        shipments=shipments,
    )


def by_pyvrp(day, seconds, seed):
    import pyvrp

    best = pyvrp.solve(data_for_pyvrp(day), pyvrp.stop.MaxRuntime(seconds), seed, collect_stats=False).best
    routes = [[] for _ in day.home]
    for route in best.routes():
        free = next(k for k, home in enumerate(day.home) if home == route.start_depot() and not routes[k])
        for visit in list(route)[1:-1]:
            is_stop = visit.is_depot() or visit.is_client()
            stop = visit.idx + day.depots * visit.is_client()
            routes[free].append(stop if is_stop else day.pairs[visit.idx, int(visit.is_delivery())])
    return routes if best.is_feasible() else None


def described(value, best, day):
    """The text, and the gap in % or in vehicles."""
    if value is None or best is None:
        return str(value), math.nan
    if day.pairs is None:
        return f"{value} ({100 * (value / best - 1):.2f}%)", 100 * (value / best - 1)
    (vehicles, length), (fewest, shortest) = divmod(value, VEHICLE), divmod(best, VEHICLE)
    return (
        f"{vehicles:.0f} (+{vehicles - fewest:.0f}), {length:.2f} ({length / shortest - 1:+.2%})",
        vehicles - fewest,
    )


def run(family, name, best, options):
    seconds, path = options.seconds * (6 if family == "generated" else 1), options.data / family / name
    if family == "generated":
        day = generated(int(name))
    else:
        day = from_li_lim(f"{path}.txt") if family == "pdptw" else from_vrplib(f"{path}.vrp", family)
    m, routes = model_of(day)
    m.solve(20, seed=0)  # Compiles.
    began, solution = time.perf_counter(), m.solve(seconds=seconds, seed=options.seed)
    line = f"{family:9} {name:12} {solution.result.steps:>9,} steps in {time.perf_counter() - began:.1f} s"
    line += f" and {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB" * (family == "generated")
    answers = {"metanneal": solution[routes] if solution.feasible else None}
    if options.peer:
        answers["PyVRP"] = by_pyvrp(day, seconds, options.seed)
    results = {who: described(each and value_of(day, each), best, day) for who, each in answers.items()}
    print(line, *(f"{who} {text}" for who, (text, _) in results.items()), sep="; ", flush=True)
    return [gap for _, gap in results.values()]


if __name__ == "__main__":
    options = harness.parsed_options(__doc__, [*FAMILIES, "generated:10000"], "PyVRP")
    for family, names in harness.chosen(options):
        known = harness.best_known(options.data / family) if family in FAMILIES else {}
        gaps = [run(family, name, known.get(name), options) for name in names or known]
        summary = np.sum(gaps, axis=0) if family == "pdptw" else np.mean(gaps, axis=0).round(2)
        print(
            f"{family}: {'vehicles over the best known' if family == 'pdptw' else 'mean gap in %'}", *summary
        )
