import networkx as nx
import numpy as np
import pytest

import metanneal as ma
from metanneal.errors import InputError
from metanneal_graphs import max_cut


def test_a_sweep_spends_its_steps_on_nodes_with_edges_yet_can_reach_any():
    graph = nx.cycle_graph(1000)
    graph.add_nodes_from(range(1000, 2000))
    problem, hot = max_cut(graph), ma.use("constant", temperature=1e9)
    start, seen = np.zeros(2000, int), []
    ma.anneal(problem, 1000, schedule=hot, start=start, seed=0, callback=seen.append)
    assert seen[-1].state[:1000].sum() > 980
    ma.anneal(problem, 500_000, schedule=hot, start=start, seed=0, callback=seen.append)
    assert 300 < seen[-1].state[1000:].sum() < 550


def test_a_sweep_refuses_a_space_of_another_size():
    moves = max_cut(nx.path_graph(5)).moves
    with pytest.raises(InputError, match="has size 3"):
        ma.Problem(space=ma.use("discrete.bits", size=3), moves=moves, cost=sum)
