"""Sweeps of 64 reads at once, which visit the variables in turn."""

from typing import NamedTuple

import numpy as np

from metanneal.parts import Random, compiled, simd, unsigned
from metanneal_graphs.graph import Adjacency
from metanneal_graphs.quadratic.lanes import LaneTerms
from metanneal_graphs.quadratic.replicas import LaneStates, Replicas, random_lanes
from metanneal_graphs.quadratic.sweep import BLOCK
from metanneal_graphs.quadratic.thresholds import (
    SPARSE_STEPS,
    SparseThresholds,
    Thresholds,
    new_thresholds,
    sparse_thresholds,
)


class _LaneSweeps(NamedTuple):
    lanes: LaneStates
    order: np.ndarray
    thresholds: Thresholds
    sparse: SparseThresholds
    is_gibbs: int

    def step(self, temperature: float, rng: Random) -> bool:
        if not self.is_gibbs and self.sparse.pay_at(temperature):
            self.sweep_cold(temperature)
        else:
            self.sweep(temperature)
        return True

    def sweep(self, temperature: float) -> None:
        thresholds = self.thresholds
        scale = thresholds.scale(temperature) * (1.0 if temperature else 0.0)
        shift = 0.0 if temperature else -thresholds.tiny  # At temperature 0, a flip must lower the energy.
        for at in range(len(self.order)):
            draws = thresholds.logistics() if self.is_gibbs else thresholds.exponentials()
            self.lanes.flip(self.order[at], draws * scale + shift)

    def sweep_cold(self, temperature: float) -> None:
        for first in range(0, len(self.order), SPARSE_STEPS):
            self.sparse.renew(temperature)
            for row in range(min(SPARSE_STEPS, len(self.order) - first)):
                self.lanes.flip(self.order[unsigned(first + row)], simd.load_wide(self.sparse.rows, row, 0))


def lane_sweeps(terms: LaneTerms, order: np.ndarray, is_gibbs: bool, rng: np.random.Generator) -> Replicas:
    lanes, thresholds = random_lanes(terms, rng), new_thresholds(terms, rng)
    sweeps = _LaneSweeps(lanes, order, thresholds, sparse_thresholds(thresholds, terms), int(is_gibbs))
    return Replicas(lanes, sweeps.step, terms.is_exact, 1)


def equivalent_order(couplings: Adjacency) -> np.ndarray:
    """An order with the same effect as 0, 1, 2..., since every two coupled variables keep their turns.

    Successive variables seldom wait for each other's flips, and have like degrees, which keeps branches predictable.
    """
    degrees = np.diff(couplings.starts)
    depths = np.zeros(len(degrees), np.int64)
    _find_depths(couplings, depths)
    return np.lexsort((degrees, depths, np.arange(len(degrees)) // BLOCK))


@compiled
def _find_depths(couplings: Adjacency, depths: np.ndarray) -> None:
    """For each variable, the longest chain of coupled ones that come before it."""
    for node in range(len(depths)):
        for edge in range(couplings.starts[node], couplings.starts[node + 1]):
            if couplings.neighbours[edge] < node:
                depths[node] = max(depths[node], depths[couplings.neighbours[edge]] + 1)
