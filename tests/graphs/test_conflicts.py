import itertools

import networkx as nx
import numpy as np
import pytest
from matplotlib.figure import Figure

import metanneal as ma
from metanneal.errors import InputError
from metanneal.testing import check_problem
from metanneal_graphs import coloring


@pytest.mark.parametrize(
    ("graph", "colors", "conflicts"),
    [
        (nx.petersen_graph(), 3, 0),
        (nx.petersen_graph(), 2, 3),
        (nx.petersen_graph(), 1, 15),
        (nx.mycielski_graph(5), 5, 0),
        (nx.mycielski_graph(5), 4, 1),
        (nx.complete_graph(12), 4, 12),
        (nx.sudoku_graph(3), 9, 0),
        (nx.empty_graph(1), 3, 0),
        (nx.MultiDiGraph([(0, 0), (0, 1), (1, 0), (0, 1)]), 1, 3),
    ],
)
def test_graphs_whose_fewest_conflicts_are_known(graph, colors, conflicts):
    result = ma.anneal(coloring(graph, colors), target=0, seed=0)
    assert result.compiled
    assert result.cost == conflicts
    assert sum(a != b and result.answer[a] == result.answer[b] for a, b in graph.edges()) == conflicts


def test_weighted_conflicts_equal_brute_force():
    upper = np.triu(np.random.default_rng(0).lognormal(0, 2, (8, 8)), 1)
    states = np.array(list(itertools.product(range(3), repeat=8)))
    least = ((states[:, :, None] == states[:, None, :]) * upper).sum(axis=(1, 2)).min()
    assert ma.anneal(coloring(upper + upper.T, 3), seed=0).cost == pytest.approx(least)


def test_colours_by_name_and_their_drawing():
    problem, axes = coloring(nx.cycle_graph("abc"), ["red", "green", "blue"]), Figure().subplots()
    result = ma.anneal(problem, target=0, seed=0)
    assert list(result.answer) == ["a", "b", "c"]
    assert sorted(result.answer.values()) == ["blue", "green", "red"]
    problem.space.drawing()(axes, result.state)
    assert axes.collections[0].get_array().tolist() == result.state.tolist()


def test_the_parts_keep_their_word():
    graph = nx.karate_club_graph()
    check_problem(coloring(graph, 3))
    for options in (4, 1 + np.arange(34) % 4):
        space = ma.use("discrete.choices", size=34, options=options)
        ma.anneal(
            ma.Problem(space=space, cost=ma.use("graphs.conflicts", graph=graph)), 500, check=True, seed=0
        )


@pytest.mark.parametrize(
    ("colors", "message"),
    [
        (0, "at least 1"),
        (2.5, "whole"),
        ("3", "whole"),
        ([], "at least one"),
        ([1, 1], "twice"),
        (10**9, "up to"),
    ],
)
def test_bad_colours_are_refused(colors, message):
    with pytest.raises(InputError, match=message):
        coloring(nx.path_graph(3), colors)
