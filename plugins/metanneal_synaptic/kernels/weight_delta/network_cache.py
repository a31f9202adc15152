"""Caches every unit's weighted sum and value on every row, so that changing one weight needs no full pass."""

from typing import NamedTuple

import numpy as np

from metanneal.parts import simd, unsigned
from metanneal_synaptic.kernels.data import CHUNK, Rows
from metanneal_synaptic.kernels.forward import LayeredPass
from metanneal_synaptic.kernels.wiring import Change, Wiring


class NetworkCache(NamedTuple):
    wiring: Wiring
    rows: Rows
    weights: np.ndarray
    sums: np.ndarray
    values: np.ndarray
    outgoing: np.ndarray
    """The synapses' positions, sorted by source node."""
    outgoing_starts: np.ndarray
    affected: np.ndarray
    """The nodes that the change affects, in order, terminated by -1."""
    sum_changes: np.ndarray
    """The pending change in each node's sum, on one block of rows."""
    trial: np.ndarray
    """The affected nodes' values after the change, on one block of rows."""

    def fill(self, forward: LayeredPass, state: np.ndarray) -> None:
        forward.scratch.load_weights(state)
        for index in range(len(state)):
            self.weights[index] = state[index]
        for start in range(0, self.values.shape[1], CHUNK):
            values = forward.run(start)
            for node in range(self.wiring.nodes):
                for at in range(0, CHUNK, simd.WIDTH):
                    simd.store(self.sums, node, start + at, simd.load(forward.scratch.sums, node, at))
                    simd.store(self.values, node, start + at, simd.load(values, node, at))

    def blocks(self, source: int) -> np.ndarray:
        """The blocks of rows that a weight from `source` can affect."""
        line, starts = source if source < self.wiring.first_unit else 0, self.rows.block_starts
        return self.rows.blocks[starts[unsigned(line)] : starts[unsigned(line + 1)]]

    def synapses_from(self, node: int) -> np.ndarray:
        return self.outgoing[self.outgoing_starts[unsigned(node)] : self.outgoing_starts[unsigned(node + 1)]]

    def begin_change(self, change: Change) -> tuple[float, float]:
        """Set the new weight and list the affected nodes, in preparation for `propagate`.

        Return the old weight and the step: the target's sum changes by the step times the source's value.
        The step is 0 for a power-series coefficient.
        """
        position, wiring = change[0], self.wiring
        unit, count = int(wiring.targets[position]), 0
        first_downstream = wiring.first_output
        for synapse in self.synapses_from(unit):
            first_downstream = min(first_downstream, int(wiring.targets[synapse]))
        if unit < wiring.first_output:
            self.affected[0], count = unit, 1
        for node in range(first_downstream, wiring.nodes):
            self.affected[count] = node
            count += 1
        self.affected[count] = -1
        previous = float(self.weights[position])
        self.weights[position] = change[1]
        is_synapse = position < wiring.starts[wiring.nodes]
        return previous, (self.weights[position] - previous) * is_synapse

    def propagate(self, position: int, step: float, at: int, commit: bool) -> None:
        """Recompute the affected nodes on one block of rows, into `trial` and, with `commit`, the cache."""
        wiring, sum_changes = self.wiring, self.sum_changes
        simd.store(
            sum_changes,
            wiring.targets[position],
            0,
            step * simd.load(self.values, wiring.sources[position], at),
        )
        for node in self.affected:
            if node < 0:
                break
            sums = simd.load(self.sums, node, at) + simd.load(sum_changes, node, 0)
            values = wiring.fire(node, sums, self.weights)
            difference = values - simd.load(self.values, node, at)
            simd.store(sum_changes, node, 0, simd.filled(0.0))
            simd.store(self.trial, node, 0, values)
            for synapse in self.synapses_from(node):
                target = wiring.targets[synapse]
                simd.store(
                    sum_changes,
                    target,
                    0,
                    simd.load(sum_changes, target, 0) + self.weights[synapse] * difference,
                )
            if commit:
                simd.store(self.sums, node, at, sums)
                simd.store(self.values, node, at, values)


def new_network_cache(wiring: Wiring, rows: Rows) -> NetworkCache:
    nodes, length = wiring.nodes, rows.inputs.shape[1]
    sources = wiring.sources[: wiring.starts[-1]]
    outgoing = np.argsort(sources, kind="stable")
    return NetworkCache(
        wiring=wiring,
        rows=rows,
        weights=np.zeros(len(wiring.sources), np.float32),
        sums=simd.aligned_zeros(nodes, length),
        values=simd.aligned_zeros(nodes, length),
        outgoing=outgoing.astype(np.uint32),
        outgoing_starts=np.searchsorted(sources[outgoing], np.arange(nodes + 1)),
        affected=np.zeros(nodes + 1, np.int64),
        sum_changes=simd.aligned_zeros(nodes, simd.WIDTH),
        trial=simd.aligned_zeros(nodes, simd.WIDTH),
    )
