"""From a model file to a `Network`, checking everything that prediction relies on."""

import json
import os
from typing import Any

import numpy as np

from metanneal.errors import InputError, MissingFileError
from metanneal.learning.encoding import Categorical, Encoding, Numeric
from metanneal.learning.layers import ACTIVATIONS, GRIDS, GraphLayer, Layer
from metanneal.learning.limits import MOST_CATEGORIES, MOST_CLASSES, MOST_COLUMNS
from metanneal.learning.model_files.fields import Damage, Fields
from metanneal.learning.network import Network

FORMAT = "metanneal model"
VERSION = 1
LABEL_TYPES: dict[str, type] = {"text": str, "boolean": bool, "integer": int, "float": float}
MOST_BYTES = 128 * 2**20
_MOST_LAYERS = 1_000
_MOST_UNITS = 100_000
"""In one layer. It bounds a layer's products too."""
_MOST_POWERS = 32
_MOST_TICKS = 10_000
"""Of all layers together."""
_MOST_BRACKETS = 2_000_000
"""Rows and objects. An empty list takes 3 bytes in a file and 20 times that in memory."""


def read_network(path: str | os.PathLike[str]) -> Network:
    """The network in a model file. Unlike `load`, it does not import scikit-learn."""
    try:
        with open(os.fspath(path), "rb") as file:
            content = file.read(MOST_BYTES + 1)
    except FileNotFoundError:
        raise MissingFileError(f"There is no model file {path}. `metanneal fit` writes one.") from None
    except OSError as error:
        raise InputError(f"Could not read {path}: {error.strerror}.") from None
    try:
        document = parse(content)
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise Damage(f'it lacks "format": "{FORMAT}"')
        version = Fields(document).get("version", int)
        if version > VERSION:
            raise InputError(
                f"{path} has format version {version!r:.20}, and this metanneal reads up to version "
                f"{VERSION}. Upgrade metanneal."
            )
        return network_from(Fields(document))
    except Damage as damage:
        raise InputError(
            f"{path} is damaged, or is not a model file: {damage}. "
            "Use a file just as `metanneal fit` or metanneal.save wrote it."
        ) from None


def parse(content: bytes) -> Any:
    if len(content) > MOST_BYTES:
        raise Damage(f"it is larger than the limit of {MOST_BYTES // 2**20} MiB")
    if content.count(b"[") + content.count(b"{") > _MOST_BRACKETS:
        raise Damage(f"it has more than the limit of {_MOST_BRACKETS:,} lists and objects")
    try:
        return json.loads(content)
    except RecursionError:
        raise Damage("it is nested too deeply") from None
    except ValueError as error:
        raise Damage(f"it is not JSON ({error!s:.120})") from None


def network_from(document: Fields) -> Network:
    document.whole("version", VERSION)
    task = ("outputs",) if "outputs" in document else ("classes", "sharpness")
    document.allow_only("format", "version", "by_name", "columns", "layers", *task)
    columns = tuple(map(_column, document.objects("columns", MOST_COLUMNS)))
    if len({column.name for column in columns}) < len(columns):
        raise document.damage("columns", "holds a name twice")
    if sum(len(each.name) * len(getattr(each, "categories", ())) for each in columns) > MOST_BYTES:
        raise document.damage("columns", "has names that are too long to repeat for each category")
    encoding = Encoding(columns, document.get("by_name", bool))
    layers, width = [], len(encoding.input_columns)
    if not width:
        raise document.damage("columns", "gives the network no input")
    for fields in document.objects("layers", _MOST_LAYERS):
        is_graph = fields.choice("type", ("dense", "graph")) == "graph"
        layers.append(_graph_layer(fields, width) if is_graph else _dense_layer(fields, width))
        width = layers[-1].width
    if sum(getattr(layer, "ticks", 0) for layer in layers) > _MOST_TICKS:
        raise document.damage("layers", f"has more than the limit of {_MOST_TICKS:,} ticks in all")
    if "outputs" in document:
        outputs = tuple(map(_numeric, document.objects("outputs", _MOST_UNITS)))
        if len(outputs) != width:
            raise Damage(f"there are {len(outputs):,} outputs, but the last layer gives {width:,} values")
        return Network(encoding, tuple(layers), None, outputs)
    classes = _classes(document.object("classes"))
    if len(classes) != max(width, 2):
        raise Damage(f"there are {len(classes):,} classes, but the last layer gives {width:,} scores")
    if document.number("sharpness") < 0:
        raise document.damage("sharpness", "should not be negative")
    return Network(encoding, tuple(layers), classes, (), document.number("sharpness"))


