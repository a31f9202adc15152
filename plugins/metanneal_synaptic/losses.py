"""Kernels of the costs that add up squares over rows and outputs."""

import math
from typing import Any, NamedTuple

import numpy as np

from metanneal.parts import compiled, unsigned
from metanneal_synaptic.activations import IDENTITY, TANH, activate, tanh
from metanneal_synaptic.cache import Cache, Change
from metanneal_synaptic.lanes import WIDTH, Lanes, filled, if_above, load, store, total
from metanneal_synaptic.rows import CHUNK


class Squares(NamedTuple):
    """With `hinged`, an output that is beyond its goal of -1 or 1 costs nothing."""

    goals: np.ndarray
    row_weights: np.ndarray
    hinged: int
    first_output: int

    def shortfall(self, output: int, at: int, values: Lanes) -> Lanes:
        goal = load(self.goals, output, at)
        if self.hinged:
            gap = 1.0 - goal * values
            return if_above(0.0, gap, 0.0, gap)
        return goal - values

    def of_rows(self, values: np.ndarray, offset: int, at: int) -> Lanes:
        """The loss of each row of the block at `at`, whose nodes' values are in `values` at `offset`."""
        loss = filled(0.0)
        for output in range(len(self.goals)):
            gap = self.shortfall(output, at, load(values, self.first_output + output, offset))
            loss = loss + gap * gap
        return loss


class SumOfSquares(NamedTuple):
    forward: Any
    scratch: Any
    squares: Squares

    @compiled
    def evaluate(self, state: np.ndarray, limit: float) -> float:
        squares, cost = self.squares, 0.0
        self.scratch.take(state)
        for start in range(0, squares.goals.shape[1], CHUNK):
            values, loss = self.forward.run(start), filled(0.0)
            for offset in range(0, CHUNK, WIDTH):
                at = start + offset
                loss = loss + squares.of_rows(values, offset, at) * load(squares.row_weights, 0, at)
            cost += total(loss)
            if cost > limit:
                return math.inf
        return cost


