"""Builds a network's ONNX graph, with the operations in the same order as in Python."""

import json
from itertools import zip_longest
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from metanneal.learning.encoding import MAX_INPUT, Encoding, Numeric
from metanneal.learning.exporters.compatibility import check_resolution, dense_layers, tanh_saturation
from metanneal.learning.exporters.onnx_fixed_point import fixed_point_values
from metanneal.learning.fixed_point import FixedPointNetwork
from metanneal.learning.layers import Layer
from metanneal.learning.network import Network
from metanneal.learning.seen import as_float32

_OPSET = 17
_IR_VERSION = 8
"""The IR version of that opset. The default is the newest version, which older runtimes refuse."""


class _Graph:
    def __init__(self, real: type) -> None:
        self.real = real
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self.outputs: list[onnx.ValueInfoProto] = []

    def add(self, operator: str, *operands: Any, **attributes: Any) -> str:
        """Add a node, and return its result's name.

        An operand is a value's name or a constant. Floating-point constants take the graph's type.
        """
        names = [each if isinstance(each, str) else self._constant(each) for each in operands]
        result = f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def as_real(self, value: Any) -> str:
        return self.add("Cast", value, to=helper.np_dtype_to_tensor_dtype(np.dtype(self.real)))

    def output(self, name: str, value: str, element: int, *shape: int) -> None:
        self.nodes.append(helper.make_node("Cast", [value], [name], to=element))
        self.outputs.append(helper.make_tensor_value_info(name, element, ["rows", *shape]))

    def _constant(self, value: Any) -> str:
        array, name = np.asarray(value), f"constant_{len(self.constants)}"
        array = array.astype(self.real) if array.dtype.kind == "f" else array
        self.constants.append(numpy_helper.from_array(array, name))
        return name


def model_of(network: Network, name: str, real: type) -> onnx.ModelProto:
    layers, graph = dense_layers(network, "ONNX"), _Graph(real)
    check_resolution(network)
    readings = _without_markers(graph, network.encoding)
    if isinstance(network, FixedPointNetwork):
        values = ranks = fixed_point_values(graph, network, readings)
    else:
        values, ranks = _real_values(graph, network, layers, readings)
    if network.classes is None:
        values = graph.add("Mul", values, [float(each.scale) for each in network.outputs])
        values = graph.add("Add", values, [float(each.center) for each in network.outputs])
        graph.output("prediction", values, TensorProto.FLOAT, len(network.outputs))
    else:
        _classify(graph, network, network.classes, values, ranks)
    columns = network.encoding.columns
    features = helper.make_tensor_value_info("features", TensorProto.FLOAT, ["rows", len(columns)])
    model = helper.make_model(
        helper.make_graph(graph.nodes, name, [features], graph.outputs, graph.constants),
        producer_name="metanneal",
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
    )
    listed = [
        {"name": each.name}
        | {key: value for key in ("categories", "unit", "markers") if (value := getattr(each, key, None))}
        for each in columns
    ]
    helper.set_model_props(model, {"columns": json.dumps(listed)})
    return model


def _without_markers(graph: _Graph, encoding: Encoding) -> str:
    """Return the name of the features with NaN in place of each marker."""
    readings, markers = "features", [getattr(column, "markers", ()) for column in encoding.columns]
    for row in zip_longest(*markers, fillvalue=np.nan):
        values = graph.add("Cast", as_float32(np.array(row)), to=TensorProto.FLOAT)
        is_marker = graph.add("Equal", "features", values)
        readings = graph.add("Where", is_marker, graph.add("Cast", np.nan, to=TensorProto.FLOAT), readings)
    return readings


def _real_values(graph: _Graph, network: Network, layers: list[Layer], readings: str) -> tuple[str, str]:
    """Return the last layer's values, and the values by which classes are ranked."""
    values = _encoded(graph, network.encoding, readings)
    for layer in layers:
        sums = _sums(graph, layer, values)
        values = _activated(graph, layer, sums)
    if network.classes is None or layers[-1].activation != "tanh":
        return values, values
    limit = tanh_saturation()  # Runtimes differ in where tanh saturates, and so in which classes tie.
    return values, graph.add("Clip", sums, -limit, limit)


