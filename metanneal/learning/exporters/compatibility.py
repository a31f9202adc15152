"""Checks that a network can be exported to C or ONNX, and helpers that make both agree with Python."""

import warnings

import numpy as np

from metanneal.errors import InputError, MetannealWarning
from metanneal.learning.encoding import Numeric
from metanneal.learning.fixed_point import FixedPointNetwork
from metanneal.learning.layers import Layer
from metanneal.learning.network import Network

_MAX_RELATIVE_GAP = 1e-3
"""The largest spacing of 32-bit floats, as a fraction of a column's scale, that gives no warning."""


def dense_layers(network: Network, format_name: str) -> list[Layer]:
    layers = [layer for layer in network.layers if isinstance(layer, Layer)]
    if len(layers) < len(network.layers):
        other = next(type(layer).__name__ for layer in network.layers if not isinstance(layer, Layer))
        raise InputError(
            f"{format_name} export does not support a {other}, only feed-forward layers. "
            "Fit with hidden_layer_sizes in place of graph, or keep this model as a JSON file."
        )
    return layers


def check_resolution(network: Network) -> None:
    """Check that each column's range and resolution suit the 32-bit floats that both formats take."""
    if isinstance(network, FixedPointNetwork):  # Its own predict rounds the features in the same way.
        return
    columns, floats = network.encoding.columns, np.finfo(np.float32)
    for column in (columns[position] for position in network_columns(network)):
        if not isinstance(column, Numeric):
            continue
        if max(abs(column.fill), column.scale, 1 / column.scale) > 1e35:
            raise InputError(
                f"The values of the column {column.name!r} are beyond the range of the 32-bit floats that "
                "an exported model takes. Change the column's unit, and fit again."
            )
        gap = abs(column.fill) * float(floats.eps)
        if gap > _MAX_RELATIVE_GAP * column.scale:
            warnings.warn(
                f"The column {column.name!r} lies near {column.fill:.6g}, where 32-bit floats are up to "
                f"{gap:.3g} apart, but spreads over only {column.scale:.3g}. The exported model may differ "
                "from Python. Subtract an offset from that column, and fit again.",
                MetannealWarning,
                stacklevel=4,
            )


def network_columns(network: Network) -> np.ndarray:
    """The positions of the columns that the first layer reads."""
    first = network.layers[0]
    is_read = np.count_nonzero(first.weights, axis=1)
    if isinstance(first, Layer) and first.pairs is not None:
        is_read[first.pairs.ravel()] = 1
    return np.unique(network.encoding.input_columns[is_read > 0])


def tanh_saturation() -> float:
    """Return the smallest sum whose tanh is exactly 1 in Python. Beyond it classes tie, and the first wins."""
    below, above = 1.0, 64.0
    for _ in range(40):
        middle = (below + above) / 2
        below, above = (middle, above) if np.tanh(middle) < 1 else (below, middle)
    return above
