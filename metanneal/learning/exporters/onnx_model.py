"""The ONNX exporter."""

import importlib
from typing import Any

import attrs
import numpy as np

from metanneal.errors import InputError, MetannealError, suggest
from metanneal.learning.network import Network

_ARITHMETICS = {"double": np.float64, "float": np.float32}


@attrs.frozen
class OnnxModel:
    """An ONNX model with the scaling, category codes and labels built in.

    `arithmetic="double"` computes as Python does. `"float"` is for runtimes that have no doubles.
    """

    arithmetic: str = attrs.field()

    @arithmetic.validator
    def _check(self, _: object, given: str) -> None:
        if given not in tuple(_ARITHMETICS):
            raise InputError(f"There is no arithmetic {given!r}. {suggest(given, _ARITHMETICS)}")

    def write(self, network: Network, name: str) -> bytes:
        _required("onnx")
        from metanneal.learning.exporters.onnx_graph import model_of

        return model_of(network, name, _ARITHMETICS[self.arithmetic]).SerializeToString()

    def run(self, content: bytes, network: Network, name: str, features: np.ndarray) -> np.ndarray:
        session = _required("onnxruntime").InferenceSession(content, providers=["CPUExecutionProvider"])
        output = "prediction" if network.classes is None else "class_index"
        blocks = np.array_split(features, len(features) // 8192 + 1)
        return np.concatenate([session.run([output], {"features": block})[0] for block in blocks])


def _required(package: str) -> Any:
    try:
        return importlib.import_module(package)
    except ImportError:
        raise MetannealError(f"ONNX export needs the package {package}: pip install {package}") from None
