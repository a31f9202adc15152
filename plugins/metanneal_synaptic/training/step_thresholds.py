"""Post-processing that moves step units' thresholds away from the training rows."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from metanneal.learning import Layer

_SHARE_OF_GAP = 2**0.5 / 3
"""Near a half, but irrational: where a column has even steps, new rows lie exactly midway between others."""


def centre_step_thresholds(layers: Sequence[Any], inputs: np.ndarray) -> list[Any]:
    """Set each threshold about midway between the nearest rows on either side, which changes no row's output.

    Annealing leaves it anywhere in that gap, often so close to a row that rounding in an exported model flips
    the unit.
    """
    centred = list(layers)
    for number, layer in enumerate(layers[:-1]):
        if not isinstance(layer, Layer) or layer.activation != "step":
            break
        sums = layer.sums(inputs)
        above = sums.min(axis=0, where=sums >= 0, initial=np.inf)
        below = sums.max(axis=0, where=sums < 0, initial=-np.inf)
        ends = _SHARE_OF_GAP * above, (1 - _SHARE_OF_GAP) * below
        middle = np.add(*ends, where=above - below < np.inf, out=np.zeros(layer.units))
        centred[number] = attrs.evolve(layer, biases=layer.biases - middle)
        inputs = layer.forward(inputs)
    return centred
