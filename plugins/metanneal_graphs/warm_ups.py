"""For `metanneal warm`."""

from importlib.util import find_spec

import networkx as nx
import numpy as np

import metanneal as ma
from metanneal_graphs.problems import coloring, max_cut, qubo, tsp


def _tours() -> None:
    points = np.random.default_rng(0).random((100, 2))
    ma.anneal(tsp(points=points), steps=10)
    ma.anneal(tsp(distances=np.linalg.norm(points - points[:, None], axis=2)), steps=10)


def _cuts() -> None:
    """Replicas need a full budget, and their code depends on the degree and on the type that holds the weights."""
    rng = np.random.default_rng(0)
    for size, density in ((100, 0.05), (100, 0.6), (200, 0.5)):
        edges = np.triu(rng.random((size, size)) < density, 1)
        for weights in (1, rng.choice([-1, 1], edges.shape)):
            ma.anneal(max_cut(nx.from_numpy_array(edges * weights)), seed=0)
    ma.anneal(max_cut(nx.cycle_graph(30)), steps=10)


def _qubos() -> None:
    rng = np.random.default_rng(0)
    for matrix in (rng.normal(size=(100, 100)), rng.integers(-9, 10, (100, 100))):
        ma.anneal(qubo(matrix), seed=0)


def _coloring() -> None:
    ma.anneal(coloring(nx.petersen_graph(), 3), steps=10)


def _sampler() -> None:
    import dimod

    from metanneal_graphs.sampler import Sampler

    for reads in (1, 64):
        Sampler().sample(dimod.generators.ran_r(1, 30, seed=0), num_reads=reads, num_sweeps=10)


WARM_UPS = {"cuts": _cuts, "tours": _tours, "qubos": _qubos, "coloring": _coloring}
if find_spec("dimod"):
    WARM_UPS["sampler"] = _sampler
