"""Activation functions. They are selected by number at run time, so one compiled loop serves them all."""

import numpy as np

from metanneal.learning import ACTIVATIONS
from metanneal.parts import simd, unsigned

IDENTITY, TANH, RELU, STEP, POWER_SERIES = map(
    ACTIVATIONS.index, ("identity", "tanh", "relu", "step", "power_series")
)
SERIES_TERMS = 4


def tanh(sums: simd.Vector) -> simd.Vector:
    """A rational approximation of tanh, accurate to 2e-5."""
    x = simd.if_above(sums, 6.0, 6.0, sums)
    x = simd.if_above(-6.0, x, -6.0, x)
    square = x * x
    numerator = (27.1004269 * square + 2074.34) * square + 18120.3421
    denominator = ((square + 316.885141) * square + 8112.96162) * square + 18120.8648
    return x * numerator / denominator


def activate(kind: int, sums: simd.Vector, weights: np.ndarray, series_at: int) -> simd.Vector:
    """Apply the activation `kind`. A power series reads its coefficients from `weights[series_at:]`."""
    if kind == IDENTITY:
        return sums
    if kind == RELU:
        return simd.if_above(sums, 0.0, sums, 0.0)
    if kind == STEP:
        return simd.if_above(0.0, sums, -1.0, 1.0)
    x = tanh(sums)
    if kind == TANH:
        return x
    value = x * weights[unsigned(series_at + 3)] + weights[unsigned(series_at + 2)]
    return (value * x + weights[unsigned(series_at + 1)]) * x + weights[unsigned(series_at)]


def activation_derivative(kind: int, values: simd.Vector) -> simd.Vector:
    """The derivative of tanh, relu or identity, computed from the activation's output."""
    if kind == TANH:
        return 1.0 - values * values
    return simd.if_above(values, 0.0, 1.0, 0.0 if kind == RELU else 1.0)
