"""Turns a state into a `FixedPointNetwork`."""

import attrs
import numpy as np

from metanneal.learning import FixedInputs, FixedLayer, FixedOutputs, FixedPointNetwork
from metanneal_compact.candidates import UNIT_BITS, Candidates
from metanneal_compact.kernels import layout
from metanneal_compact.kernels.layout import EXTRA_BIAS_BITS, FIRST, GAIN, HEADER, NO_INPUT, OUTPUTS, SECOND
from metanneal_compact.problem_data import ProblemData

_SUM_BITS = 30
"""The last bit of an int32 is room for a regression's centre."""


def network_of(data: ProblemData, state: np.ndarray) -> FixedPointNetwork:
    network = _network(data, state)
    return network.in_plain_arrays() if data.sizes.measured(state)[1] else network


def _network(data: ProblemData, state: np.ndarray) -> FixedPointNetwork:
    inputs, order = _inputs(data.candidates, state)
    if data.windows:  # Only the features in use remain, as all the columns.
        windows = attrs.evolve(
            data.windows, features=tuple(data.windows.features[at] for at in inputs.indices)
        )
        encoding = windows.encoding(inputs.encoding.columns[at] for at in inputs.indices)
        inputs = attrs.evolve(inputs, encoding=encoding, indices=range(len(inputs.indices)))
    first_unit, units = layout.first_unit(state), layout.unit_count(state)
    layers, point = [], UNIT_BITS  # The latest values have `point` bits after the binary point.
    if units:
        bits = layout.row_bits(state, first_unit)
        hidden = _layer(state[first_unit : first_unit + units][:, order], bits, point, "relu")
        shift = _hidden_shift(state, inputs.range_bits)
        layers, point = [attrs.evolve(hidden, shift=shift)], point + bits - 1 - shift
        order = np.arange(units + 1)
    bits = layout.row_bits(state, OUTPUTS)
    last, point = _layer(state[OUTPUTS:first_unit][:, order], bits, point, "identity"), point + bits - 1
    if data.scaling is None:
        assert data.table.classes is not None
        return FixedPointNetwork.of(
            inputs, [*layers, last], data.table.classes, layout.gain_of(state) / 2**point
        )
    point -= int(state[HEADER, GAIN])
    shift = max(point - data.scaling.precision, 0)
    exponents = data.scaling.exponents - point + shift
    outputs = FixedOutputs(np.round(data.scaling.centers / 2.0**exponents), exponents)
    layers.append(attrs.evolve(last, shift=min(shift, 31)))
    return FixedPointNetwork.of(inputs, layers, outputs).with_targets(data.table.outputs)


def _inputs(candidates: Candidates, state: np.ndarray) -> tuple[FixedInputs, np.ndarray]:
    """Return the inputs in use, and the state's columns in the order of the bias, those, products and thresholds."""
    first, second = state[[FIRST, SECOND], 1 : layout.term_count(state) + 1].astype(np.int64)
    order = np.lexsort((first, second))
    inputs, products, tests = (
        order[each[order]] for each in (second == NO_INPUT, second > NO_INPUT, second < NO_INPUT)
    )
    used = first[inputs]
    pairs = np.searchsorted(used, np.column_stack((first[products], second[products])))
    thresholds = np.column_stack((np.searchsorted(used, first[tests]), second[tests] - layout.ZERO_LEVEL))
    return candidates.fixed(used, pairs, thresholds), 1 + np.concatenate(([-1], inputs, products, tests))


def _layer(rows: np.ndarray, bits: int, point: int, activation: str) -> FixedLayer:
    weights, biases = rows[:, 1:].T / layout.grid_step(bits, 1), rows[:, 0] / layout.grid_step(bits, 0)
    return FixedLayer(weights, biases, activation, bias_shift=point - 1)


def _hidden_shift(state: np.ndarray, range_bits: int) -> int:
    """A shift at which no weights of this shape could overflow. It follows from the shape, so it is not stored."""
    hidden_bits, output_bits = (layout.row_bits(state, row) for row in (layout.first_unit(state), OUTPUTS))
    inputs, largest_product = layout.input_count(state), 2 ** (2 * range_bits - UNIT_BITS - 1) + 1
    terms = inputs * 2**range_bits + (layout.term_count(state) - inputs) * largest_product
    hidden = (terms + 2 ** (UNIT_BITS + EXTRA_BIAS_BITS)) << hidden_bits - 1
    return max(((layout.unit_count(state) + 1) * hidden << output_bits - 1).bit_length() - _SUM_BITS, 0)
