import itertools
import pickle
import tracemalloc

import networkx as nx
import numpy as np
import pytest
import scipy.sparse
from matplotlib.figure import Figure
from scipy.spatial.distance import cdist

import metanneal as ma
from metanneal.errors import InputError, InputTypeError
from metanneal.testing import check_problem
from metanneal_graphs import tsp, tsp_method


def random_points(size, axes=2, seed=0):
    return np.random.default_rng(seed).random((size, axes))


def random_matrix(size, seed=0):
    return np.random.default_rng(seed).integers(1, 100, (size, size)).astype(float)


MATRICES = {
    "one way": lambda size: random_matrix(size),
    "symmetric": lambda size: random_matrix(size) + random_matrix(size).T,
    "nearly symmetric": lambda size: 100 * cdist(*[random_points(size)] * 2) + random_matrix(size) / 30,
    "negative": lambda size: -random_matrix(size),
    "tolls": lambda size: random_matrix(size) + 1e4 * random_points(size, 1).T,
    "symmetric tolls": lambda size: cdist(*[random_points(size)] * 2) + np.add.outer(*[np.arange(size)] * 2),
    "forbidden legs": lambda size: np.where(random_matrix(size, 1) > 50, 1e9, random_matrix(size)),
    "ties": lambda size: (random_matrix(size) > 25) * 1.0,
    "constant": lambda size: np.ones((size, size)),
}
POINTS = {
    "plane": random_points,
    "one axis": lambda size: random_points(size, 1),
    "slanted line": lambda size: random_points(size, 1) * [1, 2],
    "five axes": lambda size: random_points(size, 5),
    "duplicates": lambda size: random_points(5)[np.arange(size) % 5],
    "two spots": lambda size: random_points(2)[np.arange(size) % 2],
    "one spot": lambda size: np.ones((size, 2)),
    "clusters": lambda size: random_points(size) + 1000 * random_points(2, seed=1)[np.arange(size) % 2],
    "tiny": lambda size: 1e-60 * random_points(size),
    "huge": lambda size: 1e90 * random_points(size),
    "far from the origin": lambda size: 1e9 + random_points(size),
}


@pytest.mark.parametrize("size", [1, 2, 3, 4, 5, 13])
@pytest.mark.parametrize("kind", [*MATRICES, *POINTS])
def test_defaults_find_the_optimum(kind, size, shortest_tour, length_of):
    if kind in MATRICES:
        matrix = MATRICES[kind](size)
        problem = tsp(distances=matrix)
    else:
        matrix = cdist(*[POINTS[kind](size)] * 2)
        problem = tsp(points=POINTS[kind](size))
    result = ma.anneal(problem, seed=0)
    assert result.compiled
    assert sorted(result.answer) == list(range(size))
    assert result.cost == pytest.approx(length_of(matrix, result.state), rel=1e-12, abs=0)
    assert result.cost == pytest.approx(shortest_tour(matrix), rel=1e-12, abs=0)


def test_points_on_a_circle_are_visited_in_order():
    angles = np.random.default_rng(0).random(700) * 2 * np.pi
    problem = tsp(points=np.column_stack([np.cos(angles), np.sin(angles)]))
    result = ma.anneal(problem, steps=2_000_000, start=np.arange(700), seed=0)
    gaps = np.diff(np.sort(angles), append=angles.min() + 2 * np.pi)
    assert result.cost == pytest.approx(2 * np.sin(gaps / 2).sum())


@pytest.mark.parametrize("legs", [19, 20])
@pytest.mark.parametrize("kind", ["symmetric tolls", "nearly symmetric", "one way"])
def test_the_parts_keep_their_word(kind, legs):
    space = ma.use("graphs.tour", distances=MATRICES[kind](30))
    check_problem(
        ma.Problem(space=space, moves=[ma.use("graphs.k_opt", legs=legs)], cost="graphs.tour_length")
    )


def test_a_matrix_with_small_one_way_differences_converges_like_a_symmetric_one(length_of):
    matrix = 1000 * cdist(*[random_points(150)] * 2)
    skewed = matrix + random_matrix(150) / 20
    symmetric = ma.anneal(tsp(distances=matrix), 300_000, seed=0).state
    known = min(length_of(skewed, symmetric), length_of(skewed, symmetric[::-1]))
    assert ma.anneal(tsp(distances=skewed), 300_000, seed=0).cost < 1.002 * known


def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path, assert_same_run):
    def interrupt(event):
        if event.step > 20_000:
            raise KeyboardInterrupt

    problem, settings = tsp(points=random_points(80)), {"steps": 50_001, "seed": 0}
    with pytest.raises(KeyboardInterrupt):
        ma.anneal(problem, **settings, checkpoint=tmp_path / "run", checkpoint_seconds=0, callback=interrupt)
    assert_same_run(
        ma.anneal(problem, **settings), ma.anneal(problem, **settings, checkpoint=tmp_path / "run")
    )


