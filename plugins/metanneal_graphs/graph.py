"""Graphs as arrays, from networkx, matrices, dicts and files."""

import numbers
import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.errors import InputError, InputTypeError
from metanneal.parts import HugeNumbers
from metanneal_graphs.formats.gset import read_gset
from metanneal_graphs.limits import MAX_MAGNITUDE, MAX_NODES, as_numbers, check_square, first_unusable

Pair = tuple[int, int]
_GAP, _FEWEST_BELOW_GAP = 5, 0.05
"""Weights form tiers where one is this many times the next, and at least this share of them are below."""


class Adjacency(NamedTuple):
    """Node i's neighbours are neighbours[starts[i]:starts[i + 1]], in increasing order."""

    starts: np.ndarray
    neighbours: np.ndarray
    weights: np.ndarray

    def between(self, node: int, other: int) -> float:
        first, end = self.starts[node], self.starts[node + 1]
        while first < end:
            middle = (first + end) >> 1
            if self.neighbours[middle] == other:
                return self.weights[middle]
            if self.neighbours[middle] < other:
                first = middle + 1
            else:
                end = middle
        return 0.0


def owners(adjacency: Adjacency) -> np.ndarray:
    """Return, for each entry of `neighbours`, the node whose neighbour it is."""
    return np.repeat(np.arange(len(adjacency.starts) - 1), np.diff(adjacency.starts))


def sum_by_node(adjacency: Adjacency, values: np.ndarray) -> np.ndarray:
    starts, sums = adjacency.starts, np.zeros(len(adjacency.starts) - 1)
    has_edges = starts[:-1] < starts[1:]
    sums[has_edges] = np.add.reduceat(values, starts[:-1][has_edges], dtype=float)
    return sums


def norm_by_node(adjacency: Adjacency) -> np.ndarray:
    """Return the Euclidean norm of each node's weights: the size of its local field in a random state."""
    unit = np.abs(adjacency.weights).max(initial=0) or 1
    return unit * np.sqrt(sum_by_node(adjacency, (adjacency.weights / unit) ** 2))


def without_heaviest_tier(adjacency: Adjacency) -> Adjacency | None:
    """Return the graph with weight 0 above the highest gap in the weights' sizes, or None if there is no gap."""
    sizes = np.abs(adjacency.weights)
    if sizes.max(initial=0) < _GAP * sizes.min(where=sizes > 0, initial=np.inf):
        return None
    ordered = np.sort(sizes[sizes > 0])
    ordered = ordered[int(_FEWEST_BELOW_GAP * len(ordered)) :]
    (gaps,) = np.nonzero(ordered[1:] >= _GAP * ordered[:-1])
    if not len(gaps):
        return None
    return adjacency._replace(weights=np.where(sizes <= ordered[gaps[-1]], adjacency.weights, 0))


@attrs.frozen(eq=False, repr=False)
class Edges:
    """A graph's edges as they were given, including loops and parallel edges."""

    size: int
    tails: np.ndarray
    heads: np.ndarray
    weights: np.ndarray
    is_directed: bool
    labels: Sequence[Any] | None = None
    places: np.ndarray | None = None

    def __attrs_post_init__(self) -> None:
        if not self.size:
            raise InputError("There are no nodes or variables. Give at least one.")
        if at := first_unusable(self.weights):
            ends = self.label(int(self.tails[at])), self.label(int(self.heads[at]))
            raise InputError(
                f"The weight of {ends!r:.80} is {self.weights[at]}. Give numbers up to {MAX_MAGNITUDE:g} in size."
            )

    def __repr__(self) -> str:
        return f"<{self.size:,} nodes, {len(self.weights):,} edges>"

    def label(self, node: int) -> Any:
        return node if self.labels is None else self.labels[node]

    def with_stand_ins(self) -> "Edges":
        """Return the graph with huge weights made no larger than they need be, or itself if it has none."""
        weights = HugeNumbers.shrunk(self.weights)
        return self if weights is self.weights else attrs.evolve(self, weights=weights)

    def adjacency(self) -> Adjacency:
        """Return the undirected graph without loops. The weights between two nodes are added up."""
        from scipy.sparse import csr_array

        kept = self.tails != self.heads
        one_way = csr_array(
            (self.weights[kept], (self.tails[kept], self.heads[kept])), shape=(self.size,) * 2
        )
        matrix = one_way + one_way.T
        matrix.sort_indices()
        return Adjacency(matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32), matrix.data)


