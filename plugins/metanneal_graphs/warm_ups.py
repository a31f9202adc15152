"""For `metanneal warm`."""

from importlib.util import find_spec

import networkx as nx
import numpy as np

import metanneal as ma
from metanneal_graphs.problems import coloring, max_cut, qubo, tsp


def _tours() -> None:
    points = np.random.default_rng(0).random((30, 2))
    ma.anneal(tsp(points=points), steps=10)
    ma.anneal(tsp(distances=np.linalg.norm(points - points[:, None], axis=2)), steps=10)


def _cuts() -> None:
    ma.anneal(max_cut(nx.cycle_graph(30)), steps=10)
    ma.anneal(qubo(np.random.default_rng(0).normal(size=(30, 30))), steps=10)


def _coloring() -> None:
    ma.anneal(coloring(nx.petersen_graph(), 3), steps=10)


def _sampler() -> None:
    import dimod

    from metanneal_graphs.sampler import Sampler

    for reads in (1, 64):
        Sampler().sample(dimod.generators.ran_r(1, 30, seed=0), num_reads=reads, num_sweeps=10)


WARM_UPS = {"tours": _tours, "cuts": _cuts, "coloring": _coloring}
if find_spec("dimod"):
    WARM_UPS["sampler"] = _sampler
