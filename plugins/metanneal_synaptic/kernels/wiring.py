"""The layout of a state: which synapse or coefficient is at each position."""

from typing import NamedTuple

import numpy as np

from metanneal.parts import unsigned
from metanneal_synaptic.kernels.activations import POWERS, activate
from metanneal_synaptic.lanes import Lanes

Change = tuple[int, float]
"""A position in the state, and its new value."""


class Wiring(NamedTuple):
    """A state lists the synapses' weights, and then any power series' coefficients."""

    sources: np.ndarray
    targets: np.ndarray
    """For a coefficient, its unit."""
    starts: np.ndarray
    """Where each node's incoming synapses begin."""
    first_unit: int
    first_output: int
    nodes: int
    hidden_kind: int
    output_kind: int

    def fire(self, node: int, sums: Lanes, weights: np.ndarray) -> Lanes:
        kind = self.hidden_kind if node < self.first_output else self.output_kind
        return activate(kind, sums, weights, self.series_at(node))

    def series_at(self, node: int) -> int:
        return self.starts[unsigned(self.nodes)] + POWERS * (node - self.first_unit)
