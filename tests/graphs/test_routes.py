"""Open routes and fixed edges, against every permutation or dynamic programming."""

import itertools

import attrs
import networkx as nx
import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.spatial.distance import cdist

import metanneal as ma
from metanneal.errors import InputError
from metanneal.testing import check_problem
from metanneal_graphs import tsp


def instance(kind, size):
    rng = np.random.default_rng(size)
    points = rng.random((size, 2))
    matrix = rng.integers(1, 99, (size, size)) * 1.0 if kind == "one way" else cdist(points, points)
    return ({"points": points} if kind == "points" else {"distances": matrix}), matrix


def tsplib(matrix, fixed):
    kind = "TSP" if (matrix == matrix.T).all() else "ATSP"
    lines = [f"TYPE: {kind}", f"DIMENSION: {len(matrix)}", "EDGE_WEIGHT_TYPE: EXPLICIT"]
    lines += [
        "EDGE_WEIGHT_FORMAT: FULL_MATRIX",
        "FIXED_EDGES_SECTION",
        *(f"{a + 1} {b + 1}" for a, b in fixed),
        "-1",
    ]
    return "\n".join([*lines, "EDGE_WEIGHT_SECTION", *(" ".join(map(str, row)) for row in matrix), "EOF"])


@pytest.mark.parametrize("size", [2, 3, 4, 11])
@pytest.mark.parametrize(("start", "end"), [(1, None), (None, 1), (1, 0), (0, 1)])
@pytest.mark.parametrize("kind", ["points", "symmetric", "one way"])
def test_open_routes_are_optimal(kind, start, end, size, shortest_tour):
    given, matrix = instance(kind, size)
    # A further city closes the route, and only the allowed ends have free legs to it.
    closed = np.pad(matrix, (0, 1), constant_values=1e6)
    closed[size, slice(None) if start is None else start] = closed[
        slice(None) if end is None else end, size
    ] = 0
    result = ma.anneal(tsp(**given, start=start, end=end), seed=0)
    assert sorted(result.answer) == list(range(size))
    assert start in (None, result.state[0])
    assert end in (None, result.state[-1])
    assert result.cost == pytest.approx(matrix[result.state[:-1], result.state[1:]].sum())
    assert result.cost == pytest.approx(shortest_tour(closed))


@pytest.mark.parametrize("kind", ["points", "symmetric"])
def test_a_long_open_route_equals_the_round_trip_that_stands_for_it(kind):
    given, matrix = instance(kind, 80)
    closed = np.pad(matrix, (0, 1), constant_values=5)
    closed[80, 7] = closed[7, 80] = 0
    known = ma.anneal(tsp(distances=closed), seed=0).cost - 5
    assert ma.anneal(tsp(**given, start=7), seed=0).cost == pytest.approx(known)


def test_the_same_start_and_end_make_a_round_trip_from_there():
    result = ma.anneal(tsp(nx.cycle_graph("abcdefg"), start="d", end="d"), seed=0)
    assert (result.cost, "".join(result.answer)) in [(7, "defgabc"), (7, "dcbagfe")]


@pytest.mark.parametrize("ends", [{"start": 3}, {"end": 3}, {"start": 3, "end": 9}])
def test_every_state_keeps_its_ends(ends):
    problem = tsp(**instance("symmetric", 20)[0], **ends)
    check_problem(problem)
    chained = attrs.evolve(problem, moves=[ma.use("graphs.k_opt", legs=6)])
    assert ma.anneal(chained, 1500, check=True, seed=0).moves[0].accepted > 10


@pytest.mark.parametrize("is_symmetric", [True, False])
@pytest.mark.parametrize(
    "fixed", [[(0, 4)], [(5, 1), (3, 5), (2, 6), (2, 6)], [(at, (at + 3) % 8) for at in range(8)]], ids=len
)
def test_fixed_edges_are_in_the_optimal_tour(fixed, is_symmetric, write):
    matrix = instance("one way", 8)[1]
    matrix += is_symmetric * matrix.T
    tours = np.array([(0, *rest) for rest in itertools.permutations(range(1, 8))])

    def allowed(tours):
        has = lambda a, b: ((tours == a) & (np.roll(tours, -1, axis=1) == b)).any(axis=1)  # noqa: E731
        return np.all([has(a, b) | (is_symmetric & has(b, a)) for a, b in fixed], axis=0)

    result = ma.anneal(tsp(write(tsplib(matrix, fixed))), seed=0)
    assert allowed(result.state[None])
    assert result.cost == matrix[tours, np.roll(tours, -1, axis=1)].sum(axis=1)[allowed(tours)].min()


def test_an_open_route_is_drawn_open():
    points, axes = np.eye(3, 2), Figure().subplots()
    tsp(points=points, start=2).space.drawing()(axes, np.array([2, 0, 1]))
    np.testing.assert_array_equal(axes.lines[0].get_xydata(), points[[2, 0, 1]])


def test_what_would_break_a_route_is_refused(write):
    given, matrix = instance("symmetric", 5)
    route, path = tsp(**given, start=1, end=2), write(tsplib(matrix, [(0, 2)]))
    for message, call in {
        "start=5 is not one of the cities, which run from 0 to 4": lambda: tsp(**given, start=5),
        "end=0 is not one of the cities, which run from 1 to 5": lambda: tsp(path, end=0),
        "is a round trip": lambda: tsp(path, start=1),
        "must begin with city 1": lambda: ma.anneal(route, start=np.arange(5)),
        "must end with city 2": lambda: ma.anneal(route, start=[1, 0, 2, 3, 4]),
        r"must include the fixed leg \[0, 2\]": lambda: ma.anneal(tsp(path), start=np.arange(5)),
        "does not fit the space Route": lambda: ma.anneal(attrs.evolve(route, moves=["discrete.swap"])),
        "this space would ignore": lambda: ma.Problem(
            space=ma.use("discrete.permutation", size=5), cost=ma.use("graphs.tour_length", source=path)
        ),
    }.items():
        with pytest.raises(InputError, match=message):
            call()
