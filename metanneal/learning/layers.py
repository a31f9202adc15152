"""The layers of a trained network, in plain NumPy."""

import attrs
import numpy as np

ACTIVATIONS = ("identity", "tanh", "relu", "step", "power_series")
"""The valid values of a layer's `activation`. New ones are added at the end."""
GRIDS = {"float": None, "int8": 127, "ternary": 1}
"""The valid values of a layer's `grid` (its quantisation), each with the largest weight in units of `scale`."""


def _floats(values: np.ndarray) -> np.ndarray:
    return np.array(values, dtype=np.float64)


def activate(sums: np.ndarray, activation: str, series: np.ndarray | None = None) -> np.ndarray:
    """Apply an activation. "step" is 1 for sums >= 0, else -1. "power_series" is a polynomial in tanh(sum)."""
    match activation:
        case "tanh":
            return np.tanh(sums)
        case "relu":
            return np.maximum(sums, 0)
        case "step":
            return np.where(sums >= 0, 1.0, -1.0)
        case "power_series":
            assert series is not None
            return np.polynomial.polynomial.polyval(np.tanh(sums), series, tensor=False)
    return sums


@attrs.frozen(eq=False)
class Layer:
    """A dense layer, which computes activation(inputs @ weights + products @ pair_weights + biases)."""

    weights: np.ndarray = attrs.field(converter=_floats)
    """(inputs, units). On a grid, every weight is a whole multiple of `scale`."""
    biases: np.ndarray = attrs.field(converter=_floats)
    activation: str = "identity"
    pairs: np.ndarray | None = None
    """(products, 2): the two inputs of each second-order term. A square names one input twice."""
    pair_weights: np.ndarray | None = None
    """(products, units)."""
    series: np.ndarray | None = None
    """(powers, units): each unit's coefficients, from the constant upwards."""
    grid: str = "float"
    scale: float = 1.0

    @property
    def units(self) -> int:
        return len(self.biases)

    @property
    def width(self) -> int:
        """The number of values that it passes to the next layer."""
        return self.units

    def parameters(self) -> list[np.ndarray]:
        return [
            each for each in (self.weights, self.biases, self.pair_weights, self.series) if each is not None
        ]

    def sums(self, inputs: np.ndarray) -> np.ndarray:
        if self.grid == "float":
            sums = inputs @ self.weights + self.biases
        else:  # Sum with integer weights and scale afterwards, as a device does. Sums of step units are then exact.
            sums = (inputs @ np.round(self.weights / self.scale)) * self.scale + self.biases
        if self.pairs is not None:
            sums += (inputs[:, self.pairs[:, 0]] * inputs[:, self.pairs[:, 1]]) @ self.pair_weights
        return sums

    def forward(self, inputs: np.ndarray) -> np.ndarray:
        return activate(self.sums(inputs), self.activation, self.series)


@attrs.frozen(eq=False)
class GraphLayer:
    """Units with arbitrary connections, all updated synchronously `ticks` times for each row.

    The last `outputs` units are the layer's output. With `remembers` the rows are a time series, and each
    starts from the previous row's activations; otherwise each starts from 0.
    """

    weights: np.ndarray = attrs.field(converter=_floats)
    """(inputs, units)."""
    links: np.ndarray = attrs.field(converter=_floats)
    """(units, units): `links[i, j]` is the weight from unit i to unit j."""
    biases: np.ndarray = attrs.field(converter=_floats)
    activation: str
    output_activation: str
    outputs: int
    ticks: int
    remembers: bool
    series: np.ndarray | None = None
    """(powers, hidden units)."""

    @property
    def units(self) -> int:
        return len(self.biases)

    @property
    def width(self) -> int:
        return self.outputs

    def parameters(self) -> list[np.ndarray]:
        return [each for each in (self.weights, self.links, self.biases, self.series) if each is not None]

    def forward(self, inputs: np.ndarray) -> np.ndarray:
        input_sums = inputs @ self.weights + self.biases
        if not self.remembers:
            return self._run_ticks(input_sums, np.zeros_like(input_sums))[:, -self.outputs :]
        activations, results = np.zeros((1, self.units)), np.empty((len(inputs), self.outputs))
        for row in range(len(inputs)):
            activations = self._run_ticks(input_sums[row], activations)
            results[row] = activations[0, -self.outputs :]
        return results

    def _run_ticks(self, input_sums: np.ndarray, activations: np.ndarray) -> np.ndarray:
        for _ in range(self.ticks):
            sums = input_sums + activations @ self.links
            hidden = activate(sums[:, : -self.outputs], self.activation, self.series)
            activations = np.hstack((hidden, activate(sums[:, -self.outputs :], self.output_activation)))
        return activations
