"""The ONNX nodes of a fixed-point network. Doubles hold its integers exactly, so they match Python's."""

from typing import Any

import numpy as np

from metanneal.learning.fixed_point import FixedInputs, FixedPointNetwork
from metanneal.learning.fixed_point.inputs import LEVEL_SHIFT, MULTIPLIER_BITS, NUMBER, SIGN


def fixed_point_values(graph: Any, network: FixedPointNetwork, readings: str) -> str:
    """Add the nodes up to the last layer's scaled values, and return their name."""
    values, one = _terms(graph, network.inputs, readings), float(network.inputs.one)
    for layer in network.fixed_layers:
        sums = graph.add("MatMul", values, graph.as_real(layer.weights.astype(np.int32)))
        values = _shifted(graph, graph.add("Add", sums, layer.biases * 2.0**layer.bias_shift), layer.shift)
        if layer.activation == "relu":
            values = graph.add("Relu", values)
        elif layer.activation == "step":
            values = graph.add("Where", graph.add("Less", values, 0.0), -one, one)
    return graph.add("Mul", values, network.score_scale)


def _shifted(graph: Any, values: str, shift: int) -> str:
    return graph.add("Floor", graph.add("Mul", values, 2.0**-shift)) if shift else values


def _terms(graph: Any, inputs: FixedInputs, readings: str) -> str:
    features = graph.add("Gather", readings, inputs.positions, axis=1)
    (shifts, offsets), kinds, limit = inputs.scaling(), inputs.kinds, float(inputs.limit)
    scaled = graph.add("Mul", graph.as_real(features), 2.0**shifts)
    truncated = graph.add("Mul", graph.add("Sign", scaled), graph.add("Floor", graph.add("Abs", scaled)))
    values = graph.add("Clip", graph.add("Sub", truncated, offsets.astype(float)), -limit, limit - 1)
    values = numbers = graph.add("Where", graph.add("IsNaN", features), 0.0, values)
    if inputs.multipliers is not None:
        numbers = _shifted(graph, graph.add("Mul", values, inputs.multipliers.astype(float)), MULTIPLIER_BITS)
    magnitudes = graph.add("Where", kinds == SIGN, graph.add("Abs", values), values)
    categories = graph.add("Where", graph.add("Equal", magnitudes, float(inputs.one)), values, 0.0)
    values = graph.add("Where", kinds == NUMBER, numbers, categories)
    terms = [values]
    if len(inputs.pairs):
        factors = [graph.add("Gather", values, each, axis=1) for each in inputs.pairs.T]
        terms.append(_shifted(graph, graph.add("Mul", *factors), inputs.unit_bits + 1))
    if len(inputs.thresholds):
        tested = graph.add("Gather", values, inputs.thresholds[:, 0], axis=1)
        is_below = graph.add("Less", tested, inputs.thresholds[:, 1] * 2.0**LEVEL_SHIFT)
        terms.append(graph.add("Where", is_below, -float(inputs.one), float(inputs.one)))
    return graph.add("Concat", *terms, axis=1) if len(terms) > 1 else values
