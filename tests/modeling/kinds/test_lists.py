"""Lists against plain Python: what each expression means, and the optimum by enumeration."""

import itertools
from types import SimpleNamespace

import numba
import numpy as np
import pytest

import metanneal as ma
from metanneal_modeling import Model

ITEMS = [2, 3, 5, 6, 7, 8, 9, 11]
MOVES = ["relocate", "swap_items", "reverse_items", "exchange_tails", "ruin_recreate"]


@numba.njit
def descents(items):
    return (items[1:] < items[:-1]).sum()


def legs_of(route, depot=None, end=None):
    stops = [stop for stop in (depot, *route, end) if stop is not None]
    return list(itertools.pairwise(stops)) if len(route) else []


def every_expression(optional):
    """One-way distances, gaps among the items, depots of each list's own, and a scan that reads another variable."""
    rng = np.random.default_rng(0)
    distance, weight, ready = rng.integers(1, 50, (13, 13)), rng.random(12), rng.integers(0, 90, 13)
    depots, ends = [0, 1, 12], [4, 4, 0]
    m = Model()
    routes, pause = m.lists(ITEMS, 3, optional), m.integers(13, 0, 5)
    leg, earliest = m.constant(distance), m.constant(ready)
    at, back = routes.scan(
        lambda time, a, b: np.maximum(time + pause[a] + leg[a, b], earliest[b]), [3, 4, 5], depots, ends
    )
    expressions = {
        "sizes": routes.sizes,
        "sum": routes.sum(weight * pause[:12]),
        "closed": routes.length(distance, 1),
        "open": routes.length(distance),
        "ends": routes.length(distance, depots, ends),
        "owner": routes.owner,
        "position": routes.position,
        "present": routes.present,
        "at": at,
        "back": back,
        "applied": m.apply(descents, routes),
    }
    m.minimize(sum((rng.uniform(-1, 1, each.shape) * each).sum() for each in expressions.values()))
    m.require(expressions["ends"] <= 150)

    def expected(lists, pauses):
        owner, position, at, back = np.full(12, 3), np.full(12, -1), np.full(13, 3), []
        for number, (route, time) in enumerate(zip(lists, [3, 4, 5], strict=True)):
            owner[route], position[route] = number, range(len(route))
            for a, b in legs_of(route, depots[number], ends[number]):
                time = max(time + pauses[a] + distance[a, b], ready[b])
                at[b] = time if b in route else at[b]
            back.append(time)

        def lengths(firsts, lasts):
            return [
                sum(distance[leg] for leg in legs_of(*each))
                for each in zip(lists, firsts, lasts, strict=True)
            ]

        return {
            "sizes": list(map(len, lists)),
            "sum": [(weight * pauses[:12])[route].sum() for route in lists],
            "closed": lengths([1] * 3, [1] * 3),
            "open": lengths([None] * 3, [None] * 3),
            "ends": lengths(depots, ends),
            "owner": owner,
            "position": position,
            "present": position >= 0,
            "at": at[:12],
            "back": back,
            "applied": [sum(a > b for a, b in itertools.pairwise(route)) for route in lists],
        }

    return m, routes, pause, expressions, expected


@pytest.mark.parametrize("optional", [False, True])
def test_every_expression_has_its_plain_meaning_and_exact_deltas(optional):
    m, routes, pause, expressions, expected = every_expression(optional)
    for seed, steps in enumerate([0, 0, 0, 30, 200]):
        solution = m.solve(steps, seed=seed, check=True)
        listed = sorted(np.concatenate(solution[routes]))
        assert listed == (sorted(set(listed) & set(ITEMS)) if optional else ITEMS)
        for name, values in expected(solution[routes], solution[pause]).items():
            np.testing.assert_allclose(solution[expressions[name]], values, err_msg=name)
    problem = m.problem()
    for name in MOVES:  # The default mix seldom draws most of them.
        alone = ma.Problem(space=problem.space, cost=problem.cost, moves=[f"modeling.{name}"])
        assert ma.anneal(alone, 100, seed=0, check=True).moves[0].accepted, name


