"""Forms of model that annealing alone handles badly, beside HiGHS alone. Plain NumPy checks every answer.

    python model_forms.py --data DATA [--seconds 10] [--peer] [FAMILY[:NAME,NAME] ...]

DATA has the folders cflp, ctt and colouring, each with its files and best_known.csv. Lot sizing is generated, and
named ITEMSxWEEKS.
"""

import time
from collections import Counter

import numpy as np
from families import harness, instances
from scipy import optimize, sparse

from metanneal_modeling import Model

FAMILIES = {
    "cflp": None,
    "lots": ["10x12", "30x20", "100x26", "200x26", "300x52"],
    "ctt": None,
    "highest_colour": ["DSJC250.5"],
    "used_colours": ["DSJC250.5"],
}


def by_highs(seconds, cost, integrality, high, rows):
    limits = {"time_limit": seconds, "mip_rel_gap": 0}
    return optimize.milp(
        cost, integrality=integrality, bounds=(0, high), constraints=rows, options=limits
    ).fun


def cflp(m, data, name):
    """Each family states its model, and returns the checked cost of a solution and its peer."""
    numbers = np.array((data / "cflp" / f"{name}.txt").read_text().split(), float)
    sites, customers = numbers[:2].astype(int)
    capacity, fixed = numbers[2 : 2 + 2 * sites].reshape(-1, 2).T
    table = numbers[2 + 2 * sites :].reshape(customers, -1)
    demand, cost = table[:, 0], table[:, 1:]
    is_open, share = m.bits(sites), m.reals(cost.shape, 0, 1)
    m.require(share.sum(axis=1) == 1)
    m.require(demand @ share <= capacity * is_open)
    m.minimize(fixed @ is_open + (cost * share).sum())

    def checked(solution):
        shares = solution[share]
        assert np.allclose(shares.sum(axis=1), 1, 0, 2e-6)
        assert (shares >= 0).all()
        assert (demand @ shares <= capacity + 1e-6).all()
        return round(fixed @ shares.any(axis=0) + (cost * shares).sum(), 3)

    def peer(seconds):
        served, loads = (
            sparse.kron(sparse.eye(customers), np.ones(sites)),
            sparse.kron(demand, sparse.eye(sites)),
        )
        matrix = sparse.bmat([[None, served], [-sparse.diags(capacity), loads]])
        limits = (np.repeat(each, [customers, sites]) for each in ([1, -np.inf], [1, 0]))
        is_whole = np.arange(matrix.shape[1]) < sites
        return by_highs(seconds, np.append(fixed, cost), is_whole, 1, (matrix, *limits))

    return checked, peer


def lots(m, data, name):
    rng, (items, weeks) = np.random.default_rng(0), map(int, name.split("x"))
    demand = rng.integers(0, 180, (items, weeks))
    demand *= rng.random(demand.shape) < np.where(np.arange(weeks) < 4, 0.6, 1)
    hours, hold, setup = (rng.integers(*each, items) for each in ((10, 50), (1, 6), (200, 1000)))
    capacity = int(demand.sum() / weeks + 0.9 * hours.sum())
    most = np.minimum(capacity, demand[:, ::-1].cumsum(axis=1)[:, ::-1])

    def stated(make):
        stock, is_made = (make - demand).cumsum(axis=1), make > 0
        return (
            (hold @ stock + setup @ is_made).sum(),
            stock >= 0,
            make.sum(axis=0) + hours @ is_made <= capacity,
        )

    make = m.integers(demand.shape, 0, most)
    cost, *rules = stated(make)
    m.minimize(cost)
    for rule in rules:
        m.require(rule)

    def checked(solution):
        cost, *rules = stated(solution[make])
        assert all(map(np.all, rules))
        return cost

    def peer(seconds):
        """Its columns are what is made, the stock, and whether anything is made."""
        size, each, by_week = demand.size, sparse.eye(demand.size), sparse.eye(weeks)
        carried = sparse.kron(sparse.eye(items), sparse.eye(weeks, k=-1)) - each
        totals = sparse.kron(np.ones(items), by_week), None, sparse.kron(hours, by_week)
        matrix = sparse.bmat([[each, carried, None], [each, None, -sparse.diags(1.0 * most.ravel())], totals])
        low = np.append(demand, np.full(size + weeks, -np.inf))
        high = np.concatenate([demand.ravel(), np.zeros(size), np.full(weeks, capacity)])
        cost, is_bit = np.repeat([0 * hold, hold, setup], weeks), np.arange(3 * size) >= 2 * size
        return by_highs(seconds, cost, is_bit, np.where(is_bit, 1, np.inf), (matrix, low, high))

    return checked, peer


