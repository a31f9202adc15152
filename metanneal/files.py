"""Writing files so that a reader sees either the old content or the new, whatever happens."""

import glob
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from metanneal.errors import UnwritableFileError

_NAME_KEPT = 50
"""A name may have 255 bytes, and a character 4."""


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` once it is complete and on the disk."""
    target = Path(os.path.realpath(path))
    partial = target.parent / f".{target.name[:_NAME_KEPT]}.{uuid.uuid4().hex[:8]}.partial"
    try:
        if target.exists() and not target.is_file():
            raise OSError(0, "it is a folder or a device")
        try:
            with partial.open("xb") as file:
                with suppress(OSError):  # There may be no old file, or no modes on this file system.
                    shutil.copymode(target, partial)
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise UnwritableFileError(
            f"Could not write {path}: {error.strerror or error}. Choose another place, or make room."
        ) from None


def remove_leftovers(path: Path) -> None:
    """Delete what writers of `path` left beside it when they were killed."""
    target = Path(os.path.realpath(path))
    for partial in target.parent.glob(f".{glob.escape(target.name[:_NAME_KEPT])}.{'?' * 8}.partial"):
        with suppress(OSError):
            partial.unlink()


def write_atomically(path: str | os.PathLike[str], content: bytes | str) -> None:
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)