def routing(distance, demand, capacity=10, count=3, **options):
    m = Model()
    routes = m.lists(range(1, len(demand)), count, **options)
    m.minimize(routes.length(distance, depot=0).sum())
    m.require(routes.sum(demand) <= capacity, name="capacity")
    return m, routes


def small_instance(seed, size=7):
    rng = np.random.default_rng(seed)
    return rng.integers(1, 100, (size, size)).astype(float), np.append(0, rng.integers(1, 7, size - 1))


def least_length(distance, demand):
    """Zeros divide an ordering into three routes."""
    lengths = []
    for order in set(itertools.permutations([0, 0, *range(1, len(demand))])):
        routes = [list(group) for is_item, group in itertools.groupby(order, bool) if is_item]
        if all(demand[route].sum() <= 10 for route in routes):
            lengths.append(sum(distance[leg] for route in routes for leg in legs_of(route, 0, 0)))
    return min(lengths)


@pytest.mark.parametrize(("seed", "has_closed_roads"), [(0, False), (1, False), (2, True), (3, True)])
def test_one_way_routes_reach_the_optimum(seed, has_closed_roads):
    distance, demand = small_instance(seed)
    distance[has_closed_roads & (distance % 4 == 0)] = np.inf
    solution = routing(distance, demand)[0].solve(20_000, seed=0)
    assert solution.feasible
    assert solution.objective == least_length(distance, demand) < np.inf


def depot_in_the_middle(count=60):
    rng = np.random.default_rng(0)
    points = np.append(0, rng.uniform(-50, 50, count) + 1j * rng.uniform(-50, 50, count))
    return abs(points[:, None] - points), np.ones(count + 1)


RULES_ON_OWNERS = {
    "comparison": lambda m, owner: owner[[3, 5]] < 2,
    "negation": lambda m, owner: ~(owner[3] == 1),
    "isin": lambda m, owner: np.isin(owner[1:4], [0, 3]),
    "table": lambda m, owner: m.constant(np.arange(28).reshape(7, 4) % 3 > 0)[np.arange(1, 7), owner[1:]],
    "either": lambda m, owner: (owner[2:5] == 0) | (owner[2:5] % 2 == 1),
    "pairs": lambda m, owner: owner[[1, 2]] + owner[[1, 3]] != 2,
}


@pytest.mark.parametrize("rule", RULES_ON_OWNERS)
def test_insertion_is_forbidden_just_where_an_item_alone_breaks_a_rule(rule):
    m, routes = routing(*small_instance(0), count=4)
    m.require(RULES_ON_OWNERS[rule](m, routes.owner))
    facts = m.problem().space.guides["lists_0"].facts
    owners = np.array(list(itertools.product([4], *[range(4)] * 6)))
    in_numpy = SimpleNamespace(constant=np.asarray)
    feasible = owners[[np.all(RULES_ON_OWNERS[rule](in_numpy, each)) for each in owners]]
    never_seen = [[number not in feasible[:, item] for number in range(4)] for item in range(1, 7)]
    assert np.any(never_seen)
    assert facts.restrictions[facts.restriction_of[1:]].tolist() == never_seen


def test_ruin_and_recreate_keeps_items_in_their_allowed_lists():
    m, routes = routing(*depot_in_the_middle(), capacity=12, count=6)
    m.require(routes.owner[1:31] == np.arange(30) % 6)
    solution = m.solve(30_000, seed=0)
    assert solution.feasible
    assert solution.result.moves[-1].accepted > 0.1 * solution.result.moves[-1].tried


def test_a_rule_that_the_moves_do_not_know_leaves_the_temperatures_at_the_scale_of_the_distances():
    distance, demand = depot_in_the_middle()
    m, routes = routing(distance, demand, capacity=12, count=6)
    kind = np.arange(61) % 3
    m.require((routes.sum(kind == 1) == 0) | (routes.sum(kind == 2) == 0))
    result = m.solve(100_000, seed=0).result
    assert result.feasible
    assert result.trace.temperature.max() < 3 * distance.mean()


