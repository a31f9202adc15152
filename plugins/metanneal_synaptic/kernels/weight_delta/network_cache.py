"""Every unit's sum and value on every row, so that a change of one weight needs no full pass."""

from typing import NamedTuple

import numpy as np

from metanneal.parts import unsigned
from metanneal_synaptic.kernels.data import CHUNK, Rows
from metanneal_synaptic.kernels.forward import ThroughLayers
from metanneal_synaptic.kernels.wiring import Change, Wiring
from metanneal_synaptic.lanes import WIDTH, aligned_zeros, filled, load, store


class Cache(NamedTuple):
    wiring: Wiring
    rows: Rows
    weights: np.ndarray
    sums: np.ndarray
    values: np.ndarray
    outgoing: np.ndarray
    """The synapses, sorted by source."""
    outgoing_starts: np.ndarray
    reached: np.ndarray
    """The nodes that a change reaches, in order; then -1."""
    shifts: np.ndarray
    trial: np.ndarray
    """The reached nodes' values on one block of rows, were the change made."""

    def fill(self, forward: ThroughLayers, state: np.ndarray) -> None:
        forward.scratch.take(state)
        for index in range(len(state)):
            self.weights[index] = state[index]
        for start in range(0, self.values.shape[1], CHUNK):
            values = forward.run(start)
            for node in range(self.wiring.nodes):
                for at in range(0, CHUNK, WIDTH):
                    store(self.sums, node, start + at, load(forward.scratch.sums, node, at))
                    store(self.values, node, start + at, load(values, node, at))

    def blocks(self, source: int) -> np.ndarray:
        """The blocks of rows on which a weight from `source` has any effect."""
        line, starts = source if source < self.wiring.first_unit else 0, self.rows.block_starts
        return self.rows.blocks[starts[unsigned(line)] : starts[unsigned(line + 1)]]

    def synapses_from(self, node: int) -> np.ndarray:
        return self.outgoing[self.outgoing_starts[unsigned(node)] : self.outgoing_starts[unsigned(node + 1)]]

    def begin(self, change: Change) -> tuple[float, float]:
        """Put a weight in place for `ripple`. Return the old one, and by how much of its source it shifts a sum."""
        position, wiring = change[0], self.wiring
        unit, count = int(wiring.targets[position]), 0
        first_after = wiring.first_output
        for synapse in self.synapses_from(unit):
            first_after = min(first_after, int(wiring.targets[synapse]))
        if unit < wiring.first_output:
            self.reached[0], count = unit, 1
        for node in range(first_after, wiring.nodes):
            self.reached[count] = node
            count += 1
        self.reached[count] = -1
        previous = float(self.weights[position])
        self.weights[position] = change[1]
        is_synapse = position < wiring.starts[wiring.nodes]
        return previous, (self.weights[position] - previous) * is_synapse

    def ripple(self, position: int, step: float, at: int, keep: bool) -> None:
        """Carry the change through the units after it, for one block of rows."""
        wiring, shifts = self.wiring, self.shifts
        store(shifts, wiring.targets[position], 0, step * load(self.values, wiring.sources[position], at))
        for node in self.reached:
            if node < 0:
                break
            sums = load(self.sums, node, at) + load(shifts, node, 0)
            values = wiring.fire(node, sums, self.weights)
            difference = values - load(self.values, node, at)
            store(shifts, node, 0, filled(0.0))
            store(self.trial, node, 0, values)
            for synapse in self.synapses_from(node):
                target = wiring.targets[synapse]
                store(shifts, target, 0, load(shifts, target, 0) + self.weights[synapse] * difference)
            if keep:
                store(self.sums, node, at, sums)
                store(self.values, node, at, values)


def new_cache(wiring: Wiring, rows: Rows) -> Cache:
    nodes, length = wiring.nodes, rows.inputs.shape[1]
    sources = wiring.sources[: wiring.starts[-1]]
    outgoing = np.argsort(sources, kind="stable")
    return Cache(
        wiring=wiring,
        rows=rows,
        weights=np.zeros(len(wiring.sources), np.float32),
        sums=aligned_zeros(nodes, length),
        values=aligned_zeros(nodes, length),
        outgoing=outgoing.astype(np.uint32),
        outgoing_starts=np.searchsorted(sources[outgoing], np.arange(nodes + 1)),
        reached=np.zeros(nodes + 1, np.int64),
        shifts=aligned_zeros(nodes, WIDTH),
        trial=aligned_zeros(nodes, WIDTH),
    )