@pytest.mark.parametrize("size", [1, 2, 3, 4, 9, 300])
@pytest.mark.parametrize("symmetric", [True, False])
@pytest.mark.parametrize("space", ["graphs.tour", "discrete.permutation"])
def test_deltas_and_undos_for_every_kind_of_change(space, symmetric, size, length_of):
    matrix = random_matrix(size) + symmetric * random_matrix(size).T
    other = random_matrix(size, seed=1)
    moves = ["discrete.swap", "discrete.reverse", "discrete.insert", lambda state, rng: state[::-1]]
    if space == "graphs.tour":
        space, moves = ma.use(space, distances=matrix), [*moves, "graphs.k_opt"]
    else:
        space = ma.use(space, size=size)
    cost = {
        ma.use("graphs.tour_length", distances=matrix): 2,
        ma.use("graphs.tour_length", distances=other): 1,
    }
    problem = ma.Problem(space=space, moves=moves, cost=cost)
    result = ma.anneal(problem, 400, schedule=ma.use("constant", temperature=100), check=True, seed=0)
    assert result.cost == length_of(2 * matrix + other, result.state)


def test_the_best_of_a_long_tour_is_kept_whole(length_of):
    points = random_points(1500)
    result = ma.anneal(tsp(points=points), steps=50_000, seed=0)
    assert sorted(result.state) == list(range(1500))
    assert result.cost == pytest.approx(result.trace.best_cost[-1])
    assert result.cost == pytest.approx(length_of(cdist(points, points), result.state))


def test_a_constraint_that_needs_long_legs_is_met():
    points = np.column_stack([np.arange(12.0), np.zeros(12)])

    def apart(state):
        return abs(np.argmax(state == 0) - np.argmax(state == 11)) - 1

    space = ma.use("graphs.tour", points=points)
    problem = ma.Problem(space=space, cost="graphs.tour_length", constraints=[apart])
    result = ma.anneal(problem, steps=5000, seed=0)
    assert result.feasible
    assert result.cost == 22


