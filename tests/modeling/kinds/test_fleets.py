"""Times, breaks, reloads and loads against a plain checker that tries every departure and place for a break."""

import itertools
import math
from types import SimpleNamespace

import numpy as np
import pytest

import metanneal as ma
from metanneal_modeling import Model
from metanneal_modeling.kinds.lists.search.placing import Best
from metanneal_modeling.kinds.lists.search.workspace import ANYTHING

DEPOTS = [0, 1]


def random_day(seed, size, vans=2):
    """Numbers 0 and 1 are depots, and each van has its own matrix."""
    rng, side = np.random.default_rng(seed), 2 + size

    def sometimes(value, otherwise):
        return value if rng.random() < 0.6 else otherwise

    opens = np.append([0, 3], rng.integers(0, 40, size))
    return SimpleNamespace(
        items=list(range(2, side)),
        vans=vans,
        travel=rng.integers(1, 9, (2, side, side)),
        profile=np.arange(vans) % 2 * sometimes(1, 0),
        depot=np.arange(vans) % 2,
        end=sometimes(np.zeros(vans, int), np.arange(vans) % 2),
        service=rng.integers(0, 3, side),
        opens=opens,
        closes=np.append([70, 65], opens[2:] + rng.integers(3, 30, size)),
        release=sometimes(opens * rng.integers(0, 2, side) // 2, 0 * opens),
        breaks=sometimes([(25, 35, 2), (10, 22, 3)][: rng.integers(1, 3)], []),
        reloads=sometimes(DEPOTS[: rng.integers(1, 3)], []),
        deliveries=rng.integers(0, 5, (side, 2)),
        pickups=sometimes(rng.integers(0, 5, (side, 2)), np.zeros((side, 2), int)),
        capacity=sometimes(7, 99),
        shift=sometimes(40, 99),
        price_of_time=sometimes(0, 1),
        ready=sometimes(0, 1) * rng.integers(0, 12, vans),
    )


def model_of(day, optional=False, unit=1):
    m = Model()
    routes = m.lists(day.items, day.vans, optional, reloads=day.reloads, name="routes")
    times = (unit * np.array(each) for each in (day.service, day.opens, day.closes, day.release, day.breaks))
    shifts = [(unit * ready, math.inf) for ready in day.ready]
    clock = routes.times(unit * day.travel, day.depot, day.end, *times, shifts=shifts, profile=day.profile)
    peak = routes.peak(day.deliveries, day.pickups)
    length = routes.length(day.travel, day.depot, day.end, profile=day.profile)
    m.require(peak <= day.capacity, name="capacity")
    m.require(clock.duration <= unit * day.shift, name="shift")
    cost = length.sum() + day.price_of_time * clock.duration.sum() / unit
    m.minimize(cost - 20 * routes.present.sum() if optional else cost)
    return m, SimpleNamespace(routes=routes, clock=clock, peak=peak, length=length)


def trips_of(route):
    return [list(trip) for is_item, trip in itertools.groupby(route, lambda stop: stop > 1) if is_item]


def drive(day, van, route, leave, gaps):
    """The starts of service and the time of return, one minute at a time; or None if anything is late."""
    path, trips, now, starts = [day.depot[van], *route, day.end[van]], iter(trips_of(route)), leave, {}
    breaks = list(zip(gaps, sorted(day.breaks), strict=True))
    for at, stop in enumerate(path):
        left = day.travel[day.profile[van], path[at - 1], stop] if at else 0
        for gap, (earliest, latest, length) in breaks:
            if gap == at:
                while now < earliest:
                    now, left = now + 1, max(left - 1, 0)
                if now > latest:
                    return None
                now += length
        ready = max(day.release[next(trips)]) if stop < 2 and at < len(path) - 1 else 0
        starts[stop] = now = max(now + left, day.opens[stop], ready)
        if now > day.closes[stop] or (not at and now != leave):
            return None
        now += day.service[stop]
    return starts, starts[path[-1]]


def best_times(day, van, route):
    """The least duration, and the first departure that has it."""
    gaps = list(itertools.combinations_with_replacement(range(1, len(route) + 2), len(day.breaks)))
    ways = (
        (leave, drive(day, van, route, leave, each)) for leave in range(day.ready[van], 60) for each in gaps
    )
    return min(((way[1] - leave, leave) for leave, way in ways if way), default=(math.inf, None))


def peak_of(day, route):
    loads = [
        day.deliveries[trip[at:]].sum(axis=0) + day.pickups[trip[:at]].sum(axis=0)
        for trip in trips_of(route)
        for at in range(len(trip) + 1)
    ]
    return np.max([[0, 0], *loads], axis=0)


def length_of(day, van, route):
    path = [day.depot[van], *route, day.end[van]] * bool(len(route))
    return sum(day.travel[day.profile[van], a, b] for a, b in itertools.pairwise(path))


def cost_of(day, van, route):
    if peak_of(day, route).max() > day.capacity:
        return math.inf
    duration = best_times(day, van, route)[0] if len(route) else 0
    return length_of(day, van, route) + day.price_of_time * duration if duration <= day.shift else math.inf


@pytest.mark.parametrize("seed", range(8))
def test_times_and_loads_have_their_plain_meaning_and_exact_deltas(seed):
    day, unit = random_day(seed, 7, vans=3), 0.1 if seed % 4 == 3 else 1
    m, parts = model_of(day, optional=seed % 3 == 2, unit=unit)
    for steps in 0, 20, 200:
        solution, clock, is_feasible = m.solve(steps, seed=seed, check=True), parts.clock, True
        for van, route in enumerate(each.tolist() for each in solution[parts.routes]):
            assert solution[parts.length][van] == length_of(day, van, route)
            assert solution[parts.peak][van].tolist() == peak_of(day, route).tolist()
            ready = max(day.opens[day.depot[van]], day.ready[van])
            duration, leave = best_times(day, van, route) if route else (0, ready)
            is_feasible &= cost_of(day, van, route) < math.inf
            if duration < math.inf:
                found = [solution[each][van] / unit for each in (clock.duration, clock.leave, clock.back)]
                assert found == pytest.approx([duration, leave, leave + duration])
                items = [stop for stop in route if stop > 1]
                assert (solution[clock.start][items] >= unit * day.opens[items]).all()
                assert (solution[clock.start][items] <= unit * day.closes[items]).all()
        assert solution.feasible == is_feasible
        assert not solution[clock.start][~solution[parts.routes.present]].any()


def least_cost(day):
    best = [{}, {}]
    for van, size in itertools.product(range(2), range(len(day.items) + 1)):
        gaps = list(itertools.product([None, *day.reloads], repeat=max(size - 1, 0)))
        for order, reloads in itertools.product(itertools.permutations(day.items, size), gaps):
            route = [
                stop for pair in itertools.zip_longest(order, reloads) for stop in pair if stop is not None
            ]
            if length_of(day, van, route) < best[van].setdefault(frozenset(order), math.inf):
                best[van][frozenset(order)] = min(best[van][frozenset(order)], cost_of(day, van, route))
    return min(cost + best[1][frozenset(day.items) - items] for items, cost in best[0].items())


@pytest.mark.parametrize("seed", range(100, 105))
def test_tiny_days_reach_the_optimum(seed):
    day = random_day(seed, 4)
    solution = model_of(day)[0].solve(5000, seed=0)
    assert (solution.objective if solution.feasible else math.inf) == least_cost(day)


@pytest.mark.parametrize("seed", range(200, 205))
def test_insertion_finds_the_cheapest_place_that_keeps_the_rules(seed):
    day = random_day(seed, 7)
    m, parts = model_of(day, optional=True)
    solution, space = m.solve(300, seed=0), m.problem().space
    lists, guide = space.guides["routes"].workspace(solution.result.state), space.guides["routes"]
    never_blinks = SimpleNamespace(uniform=lambda: 1)
    assert solution.feasible
    for van, route in enumerate(each.tolist() for each in solution[parts.routes]):
        for item in set(day.items) - set(route):
            best, head = Best(np.full(1, np.inf), np.zeros(5, int), 0), len(day.items) + 2 + van
            guide.rules.placer(lists, best).try_places(
                item, -1, head, lists.previous(head), 0, 0, never_blinks
            )
            lists.changes[:] = ANYTHING
            costs = [cost_of(day, van, each) for each in with_item(day, route, item)]
            expected = min(costs) - cost_of(day, van, route)
            assert best.cost[0] == pytest.approx(expected) or (
                len(day.reloads) > 1 and best.cost[0] > expected
            )


def with_item(day, route, item):
    """Between any two items, with or without a reload on either side."""
    cuts = [0, *(at + 1 for at, stop in enumerate(route) if stop > 1)]
    for at, before, behind in itertools.product(cuts, *[[[], *([each] for each in day.reloads)]] * 2):
        rest = route[at + (route[at:][:1] in ([0], [1])) :]
        yield [*route[:at], *before * bool(at), item, *behind * bool(rest), *rest]


def test_a_days_times_by_hand():
    m, travel = Model(), 30 * (1 - np.eye(3, dtype=int))
    routes = m.lists([1, 2], 2, start=[[1, 2]])
    clock = routes.times(
        travel, 0, service=10, earliest=[0, 50, 200], latest=[480, 60, 220], breaks=[(100, 120, 30)]
    )
    solution = m.solve(0)
    assert solution.feasible
    assert (solution[clock.start].tolist(), solution[clock.waiting].tolist()) == ([0, 60, 200], [0, 0, 70])
    found = [solution[each].tolist() for each in (clock.leave, clock.back, clock.duration, clock.breaks)]
    assert found == [[30, 0], [240, 0], [210, 0], [[100], [0]]]


def test_lateness_is_named_by_the_number_of_the_item_or_depot():
    m = Model()
    m.lists([1, 2], 1, start=[[1, 2]]).times(np.full((4, 4), 10), depot=0, end=3, latest=[99, 99, 15, 22])
    (violation,) = m.solve(0).violations
    assert (violation.name, violation.indices.tolist(), violation.amounts.tolist()) == (
        "windows",
        [[2], [3]],
        [5, 8],
    )


@pytest.mark.usefixtures("interpreted")
def test_a_closed_road_is_never_taken():
    travel = np.array([[0, 1, 1], [9, 0, np.inf], [1, 9, 0]])
    m = Model()
    routes = m.lists([1, 2], 1)
    m.minimize(routes.times(travel, 0).duration.sum())
    solution = m.solve(200, seed=0)
    assert (solution.feasible, solution.objective, solution[routes][0].tolist()) == (True, 19, [2, 1])


def test_scans_carry_tuples_start_from_expressions_and_visit_reloads():
    rng = np.random.default_rng(0)
    distance, weight = rng.uniform(1, 9, (8, 8)), rng.integers(1, 5, 8)
    m = Model()
    routes, delay = m.lists(range(1, 7), 3, reloads=[0, 7]), m.integers(8, 0, 3)
    leg, size = m.constant(distance), m.constant(weight)

    def step(carried, a, b, leg=leg, size=size, delay=delay):
        time, load, parity = carried
        return (
            time + leg[a, b] * load + delay[b],
            np.where(b % 7 == 0, load, load - size[b]),
            parity ^ (b & 1),
        )

    at_items, on_return = routes.scan(step, (delay[:3], routes.sum(weight), 0), depot=0)
    applied = m.apply(lambda stops: (stops == 7).sum(), routes)
    m.minimize(on_return[0].sum() + at_items[2].sum() + routes.position.sum() - 90 * applied.sum())
    m.require(at_items[0] <= 150)
    for steps in 0, 300:
        solution = m.solve(steps, seed=1, check=True)
        delays = solution[delay]
        for van, route in enumerate(solution[routes]):
            carried = delays[van], weight[route[route % 7 > 0]].sum(), 0
            for at, (a, b) in enumerate(itertools.pairwise([0, *route, 0] * bool(len(route)))):
                carried = step(carried, a, b, distance, weight, delays)
                if b % 7:
                    assert [solution[each][b] for each in at_items] == pytest.approx(np.array(carried))
                    assert solution[routes.position][b] == at
            assert [solution[each][van] for each in on_return] == pytest.approx(np.array(carried))
    assert solution[applied].sum() > 0
    assert [each.dtype.kind for each in at_items] == ["f", "i", "i"]


def test_a_tuple_with_a_number_for_each_list_can_still_be_their_starts():
    m = Model()
    routes = m.lists([1], 2, start=[[1]])
    _, single = routes.scan(lambda value, a, b: 2 * value, (3, 5), 0)
    _, pair = routes.scan(lambda value, a, b: (value[1], 2 * value[0]), (3, 5), 0)
    solution = m.solve(0)
    assert [solution[each].tolist() for each in (single, *pair)] == [[12, 5], [6, 3], [10, 5]]


def test_pinned_stops_stay_at_the_beginning():
    day = random_day(0, 12, vans=3)
    m = Model()
    routes = m.lists(day.items, 3, reloads=[0])
    m.minimize(routes.length(day.travel[0], depot=0).sum())
    m.require(routes.peak(np.ones(14, int)) <= 3)
    m.require(routes.sizes <= 5)
    free = m.solve(500, seed=0)
    m.fix(routes, {2: [9, 0, 4], 0: [5]})
    m.fix(routes, {0: [5, 13, 0]})
    for solution in m.solve(0, start=free), m.solve(300, seed=0, check=True), m.solve(5000, seed=0):
        first, _, last = (each.tolist() for each in solution[routes])
        assert (first[:3], last[:3]) in (([5, 13, 0], [9, 0, 4]), ([5, 13], [9, 0, 4]))
        assert sorted(stop for each in solution[routes] for stop in each if stop) == day.items
    assert solution.feasible


def test_the_fewest_vehicles_are_found_where_all_must_be_full():
    """The items come from twelve full vans, and distance alone would mix them up."""
    rng = np.random.default_rng(0)
    cuts = np.sort([rng.choice(np.arange(1, 60), 3, replace=False) for _ in range(12)])
    demand = np.append(0, np.diff(cuts, prepend=0, append=60).ravel())
    points = rng.random(49) + 1j * rng.random(49)
    m = Model()
    routes = m.lists(range(1, 49), 20)
    m.require(routes.sum(demand) <= 60)
    m.minimize((routes.sizes > 0).sum(), then=routes.length(abs(points[:, None] - points), depot=0).sum())
    solution = m.solve(60_000, seed=0)
    assert (solution.feasible, solution.objective) == (True, 12)


MISTAKES = {
    "reload 1 is also an item": lambda m, routes: m.lists([1, 2], 2, reloads=[1]),
    "a reload lies between two items": lambda m, routes: m.evaluate(
        {routes: [routes.variable.items], m.lists([1, 2], 2, reloads=0): [[0, 1, 2]]}
    ),
    "Number 2 opens at 9": lambda m, routes: routes.times(np.ones((5, 5)), 0, None, 0, [0, 0, 9, 0, 0], 5),
    "one for each number up to 4": lambda m, routes: routes.times(np.ones((5, 5)), 0, service=[1] * 4),
    "service must be constant": lambda m, routes: routes.times(np.ones((5, 5)), 0, service=m.bits(5)),
    "must not be negative": lambda m, routes: routes.times(-np.ones((5, 5)), 0),
    "later or equal latest start": lambda m, routes: routes.times(np.ones((5, 5)), 0, breaks=[(9, 5, 1)]),
    "an earlier one can be over": lambda m, routes: routes.times(
        np.ones((5, 5)), 0, breaks=[(0, 9, 9), (2, 8, 1)]
    ),
    "with profile=": lambda m, routes: routes.length(np.ones((2, 5, 5))),
    "no such matrix": lambda m, routes: routes.length(np.ones((2, 5, 5)), profile=[0, 2]),
    "and the same columns": lambda m, routes: routes.peak(np.ones(5), np.ones((5, 2))),
    "as pickups": lambda m, routes: routes.peak([0, 1, -1, 1, -1]),
    "start from a tuple": lambda m, routes: routes.scan(lambda x, a, b: (x, x), 0, 0),
    "which is 3": lambda m, routes: routes.scan(lambda x, a, b: x[:2], (0, 1, 2), 0),
    "they go from 0 to 1": lambda m, routes: m.fix(routes, {2: [1]}),
    "item 1 twice": lambda m, routes: m.fix(routes, {0: [1], 1: [2, 1]}),
    "two beginnings": lambda m, routes: [m.fix(routes, {0: each}) for each in ([1], [2, 1])],
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_explained(message):
    m = Model()
    with pytest.raises(ma.MetannealError, match=message):
        MISTAKES[message](m, m.lists(range(1, 5), 2))
