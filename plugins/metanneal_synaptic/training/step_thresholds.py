"""Moves step units' thresholds clear of the training rows."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from metanneal.learning import Layer


def centred(layers: Sequence[Any], inputs: np.ndarray) -> list[Any]:
    """Each threshold goes midway between the nearest rows on its two sides, so no row changes sides.

    Annealing leaves it anywhere in that gap, often so near a row that rounding in an exported model tips it.
    """
    settled = list(layers)
    for number, layer in enumerate(layers[:-1]):
        if not isinstance(layer, Layer) or layer.activation != "step":
            break
        sums = layer.sums(inputs)
        above = sums.min(axis=0, where=sums >= 0, initial=np.inf)
        below = sums.max(axis=0, where=sums < 0, initial=-np.inf)
        middle = np.add(above, below, where=above - below < np.inf, out=np.zeros(layer.units)) / 2
        settled[number] = attrs.evolve(layer, biases=layer.biases - middle)
        inputs = layer.forward(inputs)
    return settled
