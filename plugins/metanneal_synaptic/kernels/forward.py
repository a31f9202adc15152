"""The full pass: a chunk of rows through every unit, in a scratch area that stays in the fastest cache."""

from typing import NamedTuple

import numpy as np

from metanneal.parts import compiled, unsigned
from metanneal_synaptic.kernels.data import CHUNK
from metanneal_synaptic.kernels.wiring import Wiring
from metanneal_synaptic.lanes import WIDTH, filled, load, store


class Scratch(NamedTuple):
    wiring: Wiring
    weights: np.ndarray
    sums: np.ndarray
    values: np.ndarray

    def take(self, state: np.ndarray) -> None:
        for index in range(len(self.weights)):
            self.weights[index] = state[index]

    def fetch(self, inputs: np.ndarray, start: int) -> None:
        for line in range(len(inputs)):
            for at in range(0, CHUNK, WIDTH):
                store(self.values, line, at, load(inputs, line, start + at))

    def add_up(self, node: int) -> None:
        wiring, values, sums = self.wiring, self.values, self.sums
        first = second = third = fourth = filled(0.0)
        for synapse in range(wiring.starts[unsigned(node)], wiring.starts[unsigned(node + 1)]):
            weight, source = filled(self.weights[unsigned(synapse)]), wiring.sources[unsigned(synapse)]
            first = first + weight * load(values, source, 0)
            second = second + weight * load(values, source, WIDTH)
            third = third + weight * load(values, source, 2 * WIDTH)
            fourth = fourth + weight * load(values, source, 3 * WIDTH)
        store(sums, node, 0, first)
        store(sums, node, WIDTH, second)
        store(sums, node, 2 * WIDTH, third)
        store(sums, node, 3 * WIDTH, fourth)

    def fire(self, node: int) -> None:
        for at in range(0, CHUNK, WIDTH):
            store(self.values, node, at, self.wiring.fire(node, load(self.sums, node, at), self.weights))


class ThroughLayers(NamedTuple):
    scratch: Scratch
    inputs: np.ndarray

    @compiled
    def run(self, start: int) -> np.ndarray:
        """Return each node's values for the chunk of rows from `start`."""
        scratch = self.scratch
        scratch.fetch(self.inputs, start)
        for node in range(scratch.wiring.first_unit, scratch.wiring.nodes):
            scratch.add_up(node)
            scratch.fire(node)
        return scratch.values


class ThroughGraph(NamedTuple):
    """All units fire at once, from the values of the tick before."""

    scratch: Scratch
    inputs: np.ndarray
    ticks: int

    @compiled
    def run(self, start: int) -> np.ndarray:
        self.scratch.fetch(self.inputs, start)
        self.forget()
        self.tick()
        return self.scratch.values

    def forget(self) -> None:
        for node in range(self.scratch.wiring.first_unit, self.scratch.wiring.nodes):
            for at in range(0, CHUNK, WIDTH):
                store(self.scratch.values, node, at, filled(0.0))

    def tick(self) -> None:
        scratch, wiring = self.scratch, self.scratch.wiring
        for _ in range(self.ticks):
            for node in range(wiring.first_unit, wiring.nodes):
                scratch.add_up(node)
            for node in range(wiring.first_unit, wiring.nodes):
                scratch.fire(node)


class ThroughTime(NamedTuple):
    """Each row starts from the values that the one before left, so only one lane does any work."""

    graph: ThroughGraph
    results: np.ndarray

    @compiled
    def run(self, start: int) -> np.ndarray:
        graph, values, wiring = self.graph, self.graph.scratch.values, self.graph.scratch.wiring
        if start == 0:
            graph.forget()
        for row in range(CHUNK):
            for line in range(wiring.first_unit):
                store(values, line, 0, filled(graph.inputs[line, start + row]))
            graph.tick()
            for node in range(wiring.first_output, wiring.nodes):
                self.results[node, row] = values[node, 0]
        return self.results
