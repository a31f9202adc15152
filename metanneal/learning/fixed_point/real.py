"""A fixed-point network as layers of real weights, for explanations and for exporters that know no fixed point."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from metanneal.learning.encoding import Encoding, Numeric
from metanneal.learning.fixed_point.inputs import LEVEL_SHIFT, FixedInputs
from metanneal.learning.fixed_point.layers import FixedLayer
from metanneal.learning.layers import Layer

_RAMP = 1e-6
"""In units of an input: the width over which a threshold's term rises from -1 to 1."""


def _layers(inputs: FixedInputs, layers: Sequence[FixedLayer], score_scale: float) -> list[Layer]:
    """The first reads all of the encoding's inputs, and then the thresholds' terms."""
    real = []
    for number, layer in enumerate(layers, 1):
        factor = 2.0**-layer.shift * (inputs.one * score_scale if number == len(layers) else 1)
        biases = layer.biases * 2.0**layer.bias_shift * factor / inputs.one
        real.append(Layer(layer.weights * factor, biases, layer.activation))
    used, products, tests = np.split(real[0].weights, np.cumsum([len(inputs.indices), len(inputs.pairs)]))
    weights = np.zeros((len(inputs.encoding.input_columns), real[0].units))
    weights[inputs.indices] = used
    real[0] = attrs.evolve(real[0], weights=np.vstack((weights, tests)))
    if len(products):
        real[0] = attrs.evolve(real[0], pairs=inputs.indices[inputs.pairs], pair_weights=products / 2)
    return real


def _levels(inputs: FixedInputs) -> np.ndarray:
    return (inputs.thresholds[:, 1] << LEVEL_SHIFT) / inputs.one


def real_layers(inputs: FixedInputs, layers: Sequence[FixedLayer], score_scale: float) -> tuple[Layer, ...]:
    """Thresholds take two more layers. In those, an input and a threshold are each the difference of two ReLUs."""
    real, count, tests = (
        _layers(inputs, layers, score_scale),
        len(inputs.encoding.input_columns),
        len(inputs.thresholds),
    )
    if not tests:
        return tuple(real)
    used, tested = (np.eye(count)[:, inputs.indices[each]] for each in (slice(None), inputs.thresholds[:, 0]))
    biases = np.concatenate((np.zeros(2 * len(inputs.indices)), _RAMP - _levels(inputs), -_levels(inputs)))
    halves = Layer(np.hstack((used, -used, tested, tested)), biases, "relu")
    ramps = np.eye(count + tests)[count:] * 2 / _RAMP
    copies = np.eye(count + tests)[inputs.indices]
    terms = Layer(np.vstack((copies, -copies, ramps, -ramps)), np.repeat([0, -1], [count, tests]))
    return halves, terms, *real


@attrs.frozen
class _ThresholdEncoding(Encoding):
    """Its last columns are not read, but follow from the others."""

    inputs_: FixedInputs = attrs.field(kw_only=True)

    def codes(self, X: Any) -> np.ndarray:
        codes = self.inputs_.encoding.codes(X)
        return np.hstack((codes, np.sign(self.inputs_.terms(codes)[:, -len(self.inputs_.thresholds) :])))


def with_threshold_columns(
    inputs: FixedInputs, layers: Sequence[FixedLayer], score_scale: float
) -> tuple[Encoding, tuple[Layer, ...]]:
    encoding, added = inputs.real_encoding(), []
    for position, level in zip(inputs.positions[inputs.thresholds[:, 0]], _levels(inputs), strict=True):
        column: Any = encoding.columns[position]
        added.append(
            Numeric(f"sign({column.name} - {column.center + level * column.scale:.7g})".replace("- -", "+ "))
        )
    return _ThresholdEncoding((*encoding.columns, *added), inputs_=inputs), tuple(
        _layers(inputs, layers, score_scale)
    )
