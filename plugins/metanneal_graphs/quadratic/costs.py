"""Costs that are quadratic in bits: a cut, and any QUBO."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.parts import Cost, Schedule, Setup, compiled, not_inlined, unsigned
from metanneal_discrete import Bits
from metanneal_graphs.cooling import Levels, blended_schedule, sweeping_steps, tiered_schedule
from metanneal_graphs.graph import (
    Adjacency,
    Edges,
    Pair,
    edges_of,
    edges_of_dict,
    edges_of_graph,
    edges_of_matrix,
    is_networkx,
    norm_by_node,
    owners,
    sum_by_node,
)
from metanneal_graphs.quadratic.clusters import Clusters, clusters_of
from metanneal_graphs.quadratic.lanes import LaneTerms, lane_terms
from metanneal_graphs.spaces import check_size

_FREEZING = np.append(np.linspace(0.42, 0.11, 96), np.geomspace(0.1, 0.04, 4))
"""Temperatures over which a node freezes, relative to its local field in a random state; then a short quench."""
_FEW_FLIPS = 10
"""For more at once, going through their neighbours is faster than looking up each pair."""
_DENSE_FROM = 0.25
"""From this density on, storing the zeros too is faster, since full rows vectorise."""


def add_couplings(couplings: Adjacency, node: int, shift: float, field: np.ndarray) -> None:
    """Update the neighbours' local fields after the bit has changed by `shift`."""
    first, end = couplings.starts[unsigned(node)], couplings.starts[unsigned(node + 1)]
    if end - first == len(field):
        for other in range(len(field)):
            field[other] += shift * couplings.weights[unsigned(first + other)]
    else:
        for edge in range(first, end):
            field[couplings.neighbours[unsigned(edge)]] += shift * couplings.weights[unsigned(edge)]


class _QuadraticKernel(NamedTuple):
    """The sum of linear[i] x[i], and of weight x[i] x[j] over the couplings."""

    linear: np.ndarray
    couplings: Adjacency
    is_cut: int
    """If set, `evaluate` sums over the cut edges, which gives the same value without cancellation."""
    field: np.ndarray
    """Each bit's local field: the cost with the bit at 1, minus the cost with it at 0."""
    shifts: np.ndarray
    """All 0, except while many flips are being scored."""

    @compiled
    def evaluate(self, state: np.ndarray) -> float:
        couplings, total = self.couplings, 0.0
        for node in range(len(state)):
            if state[node]:
                own = 0.0 if self.is_cut else self.linear[node]
                for edge in range(couplings.starts[node], couplings.starts[node + 1]):
                    bit = state[couplings.neighbours[unsigned(edge)]]
                    own += couplings.weights[unsigned(edge)] * (bit - self.is_cut) / 2
                total += own
        return total

    @compiled
    def refresh(self, state: np.ndarray) -> float:
        self.sum_fields(state, self.field)
        return self.evaluate(state)

    def sum_fields(self, state: np.ndarray, field: np.ndarray) -> None:
        for node in range(len(state)):
            field[node] = self.linear[node]
        for node in range(len(state)):
            if state[node]:
                add_couplings(self.couplings, node, 1.0, field)

    def update_neighbours(self, node: int, shift: float) -> None:
        add_couplings(self.couplings, node, shift, self.field)

    def delta_flip(self, state: np.ndarray, node: int) -> float:
        return (1 - 2 * state[unsigned(node)]) * self.field[unsigned(node)]

    def commit_flip(self, state: np.ndarray, node: int) -> None:
        self.update_neighbours(node, float(1 - 2 * state[unsigned(node)]))

    def is_dense(self) -> bool:
        return len(self.couplings.weights) == len(self.field) ** 2

    def delta_flips(self, state: np.ndarray, nodes: np.ndarray) -> float:
        if len(nodes) > _FEW_FLIPS and not self.is_dense():
            return self.delta_of_many(state, nodes)
        rise = 0.0
        for index, node in enumerate(nodes):
            field = self.field[node]
            for earlier in nodes[:index]:
                field += (1 - 2 * state[earlier]) * self.coupling(node, earlier)
            rise += (1 - 2 * state[node]) * field
        return rise

    @not_inlined
    def delta_of_many(self, state: np.ndarray, nodes: np.ndarray) -> float:
        couplings, shifts, rise = self.couplings, self.shifts, 0.0
        for node in nodes:
            field, shift = self.field[node], 1 - 2 * state[node]
            for edge in range(couplings.starts[node], couplings.starts[node + 1]):
                field += shifts[couplings.neighbours[unsigned(edge)]] * couplings.weights[unsigned(edge)]
            rise, shifts[node] = rise + shift * field, shift
        for node in nodes:
            shifts[node] = 0
        return rise

    def commit_flips(self, state: np.ndarray, nodes: np.ndarray) -> None:
        for node in nodes:
            self.commit_flip(state, node)

    def coupling(self, node: int, other: int) -> float:
        if self.is_dense():
            return self.couplings.weights[node * len(self.field) + other]
        return self.couplings.between(node, other)

    def delta_assign(self, state: np.ndarray, change: Pair) -> float:
        return (change[1] - state[change[0]]) * self.field[change[0]]

    def commit_assign(self, state: np.ndarray, change: Pair) -> None:
        self.update_neighbours(change[0], float(change[1] - state[change[0]]))

    def delta_swap(self, state: np.ndarray, change: Pair) -> float:
        first, second = change
        shift = state[second] - state[first]
        if not shift:
            return 0.0
        return shift * (self.field[first] - self.field[second]) - self.coupling(first, second)

    def commit_swap(self, state: np.ndarray, change: Pair) -> None:
        first, second = change
        self.commit_assign(state, (first, state[second]))
        self.commit_assign(state, (second, state[first]))


