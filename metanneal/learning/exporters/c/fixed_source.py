"""The values that the template of a fixed-point header needs."""

from itertools import accumulate
from typing import Any

import numpy as np

from metanneal.learning.fixed_point.conversion import to_fixed_point
from metanneal.learning.fixed_point.inputs import LEVEL_SHIFT, MULTIPLIER_BITS
from metanneal.learning.network import Network

_LONGEST_UNROLLED = 32
"""A plain network's unit with up to so many weights has no loop over them."""


def fixed_body(original: Network) -> dict[str, Any]:
    """A network that was fitted to a size is packed. One that is converted here is laid out for speed."""
    network = to_fixed_point(original)
    inputs, layers = network.inputs, network.fixed_layers
    packed = network.packed(is_aligned=network is not original)
    bounds, sum_bounds = inputs.bounds(), []
    for layer in layers:
        sum_bounds.append(max(layer.sum_bounds(bounds)))
        bounds = layer.bounds(bounds, inputs.one)
    widths = [len(layers[0].weights), *(len(layer.biases) for layer in layers)]
    return {
        "body": "fixed.h.jinja",
        "arrays": packed.arrays(),
        "read": set(inputs.positions.tolist()),
        "stack": 4 * sum(widths),
        "score_scale": network.score_scale,
        "fields": packed.fields,
        "sizes": {name: packed.aligned_bytes(name) for name in packed.fields},
        "has_long_fields": any(packed.aligned_bytes(name) > 1 for name in packed.written),
        "inputs": inputs,
        "shifts": inputs.scaling()[0].tolist(),
        "kinds": [("number", "flag", "sign")[kind] for kind in np.unique(inputs.kinds)],
        "layers": layers,
        "starts": [0, *accumulate(widths)],
        "bounds": sum_bounds,
        "longest_unrolled": _LONGEST_UNROLLED * network.is_plain,
        "level_shift": LEVEL_SHIFT,
        "multiplier_bits": MULTIPLIER_BITS,
    }
