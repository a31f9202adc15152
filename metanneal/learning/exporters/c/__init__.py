"""The C exporter, which writes a network as one C99 header."""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path

import attrs
import numpy as np

from metanneal.errors import InputError, MetannealError, suggest
from metanneal.learning.network import Network

__all__ = ["CHeader"]

_ARITHMETICS = ("integer", "float")
_STRICT_FLAGS = ("-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-O2")


@attrs.frozen
class CHeader:
    """One C99 header that needs no library and allocates nothing.

    `arithmetic="integer"` is the smallest on a chip without floating point, and gives the same bits on every
    machine. `"float"` is faster on a chip that has it.
    """

    arithmetic: str = attrs.field()

    @arithmetic.validator
    def _check(self, _: object, given: str) -> None:
        if given not in _ARITHMETICS:
            raise InputError(f"There is no arithmetic {given!r}. {suggest(given, _ARITHMETICS)}")

    def write(self, network: Network, name: str) -> str:
        from metanneal.learning.exporters.c.source import header

        return header(network, name, self.arithmetic)

    def run(self, content: str, network: Network, name: str, features: np.ndarray) -> np.ndarray:
        """Compile the header with $CC, or else cc, and run it on every row."""
        from metanneal.learning.exporters.c.source import driver

        compiler = shlex.split(os.environ.get("CC", "")) or ["cc"]
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            (folder / "model.h").write_text(content, encoding="utf-8")
            (folder / "main.c").write_text(driver(network, name), encoding="utf-8")
            features.tofile(folder / "features")
            _call([*compiler, *_STRICT_FLAGS, str(folder / "main.c"), "-o", str(folder / "main.exe")])
            _call([str(folder / part) for part in ("main.exe", "features", "answers")])
            return np.fromfile(folder / "answers", dtype=np.float32)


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
