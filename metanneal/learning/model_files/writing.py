"""Writes a `Network` as the text of a model file."""

import json
from typing import Any

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal.learning.fixed_point import FixedPointNetwork
from metanneal.learning.layers import GraphLayer, Layer
from metanneal.learning.model_files.columns import KEYS_OF_VERSION_3, column_document
from metanneal.learning.model_files.fields import Fields, FormatError
from metanneal.learning.model_files.fixed_point import fixed_point_document
from metanneal.learning.model_files.reading import FORMAT, LABEL_TYPES, network_from, parse
from metanneal.learning.network import Network


def file_content(network: Network) -> bytes:
    """Serialise a network, and parse the result again so that no unloadable file is ever written."""
    try:
        # backslashreplace escapes a lone surrogate in the same way as JSON.
        content = f"{_format_json(_document(network))}\n".encode(errors="backslashreplace")
        network_from(Fields(parse(content)))
    except FormatError as error:
        raise InputError(f"This network cannot be saved: {error}.") from None
    return content


def _document(network: Network) -> dict[str, Any]:
    columns, outputs = (
        list(map(column_document, each)) for each in (network.encoding.columns, network.outputs)
    )
    has_records = any(key in entry for entry in columns + outputs for key in KEYS_OF_VERSION_3)
    is_fixed_point = isinstance(network, FixedPointNetwork)
    of_version_4: dict[str, Any] = {"plain": True} if getattr(network, "is_plain", False) else {}
    if windows := network.encoding.windows:
        if not is_fixed_point:
            raise FormatError("a network of windows is stored only in fixed point")
        of_version_4["windows"] = attrs.asdict(windows)
    has_thresholds = isinstance(network, FixedPointNetwork) and len(network.inputs.thresholds)
    is_needed = {1: True, 2: is_fixed_point, 3: has_records, 4: of_version_4 or has_thresholds}
    document = {
        "format": FORMAT,
        "version": max(version for version in is_needed if is_needed[version]),
        "by_name": network.encoding.by_name,
        "columns": columns,
        **of_version_4,
    }
    if network.classes is not None:
        document["classes"] = _classes(network.classes)
    elif has_records or not is_fixed_point:
        document["outputs"] = outputs
    if isinstance(network, FixedPointNetwork):
        return document | fixed_point_document(network)
    if network.classes is not None:
        document["sharpness"] = float(network.sharpness)
    return document | {"layers": [_layer(layer) for layer in network.layers]}


def _classes(classes: np.ndarray) -> dict[str, Any]:
    labels = [each.item() if isinstance(each, np.generic) else each for each in classes.tolist()]
    for name, label_type in LABEL_TYPES.items():
        if classes.dtype.kind not in "mM" and all(isinstance(label, label_type) for label in labels):
            return {"type": name, "labels": labels}
    raise FormatError(
        f"labels such as {classes[0]!r:.60} are not all text, whole numbers, floats or booleans. "
        "Convert them, as in y.astype(str), and fit again"
    )


def _layer(layer: Layer | GraphLayer) -> dict[str, Any]:
    fields = {name: value for name, value in attrs.asdict(layer).items() if value is not None}
    arrays = {name: fields.pop(name) for name in list(fields) if isinstance(fields[name], np.ndarray)}
    if isinstance(layer, Layer) and layer.grid != "float":
        arrays["weights"] = np.round(layer.weights / layer.scale).astype(np.int64)
    layer_type = "dense" if isinstance(layer, Layer) else "graph"
    return {"type": layer_type, **fields, **{name: array.tolist() for name, array in arrays.items()}}


def _format_json(value: Any, indent: str = "") -> str:
    """JSON with a line for each column and each row of a matrix."""
    inner = indent + "  "
    if isinstance(value, dict) and value.keys() & {"format", "weights", "indices", "samples"}:
        lines = [f'{inner}"{key}": {_format_json(each, inner)}' for key, each in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list | tuple) and value and isinstance(value[0], list | dict):
        return "[\n" + ",\n".join(inner + _format_json(each, inner) for each in value) + f"\n{indent}]"
    return json.dumps(value, ensure_ascii=False, default=np.generic.item)
