"""Groups of a cut's nodes that heavy edges tie together. No single flip can move them once those edges freeze."""

from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from metanneal.parts import Move, Now, Random, Setup
from metanneal_discrete import Bits
from metanneal_graphs.graph import Adjacency, owners, without_heaviest_tier
from metanneal_graphs.spaces import check_size

_SMALL = 16
"""Larger clusters are flipped less often, in proportion to the work."""
_MOST_EDGES_PER_NODE = 1.25
"""A cluster that has more, and most of the nodes, needs no move: it settles by single flips, as any graph does."""
_LEAST_SHARE = 0.01
"""Of the nodes. Fewer in clusters are not worth giving up the replicas for."""


class Clusters(NamedTuple):
    graph: Adjacency
    members: np.ndarray
    """Cluster by cluster."""
    sizes: np.ndarray
    light: np.ndarray
    """For each cluster, the largest weight of an edge that does not tie it."""


def clusters_of(graph: Adjacency) -> Clusters | None:
    """The components of the heaviest tier of edges, of the two heaviest, and so on."""
    size, lighter, tiers = len(graph.starts) - 1, without_heaviest_tier(graph), []
    while lighter:
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import connected_components

        is_heavy = lighter.weights != graph.weights
        ends = owners(graph)[is_heavy].astype(np.int32), graph.neighbours[is_heavy].astype(np.int32)
        labels = connected_components(csr_array((np.ones(len(ends[0])), ends), (size, size)), False)[1]
        sizes = np.bincount(labels)
        edges = np.bincount(labels[ends[0]], minlength=len(sizes)) / 2
        is_kept = (sizes > 1) & ((sizes <= size / 2) | (edges <= _MOST_EDGES_PER_NODE * sizes))
        nodes = np.argsort(labels, kind="stable")
        light = np.full(is_kept.sum(), np.abs(lighter.weights).max())
        tiers.append((nodes[is_kept[labels[nodes]]], sizes[is_kept], light))
        lighter = without_heaviest_tier(lighter)
    if sum(len(members) for members, _, _ in tiers) < _LEAST_SHARE * size:
        return None
    return Clusters(graph, *map(np.concatenate, zip(*tiers, strict=True)))


class _ClusterKernel(NamedTuple):
    clusters: Clusters
    ends: np.ndarray
    found: np.ndarray
    is_found: np.ndarray

    def propose(self, state: np.ndarray, now: Now, rng: Random) -> np.ndarray:
        clusters, found, graph = self.clusters, self.found, self.clusters.graph
        cluster = rng.below(len(self.ends))
        found[0] = clusters.members[self.ends[cluster] - 1 - rng.below(clusters.sizes[cluster])]
        self.is_found[found[0]], done, count = True, 0, 1
        # The move is not symmetric, so a run at a constant temperature flips one node.
        spreads = now.heat < 1 and rng.below(clusters.sizes[cluster]) < _SMALL
        while spreads and done < count:
            node = found[done]
            for edge in range(graph.starts[node], graph.starts[node + 1]):
                other, weight = graph.neighbours[edge], graph.weights[edge]
                gain = weight if state[node] != state[other] else -weight
                if gain > clusters.light[cluster] and not self.is_found[other]:
                    found[count], self.is_found[other] = other, True
                    count += 1
            done += 1
        for at in range(count):
            self.is_found[found[at]] = False
        return found[:count]


@attrs.frozen(eq=False)
class ClusterFlip(Move):
    """Flips a node, and all that are tied to it by heavy edges in their better state: cut, or uncut if negative."""

    clusters: Clusters = attrs.field(repr=False)

    kind: ClassVar[str] = "flips"
    space_type = Bits

    def check_fits(self, space: Any) -> None:
        super().check_fits(space)
        check_size(self, len(self.clusters.graph.starts) - 1, space)

    def kernel(self, setup: Setup) -> Any:
        found, is_found = np.zeros(self.clusters.sizes.max(), np.int64), np.zeros(len(setup.state), np.bool_)
        return _ClusterKernel(self.clusters, np.cumsum(self.clusters.sizes), found, is_found)
