"""`export` and `verify`. docs/export.md describes the formats and the exporters' protocol."""

import os
import re
from contextlib import suppress
from typing import Any

from metanneal.errors import InputError, InputTypeError, MetannealError, default_float_errors
from metanneal.files import write_atomically
from metanneal.learning.exporters.verification import Verdict, verified
from metanneal.learning.model_files import network_of
from metanneal.registry import resolve

__all__ = ["Verdict", "export", "verify"]

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,39}")


@default_float_errors()
def export(
    model: Any, to: Any, path: str | os.PathLike[str] | None = None, name: str = "model"
) -> str | bytes | None:
    """Write a fitted estimator or a `Network` to `path`; without one, return the file's content.

    `to` is "c", "onnx", a plugin's exporter by name, or an exporter with settings, such as
    `metanneal.use("c", inputs="int16")`.
    """
    exporter = _exporter(to)
    content = exporter.write(_supported(exporter, network_of(model)), _checked_name(name))
    if path is None:
        return content
    write_atomically(path, content)
    return None


@default_float_errors()
def verify(model: Any, to: Any, X: Any, name: str = "model") -> Verdict:
    """Run the exported model on the rows of `X`, and compare its answers with Python's."""
    exporter = _exporter(to)
    if not hasattr(exporter, "run"):
        raise InputError(
            f"The exporter {to!r} has no run method, so it cannot be verified. Export without verifying."
        )
    return verified(exporter, _supported(exporter, network_of(model)), _checked_name(name), X)


def _exporter(to: Any) -> Any:
    if isinstance(to, os.PathLike) or (isinstance(to, str) and to.lower().endswith((".h", ".c", ".onnx"))):
        with suppress(MetannealError):  # A plugin may have an exporter of such a name.
            return resolve(to, "exporters")
        raise InputError(f"The format comes before the file, as in export(model, 'c', {str(to)!r}).")
    exporter = resolve(to, "exporters")
    if not hasattr(exporter, "write"):
        raise InputTypeError(
            f"{to!r:.60} is not an exporter. Name a format, such as 'c' or 'onnx', or pass an object "
            "with a method write(network, name)."
        )
    return exporter


def _supported(exporter: Any, network: Any) -> Any:
    if network.encoding.windows and not getattr(exporter, "takes_windows", False):
        raise InputError("This format cannot compute the features of a window. Export the model to C.")
    return network


def _checked_name(name: Any) -> str:
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise InputError(
            f"{name!r:.60} is not a valid name for an exported model. Use up to 40 ASCII letters, digits and "
            "underscores, beginning with a letter."
        )
    return name
