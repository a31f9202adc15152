"""The values that the template of a fixed-point header needs."""

from itertools import accumulate
from typing import Any

import numpy as np

from metanneal.learning.fixed_point import FixedPointNetwork
from metanneal.learning.fixed_point.inputs import MULTIPLIER_BITS


def fixed_body(network: FixedPointNetwork) -> dict[str, Any]:
    inputs, layers, packed = network.inputs, network.fixed_layers, network.packed()
    arrays = {"stream": packed.stream(), "weights": np.array(packed.byte_weights, np.int8)}
    bounds, sum_bounds = inputs.bounds(), []
    for layer in layers:
        sum_bounds.append(max(layer.sum_bounds(bounds)))
        bounds = layer.bounds(bounds, inputs.one)
    widths = [len(layers[0].weights), *(len(layer.biases) for layer in layers)]
    return {
        "body": "fixed.h.jinja",
        "arrays": {name: array for name, array in arrays.items() if array.size},
        "read": set(inputs.positions.tolist()),
        "score_scale": network.score_scale,
        "fields": packed.fields,
        "inputs": inputs,
        "shifts": inputs.scaling()[0].tolist(),
        "kinds": [("number", "flag", "sign")[kind] for kind in np.unique(inputs.kinds)],
        "layers": layers,
        "starts": [0, *accumulate(widths)],
        "bounds": sum_bounds,
        "multiplier_bits": MULTIPLIER_BITS,
    }
