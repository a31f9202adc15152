"""A network's topology as a list of synapses, built from layer sizes or from a graph."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal.parts import check_whole

MAX_WEIGHTS = 10_000_000
MAX_GRAPH_NODES = 3000


@attrs.frozen(eq=False)
class Topology:
    """Node 0 is the constant 1, the source of the biases. The inputs, hidden units and outputs follow.

    Synapses are sorted by target and then by source. An absent synapse is not listed, so no move can create it.
    """

    sizes: tuple[int, ...]
    """The layers' sizes, inputs first. A graph's hidden units count as one layer."""
    sources: np.ndarray
    targets: np.ndarray
    ticks: int = 0
    """How many times a graph's units fire for each row; 0 for a layered network."""

    @property
    def first_unit(self) -> int:
        return 1 + self.sizes[0]

    @property
    def nodes(self) -> int:
        return 1 + sum(self.sizes)

    @property
    def first_output(self) -> int:
        return self.nodes - self.sizes[-1]

    @property
    def layer_starts(self) -> np.ndarray:
        """The first node of each layer, followed by the number of nodes."""
        return np.cumsum((1, *self.sizes))

    def with_synapses(self, kept: np.ndarray) -> "Topology":
        return attrs.evolve(self, sources=self.sources[kept], targets=self.targets[kept])

    def block(self, weights: np.ndarray, sources: tuple[int, int], targets: tuple[int, int]) -> np.ndarray:
        """The weights from one range of nodes to another, as a matrix."""
        matrix = np.zeros((sources[1] - sources[0], targets[1] - targets[0]))
        rows, columns = self.sources - sources[0], self.targets - targets[0]
        inside = (rows >= 0) & (rows < matrix.shape[0]) & (columns >= 0) & (columns < matrix.shape[1])
        matrix[rows[inside], columns[inside]] = weights[: len(inside)][inside]
        return matrix


def layered(inputs: int, hidden: Any, outputs: int, mask: Sequence[Any] | None) -> Topology:
    listed = [hidden] if np.ndim(hidden) == 0 else hidden
    sizes = (inputs, *(check_whole("Each of hidden_layer_sizes", size, 1) for size in listed), outputs)
    shapes = list(pairwise(sizes))
    if (count := sum((before + 1) * after for before, after in shapes)) > MAX_WEIGHTS:
        raise InputError(
            f"The network has {count:,} weights, and the limit is {MAX_WEIGHTS:,}. Use fewer units."
        )
    if mask is None:
        mask = [np.ones(shape, bool) for shape in shapes]
    elif not np.iterable(mask) or [np.shape(each) for each in mask] != shapes:
        raise InputError(
            f"mask must be a list of arrays with the shapes {shapes}, like coefs_. Use 0 for an absent synapse."
        )
    starts, sources, targets = np.cumsum((1, *sizes)), [], []
    for layer, present in enumerate(mask):
        units, origins = np.nonzero(np.vstack((np.ones(sizes[layer + 1]), present)).T)
        sources.append(np.where(origins, origins - 1 + starts[layer], 0))
        targets.append(units + starts[layer + 1])
    return Topology(sizes, np.concatenate(sources), np.concatenate(targets))


def from_graph(inputs: int, graph: Any, outputs: int, ticks: int | None) -> Topology:
    """`graph` is a square matrix or a networkx graph whose first nodes are the inputs and last the outputs."""
    import networkx as nx
    from scipy.sparse import csgraph

    if hasattr(graph, "__len__") and len(graph) > MAX_GRAPH_NODES:
        raise InputError(
            f"graph has {len(graph):,} nodes, and the limit is {MAX_GRAPH_NODES:,}. Use hidden_layer_sizes instead."
        )
    present = (
        nx.to_numpy_array(graph, weight=None) if isinstance(graph, nx.Graph) else np.asarray(graph)
    ) != 0
    if np.ndim(present) != 2 or len(present) != present.shape[1] or len(present) < inputs + outputs:
        raise InputError(
            f"graph must be a networkx DiGraph or a square matrix, from row to column, with {inputs} inputs as "
            f"its first nodes and {outputs} outputs as its last."
        )
    if present[:, :inputs].any():
        raise InputError(f"graph has a synapse into one of its first {inputs} nodes, the inputs. Remove it.")
    distances = csgraph.dijkstra(present, indices=range(inputs), unweighted=True, min_only=True)
    if np.isinf(distances[-outputs:]).any():
        raise InputError("graph has an output that no input reaches. Add a path to it.")
    if ticks is None:
        digraph = nx.DiGraph(present)
        is_acyclic = nx.is_directed_acyclic_graph(digraph)
        ticks = (
            nx.dag_longest_path_length(digraph) if is_acyclic else int(distances[distances < np.inf].max())
        )
    units, origins = np.nonzero(np.vstack((np.ones(len(present)), present))[:, inputs:].T)
    sizes = inputs, len(present) - inputs - outputs, outputs
    return Topology(sizes, origins, units + 1 + inputs, check_whole("ticks", ticks, 1, 10_000))
