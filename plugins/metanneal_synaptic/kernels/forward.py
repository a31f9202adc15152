"""The forward pass, one chunk of rows at a time, in buffers that are small enough to stay in the L1 cache."""

from typing import NamedTuple

import numpy as np

from metanneal.parts import compiled, simd, unsigned
from metanneal_synaptic.kernels.activations import TANH, tanh
from metanneal_synaptic.kernels.data import CHUNK
from metanneal_synaptic.kernels.wiring import Wiring

Chunk = tuple[simd.Vector, simd.Vector, simd.Vector, simd.Vector]


class Scratch(NamedTuple):
    """The weights in float32, and each node's weighted sums and values on one chunk of rows."""

    wiring: Wiring
    weights: np.ndarray
    sums: np.ndarray
    values: np.ndarray

    def load_weights(self, state: np.ndarray) -> None:
        for index in range(len(self.weights)):
            self.weights[index] = state[index]

    def load_inputs(self, inputs: np.ndarray, start: int) -> None:
        for line in range(len(inputs)):
            for at in range(0, CHUNK, simd.WIDTH):
                simd.store(self.values, line, at, simd.load(inputs, line, start + at))

    def compute_sums(self, node: int) -> Chunk:
        weights, sources, starts = self.weights, self.wiring.sources, self.wiring.starts
        start, end, zero = starts[unsigned(node)], starts[unsigned(node + 1)], simd.filled(0.0)
        sums = zero, zero, zero, zero
        # In a full layer the sources after the bias are consecutive, and need no lookup.
        if end - start > 1 and sources[unsigned(end - 1)] - sources[unsigned(start + 1)] == end - start - 2:
            sums = self.plus(sums, weights[unsigned(start)], sources[unsigned(start)])
            first = sources[unsigned(start + 1)]
            for offset in range(end - start - 1):
                sums = self.plus(sums, weights[unsigned(start + 1 + offset)], first + offset)
        else:
            for synapse in range(start, end):
                sums = self.plus(sums, weights[unsigned(synapse)], sources[unsigned(synapse)])
        for block in range(4):
            simd.store(self.sums, node, block * simd.WIDTH, sums[block])
        return sums

    def plus(self, sums: Chunk, weight: float, source: int) -> Chunk:
        values, factor, at = self.values, simd.filled(weight), source * CHUNK
        return (
            sums[0] + factor * simd.load(values, 0, at),
            sums[1] + factor * simd.load(values, 0, at + simd.WIDTH),
            sums[2] + factor * simd.load(values, 0, at + 2 * simd.WIDTH),
            sums[3] + factor * simd.load(values, 0, at + 3 * simd.WIDTH),
        )

    def fire(self, node: int) -> None:
        for at in range(0, CHUNK, simd.WIDTH):
            simd.store(
                self.values, node, at, self.wiring.fire(node, simd.load(self.sums, node, at), self.weights)
            )

    def compute(self, node: int) -> None:
        """Sum and fire. With tanh the sums stay in registers, and the activation is chosen only once."""
        sums = self.compute_sums(node)
        if self.wiring.kind_of(node) == TANH:
            for block in range(4):
                simd.store(self.values, node, block * simd.WIDTH, tanh(sums[block]))
        else:
            self.fire(node)


class LayeredPass(NamedTuple):
    """The forward pass of a feed-forward network."""

    scratch: Scratch
    inputs: np.ndarray

    @compiled
    def run(self, start: int) -> np.ndarray:
        """Return each node's values on the chunk of rows that begins at `start`."""
        scratch = self.scratch
        scratch.load_inputs(self.inputs, start)
        for node in range(scratch.wiring.first_unit, scratch.wiring.nodes):
            scratch.compute(node)
        return scratch.values


class GraphPass(NamedTuple):
    """The forward pass of a graph. On each tick all units fire at once, from the previous tick's values."""

    scratch: Scratch
    inputs: np.ndarray
    ticks: int

    @compiled
    def run(self, start: int) -> np.ndarray:
        self.scratch.load_inputs(self.inputs, start)
        self.zero_units()
        self.run_ticks()
        return self.scratch.values

    def zero_units(self) -> None:
        for node in range(self.scratch.wiring.first_unit, self.scratch.wiring.nodes):
            for at in range(0, CHUNK, simd.WIDTH):
                simd.store(self.scratch.values, node, at, simd.filled(0.0))

    def run_ticks(self) -> None:
        scratch, wiring = self.scratch, self.scratch.wiring
        for _ in range(self.ticks):
            for node in range(wiring.first_unit, wiring.nodes):
                scratch.compute_sums(node)
            for node in range(wiring.first_unit, wiring.nodes):
                scratch.fire(node)


class TimeSeriesPass(NamedTuple):
    """The forward pass of a graph whose units keep their values from one row to the next.

    Rows must be processed in sequence, so only one SIMD lane does useful work.
    """

    graph: GraphPass
    results: np.ndarray

    @compiled
    def run(self, start: int) -> np.ndarray:
        graph, values, wiring = self.graph, self.graph.scratch.values, self.graph.scratch.wiring
        if start == 0:
            graph.zero_units()
        for row in range(CHUNK):
            for line in range(wiring.first_unit):
                simd.store(values, line, 0, simd.filled(graph.inputs[line, start + row]))
            graph.run_ticks()
            for node in range(wiring.first_output, wiring.nodes):
                self.results[node, row] = values[node, 0]
        return self.results