def _column(fields: Fields) -> Numeric | Categorical:
    if "categories" not in fields:
        return _numeric(fields)
    fields.allow_only("name", "categories")
    categories = fields.distinct("categories", {str}, 0, MOST_CATEGORIES)
    return Categorical(fields.get("name", str), tuple(categories))


def _numeric(fields: Fields) -> Numeric:
    fields.allow_only("name", "fill", "center", "scale")
    name = fields.get("name", str)
    return Numeric(name, fields.number("fill"), fields.number("center"), fields.positive("scale"))


def _classes(fields: Fields) -> np.ndarray:
    fields.allow_only("type", "labels")
    sort = LABEL_TYPES[fields.choice("type", LABEL_TYPES)]
    # Other programs that rewrite JSON turn 2.0 into 2.
    labels = fields.distinct("labels", {int, float} if sort is float else {sort}, 2, MOST_CLASSES)
    if sort is float:
        return fields.vector("labels", MOST_CLASSES)
    fits_a_word = sort is bool or (sort is int and all(-(2**63) <= label < 2**63 for label in labels))
    return np.array(labels, dtype=sort if fits_a_word else object)


def _dense_layer(fields: Fields, inputs: int) -> Layer:
    fields.allow_only(
        "type", "activation", "grid", "scale", "biases", "weights", "pairs", "pair_weights", "series"
    )
    biases, activation = fields.vector("biases", _MOST_UNITS), fields.choice("activation", ACTIVATIONS)
    grid, scale, units = fields.choice("grid", GRIDS), fields.positive("scale"), len(biases)
    if largest := GRIDS[grid]:
        if not np.isfinite(largest * scale):
            raise fields.damage("scale", "is too large")
        weights = fields.whole_matrix("weights", inputs, units, -largest, largest) * scale
    else:
        weights = fields.matrix("weights", inputs, units)
    pairs = pair_weights = None
    if "pairs" in fields or "pair_weights" in fields:
        products = len(fields.entries("pairs", 0, _MOST_UNITS))
        pairs = fields.whole_matrix("pairs", products, 2, 0, inputs - 1)
        pair_weights = fields.matrix("pair_weights", products, units)
    series = _series(fields, activation, units)
    return Layer(weights, biases, activation, pairs, pair_weights, series, grid, scale)


def _graph_layer(fields: Fields, inputs: int) -> GraphLayer:
    settings = "activation", "output_activation", "outputs", "ticks", "remembers"
    fields.allow_only("type", *settings, "biases", "weights", "links", "series")
    biases, activation = fields.vector("biases", _MOST_UNITS), fields.choice("activation", ACTIVATIONS)
    units, outputs = len(biases), fields.whole("outputs", len(biases))
    return GraphLayer(
        weights=fields.matrix("weights", inputs, units),
        links=fields.matrix("links", units, units),
        biases=biases,
        activation=activation,
        output_activation=fields.choice("output_activation", ("identity", "tanh", "relu", "step")),
        outputs=outputs,
        ticks=fields.whole("ticks", _MOST_TICKS),
        remembers=fields.get("remembers", bool),
        series=_series(fields, activation, units - outputs),
    )


def _series(fields: Fields, activation: str, units: int) -> np.ndarray | None:
    if activation == "power_series":
        return fields.matrix("series", len(fields.entries("series", 1, _MOST_POWERS)), units)
    if "series" in fields:
        raise fields.damage("series", "belongs only with the activation power_series")
    return None