def test_the_default_budget_allows_for_slow_guided_moves():
    distance, demand = small_instance(0)
    solution = routing(distance, demand)[0].solve(seed=0)
    assert solution.objective == least_length(distance, demand)
    assert solution.result.steps < 500_000  # The least that unguided moves with deltas are given.


def test_long_lists_find_the_way_round_a_circle():
    angles = np.random.default_rng(0).permutation(300) * 2 * np.pi / 300
    points = np.exp(1j * angles)
    m, _ = routing(abs(points[:, None] - points), np.zeros(300), count=1)
    assert m.solve(100_000, seed=0).objective == pytest.approx(600 * np.sin(np.pi / 300))


def test_two_lists_variables_without_distances_pack_their_bins():
    sizes = np.array([6, 4, 5, 5, 7, 3, 2, 8])
    m = Model()
    first, second = m.lists(range(8), 4), m.lists(range(8), 2)
    m.require(first.sum(sizes) <= 10)
    m.require((second.sum(sizes) <= 20) & (second.sizes == [3, 5]))
    solution = m.solve(100_000, seed=0)
    assert [sizes[each].sum() for each in solution[first] + solution[second]] == [10] * 4 + [20] * 2
    assert list(map(len, solution[second])) == [3, 5]


def test_a_start_is_kept_and_a_solution_starts_a_rebuilt_model():
    instance, plan = small_instance(0), [[3, 1], [], [2, 6, 5, 4]]
    m, routes = routing(*instance, capacity=99, start=plan)
    earlier = m.solve(0)
    assert [each.tolist() for each in earlier[routes]] == plan
    assert routing(*instance, capacity=99)[0].solve(0, start=earlier).objective == earlier.objective


def test_chains_cores_and_checkpoints_give_the_same_run(assert_same_run, tmp_path):
    def solve(**options):
        return routing(*small_instance(0, 40), count=20)[0].solve(80_000, seed=1, chains=2, **options).result

    unbroken, path = solve(), tmp_path / "run.npz"
    assert_same_run(solve(n_jobs=2), unbroken)
    assert solve(checkpoint=path, callback=lambda event: event.step > 20_000).steps < unbroken.steps
    assert_same_run(solve(checkpoint=path), unbroken)


def test_the_map_shows_each_route(tmp_path):
    points = np.random.default_rng(0).random((7, 2))
    m, routes = routing(*small_instance(0), points=points)
    solution = m.solve(1000, seed=0)
    drawn = [line.get_xydata().tolist() for line in solution.plot(tmp_path / "map.png").axes[0].lines]
    assert all(points[route].tolist() in drawn for route in solution[routes] if len(route))


MISTAKES = {
    "items has 1 twice": lambda m, routes: m.lists([1, 1], 2),
    "items is empty": lambda m, routes: m.lists([], 2),
    r"such as range\(1, 10\)": lambda m, routes: m.lists(5, 2),
    "Leave depots out": lambda m, routes: m.evaluate({routes: [[0, 1, 2, 3, 4]]}),
    "leaves out 2": lambda m, routes: m.evaluate({routes: [[1]]}),
    "a row for each number up to 4": lambda m, routes: routes.length(np.ones((4, 4))),
    "a row for each number up to 7": lambda m, routes: routes.length(np.ones((5, 5)), depot=7),
    "one value for each number up to 4": lambda m, routes: routes.sum(np.ones(4)),
    "2 entries": lambda m, routes: m.constant([10, 20])[routes.owner],
    "not an array": lambda m, routes: routes[0],
    r"m.constant\(data\)": lambda m, routes: routes.scan(lambda x, a, b: x + np.ones(5)[b], 0, 0),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_explained(message):
    m = Model()
    with pytest.raises(ma.MetannealError, match=message):
        MISTAKES[message](m, m.lists(range(1, 5), 2))
