"""Which units and inputs of some layers have a path to an output."""

from collections.abc import Sequence

import numpy as np

from metanneal.learning.layers import GraphLayer, Layer


def live_parts(layers: Sequence[Layer | GraphLayer]) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return a mask of the inputs, and for each layer one of the units. A hidden unit that is constant is not live."""
    live: list[np.ndarray] = []
    wanted = np.ones(layers[-1].width, bool)
    for layer in reversed(layers):
        is_linked = (layer.weights != 0) | (in_products(layer) != 0)
        if live and isinstance(layer, Layer):
            wanted &= is_linked.any(axis=0)
        live.append(_live_units(layer, wanted))
        wanted = is_linked[:, live[-1]].any(axis=1)
    return wanted, live[::-1]


def _live_units(layer: Layer | GraphLayer, wanted: np.ndarray) -> np.ndarray:
    live = np.append(np.zeros(layer.units - layer.width, bool), wanted)
    if isinstance(layer, GraphLayer):
        newest = live
        for _ in range(layer.units if layer.remembers else layer.ticks - 1):
            newest = layer.links[:, newest].any(axis=1) & ~live
            live = live | newest
    return live


def in_products(layer: Layer | GraphLayer) -> np.ndarray:
    """For each input and unit, the largest weight of the products that the input is in."""
    largest = np.zeros_like(layer.weights)
    if isinstance(layer, Layer) and layer.pairs is not None and layer.pair_weights is not None:
        for inputs in layer.pairs.T:
            np.maximum.at(largest, inputs, np.abs(layer.pair_weights))
    return largest
