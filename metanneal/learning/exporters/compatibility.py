"""Checks that a network can be exported to C or ONNX, and helpers that make both agree with Python."""

from itertools import compress

import numpy as np

from metanneal.errors import InputError
from metanneal.learning.encoding import Numeric
from metanneal.learning.fixed_point import FixedPointNetwork
from metanneal.learning.layers import Layer
from metanneal.learning.network import Network
from metanneal.learning.seen import half_step

_MAX_FEATURE_ROUNDING, _MAX_OUTPUT_ROUNDING = 5e-4, 1 / 16
"""The most that a 32-bit float may change a value, as a fraction of its column's scale."""
_EXACT_WHOLE_NUMBERS = 2**24
_MAX_MAGNITUDE = 1e35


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
    """Check that each column's range and resolution suit the 32-bit floats that both formats take and give."""
    if isinstance(network, FixedPointNetwork):  # Its own predict rounds in the same way.
        return
    for column in used_numbers(network):
        if max(abs(column.fill), column.scale, 1 / column.scale) > _MAX_MAGNITUDE:
            raise InputError(
                f"The values of the column {column.name!r} are beyond the range of the 32-bit floats that "
                "an exported model takes. Change the column's unit, and fit again."
            )
        if _rounding(column) > _MAX_FEATURE_ROUNDING * column.scale:
            raise _unresolved(f"The column {column.name!r}", column.fill, column.scale)
    for output in network.outputs:
        is_constant = output.seen is not None and output.seen.least == output.seen.most
        if half_step(output.center) > _MAX_OUTPUT_ROUNDING * output.scale and not is_constant:
            raise _unresolved("The target", output.center, output.scale)


def _unresolved(subject: str, value: float, scale: float) -> InputError:
    return InputError(
        f"{subject} lies near {value:.6g}, where 32-bit floats are up to {2 * half_step(value):.3g} apart, but "
        f"spreads over only {scale:.3g}. An exported model would differ from Python. Subtract an offset from "
        "it, and fit again."
    )


def _rounding(column: Numeric) -> float:
    if column.seen:
        return column.seen.rounding
    return 0.0 if may_be_whole(column) and abs(column.fill) < _EXACT_WHOLE_NUMBERS else half_step(column.fill)


def may_be_whole(column: Numeric) -> bool:
    """For a model with no record of its training data. The median of whole numbers may end in a half."""
    return not 2 * column.fill % 1


def used_numbers(network: Network) -> list[Numeric]:
    return [
        each for each in compress(network.encoding.columns, network.used_columns) if isinstance(each, Numeric)
    ]


def tanh_saturation() -> float:
    """Return the smallest sum whose tanh is exactly 1 in Python. Beyond it classes tie, and the first wins."""
    below, above = 1.0, 64.0
    for _ in range(40):
        middle = (below + above) / 2
        below, above = (middle, above) if np.tanh(middle) < 1 else (below, middle)
    return above
