"""The delta of a classification metric when one weight changes."""

from typing import NamedTuple

import numpy as np

from metanneal.parts import compiled, simd
from metanneal_synaptic.kernels.data import CHUNK
from metanneal_synaptic.kernels.metrics import CURRENT, TRIAL, TotalMetric, predicted_labels
from metanneal_synaptic.kernels.weight_delta.network_cache import NetworkCache
from metanneal_synaptic.kernels.wiring import Change


class CachedMetric(NamedTuple):
    """Propagates a change through the cached network, and scores the labels that result."""

    full: TotalMetric
    cache: NetworkCache
    costs: np.ndarray
    """The costs of the current state and of the last proposal."""

    def evaluate(self, state: np.ndarray, limit: float) -> float:
        return self.full.evaluate(state, limit)

    @compiled
    def refresh(self, state: np.ndarray) -> float:
        cache, labels = self.cache, self.full.labels
        cache.fill(self.full.forward, state)
        for at in range(0, labels.shape[1], simd.WIDTH):
            simd.store(labels, CURRENT, at, predicted_labels(cache.values, cache.wiring.first_output, at))
        self.costs[CURRENT] = self.cost_of_labels(CURRENT)
        return self.costs[CURRENT]

    def delta_weight(self, state: np.ndarray, change: Change) -> float:
        return self.propagate(change, TRIAL)

    def commit_weight(self, state: np.ndarray, change: Change) -> None:
        self.propagate(change, CURRENT)

    @compiled
    def propagate(self, change: Change, line: int) -> float:
        """Score a change if `line` is `TRIAL`. If it is `CURRENT`, commit the change that was last scored."""
        cache, labels, position = self.cache, self.full.labels, change[0]
        previous, step = cache.begin_change(change)
        for at in range(0, labels.shape[1], simd.WIDTH):
            simd.store(labels, line, at, simd.load(labels, CURRENT, at))
        for at in cache.blocks(int(cache.wiring.sources[position])):
            cache.propagate(position, step, at, line == CURRENT)
            simd.store(labels, line, at, predicted_labels(cache.trial, cache.wiring.first_output, 0))
        if line == TRIAL:
            cache.weights[position] = previous
        self.costs[line] = self.cost_of_labels(TRIAL) if line == TRIAL else self.costs[TRIAL]
        return self.costs[TRIAL] - self.costs[CURRENT]

    def cost_of_labels(self, line: int) -> float:
        metric, labels = self.full.metric, self.full.labels
        cost = metric.global_cost(labels, line)
        for start in range(0, labels.shape[1], CHUNK):
            cost += metric.chunk_cost(labels, line, start)
        return cost
