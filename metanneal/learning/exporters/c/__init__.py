"""The C exporter, which writes a network as one C99 header."""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path

import attrs
import numpy as np

from metanneal.errors import InputError, MetannealError, suggest
from metanneal.learning.encoding import Numeric
from metanneal.learning.exporters.compatibility import network_columns
from metanneal.learning.exporters.verification import TOLERANCE
from metanneal.learning.network import Network

__all__ = ["CHeader"]

_ARITHMETICS = ("integer", "float", "fixed")
_FEATURE_TYPES = {"float": "float", "int16": "int16_t"}
_CONVERSION_TOLERANCE = 0.01
_INT16_MISSING = -(2**15)
_STRICT_FLAGS = ("-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-O2")


@attrs.frozen
class CHeader:
    """One C99 header that needs no library and allocates nothing.

    `arithmetic="integer"` is the smallest on a chip without floating point, and gives the same bits on every
    machine. `"float"` is faster on a chip that has it. `"fixed"` is plain fixed point, for int8 or ternary
    weights. A network that is in fixed point already is always written so.
    """

    arithmetic: str = attrs.field()
    inputs: str = attrs.field(default="float")

    @arithmetic.validator
    def _check(self, _: object, given: str) -> None:
        if given not in _ARITHMETICS:
            raise InputError(f"There is no arithmetic {given!r}. {suggest(given, _ARITHMETICS)}")

    @inputs.validator
    def _check_inputs(self, _: object, given: str) -> None:
        if given not in tuple(_FEATURE_TYPES):
            raise InputError(f"There is no type of inputs {given!r}. {suggest(given, _FEATURE_TYPES)}")

    @property
    def tolerance(self) -> float:
        """Converting to fixed point rounds the inputs, so a regression may then differ by more."""
        return _CONVERSION_TOLERANCE if self.arithmetic == "fixed" else TOLERANCE

    def write(self, network: Network, name: str) -> str:
        from metanneal.learning.exporters.c.source import header

        if self.inputs == "int16":
            _check_fits_int16(network)
        return header(network, name, self.arithmetic, _FEATURE_TYPES[self.inputs])

    def run(self, content: str, network: Network, name: str, features: np.ndarray) -> np.ndarray:
        """Compile the header with $CC, or else cc, and run it on every row."""
        from metanneal.learning.exporters.c.source import driver

        compiler = _compiler_command(os.environ.get("CC", ""))
        main = driver(network, name, _FEATURE_TYPES[self.inputs])
        features = _as_int16(features, network) if self.inputs == "int16" else features
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            (folder / "model.h").write_text(content, encoding="utf-8")
            (folder / "main.c").write_text(main, encoding="utf-8")
            features.tofile(folder / "features")
            _call([*compiler, *_STRICT_FLAGS, str(folder / "main.c"), "-o", str(folder / "main.exe")])
            _call([str(folder / part) for part in ("main.exe", "features", "answers")])
            return np.fromfile(folder / "answers", dtype=np.float32)


def _check_fits_int16(network: Network) -> None:
    """The median and the spread in training are all that a network knows of its columns."""
    for column in (network.encoding.columns[position] for position in network_columns(network)):
        if not isinstance(column, Numeric):
            continue
        # The median of whole numbers may end in a half.
        if max(abs(column.fill), abs(column.center), column.scale) >= -_INT16_MISSING or 2 * column.fill % 1:
            raise InputError(
                f"inputs='int16' takes whole numbers from -32767 to 32767, but {column.name!r} lies around "
                f"{column.fill:g}. Fit on the raw counts or without that column, or export with inputs='float'."
            )


def _as_int16(features: np.ndarray, network: Network) -> np.ndarray:
    is_read = np.isin(np.arange(features.shape[1]), network_columns(network))
    is_present = ~np.isnan(features) & is_read
    is_wrong = is_present & (features != features.round().clip(_INT16_MISSING + 1, -_INT16_MISSING - 1))
    if is_wrong.any():
        row, position = np.argwhere(is_wrong)[0]
        name, value = network.encoding.columns[position].name, features[row, position]
        raise InputError(
            f"inputs='int16' takes whole numbers from -32767 to 32767, but {name!r} is {value:g} in "
            f"data row {row + 1}. Fit on the raw counts, or export with inputs='float'."
        )
    return np.where(is_present, features, _INT16_MISSING).astype(np.int16)


def _compiler_command(text: str) -> list[str]:
    """A path may hold spaces and backslashes, as on Windows. Otherwise the text is a command with options."""
    if Path(text).is_file():
        return [text]
    try:
        return shlex.split(text.replace("\\", "\\\\")) or ["cc"]
    except ValueError as error:
        raise MetannealError(f"The variable CC, {text!r}, is not a command: {error}. Correct it.") from None


def _call(command: list[str]) -> None:
    advice = "Verifying C needs gcc or clang for this machine: install one, or name it in the variable CC."
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    except OSError as error:
        raise MetannealError(f"Could not run {command[0]}: {error.strerror}. {advice}") from None
    if done.returncode:
        raise MetannealError(
            f"{command[0]} ended with status {done.returncode}. {advice}\n{done.stderr[:2000]}"
        )
