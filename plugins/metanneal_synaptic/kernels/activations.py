"""The units' activations. They are chosen by number at run time, so one compiled loop serves them all."""

import numpy as np

from metanneal.learning import ACTIVATIONS
from metanneal.parts import unsigned
from metanneal_synaptic.lanes import Lanes, if_above

IDENTITY, TANH, RELU, STEP, POWER_SERIES = map(
    ACTIVATIONS.index, ("identity", "tanh", "relu", "step", "power_series")
)
POWERS = 4


def tanh(sums: Lanes) -> Lanes:
    """A ratio of polynomials, fitted to within 2e-5."""
    x = if_above(sums, 6.0, 6.0, sums)
    x = if_above(-6.0, x, -6.0, x)
    square = x * x
    above = (27.1004269 * square + 2074.34) * square + 18120.3421
    below = ((square + 316.885141) * square + 8112.96162) * square + 18120.8648
    return x * above / below


def activate(kind: int, sums: Lanes, weights: np.ndarray, series_at: int) -> Lanes:
    """A power series has its coefficients in `weights`, from `series_at`."""
    if kind == IDENTITY:
        return sums
    if kind == RELU:
        return if_above(sums, 0.0, sums, 0.0)
    if kind == STEP:
        return if_above(0.0, sums, -1.0, 1.0)
    x = tanh(sums)
    if kind == TANH:
        return x
    value = x * weights[unsigned(series_at + 3)] + weights[unsigned(series_at + 2)]
    return (value * x + weights[unsigned(series_at + 1)]) * x + weights[unsigned(series_at)]


def slope(kind: int, values: Lanes) -> Lanes:
    """The derivative of a smooth activation, from its value."""
    if kind == TANH:
        return 1.0 - values * values
    return if_above(values, 0.0, 1.0, 0.0 if kind == RELU else 1.0)
