"""The delta of a classification metric when one weight changes."""

from typing import NamedTuple

import numpy as np

from metanneal.parts import compiled
from metanneal_synaptic.kernels.data import CHUNK
from metanneal_synaptic.kernels.metrics import CURRENT, TRIAL, Judged, decide
from metanneal_synaptic.kernels.weight_delta.network_cache import Cache
from metanneal_synaptic.kernels.wiring import Change
from metanneal_synaptic.lanes import WIDTH, load, store


class CachedJudged(NamedTuple):
    in_full: Judged
    cache: Cache
    costs: np.ndarray
    """Of the current state and of the last change."""

    def evaluate(self, state: np.ndarray, limit: float) -> float:
        return self.in_full.evaluate(state, limit)

    @compiled
    def refresh(self, state: np.ndarray) -> float:
        cache, labels = self.cache, self.in_full.labels
        cache.fill(self.in_full.forward, state)
        for at in range(0, labels.shape[1], WIDTH):
            store(labels, CURRENT, at, decide(cache.values, cache.wiring.first_output, at))
        self.costs[CURRENT] = self.verdict(CURRENT)
        return self.costs[CURRENT]

    def delta_weight(self, state: np.ndarray, change: Change) -> float:
        return self.ripple(change, TRIAL)

    def commit_weight(self, state: np.ndarray, change: Change) -> None:
        self.ripple(change, CURRENT)

    @compiled
    def ripple(self, change: Change, line: int) -> float:
        cache, labels, position = self.cache, self.in_full.labels, change[0]
        previous, step = cache.begin(change)
        for at in range(0, labels.shape[1], WIDTH):
            store(labels, line, at, load(labels, CURRENT, at))
        for at in cache.blocks(int(cache.wiring.sources[position])):
            cache.ripple(position, step, at, line == CURRENT)
            store(labels, line, at, decide(cache.trial, cache.wiring.first_output, 0))
        if line == TRIAL:
            cache.weights[position] = previous
        self.costs[line] = self.verdict(TRIAL) if line == TRIAL else self.costs[TRIAL]
        return self.costs[TRIAL] - self.costs[CURRENT]

    def verdict(self, line: int) -> float:
        judge, labels = self.in_full.judge, self.in_full.labels
        cost = judge.final(labels, line)
        for start in range(0, labels.shape[1], CHUNK):
            cost += judge.running(labels, line, start)
        return cost
