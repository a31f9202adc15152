"""The layout of a state: which synapse or coefficient is at each position."""

from typing import NamedTuple

import numpy as np

from metanneal.parts import simd, unsigned
from metanneal_synaptic.kernels.activations import SERIES_TERMS, activate

Change = tuple[int, float]
"""A change of one weight: its position in the state, and its new value."""


class Wiring(NamedTuple):
    """The topology as arrays. A state holds the synapses' weights, then any power-series coefficients."""

    sources: np.ndarray
    """For each position in the state, the source node; 0 for a bias or a coefficient."""
    targets: np.ndarray
    """For each position in the state, the target node; for a coefficient, its unit."""
    starts: np.ndarray
    """The position of each node's first incoming synapse, followed by the number of synapses."""
    first_unit: int
    first_output: int
    nodes: int
    hidden_kind: int
    output_kind: int

    def fire(self, node: int, sums: simd.Vector, weights: np.ndarray) -> simd.Vector:
        """Apply the node's activation to its weighted sums."""
        return activate(self.kind_of(node), sums, weights, self.series_at(node))

    def kind_of(self, node: int) -> int:
        return self.hidden_kind if node < self.first_output else self.output_kind

    def series_at(self, node: int) -> int:
        """The position of the node's first power-series coefficient."""
        return self.starts[unsigned(self.nodes)] + SERIES_TERMS * (node - self.first_unit)