def is_networkx(source: Any) -> bool:
    return "networkx" in sys.modules and isinstance(source, sys.modules["networkx"].Graph)


def is_sparse(source: Any) -> bool:
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(source)


def edges_of(source: Any) -> Edges:
    """Return the edges of a Gset file, a networkx graph or an adjacency matrix."""
    if isinstance(source, Edges):
        return source
    if isinstance(source, str | os.PathLike):
        size, tails, heads, weights = read_gset(source)
        return Edges(size, tails, heads, weights, False, range(1, size + 1))
    if is_networkx(source):
        return edges_of_graph(source)
    if not (is_sparse(source) or isinstance(source, list | tuple) or hasattr(source, "__array__")):
        raise InputTypeError(
            f"Give a Gset file, a networkx graph or an adjacency matrix; not {source!r:.60}."
        )
    return _undirected_if_symmetric(edges_of_matrix(source, "An adjacency matrix"))


def edges_of_graph(graph: Any, weight: str | None = "weight") -> Edges:
    labels = tuple(graph)
    triples = [(tail, head, data.get(weight, 1)) for tail, head, data in graph.edges(data=True)]
    return Edges(len(labels), *_indexed(triples, labels), graph.is_directed(), labels, _places(graph))


def edges_of_matrix(matrix: Any, name: str) -> Edges:
    """One directed edge for each entry that a sparse matrix stores, or that is not 0 in a dense one."""
    if is_sparse(matrix):
        check_square(matrix.shape, name, MAX_NODES)
        entries = matrix.tocsr().tocoo()
        tails, heads, weights = entries.row, entries.col, as_numbers(entries.data, name)
    else:
        matrix = as_numbers(matrix, name)
        check_square(matrix.shape, name, MAX_NODES)
        tails, heads = np.nonzero(matrix)
        weights = matrix[tails, heads]
    return Edges(matrix.shape[0], tails, heads, weights, True)


def edges_of_dict(terms: Mapping[Any, Any]) -> Edges:
    for pair in terms:
        if not isinstance(pair, tuple) or len(pair) != 2:
            raise InputError(
                f"Each key must be a pair of variables, or (a, a) for a linear term; not {pair!r:.60}."
            )
    labels = tuple(dict.fromkeys(label for pair in terms for label in pair))
    if all(isinstance(label, numbers.Integral) for label in labels):
        labels = tuple(sorted(labels))
    return Edges(len(labels), *_indexed([(*pair, terms[pair]) for pair in terms], labels), True, labels)


def _indexed(triples: list[Any], labels: Sequence[Any]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    index = {label: node for node, label in enumerate(labels)}
    for tail, head, weight in triples:
        if not hasattr(weight, "__float__") or isinstance(weight, complex | np.ndarray):
            raise InputError(f"The weight of {(tail, head)!r:.80} is {weight!r:.40}. Make it a real number.")
    tails, heads = (np.array([index[each[end]] for each in triples], np.int64) for end in (0, 1))
    return tails, heads, as_numbers([each[2] for each in triples], "Weights")


def _places(graph: Any) -> np.ndarray | None:
    """Return the nodes' `pos` attributes, or None unless all are points in the plane."""
    try:
        places = as_numbers([place for _, place in graph.nodes(data="pos")], "pos")
    except InputError:
        return None
    return places if places.shape == (len(graph), 2) and not first_unusable(places) else None


def _undirected_if_symmetric(edges: Edges) -> Edges:
    """Keep one direction of each edge if the matrix is symmetric, since it lists each edge twice."""
    from scipy.sparse import csr_array

    upper = edges.tails < edges.heads
    if not upper.any() or not (edges.tails > edges.heads).any():
        return edges
    matrix = csr_array((edges.weights, (edges.tails, edges.heads)), shape=(edges.size,) * 2)
    if (abs(matrix - matrix.T) - 1e-6 * abs(matrix)).max() > 0:
        return edges
    return Edges(edges.size, edges.tails[upper], edges.heads[upper], edges.weights[upper], False)
