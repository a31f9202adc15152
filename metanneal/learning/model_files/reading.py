"""Reads a model file into a `Network`, validating everything that prediction relies on."""

import json
import os
from typing import Any

import numpy as np

from metanneal.errors import InputError, MissingFileError, unreadable
from metanneal.learning.encoding import Encoding, Numeric
from metanneal.learning.layers import ACTIVATIONS, GRIDS, GraphLayer, Layer
from metanneal.learning.limits import MAX_CLASSES, MAX_COLUMNS
from metanneal.learning.model_files.columns import column_from, numeric_from
from metanneal.learning.model_files.fields import Fields, FormatError
from metanneal.learning.model_files.fixed_point import fixed_point_from
from metanneal.learning.model_files.windows import window_encoding_from
from metanneal.learning.network import Network

FORMAT = "metanneal model"
VERSION = 4
"""The newest version. A network is written in the oldest version that can hold it."""
LABEL_TYPES: dict[str, type] = {"text": str, "boolean": bool, "integer": int, "float": float}
MAX_BYTES = 128 * 2**20
_MAX_LAYERS = 1_000
_MAX_UNITS = 100_000
"""The limit for one layer's units, and also for its products."""
_MAX_POWERS = 32
_MAX_TICKS = 10_000
"""The limit for all layers together."""
_MAX_BRACKETS = 2_000_000
"""The limit on JSON lists and objects. An empty list takes 3 bytes in a file and 20 times that in memory."""


def read_network(path: str | os.PathLike[str]) -> Network:
    """Return the network in a model file. Unlike `load`, it does not import scikit-learn."""
    try:
        with open(os.fspath(path), "rb") as file:
            content = file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        raise MissingFileError(f"There is no model file {path}. `metanneal fit` writes one.") from None
    except OSError as error:
        raise unreadable(path, error) from None
    try:
        document = parse(content)
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise FormatError(f'it lacks "format": "{FORMAT}"')
        version = Fields(document).get("version", int)
        if version > VERSION:
            raise InputError(
                f"{path} has format version {version!r:.20}, and this metanneal reads up to version "
                f"{VERSION}. Upgrade metanneal."
            )
        return network_from(Fields(document))
    except FormatError as error:
        raise InputError(
            f"{path} is damaged, or is not a model file: {error}. "
            "Use an unedited file from `metanneal fit` or metanneal.save."
        ) from None


def parse(content: bytes) -> Any:
    if len(content) > MAX_BYTES:
        raise FormatError(f"it is larger than the limit of {MAX_BYTES // 2**20} MiB")
    if content.count(b"[") + content.count(b"{") > _MAX_BRACKETS:
        raise FormatError(f"it has more than the limit of {_MAX_BRACKETS:,} lists and objects")
    try:
        return json.loads(content)
    except RecursionError:
        raise FormatError("it is nested too deeply") from None
    except ValueError as error:
        raise FormatError(f"it is not JSON ({error!s:.120})") from None


def network_from(document: Fields) -> Network:
    version = document.whole("version", VERSION)
    if is_fixed_point := version > 1 and "fixed_layers" in document:
        regression = ("fixed_outputs", "outputs") if version > 2 else ("fixed_outputs",)
        task = regression if "fixed_outputs" in document else ("classes", "score_scale")
        keys = ("fixed_inputs", "fixed_layers", *task, *(("windows", "plain") if version > 3 else ()))
    else:
        keys = ("layers", *(("outputs",) if "outputs" in document else ("classes", "sharpness")))
    document.allow_only("format", "version", "by_name", "columns", *keys)
    columns = tuple(column_from(each, version) for each in document.objects("columns", MAX_COLUMNS))
    if len({column.name for column in columns}) < len(columns):
        raise document.error("columns", "holds a name twice")
    if sum(len(each.name) * len(getattr(each, "categories", ())) for each in columns) > MAX_BYTES:
        raise document.error("columns", "has names that are too long to repeat for each category")
    encoding = Encoding(columns, document.get("by_name", bool))
    if "windows" in document:
        encoding = window_encoding_from(document.object("windows"), encoding)
    layers, width = [], len(encoding.input_columns)
    if not width:
        raise document.error("columns", "gives the network no input")
    if is_fixed_point:
        labels = None if "fixed_outputs" in document else _classes(document.object("classes"))
        fixed = fixed_point_from(document, encoding, labels)
        fixed = fixed.in_plain_arrays() if "plain" in document and document.get("plain", bool) else fixed
        return fixed.with_targets(_outputs(document, len(fixed.outputs))) if "outputs" in document else fixed
    for fields in document.objects("layers", _MAX_LAYERS):
        is_graph = fields.choice("type", ("dense", "graph")) == "graph"
        layers.append(_graph_layer(fields, width) if is_graph else _dense_layer(fields, width))
        width = layers[-1].width
    if sum(getattr(layer, "ticks", 0) for layer in layers) > _MAX_TICKS:
        raise document.error("layers", f"has more than the limit of {_MAX_TICKS:,} ticks in all")
    if "outputs" in document:
        return Network(encoding, tuple(layers), None, _outputs(document, width))
    classes = _classes(document.object("classes"))
    if len(classes) != max(width, 2):
        raise FormatError(f"there are {len(classes):,} classes, but the last layer gives {width:,} scores")
    if document.number("sharpness") < 0:
        raise document.error("sharpness", "should not be negative")
    return Network(encoding, tuple(layers), classes, (), document.number("sharpness"))


