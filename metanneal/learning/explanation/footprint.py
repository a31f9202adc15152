"""What a network's C export stores, and how much it multiplies."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from metanneal.errors import InputError
from metanneal.learning.exporters.c.constants import constants_of
from metanneal.learning.exporters.c.program import program_of
from metanneal.learning.fixed_point import FixedPointNetwork
from metanneal.learning.fixed_point.inputs import NUMBER
from metanneal.learning.network import Network

_PURPOSES = {
    "weights": ("weights", "bits", "series"),
    "biases": ("biases",),
    "columns": ("positions", "codes"),
    "features": (),
    "input scaling": ("anchors", "gains", "limits"),
    "products": ("pairs",),
    "thresholds": (),
    "output scaling": ("scales", "centers"),
}
"""The purposes, in the order that they are listed, each with its arrays in a header that is not fixed point."""


class Footprint(NamedTuple):
    bytes: int | None
    bytes_by_purpose: dict[str, float]
    multiplications: int | None


def footprint_of(network: Network) -> Footprint:
    """Describe the default C export. Without one, the sizes are None."""
    try:
        bits, multiplications = _fixed(network) if isinstance(network, FixedPointNetwork) else _real(network)
    except InputError:
        return Footprint(None, {}, None)
    by_purpose = {purpose: bits[purpose] / 8 for purpose in _PURPOSES if bits[purpose]}
    return Footprint(-(-bits.total() // 8), by_purpose, multiplications)


def _fixed(network: FixedPointNetwork) -> tuple[Counter[str], int]:
    inputs = network.inputs
    scalings = 0 if inputs.multipliers is None else int(np.sum(inputs.kinds == NUMBER))
    weights = sum(layer.weights.size for layer in network.fixed_layers)
    return network.packed().bits_by_purpose, scalings + len(inputs.pairs) + weights


def _real(network: Network) -> tuple[Counter[str], int]:
    program = program_of(network)
    constants, bits = constants_of(network, program), Counter[str]()
    for name, array in constants.arrays.items():
        bits[next(key for key, names in _PURPOSES.items() if name.startswith(names))] += 8 * array.nbytes
    multiplications = sum(each.kind == "number" for each in program.inputs) + len(network.outputs)
    for stage in program.stages:
        multiplications += len(stage.pairs)
        if stage.grid != "ternary":
            is_masked = stage.grid in constants.masked
            multiplications += int(np.count_nonzero(stage.weights)) if is_masked else stage.weights.size
    return bits, multiplications
