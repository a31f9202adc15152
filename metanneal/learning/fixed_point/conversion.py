"""Converts a network with int8 or ternary weights to fixed point, keeping its integer weights."""

import math

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal.learning.encoding import Numeric
from metanneal.learning.fixed_point.inputs import (
    MAX_SHIFT,
    MULTIPLIER_BITS,
    NUMBER,
    SATURATION,
    FixedInputs,
)
from metanneal.learning.fixed_point.layers import FIXED_ACTIVATIONS, FixedLayer, FixedOutputs
from metanneal.learning.fixed_point.network import INT32_MAX, FixedPointNetwork
from metanneal.learning.fixed_point.packing import MAX_FIELD
from metanneal.learning.layers import Layer
from metanneal.learning.network import Network

_UNIT_BITS = 10
_RANGE_BITS = 7
"""An input is clipped at 64 to 128 times its column's scale."""
_BIAS_BITS = 16
_REGRESSION_WEIGHT_BITS = 10
_SUM_BOUND = INT32_MAX // 2
"""The other half is room for a regression's centre, and for the rounding of biases."""


def to_fixed_point(network: Network) -> FixedPointNetwork:
    """Inputs and biases are rounded, so a row very near a boundary can change sides."""
    if isinstance(network, FixedPointNetwork):
        return network
    layers = _without_idle_units(_checked_layers(network))
    weights = [np.round(layer.weights / layer.scale) for layer in layers]
    used = np.flatnonzero(weights[0].any(axis=1)) if weights[0].any() else np.zeros(1, np.int64)
    weights[0], scales = weights[0][used], [layer.scale for layer in layers]
    spare_bits = math.log2(_SUM_BOUND / _load(weights[0], layers[0].biases / scales[0]))
    inputs = _fixed_inputs(network, used, int(np.clip(spare_bits - _RANGE_BITS - 1, 1, _UNIT_BITS)))
    # The inputs are now measured from the fill value, not from the centre.
    moved = network.encoding.inputs(_origin(inputs))[0, used] * (inputs.kinds == NUMBER)
    biases = [layers[0].biases + moved @ weights[0] * scales[0], *(layer.biases for layer in layers[1:])]
    fixed: list[FixedLayer] = []
    step, bounds = 1 / inputs.one, inputs.bounds()  # The real value of 1, and the largest integers.
    for number, layer in enumerate(layers):
        is_regression = layer is layers[-1] and network.classes is None
        if fixed and fixed[-1].activation != "step":
            fixed[-1] = _shifted_for(
                fixed[-1], bounds, weights[number], biases[number] / scales[number] / step, is_regression
            )
            step *= 2 ** fixed[-1].shift
        if fixed:
            bounds = fixed[-1].bounds(bounds, inputs.one)
        step *= scales[number]
        if is_regression:
            last, scaling = _regression_layer(network, weights[number], biases[number] / step, step, bounds)
            return FixedPointNetwork.of(inputs, [*fixed, last], scaling)
        fixed.append(_rounded(weights[number], biases[number] / step, layer.activation))
        step = 1 / inputs.one if layer.activation == "step" else step
    assert network.classes is not None
    return FixedPointNetwork.of(inputs, fixed, network.classes, step * network.sharpness or 1.0)


def _checked_layers(network: Network) -> list[Layer]:
    layers = [
        layer
        for layer in network.layers
        if isinstance(layer, Layer)
        and layer.grid != "float"
        and layer.pairs is None
        and layer.activation in FIXED_ACTIVATIONS
    ]
    if len(layers) < len(network.layers) or layers[-1].activation != "identity":
        raise InputError(
            "Fixed point needs int8 or ternary weights, relu or step units, and identity outputs. Fit with "
            "weights='int8' and activation='relu', or fit a compact model, or export with arithmetic='integer'."
        )
    return layers


def _without_idle_units(layers: list[Layer]) -> list[Layer]:
    for at in range(len(layers) - 1, 0, -1):
        before, after = layers[at - 1 : at + 1]
        if (kept := after.weights.any(axis=1)).any():
            layers[at - 1] = attrs.evolve(before, weights=before.weights[:, kept], biases=before.biases[kept])
            layers[at] = attrs.evolve(after, weights=after.weights[kept])
    return layers


def _load(weights: np.ndarray, biases: np.ndarray) -> float:
    """The largest sum of a layer whose inputs are within ±1, with its biases counted at the same weight."""
    return float((np.abs(weights).sum(axis=0) + np.abs(biases) / 2**_RANGE_BITS).max()) + 1


