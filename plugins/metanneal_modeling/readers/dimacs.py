"""Graph colouring from a DIMACS file."""

from typing import Any

import numpy as np

from metanneal import Problem
from metanneal_modeling.model import Model
from metanneal_modeling.readers.dimacs_file import read_graph


def dimacs(source: Any) -> Problem:
    """The fewest colours for a DIMACS graph. The answer has their "count", and in "colors" the nodes of each."""
    nodes, edges = read_graph(source)
    start = _greedy_colours(nodes, edges)
    m = Model()
    options = int(start.max()) + 1
    colour = m.choices(nodes, options, name="colour", start=start)
    m.require(colour[edges[:, 0]] != colour[edges[:, 1]], name="edges")
    sizes = np.bincount(colour, minlength=options)
    m.minimize(
        (sizes > 0).sum(), then=-(sizes * sizes).sum()
    )  # Unequal classes lead the way to an empty one.
    return m.problem(_answer)


dimacs.suffixes = (".col", ".b")  # type: ignore[attr-defined]


def _answer(values: dict[str, Any]) -> dict[str, Any]:
    groups: dict[int, list[int]] = {}
    for node, colour in enumerate(values["colour"].tolist(), 1):
        groups.setdefault(colour, []).append(node)
    return {"count": len(groups), "colors": list(groups.values())}


def _greedy_colours(nodes: int, edges: np.ndarray) -> np.ndarray:
    """Each node in turn, by falling degree, takes the first colour that no neighbour has."""
    ends = np.concatenate([edges, edges[:, ::-1]]).T
    import scipy.sparse

    graph = scipy.sparse.csr_array((np.ones(ends.shape[1], bool), ends), (nodes, nodes))
    colours = np.full(nodes, -1)
    for node in np.argsort(-np.diff(graph.indptr), kind="stable"):
        taken = set(colours[graph.indices[graph.indptr[node] : graph.indptr[node + 1]]].tolist())
        colours[node] = next(colour for colour in range(nodes) if colour not in taken)
    return colours
