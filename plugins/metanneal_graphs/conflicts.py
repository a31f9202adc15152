"""The cost of a colouring."""

import math
from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal.parts import Cost, Schedule, Setup, compiled, unsigned
from metanneal_discrete import Bits, Choices
from metanneal_graphs.cooling import Levels, blended_schedule, sweeping_steps, tiered_schedule
from metanneal_graphs.graph import Adjacency, Edges, Pair, edges_of, norm_by_node, sum_by_node
from metanneal_graphs.spaces import check_size

_MAX_TABLE_SIZE = 200_000_000


class _ConflictsKernel(NamedTuple):
    graph: Adjacency
    clashes: np.ndarray
    """For each colour and node, the weight of the node's edges to that colour."""

    @compiled
    def evaluate(self, state: np.ndarray) -> float:
        graph, total = self.graph, 0.0
        for node in range(len(state)):
            for edge in range(graph.starts[node], graph.starts[node + 1]):
                total += graph.weights[edge] * (state[graph.neighbours[edge]] == state[node])
        return total / 2

    @compiled
    def refresh(self, state: np.ndarray) -> float:
        self.clashes.fill(0)
        for node in range(len(state)):
            self.update_neighbours(node, state[node], 1.0)
        return self.evaluate(state)

    def update_neighbours(self, node: int, color: int, sign: float) -> None:
        graph, clashes = self.graph, self.clashes[color]
        for edge in range(graph.starts[node], graph.starts[node + 1]):
            clashes[graph.neighbours[unsigned(edge)]] += sign * graph.weights[unsigned(edge)]

    def delta_assign(self, state: np.ndarray, change: Pair) -> float:
        node = unsigned(change[0])
        return self.clashes[unsigned(change[1]), node] - self.clashes[unsigned(state[node]), node]

    def commit_assign(self, state: np.ndarray, change: Pair) -> None:
        node, color = change
        self.update_neighbours(node, state[node], -1.0)
        self.update_neighbours(node, color, 1.0)

    def delta_flip(self, state: np.ndarray, node: int) -> float:
        return self.delta_assign(state, (node, 1 - state[node]))

    def commit_flip(self, state: np.ndarray, node: int) -> None:
        self.commit_assign(state, (node, 1 - state[node]))

    def delta_swap(self, state: np.ndarray, change: Pair) -> float:
        first, second = change
        if state[first] == state[second]:
            return 0.0
        rise = self.delta_assign(state, (first, state[second])) + self.delta_assign(
            state, (second, state[first])
        )
        return rise - 2 * self.graph.between(first, second)

    def commit_swap(self, state: np.ndarray, change: Pair) -> None:
        first, second = change
        self.commit_assign(state, (first, state[second]))
        self.commit_assign(state, (second, state[first]))


def _colors(space: Any) -> int:
    return int(space.options.max()) if isinstance(space, Choices) else 2


def _schedule(colors: int, graph: Adjacency) -> Levels:
    norms = norm_by_node(graph)
    one_edge = norms / np.sqrt(np.maximum(sum_by_node(graph, graph.weights != 0), 1))
    # With few colours for its degree, a node's cost scale is as in a cut. Otherwise it is one edge's.
    return blended_schedule(np.maximum(norms * 2 / colors, one_edge), np.linspace(0.42, 0.08, 100))


@attrs.frozen(eq=False)
class Conflicts(Cost):
    """The weight of the edges whose ends have the same colour. `graph` is as for `coloring`."""

    edges: Edges = attrs.field(converter=edges_of, alias="graph")

    space_type = (Choices, Bits)

    @cached_property
    def _graph(self) -> Adjacency:
        return self.edges.with_stand_ins().adjacency()

    def correction(self, space: Any, state: np.ndarray) -> tuple[float | None, Mapping[str, float]]:
        tails, heads = self.edges.tails, self.edges.heads
        return math.fsum(self.edges.weights[(state[tails] == state[heads]) & (tails != heads)]), {}

    def check_fits(self, space: Any) -> None:
        super().check_fits(space)
        check_size(self, self.edges.size, space)
        if space.size * _colors(space) > _MAX_TABLE_SIZE:
            raise InputError(
                f"Nodes times colours may be up to {_MAX_TABLE_SIZE:,}, not {space.size * _colors(space):,}. "
                "Use fewer colours: one more than the highest degree is always enough."
            )

    def kernel(self, setup: Setup) -> Any:
        return _ConflictsKernel(self._graph, np.zeros((_colors(setup.space), self.edges.size)))

    def default_schedule(self, space: Any) -> Schedule:
        return tiered_schedule(self._graph, partial(_schedule, _colors(space)))

    def default_steps(self, space: Any) -> int:
        return sweeping_steps(space.size * max(_colors(space) - 1, 1))