def _fixed_inputs(network: Network, used: np.ndarray, unit_bits: int) -> FixedInputs:
    owners = [network.encoding.columns[position] for position in network.encoding.input_columns[used]]
    columns = [owner if isinstance(owner, Numeric) else Numeric("") for owner in owners]
    gains = np.array([2**unit_bits / column.scale for column in columns])
    limit = 2 ** (unit_bits + _RANGE_BITS)
    # A column with a limit of its own is stretched until the two limits meet, and its multiplier undoes that.
    shifts = np.ceil(np.log2(np.maximum(gains, [limit / column.limit for column in columns])))
    offsets = np.array([column.fill for column in columns]) * 2**shifts
    for column, shift, offset in zip(columns, shifts, offsets, strict=True):
        if abs(shift) > MAX_SHIFT or abs(offset) + 2 * limit > SATURATION:
            raise InputError(
                f"The column {column.name!r} lies near {column.fill:.6g} and spreads over {column.scale:.3g}, which "
                "fixed point cannot resolve. Subtract an offset from it or change its unit, and fit again."
            )
        _check_clipping(column, limit / 2**shift)
    offset_shift = int(np.abs(offsets).max() / MAX_FIELD).bit_length()
    return FixedInputs(
        encoding=network.encoding,
        indices=used,
        shifts=shifts,
        offsets=np.round(offsets / 2**offset_shift),
        unit_bits=unit_bits,
        offset_shift=offset_shift,
        range_bits=unit_bits + _RANGE_BITS,
        multipliers=np.round(gains / 2**shifts * 2**MULTIPLIER_BITS).astype(np.int64),
    )


def _check_clipping(column: Numeric, reach: float) -> None:
    """`reach` is the distance from the fill value at which fixed point clips."""
    farthest = max(column.seen.most - column.fill, column.fill - column.seen.least) if column.seen else 0.0
    if reach < min(farthest, column.limit):
        raise InputError(
            f"Fixed point would clip {column.name!r} at {column.fill:.6g} ± {reach:.6g}, which the model does "
            "not. Export with arithmetic='integer', or fit a compact model."
        )


def _origin(inputs: FixedInputs) -> np.ndarray:
    """The row of features whose numbers are all 0 in fixed point."""
    return np.array([[getattr(column, "center", np.nan) for column in inputs.real_encoding().columns]])


def _shifted_for(
    layer: FixedLayer, bounds: list[int], weights: np.ndarray, biases: np.ndarray, is_regression: bool
) -> FixedLayer:
    """Give `layer` the least shift at which the next one, with these weights and biases, cannot overflow."""
    largest = (np.array(layer.sum_bounds(bounds)) @ np.abs(weights) + np.abs(biases)).max()
    largest *= 2 * _widening(weights) if is_regression else 1
    return attrs.evolve(layer, shift=min(int(largest / _SUM_BOUND).bit_length(), 31))


def _rounded(weights: np.ndarray, biases: np.ndarray, activation: str) -> FixedLayer:
    bias_shift = int(np.abs(biases).max() / (2 ** (_BIAS_BITS - 1) - 1)).bit_length()
    return FixedLayer(np.round(weights), np.round(biases / 2**bias_shift), activation, bias_shift=bias_shift)


def _widening(weights: np.ndarray) -> int:
    return 2 ** (_REGRESSION_WEIGHT_BITS - int(np.abs(weights).max()).bit_length())


def _regression_layer(
    network: Network, weights: np.ndarray, biases: np.ndarray, step: float, bounds: list[int]
) -> tuple[FixedLayer, FixedOutputs]:
    """Outputs are scaled by powers of two, so the rest of each one's scale goes into wider weights."""
    steps = step * np.array([output.scale for output in network.outputs])
    room = _SUM_BOUND / (2 * (np.array(bounds) @ np.abs(weights) + np.abs(biases)).max() + 1)
    exponents = np.floor(np.log2(steps / min(_widening(weights), room)) + 1e-9)
    factors = steps / 2**exponents
    centers = np.array([output.center for output in network.outputs]) / 2**exponents
    shift = min(int(np.abs(centers).max() / MAX_FIELD).bit_length(), 31)
    layer = attrs.evolve(_rounded(weights * factors, biases * factors, "identity"), shift=shift)
    return layer, FixedOutputs(np.round(centers / 2**shift), exponents + shift)
