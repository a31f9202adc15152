"""Generated models as a constraint programmer would state them. Each function takes a random generator."""

import itertools

import cpmpy as cp
import numpy as np


def distances(rng, count, side=1000):
    xy = rng.uniform(0, side, (count, 2))
    return np.linalg.norm(xy[:, None] - xy, axis=2).round().astype(int)


def random_edges(rng, count, density):
    return np.argwhere(np.triu(rng.random((count, count)) < density, 1)).tolist()


def salesman(rng, count=200):
    table, following = cp.cpm_array(distances(rng, count)), cp.intvar(0, count - 1, count, name="next")
    return cp.Model(
        cp.Circuit(following), minimize=cp.sum(table[at, each] for at, each in enumerate(following))
    )


def plant_layout(rng, count=35):
    flow, table = rng.integers(0, 8, (count, count)), cp.cpm_array(distances(rng, count, 50))
    place = cp.intvar(0, count - 1, count, name="place")
    legs = (flow[a, b] * table[place[a], place[b]] for a in range(count) for b in range(a))
    return cp.Model(cp.AllDifferent(place), minimize=cp.sum(legs))


def knapsack(rng, shape=(20, 400)):
    weight, chosen = rng.integers(1, 1000, shape), cp.boolvar(shape[1], name="chosen")
    worth = weight.sum(axis=0) // shape[0] + rng.integers(0, 500, shape[1])
    return cp.Model(
        [cp.sum(row * chosen) <= row.sum() // 4 for row in weight], maximize=cp.sum(worth * chosen)
    )


def assignment(rng, jobs=200, people=20):
    hours, does = rng.integers(1, 101, (jobs, people)), cp.boolvar((jobs, people), name="does")
    price = 111 - hours + rng.integers(-10, 11, hours.shape)
    model = cp.Model(does.sum(axis=1) == 1, minimize=cp.sum(price * does))
    return model.add((hours * does).sum(axis=0) <= hours.sum(axis=0) * 4 // (5 * people))


def colouring(rng, count=200):
    colour = cp.intvar(1, 45, count, name="colour")
    return cp.Model(
        [colour[a] != colour[b] for a, b in random_edges(rng, count, 0.5)], minimize=cp.max(colour)
    )


def shop_model(duration, machine):
    horizon = int(duration.sum())
    start, end = (cp.intvar(0, horizon, duration.shape, name=each) for each in ("start", "end"))
    makespan = cp.intvar(0, horizon, name="makespan")
    model = cp.Model(end[:, :-1] <= start[:, 1:], end[:, -1] <= makespan, minimize=makespan)
    return model.add(
        [
            cp.NoOverlap(start[on], duration[on], end[on])
            for on in (machine == each for each in np.unique(machine))
        ]
    )


def job_shop(rng, shape=(20, 15)):
    return shop_model(rng.integers(1, 100, shape), rng.permuted(np.indices(shape)[1], axis=1))


def project(rng, count=100):
    length, needs = rng.integers(1, 11, count), rng.integers(0, 11, (4, count))
    start = cp.intvar(0, int(length.sum()), count, name="start")
    model = cp.Model([cp.Cumulative(start, length, demand=each, capacity=24) for each in needs])
    for task in range(8, count):
        model += [start[each] + length[each] <= start[task] for each in rng.choice(task, 2, replace=False)]
    model.minimize(cp.max(start + length))
    return model


def flexible_shop(rng, jobs=15, steps=8, machines=10):
    start, end = (cp.intvar(0, 2000, (jobs, steps), name=each) for each in ("start", "end"))
    uses, work = cp.boolvar((jobs, steps, 3), name="uses"), [[] for _ in range(machines)]
    model = cp.Model(uses.sum(axis=2) == 1, end[:, :-1] <= start[:, 1:], minimize=cp.max(end[:, -1]))
    for task in np.ndindex(jobs, steps):
        for bit, machine in zip(uses[task], rng.choice(machines, 3, replace=False), strict=True):
            work[machine].append((start[task], int(rng.integers(5, 30)), end[task], bit))
    return model.add([cp.NoOverlapOptional(*map(list, zip(*each, strict=True))) for each in work])


def roster(rng, nurses=30, days=28):
    shift, wish = (
        cp.intvar(0, 3, (nurses, days), name="shift"),
        cp.cpm_array(rng.integers(0, 6, (nurses, days, 4))),
    )
    under, over = (cp.intvar(0, nurses, (days, 3), name=each) for each in ("under", "over"))
    model = cp.Model([cp.Count(row, 0) >= 9 for row in shift], [cp.Count(row, 3) <= 6 for row in shift])
    for day, kind in np.ndindex(days, 3):
        model += cp.Count(shift[:, day], kind + 1) + under[day, kind] - over[day, kind] == (9, 8, 4)[kind]
    for row in shift:
        model += [cp.NegativeTable(row[at : at + 2], [[2, 1], [3, 1], [3, 2]]) for at in range(days - 1)]
        model += [cp.Count(row[at : at + 6], 0) >= 1 for at in range(days - 5)]
        model += [(row[at] == 0) | (row[at - 1] != 0) | (row[at + 1] != 0) for at in range(1, days - 1)]
    wishes = cp.sum(wish[nurse, day, shift[nurse, day]] for nurse, day in np.ndindex(shift.shape))
    model.minimize(wishes + 30 * cp.sum(under) + 5 * cp.sum(over))
    return model


def warehouses(rng, sites=40, shops=150):
    cost, demand = distances(rng, sites + shops, 300)[sites:, :sites], rng.integers(5, 35, shops)
    serves, is_open = cp.boolvar((shops, sites), name="serves"), cp.boolvar(sites, name="open")
    model = cp.Model(serves.sum(axis=1) == 1, (demand[:, None] * serves).sum(axis=0) <= 260 * is_open)
    model.minimize(cp.sum(cost * serves) + cp.sum(rng.integers(300, 700, sites) * is_open))
    return model


def max_cut(rng, count=300):
    side, edges = cp.boolvar(count, name="side"), random_edges(rng, count, 0.06)
    return cp.Model(maximize=cp.sum(int(rng.integers(1, 10)) * (side[a] != side[b]) for a, b in edges))


def car_sequence(rng, cars=120, classes=20):
    limits = [(1, 2), (2, 3), (1, 3), (2, 5), (1, 5)]
    has = np.array([rng.permutation(classes) < round(0.95 * classes * most / span) for most, span in limits])
    line = cp.intvar(0, classes - 1, cars, name="line")
    options, excess = [[cp.cpm_array(each.astype(int))[car] for car in line] for each in has], []
    for own, (most, span) in zip(options, limits, strict=True):
        excess += [cp.max([cp.sum(own[at : at + span]) - most, 0]) for at in range(cars - span + 1)]
    wanted = cp.GlobalCardinalityCount(line, range(classes), [cars // classes] * classes)
    return cp.Model(wanted, minimize=cp.sum(excess))


def set_cover(rng, shape=(500, 3000)):
    chosen, covers = cp.boolvar(shape[1], name="chosen"), rng.random(shape) < 0.04
    return cp.Model(
        [cp.any(chosen[row]) for row in covers], minimize=cp.sum(rng.integers(1, 6, shape[1]) * chosen)
    )


def bin_packing(rng, count=120, bins=60):
    size, where = rng.integers(20, 101, count), cp.intvar(0, bins - 1, count, name="bin")
    return cp.Model(
        [cp.sum(size * (where == each)) <= 150 for each in range(bins)], minimize=cp.NValue(where)
    )


def lot_sizes(rng, items=15, weeks=20):
    demand = rng.integers(0, 100, (items, weeks))
    make, stock = (cp.intvar(0, 500, demand.shape, name=each) for each in ("make", "stock"))
    runs = cp.boolvar(demand.shape, name="runs")
    model = cp.Model(
        stock[:, 0] == make[:, 0] - demand[:, 0], stock[:, :-1] + make[:, 1:] == demand[:, 1:] + stock[:, 1:]
    )
    model += [make <= 500 * runs, (make + 20 * runs).sum(axis=0) <= 85 * items]
    model.minimize(
        cp.sum(rng.integers(1, 4, (items, 1)) * stock) + cp.sum(rng.integers(100, 600, (items, 1)) * runs)
    )
    return model


def golomb_ruler(rng, marks=13):
    mark = cp.intvar(0, 2 * marks**2, marks, name="mark")
    gaps = [mark[b] - mark[a] for b in range(marks) for a in range(b)]
    return cp.Model(mark[0] == 0, cp.IncreasingStrict(mark), cp.AllDifferent(gaps), minimize=mark[-1])


def open_shop(rng, size=15):
    length, start = rng.integers(1, 100, (size, size)), cp.intvar(0, 3000, (size, size), name="start")
    lines = [*zip(start, length, strict=True), *zip(start.T, length.T, strict=True)]
    ends = [cp.max(each + own) for each, own in lines[:size]]
    return cp.Model([cp.NoOverlap(*each) for each in lines], minimize=cp.sum(ends))


def medians(rng, count=300, chosen=20):
    table, site = cp.cpm_array(distances(rng, count)), cp.intvar(0, count - 1, chosen, name="site")
    return cp.Model(
        cp.AllDifferent(site), minimize=cp.sum(cp.min([row[each] for each in site]) for row in table)
    )


def exams(rng, count=150, periods=18):
    when, pairs = cp.intvar(0, periods - 1, count, name="when"), random_edges(rng, count, 0.2)
    closeness = cp.cpm_array([0, 16, 8, 4, 2, 1] + [0] * periods)
    stress = (int(rng.integers(1, 20)) * closeness[abs(when[a] - when[b])] for a, b in pairs)
    return cp.Model([when[a] != when[b] for a, b in pairs], minimize=cp.sum(stress))


def late_jobs(rng, count=80):
    length, weight = rng.integers(1, 100, count), rng.integers(1, 10, count)
    due, start = rng.integers(500, 2500, count), cp.intvar(0, int(length.sum()), count, name="start")
    late = cp.intvar(0, int(length.sum()), count, name="late")
    return cp.Model(cp.NoOverlap(start, length), late >= start + length - due, minimize=cp.sum(weight * late))


def clique(rng, count=300):
    member = cp.boolvar(count, name="member")
    strangers = [~member[a] | ~member[b] for a, b in random_edges(rng, count, 0.2)]
    return cp.Model(strangers, maximize=cp.sum(rng.integers(1, 100, count) * member))


def golfers(rng, weeks=8, groups=7, size=4):
    group = cp.intvar(0, groups - 1, (weeks, groups * size), name="group")
    model = cp.Model([cp.GlobalCardinalityCount(each, range(groups), [size] * groups) for each in group])
    meetings = [cp.sum(group[:, a] == group[:, b]) for a in range(groups * size) for b in range(a)]
    model.minimize(cp.sum(cp.max([each - 1, 0]) for each in meetings))
    return model


def rotas(rng, people=25, days=28):
    """An automaton allows two to four days of work in a row, and then at least two of rest."""
    arcs = [("rested", 0, "rested"), ("resting", 0, "rested")]
    for kind in (1, 2):
        runs = ["rested", *(f"{kind} for {each}" for each in range(1, 5))]
        arcs += [(a, kind, b) for a, b in itertools.pairwise(runs)] + [
            (each, 0, "resting") for each in runs[2:]
        ]
    shift, states = cp.intvar(0, 2, (people, days), name="shift"), sorted({each[0] for each in arcs})
    model = cp.Model([cp.Regular(row, arcs, "rested", states) for row in shift])
    gaps = [abs(cp.Count(day, kind) - int(rng.integers(5, 10))) for day in shift.T for kind in (1, 2)]
    model.minimize(10 * cp.sum(gaps) + cp.sum(rng.integers(0, 4, shift.shape) * (shift != 0)))
    return model


def low_autocorrelation(rng, length=50):
    sign = 2 * cp.boolvar(length, name="up") - 1
    return cp.Model(minimize=cp.sum(cp.sum(sign[:-lag] * sign[lag:]) ** 2 for lag in range(1, length)))


TUNED_ON = [salesman, plant_layout, knapsack, assignment, colouring, job_shop, project, flexible_shop]
TUNED_ON += [roster, warehouses, max_cut, car_sequence, set_cover, bin_packing, lot_sizes, golomb_ruler]
HELD_OUT = [open_shop, medians, exams, late_jobs, clique, golfers, rotas, low_autocorrelation]
