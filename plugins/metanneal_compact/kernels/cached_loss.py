"""The cost's kernel. It keeps every unit's values on every row, so that a change of weights is cheap to score."""

from typing import NamedTuple

import numpy as np

from metanneal.parts import compiled, simd
from metanneal_compact.kernels import layout
from metanneal_compact.kernels.forward import Forward
from metanneal_compact.kernels.layout import HEADER, OUTPUTS
from metanneal_compact.kernels.losses import Loss, larger
from metanneal_compact.kernels.size import Sizes

Change = tuple[int, int, float, int, float]
"""A row of the state, and two of its columns, each with the amount to add."""
CURRENT, PROPOSED = range(2)


def add_change(state: np.ndarray, change: Change, sign: float) -> None:
    row, first, first_step, second, second_step = change
    state[row, first] += sign * first_step
    state[row, second] += sign * second_step


class CachedLoss(NamedTuple):
    cache: Forward
    scratch: Forward
    loss: Loss
    sizes: Sizes
    ridge: float
    charge_per_bit: float
    charge_per_product: float
    charge_per_threshold: float
    losses: np.ndarray

    def penalty(self, state: np.ndarray) -> float:
        products = layout.term_count(state) - layout.input_count(state)
        charges = self.charge_per_bit * self.sizes.bits(state) + self.charge_per_product * products
        for term in range(1, layout.term_count(state) + 1):
            charges += self.charge_per_threshold * layout.is_threshold(state, term)
        return self.ridge * layout.path_norm(state) + charges

    @compiled
    def total_loss(self, state: np.ndarray, forward: Forward) -> float:
        total = 0.0
        for block in range(len(self.loss.weights)):
            slot = block % len(forward.outputs)
            forward.run(state, block, slot)
            total += self.loss.of_block(block, forward.outputs[slot], layout.gain_of(state))
        return total

    def evaluate(self, state: np.ndarray) -> float:
        return self.total_loss(state, self.scratch) + self.penalty(state)

    def refresh(self, state: np.ndarray) -> float:
        self.losses[CURRENT] = self.total_loss(state, self.cache)
        return self.losses[CURRENT] + self.penalty(state)

    def delta_weights(self, state: np.ndarray, change: Change) -> float:
        self.losses[PROPOSED] = self.loss_after(state, change, 0)
        before = _norm_near(state, change)
        add_change(state, change, 1.0)
        after = _norm_near(state, change)
        add_change(state, change, -1.0)
        return self.losses[PROPOSED] - self.losses[CURRENT] + self.ridge * (after - before)

    def commit_weights(self, state: np.ndarray, change: Change) -> None:
        self.loss_after(state, change, 1)
        self.losses[CURRENT] = self.losses[PROPOSED]

    @compiled
    def loss_after(self, state: np.ndarray, change: Change, commits: int) -> float:
        """Return the loss that a change would give, or else make the change in the cache."""
        row, total = change[0], 0.0
        gain = layout.gain_of(state) * (2.0 ** change[2] if row == HEADER else 1.0)
        for block in range(len(self.loss.weights)):
            outputs = self.cache.outputs[block] if commits or row == HEADER else self.scratch.outputs[0]
            if row >= layout.first_unit(state):
                self.change_unit(state, change, block, outputs, commits)
            elif row != HEADER:
                self.change_output(state, change, block, outputs)
            if not commits:
                total += self.loss.of_block(block, outputs, gain)
        return total

    def change_unit(
        self, state: np.ndarray, change: Change, block: int, outputs: np.ndarray, commits: int
    ) -> None:
        cache, unit = self.cache, 1 + change[0] - layout.first_unit(state)
        terms, sums, hidden = cache.terms[block], cache.sums[block], cache.hidden[block]
        before = cache.outputs[block]
        for at in range(0, sums.shape[1], simd.WIDTH):
            total = simd.load(sums, unit, at) + _added(terms, change, at)
            rise = larger(total, 0.0) - simd.load(hidden, unit, at)
            if commits:
                simd.store(sums, unit, at, total)
                simd.store(hidden, unit, at, larger(total, 0.0))
            for line in range(len(outputs)):
                simd.store(
                    outputs, line, at, simd.load(before, line, at) + state[OUTPUTS + line, unit] * rise
                )

    def change_output(self, state: np.ndarray, change: Change, block: int, outputs: np.ndarray) -> None:
        cache, output, before = self.cache, change[0] - OUTPUTS, self.cache.outputs[block]
        sources = cache.hidden[block] if layout.unit_count(state) else cache.terms[block]
        for at in range(0, outputs.shape[1], simd.WIDTH):
            for line in range(len(outputs)):
                simd.store(outputs, line, at, simd.load(before, line, at))
            simd.store(outputs, output, at, simd.load(outputs, output, at) + _added(sources, change, at))


def _added(sources: np.ndarray, change: Change, at: int) -> simd.Vector:
    return change[2] * simd.load(sources, change[1], at) + change[4] * simd.load(sources, change[3], at)


def _norm_near(state: np.ndarray, change: Change) -> float:
    """The part of the path norm that a change can affect."""
    row, total = change[0], 0.0
    if row == HEADER:
        return layout.path_norm(state)
    if row >= layout.first_layer(state):
        return layout.incoming_norm(state, row) * layout.outgoing_norm(state, row) * layout.gain_of(state)
    for unit in (change[1], change[3] if change[3] != change[1] else 0):
        if unit:
            row = layout.first_unit(state) + unit - 1
            total += layout.incoming_norm(state, row) * layout.outgoing_norm(state, row)
    return total * layout.gain_of(state)
