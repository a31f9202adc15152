"""Post-processing that moves step units' thresholds away from the training rows."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from metanneal.learning import Layer


def centre_step_thresholds(layers: Sequence[Any], inputs: np.ndarray) -> list[Any]:
    """Set each threshold midway between the nearest rows on either side, which changes no row's output.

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
        middle = np.add(above, below, where=above - below < np.inf, out=np.zeros(layer.units)) / 2
        centred[number] = attrs.evolve(layer, biases=layer.biases - middle)
        inputs = layer.forward(inputs)
    return centred