def ctt(m, data, name):
    """The curriculum-based timetables of the second International Timetabling Competition."""
    parts = (data / "ctt" / f"{name}.ctt").read_text().split("\n\n")
    head, courses, rooms, curricula, closed = (
        [row.split() for row in each.strip().splitlines()[1:]] for each in parts[:5]
    )
    days, hours, number = int(head[2][1]), int(head[3][1]), {row[0]: at for at, row in enumerate(courses)}
    lectures, spread, students = np.array([row[2:] for row in courses], int).T
    seats, course = np.array([int(row[1]) for row in rooms]), np.repeat(np.arange(len(courses)), lectures)
    may = np.ones((len(courses), days * hours), bool)
    for code, day, hour in closed:
        may[number[code], int(day) * hours + int(hour)] = False
    groups = [[number[code] for code in row[2:]] for row in curricula]
    groups += [
        [at for at, row in enumerate(courses) if row[1] == who] for who in sorted({row[1] for row in courses})
    ]
    group, member = np.nonzero([np.isin(course, each) for each in groups])
    periods = days * hours

    period, room = m.choices(len(course), periods, allowed=may[course]), m.choices(len(course), len(seats))
    held = np.bincount(group * periods + period[member], minlength=len(groups) * periods)
    m.require(held <= 1)
    m.require(np.bincount(period * len(seats) + room, minlength=periods * len(seats)) <= 1)
    busy = held[: len(curricula) * periods].reshape(-1, hours)
    beside = np.pad(busy, ((0, 0), (1, 1)))
    on_days = (
        np.bincount(course * days + period // hours, minlength=len(courses) * days).reshape(-1, days) > 0
    )
    in_rooms = np.bincount(course * len(seats) + room, minlength=len(courses) * len(seats)) > 0
    m.minimize(
        np.maximum(students[course] - m.constant(seats)[room], 0).sum()
        + 5 * np.maximum(spread - on_days.sum(axis=1), 0).sum()
        + 2 * (busy * (beside[:, :-2] + beside[:, 2:] == 0)).sum()
        + (in_rooms.sum() - len(courses))
    )

    def checked(solution):
        when, where = solution[period], solution[room]
        assert may[course, when].all()
        assert len(set(zip(when, where, strict=True))) == len(course)
        cost = np.maximum(students[course] - seats[where], 0).sum()
        for at, wanted in enumerate(spread):
            cost += (
                5 * max(wanted - len(set(when[course == at] // hours)), 0) + len(set(where[course == at])) - 1
            )
        for at, members in enumerate(groups):
            slots = Counter(divmod(each, hours) for each in when[np.isin(course, members)].tolist())
            assert max(slots.values()) == 1
            alone = [
                (day, hour) for day, hour in slots if not {(day, hour - 1), (day, hour + 1)} & set(slots)
            ]
            cost += 2 * len(alone) * (at < len(curricula))
        return cost

    return checked, None


def highest_colour(m, data, name, objective=lambda colour: colour.max() + 1):
    edges, _ = instances.read(data, "colouring", name)
    colour = m.choices(edges.max() + 1, 60)
    m.require(colour[edges[:, 0]] != colour[edges[:, 1]])
    m.minimize(objective(colour))

    def checked(solution):
        assert np.not_equal(*solution[colour][edges].T).all()
        return len(set(solution[colour]))

    return checked, None


def used_colours(m, data, name):
    return highest_colour(m, data, name, lambda colour: (np.bincount(colour, minlength=60) > 0).sum())


def run(family, name, best, options):
    m = Model()
    checked, peer = globals()[family](m, options.data, name)
    m.solve(20, seed=0)  # Compiles.
    began, solution = time.perf_counter(), m.solve(seconds=options.seconds, seed=options.seed)
    seconds, value = time.perf_counter() - began, checked(solution) if solution.feasible else None
    line = f"{family:14} {name:10} {value} in {seconds:.1f} s"
    line += ", proved" if solution.optimal else f", bound {solution.bound}" * (solution.bound is not None)
    line += f"; best known {best}" * bool(best)
    print(line + (f"; HiGHS alone {peer(options.seconds)}" if peer and options.peer else ""), flush=True)


if __name__ == "__main__":
    options = harness.parsed_options(__doc__, FAMILIES, "HiGHS alone, through SciPy")
    for family, names in harness.chosen(options):
        known = {} if FAMILIES[family] else harness.best_known(options.data / family)
        for name in names or FAMILIES[family] or known:
            run(family, name, known.get(name), options)