def _outputs(document: Fields, width: int) -> tuple[Numeric, ...]:
    version = document.get("version")
    outputs = tuple(numeric_from(each, version) for each in document.objects("outputs", _MAX_UNITS))
    if len(outputs) != width:
        raise FormatError(f"there are {len(outputs):,} outputs, but the last layer gives {width:,} values")
    return outputs


def _classes(fields: Fields) -> np.ndarray:
    fields.allow_only("type", "labels")
    label_type = LABEL_TYPES[fields.choice("type", LABEL_TYPES)]
    # Other programs that rewrite JSON turn 2.0 into 2.
    labels = fields.distinct("labels", {int, float} if label_type is float else {label_type}, 2, MAX_CLASSES)
    if label_type is float:
        return fields.vector("labels", MAX_CLASSES)
    has_numpy_dtype = label_type is bool or (
        label_type is int and all(-(2**63) <= label < 2**63 for label in labels)
    )
    return np.array(labels, dtype=label_type if has_numpy_dtype else object)


def _dense_layer(fields: Fields, inputs: int) -> Layer:
    fields.allow_only(
        "type", "activation", "grid", "scale", "biases", "weights", "pairs", "pair_weights", "series"
    )
    biases, activation = fields.vector("biases", _MAX_UNITS), fields.choice("activation", ACTIVATIONS)
    grid, scale, units = fields.choice("grid", GRIDS), fields.positive("scale"), len(biases)
    if largest := GRIDS[grid]:
        if not np.isfinite(largest * scale):
            raise fields.error("scale", "is too large")
        weights = fields.whole_matrix("weights", inputs, units, -largest, largest) * scale
    else:
        weights = fields.matrix("weights", inputs, units)
    pairs = pair_weights = None
    if "pairs" in fields or "pair_weights" in fields:
        products = len(fields.entries("pairs", 0, _MAX_UNITS))
        pairs = fields.whole_matrix("pairs", products, 2, 0, inputs - 1)
        pair_weights = fields.matrix("pair_weights", products, units)
    series = _series(fields, activation, units)
    return Layer(weights, biases, activation, pairs, pair_weights, series, grid, scale)


def _graph_layer(fields: Fields, inputs: int) -> GraphLayer:
    settings = "activation", "output_activation", "outputs", "ticks", "remembers"
    fields.allow_only("type", *settings, "biases", "weights", "links", "series")
    biases, activation = fields.vector("biases", _MAX_UNITS), fields.choice("activation", ACTIVATIONS)
    units, outputs = len(biases), fields.whole("outputs", len(biases))
    return GraphLayer(
        weights=fields.matrix("weights", inputs, units),
        links=fields.matrix("links", units, units),
        biases=biases,
        activation=activation,
        output_activation=fields.choice("output_activation", ("identity", "tanh", "relu", "step")),
        outputs=outputs,
        ticks=fields.whole("ticks", _MAX_TICKS),
        remembers=fields.get("remembers", bool),
        series=_series(fields, activation, units - outputs),
    )


def _series(fields: Fields, activation: str, units: int) -> np.ndarray | None:
    if activation == "power_series":
        return fields.matrix("series", len(fields.entries("series", 1, _MAX_POWERS)), units)
    if "series" in fields:
        raise fields.error("series", "belongs only with the activation power_series")
    return None
