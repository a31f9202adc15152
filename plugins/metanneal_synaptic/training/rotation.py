"""Trains on the principal components of collinear inputs.

Changing one weight at a time is slow where inputs move together. A rotation removes that, and changes neither the
ridge nor the functions that the network can compute.
"""

from typing import Any

import attrs
import numpy as np

from metanneal.learning import Network
from metanneal_synaptic.spaces import Weights

_MAX_INPUTS = 2000
_MAX_ROWS = 5000
_COLLINEAR_SHARE = 0.3
"""Inputs are collinear if their variance is spread over fewer components than this share of them."""


def principal_axes(space: Weights) -> np.ndarray | None:
    """The inputs' axes as columns, or None if they are not collinear, or if single weights have a meaning."""
    inputs, topology = space.training_set.inputs[:_MAX_ROWS], space.topology
    is_dense = (
        np.count_nonzero(topology.targets < topology.layer_starts[2])
        == (inputs.shape[1] + 1) * topology.sizes[1]
    )
    if topology.ticks or space.grid != "float" or not is_dense or inputs.shape[1] > _MAX_INPUTS:
        return None
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(inputs, rowvar=False, bias=True)))
    is_collinear = variances.sum() ** 2 < _COLLINEAR_SHARE * len(variances) * (variances @ variances)
    return axes[:, ::-1] if is_collinear else None


def rotated(space: Weights, axes: np.ndarray) -> Weights:
    table = space.training_set
    return attrs.evolve(space, training_set=attrs.evolve(table, inputs=table.inputs @ axes))


@attrs.frozen
class RotatedCurve:
    """Records a learning curve from networks of rotated inputs."""

    curve: Any
    axes: np.ndarray

    def record(self, step: int, network: Network) -> None:
        self.curve.record(step, rotated_back(network, self.axes))


def rotated_back(network: Network, axes: np.ndarray) -> Network:
    first, *others = network.layers
    return attrs.evolve(network, layers=(attrs.evolve(first, weights=axes @ first.weights), *others))
