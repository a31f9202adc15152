"""The layers of a fixed-point network, and the scaling of a regression's outputs."""

import attrs
import numpy as np

from metanneal.learning.fixed_point.inputs import integers

FIXED_ACTIVATIONS = ("identity", "relu", "step")
MIN_EXPONENT, MAX_EXPONENT = -126, 96
"""Within these, any 32-bit integer times 2**exponent is 0 or a normal float32."""


@attrs.frozen(eq=False)
class FixedLayer:
    """A dense layer of integers: activation((inputs @ weights + biases * 2**bias_shift) >> shift)."""

    weights: np.ndarray = attrs.field(converter=integers)
    """(inputs, units)."""
    biases: np.ndarray = attrs.field(converter=integers)
    activation: str = "identity"
    """"identity", "relu" or "step"."""
    bias_shift: int = attrs.field(default=0, kw_only=True)
    shift: int = attrs.field(default=0, kw_only=True)

    def forward(self, inputs: np.ndarray, one: int) -> np.ndarray:
        # Doubles hold these sums exactly, and NumPy multiplies them many times faster than integers.
        sums = (inputs.astype(np.float64) @ self.weights.astype(np.float64)).astype(np.int64)
        sums = sums + (self.biases << self.bias_shift) >> self.shift
        if self.activation == "step":
            return np.where(sums >= 0, one, -one)
        return np.maximum(sums, 0) if self.activation == "relu" else sums

    def sum_bounds(self, input_bounds: list[int]) -> list[int]:
        """For each unit, a bound on the magnitude of its sum and of every partial sum."""
        sums = np.array(input_bounds, np.float64) @ np.abs(self.weights)
        return [int(each) for each in sums + np.abs(self.biases) * 2.0**self.bias_shift]

    def bounds(self, input_bounds: list[int], one: int) -> list[int]:
        """For each unit, a bound on the magnitude of its value."""
        sums = self.sum_bounds(input_bounds)
        return [one if self.activation == "step" else (each >> self.shift) + 1 for each in sums]


@attrs.frozen(eq=False)
class FixedOutputs:
    """A regression's predictions are (last layer + centers) * 2**exponents, cut to a float32's 24 bits."""

    centers: np.ndarray = attrs.field(converter=integers)
    exponents: np.ndarray = attrs.field(converter=integers)

    def predictions(self, values: np.ndarray) -> np.ndarray:
        fractions, exponents = np.frexp(values + self.centers)
        return np.trunc(fractions * 2**24) * 2.0 ** (exponents - 24 + self.exponents)
