"""From a `Network` to the text of a model file."""

import json
from typing import Any

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal.learning.layers import GraphLayer, Layer
from metanneal.learning.model_files.fields import Damage, Fields
from metanneal.learning.model_files.reading import FORMAT, LABEL_TYPES, VERSION, network_from, parse
from metanneal.learning.network import Network


def file_content(network: Network) -> bytes:
    """It is read back first, so that no file is written that could not be loaded."""
    try:
        # The handler spells a lone surrogate just as JSON does.
        content = f"{_laid_out(_document(network))}\n".encode(errors="backslashreplace")
        network_from(Fields(parse(content)))
    except Damage as damage:
        raise InputError(f"This network cannot be saved: {damage}.") from None
    return content


def _document(network: Network) -> dict[str, Any]:
    if network.classes is None:
        task: dict[str, Any] = {"outputs": [attrs.asdict(output) for output in network.outputs]}
    else:
        task = {"classes": _classes(network.classes), "sharpness": float(network.sharpness)}
    return {
        "format": FORMAT,
        "version": VERSION,
        "by_name": network.encoding.by_name,
        "columns": [attrs.asdict(column) for column in network.encoding.columns],
        **task,
        "layers": [_layer(layer) for layer in network.layers],
    }


def _classes(classes: np.ndarray) -> dict[str, Any]:
    labels = [each.item() if isinstance(each, np.generic) else each for each in classes.tolist()]
    for name, sort in LABEL_TYPES.items():
        if classes.dtype.kind not in "mM" and all(isinstance(label, sort) for label in labels):
            return {"type": name, "labels": labels}
    raise Damage(
        f"labels such as {classes[0]!r:.60} are not all text, whole numbers, floats or booleans. "
        "Convert them, as in y.astype(str), and fit again"
    )


def _layer(layer: Layer | GraphLayer) -> dict[str, Any]:
    fields = {name: value for name, value in attrs.asdict(layer).items() if value is not None}
    arrays = {name: fields.pop(name) for name in list(fields) if isinstance(fields[name], np.ndarray)}
    if isinstance(layer, Layer) and layer.grid != "float":
        arrays["weights"] = np.round(layer.weights / layer.scale).astype(np.int64)
    sort = "dense" if isinstance(layer, Layer) else "graph"
    return {"type": sort, **fields, **{name: array.tolist() for name, array in arrays.items()}}


def _laid_out(value: Any, indent: str = "") -> str:
    """JSON with a line for each column and each row of a matrix."""
    inner = indent + "  "
    if isinstance(value, dict) and ("layers" in value or "weights" in value):
        lines = [f'{inner}"{key}": {_laid_out(each, inner)}' for key, each in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and value and isinstance(value[0], list | dict):
        return "[\n" + ",\n".join(inner + _laid_out(each, inner) for each in value) + f"\n{indent}]"
    return json.dumps(value, ensure_ascii=False, default=np.generic.item)
