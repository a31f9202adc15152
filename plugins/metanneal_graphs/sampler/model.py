"""A dimod model as arrays: the QUBO to anneal, and the energies of its states."""

from typing import Any

import dimod
import numpy as np
from scipy.sparse import csr_array

from metanneal_graphs.graph import Edges
from metanneal_graphs.quadratic.costs import Qubo


class _UnscaledQubo(Qubo):
    """The user's temperatures apply to the weights as they are, however huge some may be."""

    @property
    def annealed_edges(self) -> Edges:
        return self.edges


class Model:
    def __init__(self, bqm: Any, labels: list[Any]) -> None:
        linear, (self.tails, self.heads, weights), offset = bqm.to_numpy_vectors(labels)
        self.linear, self.weights, self.offset = linear.astype(float), weights.astype(float), float(offset)
        self.labels, self.is_spin = labels, bqm.vartype is dimod.SPIN
        self.couplings = csr_array((self.weights, (self.tails, self.heads)), shape=(len(labels),) * 2)

    def as_qubo(self) -> Qubo:
        linear, weights, size = self.linear, self.weights, len(self.labels)
        if self.is_spin:  # A spin is twice its bit, less 1.
            linear = 2 * (
                linear - np.bincount(self.tails, weights, size) - np.bincount(self.heads, weights, size)
            )
            weights = 4 * weights
        tails, heads = (
            np.append(ends, np.arange(size)).astype(np.int64) for ends in (self.tails, self.heads)
        )
        return _UnscaledQubo(Edges(size, tails, heads, np.append(weights, linear), True, self.labels))

    def samples(self, bits: np.ndarray) -> np.ndarray:
        return 2 * bits - 1 if self.is_spin else bits

    def energies(self, samples: np.ndarray) -> np.ndarray:
        """In float64, whatever the model's type, and several times faster than dimod's."""
        columns = np.ascontiguousarray(samples.T, float)
        return np.einsum("vr,vr->r", self.couplings @ columns + self.linear[:, None], columns) + self.offset
