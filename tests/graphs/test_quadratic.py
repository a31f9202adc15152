import itertools
import pickle

import networkx as nx
import numpy as np
import pytest
import scipy.sparse
from matplotlib.figure import Figure

import metanneal as ma
from metanneal.errors import InputError, InputTypeError
from metanneal.testing import check_problem
from metanneal_graphs import max_cut, qubo

ALL_BITS = np.array(list(itertools.product([0, 1], repeat=12)))


def random_matrix(density, size=12, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(size, size)) * (rng.random((size, size)) < density)


@pytest.mark.parametrize("density", [0, 0.1, 1])
@pytest.mark.parametrize("scale", [1e-80, 1, 1e80])
@pytest.mark.parametrize(
    "form", [np.asarray, np.ndarray.tolist, scipy.sparse.coo_matrix, scipy.sparse.lil_array]
)
def test_defaults_equal_brute_force(form, scale, density):
    matrix = scale * random_matrix(density)
    energies = np.einsum("si,ij,sj->s", ALL_BITS, matrix, ALL_BITS)
    cuts = ((ALL_BITS[:, :, None] != ALL_BITS[:, None, :]) * matrix).sum(axis=(1, 2))
    for problem, costs in ((qubo(form(matrix)), energies), (max_cut(form(matrix)), -cuts)):
        result = ma.anneal(problem, seed=0)
        assert result.compiled
        assert result.cost == pytest.approx(costs.min(), rel=1e-12, abs=0)
        assert result.cost == pytest.approx(
            costs[(result.state == ALL_BITS).all(axis=1)][0], rel=1e-12, abs=0
        )


@pytest.mark.parametrize("density", [0.05, 1])
@pytest.mark.parametrize("build", [qubo, max_cut])
def test_the_parts_keep_their_word(build, density):
    check_problem(build(random_matrix(density, 30)))


@pytest.mark.parametrize("size", [1, 2, 20])
@pytest.mark.parametrize("density", [0.08, 1])
def test_deltas_for_every_kind_of_change_in_a_weighted_sum(density, size):
    matrix, graph = random_matrix(density, size), random_matrix(density, size, seed=1)
    cost = {
        ma.use("graphs.qubo", matrix=matrix): 2,
        ma.use("graphs.cut", source=graph): -1,
        ma.use("graphs.conflicts", graph=graph): 3,
    }
    moves = [f"discrete.{name}" for name in ("flip", "reassign", "swap", "reverse")]
    problem = ma.Problem(space=ma.use("discrete.bits", size=size), moves=moves, cost=cost)
    result = ma.anneal(problem, 500, schedule=ma.use("constant", temperature=20), check=True, seed=0)
    bits = result.state
    cut = graph[bits[:, None] != bits].sum()
    assert result.cost == pytest.approx(
        2 * bits @ matrix @ bits + cut + 3 * (graph.sum() - graph.trace() - cut)
    )


def test_a_graph_and_its_matrices_agree():
    graph = nx.les_miserables_graph()
    matrix = nx.to_scipy_sparse_array(graph)
    result = ma.anneal(max_cut(graph), steps=20_000, seed=0)
    assert result.answer == dict(zip(graph, result.state, strict=True))
    assert -result.cost == nx.cut_size(
        graph, [name for name in graph if result.answer[name]], weight="weight"
    )
    for form in (matrix, matrix.toarray(), scipy.sparse.triu(matrix), scipy.sparse.tril(matrix)):
        same = ma.anneal(max_cut(form), steps=20_000, seed=0)
        assert (same.cost, same.answer) == (result.cost, result.state.tolist())


@pytest.mark.parametrize(
    ("graph", "heaviest"),
    [
        (nx.empty_graph(1), 0),
        (nx.empty_graph(5), 0),
        (nx.Graph([(0, 0, {"weight": 9}), (0, 1)]), 1),
        (nx.DiGraph([(0, 1, {"weight": 2}), (1, 0, {"weight": 2})]), 4),
        (nx.MultiGraph([(0, 1), (0, 1), (1, 2, {"weight": -1})]), 2),
        (nx.petersen_graph(), 12),
        (nx.complete_graph(101), 50 * 51),
        (nx.star_graph(500), 500),
        (nx.cycle_graph(60), 60),
        (nx.path_graph(60), 59),
        (nx.grid_2d_graph(12, 12, periodic=True), 288),
    ],
)
def test_graphs_whose_heaviest_cut_is_known(graph, heaviest):
    assert [ma.anneal(max_cut(graph), seed=seed).cost for seed in range(3)] == [-heaviest] * 3


def test_parts_of_a_graph_at_very_different_scales_all_settle():
    graph = nx.Graph()
    for weight in (1e-3, 1, 1e3):
        graph.add_edges_from(
            (((weight, a), (weight, b)) for a, b in nx.hypercube_graph(5).edges), weight=weight
        )
    assert ma.anneal(max_cut(graph), seed=0).cost == pytest.approx(-80 * 1001.001, rel=1e-12)


def test_a_dict_with_any_labels():
    result = ma.anneal(
        qubo({("x", "x"): -1, ("x", (1, 2)): 3, ((1, 2), "x"): -1, ((1, 2), (1, 2)): -2}), seed=0
    )
    assert (result.cost, result.answer, result.state.tolist()) == (-2, {"x": 0, (1, 2): 1}, [0, 1])


def test_whole_numbers_as_labels_are_taken_in_rising_order():
    assert ma.anneal(qubo({(1, 1): -1, (0, 0): 1, (2, 0): 1, (2, 2): 1}), seed=0).state.tolist() == [0, 1, 0]


def test_a_problem_pickles_and_draws():
    graph, axes = nx.path_graph(3), Figure().subplots()
    nx.set_node_attributes(graph, {0: (0, 0), 1: (1, 0), 2: (1, 1)}, "pos")
    problem = pickle.loads(pickle.dumps(max_cut(graph)))
    pickle.loads(pickle.dumps(problem.space.drawing()))(axes, np.array([0, 1, 1]))
    assert [line.get_xydata()[:2].tolist() for line in axes.lines] == [[[0, 0], [1, 0]], [[1, 0], [1, 1]]]
    assert max_cut(nx.path_graph(1000)).space.drawing() is None


@pytest.mark.parametrize(
    ("build", "given", "message"),
    [
        (qubo, {}, "no nodes or variables"),
        (qubo, {"a": 1}, "pair of variables"),
        (qubo, {("a", "b"): "1"}, "real number"),
        (qubo, {("a", "b"): np.nan}, r"\('a', 'b'\) is nan"),
        (qubo, np.ones((2, 3)), "square"),
        (qubo, [[1j]], "real numbers"),
        (max_cut, [[0, np.inf], [1, 0]], r"\(0, 1\) is inf"),
        (max_cut, [(0, 1), (1, 2), (2, 0)], "square"),
        (max_cut, scipy.sparse.coo_array((10**12, 10**12)), "10,000,000 rows"),
        (max_cut, nx.Graph([(0, 1, {"weight": None})]), "real number"),
        (max_cut, None, "Gset file"),
    ],
)
def test_bad_input_is_refused(build, given, message):
    with pytest.raises((InputError, InputTypeError), match=message):
        build(given)


def test_a_space_of_another_size_is_refused():
    with pytest.raises(InputError, match="has size 3"):
        ma.Problem(space=ma.use("discrete.bits", size=3), cost=ma.use("graphs.qubo", matrix=np.eye(2)))
