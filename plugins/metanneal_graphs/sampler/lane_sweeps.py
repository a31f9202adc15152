"""Sweeps of 64 reads at once, which visit the variables in turn."""

from typing import Any, NamedTuple

import numpy as np

from metanneal.parts import Random, compiled, simd
from metanneal_graphs.graph import Adjacency
from metanneal_graphs.quadratic.lanes import LaneTerms
from metanneal_graphs.quadratic.replicas import LaneStates, Replicas, random_lanes
from metanneal_graphs.quadratic.sweep import BLOCK
from metanneal_graphs.quadratic.thresholds import Thresholds, new_thresholds


class _LaneSweeps(NamedTuple):
    lanes: LaneStates
    order: np.ndarray
    thresholds: Thresholds
    is_gibbs: int

    def step(self, temperature: float, rng: Random) -> bool:
        lanes, thresholds = self.lanes, self.thresholds
        scale = thresholds.scale(temperature) * (1.0 if temperature else 0.0)
        shift = 0.0 if temperature else -thresholds.tiny  # At temperature 0, a flip must lower the energy.
        for at in range(len(self.order)):
            node: Any = np.int64(self.order[at])
            own = simd.load_wide(lanes.bits, node, 0)
            rise = lanes.rise(node, own)
            draws = thresholds.logistics() if self.is_gibbs else thresholds.exponentials()
            lanes.change(node, own, simd.if_above(rise, draws * scale + shift, own, -1 - own))
        return True


def lane_sweeps(terms: LaneTerms, order: np.ndarray, is_gibbs: bool, rng: np.random.Generator) -> Replicas:
    lanes = random_lanes(terms, rng)
    sweeps = _LaneSweeps(lanes, order, new_thresholds(terms, rng), int(is_gibbs))
    return Replicas(lanes, sweeps.step, terms.is_exact, 1)


def equivalent_order(couplings: Adjacency) -> np.ndarray:
    """An order with the same effect as 0, 1, 2..., since every two coupled variables keep their turns.

    Successive variables seldom wait for each other's flips, and have like degrees, which keeps branches predictable.
    """
    degrees = np.diff(couplings.starts)
    depths = np.zeros(len(degrees), np.int64)
    _find_depths(couplings, depths)
    return np.lexsort((degrees, depths, np.arange(len(degrees)) // BLOCK)).astype(np.uint32)


@compiled
def _find_depths(couplings: Adjacency, depths: np.ndarray) -> None:
    """For each variable, the longest chain of coupled ones that come before it."""
    for node in range(len(depths)):
        for edge in range(couplings.starts[node], couplings.starts[node + 1]):
            if couplings.neighbours[edge] < node:
                depths[node] = max(depths[node], depths[couplings.neighbours[edge]] + 1)
