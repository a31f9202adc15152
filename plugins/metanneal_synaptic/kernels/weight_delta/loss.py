"""What one weight does to a sum of losses, by the shortest way that its place in the network allows."""

from typing import Any, NamedTuple

import numpy as np

from metanneal.parts import compiled, unsigned
from metanneal_synaptic.kernels.activations import IDENTITY
from metanneal_synaptic.kernels.losses import HINGE, SIXTH, Loss, TotalLoss, hinge, sixth, square
from metanneal_synaptic.kernels.weight_delta.network_cache import Cache
from metanneal_synaptic.kernels.weight_delta.unit_cache import Visit
from metanneal_synaptic.kernels.wiring import Change
from metanneal_synaptic.lanes import WIDTH, Lanes, filled, load, store, total


class CachedLoss(NamedTuple):
    in_full: TotalLoss
    loss: Loss
    cache: Cache
    visit: Visit
    shortcut_from: int
    """From this node on, units are linear outputs or feed only those, so a weight takes one tight pass."""

    def evaluate(self, state: np.ndarray, limit: float) -> float:
        return self.in_full.evaluate(state, limit)

    @compiled
    def refresh(self, state: np.ndarray) -> float:
        self.visit.forget()
        self.cache.fill(self.in_full.forward, state)
        cost = 0.0
        for at in range(0, self.cache.values.shape[1], WIDTH):
            cost += total(self.loss.of_rows(self.cache.values, at, at))
        return cost

    @compiled
    def delta_weight(self, state: np.ndarray, change: Change) -> float:
        if not self.has_shortcut(change[0]):
            return self.ripple(change, False)
        source, unit, step = self.locate(change)
        if unit < self.loss.first_output:
            self.visit.turn_to(unit)
            return self.visit.rise(source, unit, step)
        self.visit.end()
        if self.loss.shape == SIXTH:
            return self.try_output(source, unit, step, sixth)
        if self.loss.shape == HINGE:
            return self.try_output(source, unit, step, hinge)
        return self.try_output(source, unit, step, square)

    @compiled
    def commit_weight(self, state: np.ndarray, change: Change) -> None:
        if not self.has_shortcut(change[0]):
            self.ripple(change, True)
            return
        cache, values = self.cache, self.cache.values
        source, unit, step = self.locate(change)
        cache.weights[unsigned(change[0])] = change[1]
        if unit < self.loss.first_output:
            self.visit.commit(source, unit, step)
            return
        for at in cache.blocks(source):
            store(values, unit, at, load(values, unit, at) + step * load(values, source, at))

    def has_shortcut(self, position: int) -> bool:
        wiring = self.cache.wiring
        return wiring.starts[unsigned(self.shortcut_from)] <= position < wiring.starts[unsigned(wiring.nodes)]

    def locate(self, change: Change) -> tuple[int, int, Lanes]:
        position, cache = unsigned(change[0]), self.cache
        step = filled(np.float32(change[1]) - cache.weights[position])
        return int(cache.wiring.sources[position]), int(cache.wiring.targets[position]), step

    def try_output(self, source: int, unit: int, step: Lanes, loss_of: Any) -> float:
        loss, values, rise = self.loss, self.cache.values, filled(0.0)
        for at in self.cache.blocks(source):
            goal, current = load(loss.goals, unit - loss.first_output, at), load(values, unit, at)
            growth = loss_of(goal, current + step * load(values, source, at)) - loss_of(goal, current)
            rise = rise + growth * load(loss.row_weights, 0, at)
        return total(rise)

    @compiled
    def ripple(self, change: Change, keep: bool) -> float:
        cache, loss, position, rise = self.cache, self.loss, change[0], filled(0.0)
        self.visit.end()
        previous, step = cache.begin(change)
        for at in cache.blocks(int(cache.wiring.sources[position])):
            if cache.wiring.output_kind == IDENTITY:  # The shortcuts keep only the values of such outputs.
                for node in range(loss.first_output, cache.wiring.nodes):
                    store(cache.sums, node, at, load(cache.values, node, at))
            before = loss.of_rows(cache.values, at, at)
            cache.ripple(position, step, at, keep)
            rise = rise + (loss.of_rows(cache.trial, 0, at) - before)
        if not keep:
            cache.weights[position] = previous
        return total(rise)
