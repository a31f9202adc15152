"""The C exporter, which writes a network as one C99 header."""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path

import attrs
import numpy as np

from metanneal.errors import InputError, MetannealError, suggest
from metanneal.learning.exporters.c.features import INT16_MAX, fits_int16
from metanneal.learning.exporters.compatibility import may_be_whole, used_numbers
from metanneal.learning.exporters.verification import TOLERANCE
from metanneal.learning.network import Network

__all__ = ["CHeader"]

_ARITHMETICS = ("integer", "float", "fixed")
_FEATURE_TYPES = {"float": "float", "int16": "int16_t"}
_CONVERSION_TOLERANCE = 0.01
_INT16_MISSING = -INT16_MAX - 1
_INT16_RULE = f"inputs='int16' takes whole numbers from -{INT16_MAX} to {INT16_MAX}"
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

    takes_windows = True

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

        if self.inputs == "int16" and not network.encoding.windows:
            _check_fits_int16(network)
        return header(network, name, self.arithmetic, self._feature_type(network))

    def _feature_type(self, network: Network) -> str:
        return _FEATURE_TYPES["int16" if network.encoding.windows else self.inputs]

    def run(self, content: str, network: Network, name: str, features: np.ndarray) -> np.ndarray:
        """Compile the header with $CC, or else cc, and run it on every row."""
        return self._run(content, network, name, features, asks_for_guesses=False)

    def run_guesses(self, content: str, network: Network, name: str, features: np.ndarray) -> np.ndarray:
        return self._run(content, network, name, features, asks_for_guesses=True) != 0

    def _run(
        self, content: str, network: Network, name: str, features: np.ndarray, asks_for_guesses: bool
    ) -> np.ndarray:
        from metanneal.learning.exporters.c.source import driver

        compiler = _compiler_command(os.environ.get("CC", ""))
        main = driver(network, name, self._feature_type(network), asks_for_guesses)
        if self.inputs == "int16" and not network.encoding.windows:
            features = _as_int16(features, network)
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            (folder / "model.h").write_text(content, encoding="utf-8")
            (folder / "main.c").write_text(main, encoding="utf-8")
            features.tofile(folder / "features")
            _call([*compiler, *_STRICT_FLAGS, str(folder / "main.c"), "-o", str(folder / "main.exe")])
            _call([str(folder / part) for part in ("main.exe", "features", "answers")])
            return np.fromfile(folder / "answers", dtype=np.float32)


def _check_fits_int16(network: Network) -> None:
    for column in used_numbers(network):
        if seen := column.seen:
            fits = seen.is_whole and max(-seen.least, seen.most) <= INT16_MAX
            found = (
                f", with {'values' if seen.is_whole else 'fractions'} from {seen.least:g} to {seen.most:g}"
            )
        else:
            largest, found = max(abs(column.fill), abs(column.center), column.scale), ""
            fits = largest <= INT16_MAX and may_be_whole(column)
        if not fits:
            raise InputError(
                f"{_INT16_RULE}, but {column.name!r} lies around {column.fill:g}{found}. Fit on the raw counts "
                "or without that column, or export with inputs='float'."
            )


def _as_int16(features: np.ndarray, network: Network) -> np.ndarray:
    fits = fits_int16(features)
    # A marker that does not fit is passed as missing.
    is_wrong = ~fits & ~np.isnan(network.encoding.codes_of(features)) & network.used_columns
    if is_wrong.any():
        row, position = np.argwhere(is_wrong)[0]
        name, value = network.encoding.columns[position].name, features[row, position]
        raise InputError(
            f"{_INT16_RULE}, but {name!r} is {value:g} in data row {row + 1}. Fit on the raw counts, or "
            "export with inputs='float'."
        )
    return np.where(fits, features, _INT16_MISSING).astype(np.int16)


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
