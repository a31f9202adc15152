"""The delta of a loss when one weight changes.

With linear outputs there are two fast paths. An output's weight needs only that output, and a weight of the last
hidden layer uses `unit_cache`. Any other change is propagated through `network_cache`.
"""

from typing import Any, NamedTuple

import numpy as np

from metanneal.parts import compiled, simd, unsigned
from metanneal_synaptic.kernels.activations import IDENTITY
from metanneal_synaptic.kernels.losses import HINGE, SIXTH, Loss, TotalLoss, hinge, sixth, square
from metanneal_synaptic.kernels.weight_delta.network_cache import NetworkCache
from metanneal_synaptic.kernels.weight_delta.unit_cache import UnitCache
from metanneal_synaptic.kernels.wiring import Change


class CachedLoss(NamedTuple):
    full: TotalLoss
    loss: Loss
    cache: NetworkCache
    unit_cache: UnitCache
    first_fast_unit: int
    """Units from this one on are linear outputs, or feed only those, so their weights have a fast path."""

    def evaluate(self, state: np.ndarray, limit: float) -> float:
        return self.full.evaluate(state, limit)

    @compiled
    def refresh(self, state: np.ndarray) -> float:
        self.unit_cache.discard()
        self.cache.fill(self.full.forward, state)
        cost = 0.0
        for at in range(0, self.cache.values.shape[1], simd.WIDTH):
            cost += simd.total(self.loss.of_block(self.cache.values, at, at))
        return cost

    @compiled
    def delta_weight(self, state: np.ndarray, change: Change) -> float:
        if not self.has_fast_path(change[0]):
            return self.propagate(change, False)
        source, unit, step = self.decode_change(change)
        if unit < self.loss.first_output:
            self.unit_cache.select_unit(unit)
            return self.unit_cache.loss_delta(source, unit, step)
        self.unit_cache.flush()
        if self.loss.kind == SIXTH:
            return self.output_delta(source, unit, step, sixth)
        if self.loss.kind == HINGE:
            return self.output_delta(source, unit, step, hinge)
        return self.output_delta(source, unit, step, square)

    @compiled
    def commit_weight(self, state: np.ndarray, change: Change) -> None:
        if not self.has_fast_path(change[0]):
            self.propagate(change, True)
            return
        cache, values = self.cache, self.cache.values
        source, unit, step = self.decode_change(change)
        cache.weights[unsigned(change[0])] = change[1]
        if unit < self.loss.first_output:
            self.unit_cache.commit(source, unit, step)
            return
        for at in cache.blocks(source):
            simd.store(values, unit, at, simd.load(values, unit, at) + step * simd.load(values, source, at))

    def has_fast_path(self, position: int) -> bool:
        wiring = self.cache.wiring
        return (
            wiring.starts[unsigned(self.first_fast_unit)] <= position < wiring.starts[unsigned(wiring.nodes)]
        )

    def decode_change(self, change: Change) -> tuple[int, int, simd.Vector]:
        """Return the weight's source node, its target unit, and the amount by which it changes."""
        position, cache = unsigned(change[0]), self.cache
        step = simd.filled(np.float32(change[1]) - cache.weights[position])
        return int(cache.wiring.sources[position]), int(cache.wiring.targets[position]), step

    def output_delta(self, source: int, unit: int, step: simd.Vector, loss_of: Any) -> float:
        """The delta for a weight of a linear output."""
        loss, values, delta = self.loss, self.cache.values, simd.filled(0.0)
        for at in self.cache.blocks(source):
            target, current = (
                simd.load(loss.targets, unit - loss.first_output, at),
                simd.load(values, unit, at),
            )
            row_deltas = loss_of(target, current + step * simd.load(values, source, at)) - loss_of(
                target, current
            )
            delta = delta + row_deltas * simd.load(loss.row_weights, 0, at)
        return simd.total(delta)

    @compiled
    def propagate(self, change: Change, commit: bool) -> float:
        """The delta for any weight. With `commit`, the change is also stored in the cache."""
        cache, loss, position, delta = self.cache, self.loss, change[0], simd.filled(0.0)
        self.unit_cache.flush()
        previous, step = cache.begin_change(change)
        for at in cache.blocks(int(cache.wiring.sources[position])):
            # The fast paths update the values of linear outputs, but not their sums.
            if cache.wiring.output_kind == IDENTITY:
                for node in range(loss.first_output, cache.wiring.nodes):
                    simd.store(cache.sums, node, at, simd.load(cache.values, node, at))
            before = loss.of_block(cache.values, at, at)
            cache.propagate(position, step, at, commit)
            delta = delta + (loss.of_block(cache.trial, 0, at) - before)
        if not commit:
            cache.weights[position] = previous
        return simd.total(delta)
