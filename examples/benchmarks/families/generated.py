"""Further kinds of problem with generated data. Each is a model, and a plain jitted cost that means the same."""

from functools import partial

import numba
import numpy as np

import metanneal as ma


def _distances(rng, count):
    points = rng.random((count, 2))
    return np.rint(1000 * np.linalg.norm(points[:, None] - points, axis=2)).astype(np.int64)


def _space(name, size, **more):
    return ma.use(f"discrete.{name}", size=size, **more)


@numba.njit
def _tour_length(distance, order):
    total = 0
    for at in range(len(order)):
        total += distance[order[at - 1], order[at]]
    return total


def tour(m, rng):
    distance = _distances(rng, 300)
    order = m.permutation(300)
    m.minimize(m.constant(distance)[order, np.roll(order, 1)].sum())
    return ma.Problem(space=_space("permutation", 300), cost=partial(_tour_length, distance))


@numba.njit
def _cut(edges, side):
    total = 0
    for one, other in edges:
        total += side[one] != side[other]
    return total


@numba.njit
def _imbalance(side):
    return abs(side.sum() - len(side) // 2)


def bisection(m, rng):
    edges = rng.integers(1000, size=(4000, 2))
    side = m.bits(1000)
    m.minimize((side[edges[:, 0]] != side[edges[:, 1]]).sum())
    m.require(side.sum() == 500)
    return ma.Problem(space=_space("bits", 1000), cost=partial(_cut, edges), constraints=[_imbalance])


@numba.njit
def _weighted_tardiness(length, due, weight, order):
    time = total = 0
    for job in order:
        time += length[job]
        total += weight[job] * max(time - due[job], 0)
    return total


def tardiness(m, rng):
    data = rng.integers(1, 100, 200), rng.integers(1000, 7000, 200), rng.integers(1, 10, 200)
    order = m.permutation(200)
    length, due, weight = (m.constant(each)[order] for each in data)
    m.minimize(weight @ np.maximum(length.cumsum() - due, 0))
    return ma.Problem(space=_space("permutation", 200), cost=partial(_weighted_tardiness, *data))


@numba.njit
def _makespan(times, order):
    ends = np.zeros(times.shape[1], np.int64)
    for job in order:
        ready = 0
        for machine in range(len(ends)):
            ready = ends[machine] = max(ends[machine], ready) + times[job, machine]
    return ready


def flow_shop(m, rng):
    times = rng.integers(1, 100, (50, 10))
    ordered, ends = m.constant(times)[m.permutation(50)], 0
    for column in ordered.T:
        busy = column.cumsum()
        ends = busy + np.maximum.accumulate(ends - busy + column)
    m.minimize(ends[-1])
    return ma.Problem(space=_space("permutation", 50), cost=partial(_makespan, times))


@numba.njit
def _crowding(pairs, students, slot):
    total = 0
    for at, (one, other) in enumerate(pairs):
        total += students[at] * max(4 - abs(slot[one] - slot[other]), 0) ** 2
    return total


@numba.njit
def _clashes(pairs, slot):
    return len(pairs) - _cut(pairs, slot)


@numba.njit
def _overflow(sizes, capacity, count, home):
    load = np.full(count, -capacity)
    for item, size in enumerate(sizes):
        load[home[item]] += size
    return load


def exams(m, rng):
    pairs = np.argwhere(np.triu(rng.random((300, 300)) < 0.12, 1)).copy()
    students, sizes = rng.geometric(0.2, len(pairs)), rng.integers(10, 200, 300)
    seats = int(1.15 * sizes.sum() / 24)
    slot = m.choices(300, 24)
    gap = abs(slot[pairs[:, 0]] - slot[pairs[:, 1]])
    m.minimize(students @ np.maximum(4 - gap, 0) ** 2)
    m.require(gap > 0)
    m.require(np.bincount(slot, sizes, minlength=24) <= seats)
    return ma.Problem(
        space=_space("choices", 300, options=24),
        cost=partial(_crowding, pairs, students),
        constraints={"clashes": partial(_clashes, pairs), "seats": partial(_overflow, sizes, seats, 24)},
    )


@numba.njit
def _supply_cost(haul, rent, site):
    is_open, total = np.zeros(len(rent), np.bool_), 0
    for customer in range(len(site)):
        total += haul[customer, site[customer]] + rent[site[customer]] * (not is_open[site[customer]])
        is_open[site[customer]] = True
    return total


def warehouses(m, rng):
    haul, rent = _distances(rng, 330)[:300, 300:].copy(), rng.integers(1500, 3000, 30)
    demand = rng.integers(5, 35, 300)
    site = m.choices(300, 30)
    load = np.bincount(site, demand, minlength=30)
    m.minimize(m.constant(haul)[np.arange(300), site].sum() + rent @ (load > 0))
    m.require(load <= 600)
    return ma.Problem(
        space=_space("choices", 300, options=30),
        cost=partial(_supply_cost, haul, rent),
        constraints=[partial(_overflow, demand, 600, 30)],
    )


@numba.njit
def _closeness(gain, count, order):
    total = 0
    for one in order[:count]:
        for other in order[:count]:
            total -= gain[one, other]
    return total


def diversity(m, rng):
    gain = np.triu(rng.integers(0, 1000, (500, 500)), 1)
    gain += gain.T
    members = m.subset(500, 50)
    m.minimize(-m.constant(gain)[members[:, None], members].sum())
    return ma.Problem(
        space=_space("permutation", 500), cost=partial(_closeness, gain, 50), moves="discrete.swap"
    )


@numba.njit
def _stock(demand, made):
    stock = made.reshape(demand.shape) - demand
    for week in range(1, demand.shape[1]):
        stock[:, week] += stock[:, week - 1]
    return stock


@numba.njit
def _lot_cost(demand, made):
    return 60 * (made > 0).sum() + _stock(demand, made).sum()


@numba.njit
def _shortage(demand, made):
    return -_stock(demand, made)


@numba.njit
def _overtime(made):
    return made.reshape(8, 20).sum(axis=0) - 120


def lot_sizing(m, rng):
    demand = rng.integers(0, 21, (8, 20))
    made = m.integers((8, 20), 0, 80)
    stock = (made - demand).cumsum(axis=1)
    m.minimize(60 * (made > 0).sum() + stock.sum())
    m.require(stock >= 0)
    m.require(made.sum(axis=0) <= 120)
    return ma.Problem(
        space=_space("choices", 160, options=81),
        cost=partial(_lot_cost, demand),
        constraints={"stock": partial(_shortage, demand), "hours": _overtime},
    )


@numba.njit
def _risk(factors, own, gain, share):
    exposure = np.zeros(factors.shape[1])
    for asset in range(len(share)):
        for factor in range(len(exposure)):
            exposure[factor] += factors[asset, factor] * share[asset]
    return (exposure**2).sum() + (share * (own * share - gain)).sum()


@numba.njit
def _unspent(share):
    return abs(share.sum() - 1) - 2e-6


def portfolio(m, rng):
    factors, own, gain = rng.normal(0.3, 1, (100, 5)), rng.uniform(1, 9, 100), rng.uniform(0, 1, 100)
    share = m.reals(100, 0, 0.1)
    m.minimize(((share @ factors) ** 2).sum() + own @ share**2 - gain @ share)
    m.require(share.sum() == 1)
    space = ma.use("continuous.box", bounds=[(0, 0.1)] * 100)
    return ma.Problem(space=space, cost=partial(_risk, factors, own, gain), constraints=[_unspent])


@numba.njit
def _line_errors(cells):
    grid, total = cells.reshape(12, 12), 0
    for lines in (grid, grid.T.copy()):
        for line in lines:
            total += abs(line.sum() - 858)
    return total + abs(cells[::13].sum() - 858) + abs(cells[11:-1:11].sum() - 858)


def magic_square(m, rng):
    grid = m.permutation(144).reshape(12, 12)
    sums = np.hstack([grid.sum(axis=0), grid.sum(axis=1), grid.trace(), grid[::-1].trace()])
    m.minimize(abs(sums - 858).sum())
    return ma.Problem(space=_space("permutation", 144), cost=_line_errors)


KINDS = (
    tour,
    bisection,
    tardiness,
    flow_shop,
    exams,
    warehouses,
    diversity,
    lot_sizing,
    portfolio,
    magic_square,
)
