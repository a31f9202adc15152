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
    """Thresholds take a layer more, in which each of them and each sum of other terms is a difference of two ReLUs."""
    first, *others = _layers(inputs, layers, score_scale)
    if not (tests := len(inputs.thresholds)):
        return first, *others
    weights, jumps = np.split(first.weights, [-tests])
    tested = np.zeros((len(weights), tests))
    tested[inputs.indices[inputs.thresholds[:, 0]], range(tests)] = 1
    biases = np.concatenate((np.zeros(2 * first.units), _RAMP - _levels(inputs), -_levels(inputs)))
    halves = Layer(np.hstack((weights, -weights, tested, tested)), biases, "relu")
    if (products := first.pair_weights) is not None:
        products = np.hstack((products, -products, np.zeros((len(products), 2 * tests))))
        halves = attrs.evolve(halves, pairs=first.pairs, pair_weights=products)
    copies, ramps = np.eye(first.units), jumps * 2 / _RAMP
    joined = Layer(
        np.vstack((copies, -copies, ramps, -ramps)), first.biases - jumps.sum(axis=0), first.activation
    )
    return halves, joined, *others


@attrs.frozen
class _ThresholdEncoding(Encoding):
    """Its last columns are not read, but follow from the others."""

    fixed: FixedInputs = attrs.field(kw_only=True)

    def codes(self, X: Any) -> np.ndarray:
        codes = self.fixed.encoding.codes(X)
        return np.hstack((codes, np.sign(self.fixed.terms(codes)[:, -len(self.fixed.thresholds) :])))


def with_threshold_columns(
    inputs: FixedInputs, layers: Sequence[FixedLayer], score_scale: float
) -> tuple[Encoding, tuple[Layer, ...]]:
    encoding, added = inputs.real_encoding(), []
    for position, level in zip(inputs.positions[inputs.thresholds[:, 0]], _levels(inputs), strict=True):
        column: Any = encoding.columns[position]
        value = column.center + level * column.scale
        added.append(Numeric(f"sign({column.name} {'+' if value < 0 else '-'} {abs(value):.7g})"))
    extended = _ThresholdEncoding((*encoding.columns, *added), fixed=inputs)
    return extended, tuple(_layers(inputs, layers, score_scale))