def _filled_if_dense(couplings: Adjacency) -> Adjacency:
    size = len(couplings.starts) - 1
    if len(couplings.weights) < _DENSE_FROM * size**2:
        return couplings
    weights = np.zeros((size, size))
    weights[owners(couplings), couplings.neighbours] = couplings.weights
    return Adjacency(
        np.arange(size + 1) * size, np.tile(np.arange(size, dtype=np.uint32), size), weights.ravel()
    )


class Quadratic(Cost):
    edges: Edges
    terms: tuple[np.ndarray, Adjacency]
    """The linear terms, and the couplings."""

    space_type = Bits

    def check_fits(self, space: Any) -> None:
        super().check_fits(space)
        check_size(self, self.edges.size, space)

    def kernel(self, setup: Setup) -> Any:
        return self.local_fields()

    def local_fields(self) -> _QuadraticKernel:
        linear = self.terms[0]
        return _QuadraticKernel(
            linear,
            self.stored_couplings,
            int(isinstance(self, Cut)),
            np.zeros(len(linear)),
            np.zeros(len(linear), np.int8),
        )

    def default_steps(self, space: Any) -> int:
        return sweeping_steps(space.size)

    def correction(self, space: Any, state: np.ndarray) -> tuple[float | None, Mapping[str, float]]:
        edges = self.edges
        if self.annealed_edges.weights is edges.weights:
            return None, {}
        tails, heads = state[edges.tails], state[edges.heads]
        if isinstance(self, Cut):
            return -math.fsum(edges.weights[tails != heads]), {}
        return math.fsum(edges.weights[(tails & heads) > 0]), {}

    @cached_property
    def annealed_edges(self) -> Edges:
        return self.edges.with_stand_ins()

    @cached_property
    def stored_couplings(self) -> Adjacency:
        return _filled_if_dense(self.terms[1])

    @cached_property
    def lane_terms(self) -> LaneTerms:
        return lane_terms(*self.terms)


@attrs.frozen(eq=False)
class Cut(Quadratic):
    """Minus the weight of the edges whose ends differ. `source` is as for `max_cut`."""

    edges: Edges = attrs.field(converter=edges_of, alias="source")

    @cached_property
    def terms(self) -> tuple[np.ndarray, Adjacency]:  # type: ignore[override]
        graph = self.annealed_edges.adjacency()
        return -sum_by_node(graph, graph.weights), graph._replace(weights=2 * graph.weights)

    def default_schedule(self, space: Any) -> Schedule:
        couplings = self.terms[1]
        return tiered_schedule(couplings, _schedule_of_cut) if self.clusters else _schedule_of_cut(couplings)

    @cached_property
    def clusters(self) -> Clusters | None:
        return clusters_of(self.terms[1])


def _schedule_of_cut(couplings: Adjacency) -> Levels:
    degrees = sum_by_node(couplings, couplings.weights != 0)
    # A node's neighbour influences it through one edge, and only its other edges pass that on, so sparse
    # graphs freeze at lower temperatures. The formula was fitted to their best temperatures.
    onward_share = np.maximum(1 - 1.7 / np.maximum(degrees, 1), 0.5)
    return blended_schedule(norm_by_node(couplings) / 2 * np.sqrt(onward_share), _FREEZING)


def _qubo_terms(matrix: Any) -> Edges:
    if isinstance(matrix, Edges):
        return matrix
    if isinstance(matrix, Mapping):
        return edges_of_dict(matrix)
    return edges_of_graph(matrix) if is_networkx(matrix) else edges_of_matrix(matrix, "A QUBO's matrix")


@attrs.frozen(eq=False)
class Qubo(Quadratic):
    """The sum of matrix[i, j] x[i] x[j]. `matrix` is dense, sparse, or a dict from pairs of labels."""

    edges: Edges = attrs.field(converter=_qubo_terms, alias="matrix")

    @cached_property
    def terms(self) -> tuple[np.ndarray, Adjacency]:  # type: ignore[override]
        edges = self.annealed_edges
        linear = np.bincount(edges.tails, edges.weights * (edges.tails == edges.heads), edges.size)
        return linear.astype(float), edges.adjacency()
