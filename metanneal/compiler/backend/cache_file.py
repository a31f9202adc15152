"""Stores one entry's machine code with a checksum. LLVM aborts the process if it is given damaged code."""

import hashlib
import pickle
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.serialize import dumps

from metanneal.files import replacing

_DIGEST_BYTES = hashlib.sha256().digest_size


class CheckedCacheFile:
    """It takes the place of numba's index and data files. What cannot be read or written is compiled again."""

    def __init__(self, folder: str, name: str) -> None:
        self.folder, self.name = Path(folder), name

    def load(self, key: Any) -> Any:
        with suppress(OSError):
            content = self._path(key).read_bytes()
            if content[:_DIGEST_BYTES] == hashlib.sha256(content[_DIGEST_BYTES:]).digest():
                return pickle.loads(content[_DIGEST_BYTES:])
        return None

    def save(self, key: Any, data: Any) -> None:
        content = dumps(data)
        with suppress(OSError), replacing(self._path(key)) as file:
            file.write(hashlib.sha256(content).digest() + content)

    def _path(self, key: Any) -> Path:
        """The key names the signature and the processor."""
        variant = hashlib.sha256(f"{key} {numba.__version__}".encode()).hexdigest()[:16]
        return self.folder / f"{self.name}.{variant}.nbc"