def _encoded(graph: _Graph, encoding: Encoding, readings: str) -> str:
    features = graph.add("Gather", readings, encoding.input_columns, axis=1)
    raw = graph.as_real(features)
    owners = [encoding.columns[position] for position in encoding.input_columns]
    is_number = [isinstance(owner, Numeric) for owner in owners]
    numbers = [owner if isinstance(owner, Numeric) else Numeric("") for owner in owners]
    scaled = matches = ""
    if any(is_number):
        scaled = graph.add("Where", graph.add("IsNaN", features), [float(each.fill) for each in numbers], raw)
        if any(each.limit < np.inf for each in numbers):
            scaled = graph.add("Max", scaled, [float(each.fill - each.limit) for each in numbers])
            scaled = graph.add("Min", scaled, [float(each.fill + each.limit) for each in numbers])
        scaled = graph.add("Sub", scaled, [float(each.center) for each in numbers])
        scaled = graph.add("Div", scaled, [float(each.scale) for each in numbers])
        scaled = graph.add("Clip", scaled, -MAX_INPUT, MAX_INPUT)
    if not all(is_number):
        # For each input, the code that makes it 1 and the code that makes it -1. NaN equals nothing.
        codes: list[tuple[float, float]] = []
        for column in encoding.columns:
            count = 1 if isinstance(column, Numeric) else len(column.categories)
            codes += [(1, 0)] if count == 2 else [(code, np.nan) for code in range(count)]
        plus, minus = (graph.as_real(graph.add("Equal", raw, each)) for each in np.array(codes, float).T)
        matches = graph.add("Sub", plus, minus)
    return graph.add("Where", is_number, scaled, matches) if scaled and matches else scaled or matches


def _sums(graph: _Graph, layer: Layer, inputs: str) -> str:
    if layer.grid == "float":
        sums = graph.add("MatMul", inputs, layer.weights)
    else:
        integer_weights = graph.as_real(np.round(layer.weights / layer.scale).astype(np.int8))
        sums = graph.add("Mul", graph.add("MatMul", inputs, integer_weights), float(layer.scale))
    sums = graph.add("Add", sums, layer.biases)
    if layer.pairs is None or not len(layer.pairs):
        return sums
    factors = [graph.add("Gather", inputs, each, axis=1) for each in layer.pairs.T.astype(np.int64)]
    weights = np.asarray(layer.pair_weights, dtype=float)
    return graph.add("Add", sums, graph.add("MatMul", graph.add("Mul", *factors), weights))


def _activated(graph: _Graph, layer: Layer, sums: str) -> str:
    match layer.activation:
        case "tanh":
            return graph.add("Tanh", sums)
        case "relu":
            return graph.add("Relu", sums)
        case "step":
            return graph.add("Where", graph.add("Less", sums, 0.0), -1.0, 1.0)
        case "power_series":
            base, series = graph.add("Tanh", sums), np.asarray(layer.series, dtype=float)
            total: Any = 0.0
            for coefficients in series[::-1]:
                total = graph.add("Add", graph.add("Mul", base, total), coefficients)
            return total
    return sums


def _classify(graph: _Graph, network: Network, classes: np.ndarray, scores: str, ranks: str) -> None:
    if network.layers[-1].width == 1:
        scores, ranks = (graph.add("Mul", each, [0.0, 1.0]) for each in (scores, ranks))
    index = graph.add("ArgMax", ranks, axis=1, keepdims=0)
    labels, element = _labels(classes)
    graph.output("label", graph.add("Gather", labels, index), element)
    probabilities = graph.add("Softmax", graph.add("Mul", scores, float(network.sharpness)), axis=1)
    graph.output("probabilities", probabilities, TensorProto.FLOAT, len(classes))
    graph.output("class_index", index, TensorProto.INT64)


def _labels(classes: np.ndarray) -> tuple[np.ndarray, int]:
    """Return the labels and their ONNX type. Float labels are whole numbers, as a classifier takes no others."""
    plain = np.array(classes.tolist())
    if classes.dtype.kind not in "mM":
        if plain.dtype.kind == "b":
            return plain, TensorProto.BOOL
        if plain.dtype.kind in "if" and np.abs(plain).max() < 2**63 and (plain == plain.round()).all():
            return plain.astype(np.int64), TensorProto.INT64
    texts = [str(label).encode(errors="backslashreplace") for label in classes]
    return np.array(texts, dtype=object), TensorProto.STRING