def test_many_points_never_become_a_matrix():
    points = random_points(20_000)
    ma.anneal(tsp(points=points[:20]), steps=10)
    tracemalloc.start()
    result = ma.anneal(tsp(points=points), steps=1_000_000, seed=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6
    # The optimum of many uniform points is close to 0.7124 times the root of their number.
    assert result.cost < 1.1 * 0.7124 * np.sqrt(20_000)


def test_a_warm_start_is_never_made_worse():
    problem = tsp(points=random_points(200))
    first = ma.anneal(problem, steps=100_000, seed=0)
    assert ma.anneal(problem, steps=0, start=first.state).cost == first.cost
    assert ma.anneal(problem, steps=1000, start=first.state, seed=1).cost <= first.cost


def test_any_labels_come_back_and_states_follow_the_graph():
    labels = ["b", (1, 2), 7, frozenset("x"), 2.5, "a"]
    graph = nx.Graph()
    graph.add_nodes_from(labels[::2] + labels[1::2])
    graph.add_edges_from(itertools.combinations(labels, 2), weight=10)
    nx.add_cycle(graph, labels, weight=1)
    result = ma.anneal(tsp(graph), seed=0)
    assert result.cost == 6
    assert result.answer == [list(graph)[node] for node in result.state]
    assert nx.path_weight(graph, result.answer + result.answer[:1], "weight") == 6


@pytest.mark.parametrize(
    ("graph", "optimum"),
    [
        (nx.empty_graph(1), 0),
        (nx.Graph([(0, 0, {"weight": 5})]), 0),
        (nx.Graph([(0, 1, {"weight": 5})]), 10),
        (nx.path_graph(15), 28),
        (nx.star_graph(20), 40),
        (nx.grid_2d_graph(6, 6), 36),
        (nx.cycle_graph(20, nx.DiGraph), 20),
        (nx.Graph([(0, 1, {"weight": 0}), (1, 2, {"weight": 3})]), 6),
        (nx.Graph([(0, 1), (1, 2), (0, 2, {"weight": 9})]), 11),
        (nx.MultiGraph([(0, 1, {"weight": 2}), (0, 1, {"weight": 7}), (1, 1), (1, 2), (2, 0)]), 4),
        (scipy.sparse.csr_array([[0, 2, 0], [0, 0, 3], [4, 0, 0]]), 9),
    ],
)
def test_graphs_of_every_sort(graph, optimum):
    assert ma.anneal(tsp(graph), seed=0).cost == optimum


@pytest.mark.parametrize("directed", [False, True])
def test_as_the_method_of_networkx(directed, shortest_tour):
    graph = nx.grid_2d_graph(3, 4).to_directed() if directed else nx.grid_2d_graph(3, 4)
    for (*_, data), minutes in zip(graph.edges(data=True), random_matrix(6).flat, strict=False):
        data["minutes"] = minutes
    cycle = nx.approximation.traveling_salesman_problem(graph, weight="minutes", method=tsp_method, seed=0)
    assert cycle[0] == cycle[-1] == (0, 0)
    assert set(cycle) == set(graph)
    optimum = shortest_tour(nx.floyd_warshall_numpy(graph, weight="minutes"))
    assert nx.path_weight(graph, cycle, "minutes") == optimum


def test_a_problem_pickles_and_leaves_its_input_alone():
    matrix = random_matrix(20)
    problem = tsp(distances=matrix)
    first = ma.anneal(problem, steps=2000, seed=3)
    np.testing.assert_array_equal(matrix, random_matrix(20))
    matrix[:] = 0
    second = ma.anneal(pickle.loads(pickle.dumps(problem)), steps=2000, seed=3)
    assert (first.cost, first.answer) == (second.cost, second.answer)


def test_the_drawing_is_the_closed_tour():
    points, axes = random_points(4), Figure().subplots()
    pickle.loads(pickle.dumps(tsp(points=points).space.drawing()))(axes, np.array([2, 0, 3, 1]))
    np.testing.assert_array_equal(axes.lines[0].get_xydata(), points[[2, 0, 3, 1, 2]])
    assert tsp(distances=random_matrix(4)).space.drawing() is None


def test_the_diagonal_is_ignored():
    assert ma.anneal(tsp(distances=[[np.inf, 1], [2, np.nan]]), steps=5).cost == 3


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "exactly one"),
        ({"points": [[0, 0]], "distances": [[0]]}, "exactly one"),
        ({"source": np.eye(2)}, "as points= or as distances="),
        ({"points": []}, "a row of coordinates"),
        ({"points": [1, 2, 3]}, "a row of coordinates"),
        ({"points": [[0, 0], [1]]}, "rows of equal length"),
        ({"points": [["a", "b"]]}, "real numbers"),
        ({"points": [[0, 1j]]}, "real numbers"),
        ({"points": [[0, 0], [1, np.nan]]}, r"points\[1, 1\] is nan"),
        ({"points": [[1e200, 0]]}, r"points\[0, 0\]"),
        ({"distances": np.ones((2, 3))}, "square"),
        ({"distances": np.broadcast_to(1, (10**6, 10**6))}, "to 10,000 rows"),
        ({"distances": [[0, -np.inf], [1, 0]]}, "to forbid a leg"),
        ({"source": nx.Graph()}, "no nodes"),
        ({"source": nx.empty_graph("ab")}, "from 'a' to 'b'"),
        ({"source": nx.path_graph(3, nx.DiGraph)}, "from 1 to 0"),
        ({"source": nx.path_graph(10_001)}, "up to 10,000 nodes"),
        ({"source": nx.Graph([(0, 1, {"weight": -1}), (1, 2)])}, "negative"),
        ({"source": nx.Graph([(0, 1, {"weight": "3 km"})])}, r"weight of \(0, 1\)"),
    ],
)
def test_bad_input_is_refused(given, message):
    with pytest.raises((InputError, InputTypeError), match=message):
        tsp(**given)


def test_parts_that_do_not_fit_are_refused():
    space, cost = (
        ma.use("discrete.permutation", size=5),
        ma.use("graphs.tour_length", points=random_points(4)),
    )
    with pytest.raises(InputError, match="has size 5"):
        ma.Problem(space=space, cost=cost)
    with pytest.raises(InputError, match="needs source="):
        ma.Problem(space=space, cost="graphs.tour_length")
    with pytest.raises(InputError, match="works on Tour"):
        ma.Problem(space=space, moves=["graphs.k_opt"], cost=sum)


@pytest.mark.parametrize("given", ["points", "distances"])
def test_the_order_of_tight_clusters_is_annealed_too(given, shortest_tour):
    centres = random_points(13, seed=2)
    points = centres[np.arange(130) % 13] + 1e-7 * random_points(130)
    problem = tsp(**{given: points if given == "points" else cdist(points, points)})
    assert ma.anneal(problem, steps=200_000, seed=0).cost == pytest.approx(
        shortest_tour(cdist(centres, centres)), 1e-5
    )


def test_tolls_on_cities_do_not_hide_the_way():
    points, tolls = random_points(60), 100 * random_points(60, 1, seed=1)
    plain = ma.anneal(tsp(points=points), steps=300_000, seed=0).cost
    tolled = ma.anneal(tsp(distances=cdist(points, points) + tolls + tolls.T), steps=300_000, seed=0).cost
    assert tolled - 2 * tolls.sum() == pytest.approx(plain)