class CachedSquares(NamedTuple):
    """The weights of linear outputs, and of the units that feed them, take one tight pass over the rows."""

    in_full: SumOfSquares
    squares: Squares
    cache: Cache
    shortcut_from: int
    """The first node whose weights do."""
    by_row: np.ndarray
    """Three lines: each row's loss; and were the last change made, its loss and the unit's value."""
    fan_out: np.ndarray

    def evaluate(self, state: np.ndarray, limit: float) -> float:
        return self.in_full.evaluate(state, limit)

    @compiled
    def refresh(self, state: np.ndarray) -> float:
        self.cache.fill(self.in_full.forward, state)
        cost = 0.0
        for at in range(0, self.by_row.shape[1], WIDTH):
            loss = self.squares.of_rows(self.cache.values, at, at)
            store(self.by_row, 0, at, loss)
            cost += total(loss * load(self.squares.row_weights, 0, at))
        return cost

    @compiled
    def delta_weight(self, state: np.ndarray, change: Change) -> float:
        if not self.has_shortcut(change[0]):
            return self.ripple(change, False)
        source, unit, step = self.locate(change)
        if unit >= self.squares.first_output:
            return self.try_output(source, unit, step)
        self.gather_fan_out(unit)
        # Constant arguments let the compiler write the commonest cases without their branches.
        kind, outputs = self.cache.wiring.hidden_kind, len(self.fan_out)
        if kind == TANH and outputs == 1:
            return self.try_hidden(source, unit, step, TANH, 1)
        return self.try_hidden(source, unit, step, kind, outputs)

    @compiled
    def commit_weight(self, state: np.ndarray, change: Change) -> None:
        cache, by_row, first_output = self.cache, self.by_row, self.squares.first_output
        if not self.has_shortcut(change[0]):
            self.ripple(change, True)
            return
        source, unit, step = self.locate(change)
        cache.weights[unsigned(change[0])] = change[1]
        sums, values = cache.sums, cache.values
        for at in cache.blocks(source):
            shift = step * load(values, source, at)
            store(by_row, 0, at, load(by_row, 1, at))
            if unit >= first_output:
                store(values, unit, at, load(values, unit, at) + shift)
                continue
            fired = load(by_row, 2, at)
            difference = fired - load(values, unit, at)
            store(sums, unit, at, load(sums, unit, at) + shift)
            store(values, unit, at, fired)
            for output in range(len(self.fan_out)):
                node = first_output + output
                store(values, node, at, load(values, node, at) + self.fan_out[output] * difference)

    def has_shortcut(self, position: int) -> bool:
        wiring = self.cache.wiring
        return wiring.starts[unsigned(self.shortcut_from)] <= position < wiring.starts[unsigned(wiring.nodes)]

    def locate(self, change: Change) -> tuple[int, int, Lanes]:
        position, cache = unsigned(change[0]), self.cache
        step = filled(np.float32(change[1]) - cache.weights[position])
        return int(cache.wiring.sources[position]), int(cache.wiring.targets[position]), step

    def gather_fan_out(self, unit: int) -> None:
        cache = self.cache
        synapses = cache.synapses_from(unit)
        if len(synapses) < len(self.fan_out):
            self.fan_out[:] = 0
        for synapse in synapses:
            self.fan_out[unsigned(cache.wiring.targets[synapse] - self.squares.first_output)] = cache.weights[
                synapse
            ]

    def try_output(self, source: int, unit: int, step: Lanes) -> float:
        squares, values, rise = self.squares, self.cache.values, filled(0.0)
        output = unit - squares.first_output
        for at in self.cache.blocks(source):
            current = load(values, unit, at)
            before = squares.shortfall(output, at, current)
            after = squares.shortfall(output, at, current + step * load(values, source, at))
            growth = (after - before) * (after + before)
            store(self.by_row, 1, at, load(self.by_row, 0, at) + growth)
            rise = rise + growth * load(squares.row_weights, 0, at)
        return total(rise)

    def try_hidden(self, source: int, unit: int, step: Lanes, kind: int, outputs: int) -> float:
        cache, squares, rise = self.cache, self.squares, filled(0.0)
        sums, values, series_at = cache.sums, cache.values, cache.wiring.series_at(unit)
        for at in cache.blocks(source):
            moved = load(sums, unit, at) + step * load(values, source, at)
            fired = tanh(moved) if kind == TANH else activate(kind, moved, cache.weights, series_at)
            difference, loss = fired - load(values, unit, at), filled(0.0)
            for output in range(outputs):
                result = load(values, squares.first_output + output, at) + self.fan_out[output] * difference
                gap = squares.shortfall(output, at, result)
                loss = loss + gap * gap
            store(self.by_row, 1, at, loss)
            store(self.by_row, 2, at, fired)
            rise = rise + (loss - load(self.by_row, 0, at)) * load(squares.row_weights, 0, at)
        return total(rise)

    @compiled
    def ripple(self, change: Change, keep: bool) -> float:
        cache, squares, position, rise = self.cache, self.squares, change[0], filled(0.0)
        previous, step = cache.begin(change)
        for at in cache.blocks(int(cache.wiring.sources[position])):
            if cache.wiring.output_kind == IDENTITY:  # The shortcuts keep only the values of such outputs.
                for node in range(squares.first_output, cache.wiring.nodes):
                    store(cache.sums, node, at, load(cache.values, node, at))
            cache.ripple(position, step, at, keep)
            loss = squares.of_rows(cache.trial, 0, at)
            rise = rise + (loss - load(self.by_row, 0, at)) * load(squares.row_weights, 0, at)
            if keep:
                store(self.by_row, 0, at, loss)
        if not keep:
            cache.weights[position] = previous
        return total(rise)
