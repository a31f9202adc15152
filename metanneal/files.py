"""Writes files atomically, and never over a file of another kind."""

import codecs
import glob
import os
import re
import shutil
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Literal

from metanneal.errors import InputError, UnwritableFileError

_NAME_KEPT = 50
"""A name may have 255 bytes, and a character 4."""

Kind = Literal["a model file", "a C export", "an ONNX export", "a table of predictions", "a report", "a plot"]
_OPENINGS: dict[Kind, bytes] = {
    "a model file": rb'\s*\{.*"format"\s*:\s*"metanneal model"',
    "a C export": rb"(#ifndef \w+\s+#define \w+\s+)?/\* [^\n]*exported by metanneal",
    "an ONNX export": rb"\x08.\x12\x09metanneal",
    "a table of predictions": (
        rb'prediction(_\d+)?(,(prediction|probability)_[^,\n]*+|,"probability_([^"]|"")*+")*+(,last_row)?(,guess)?(\r?\n|\Z)'
    ),
    "a report": rb"<!DOCTYPE html>.{,200}default-src 'none'; img-src data:; style-src 'unsafe-inline'",
    "a plot": rb"(\x89PNG|<\?xml).{,1000}Matplotlib|%PDF-1\.\d\n%\xac\xdc \xab\xba",
}
"""How each of our outputs begins, in every release. A suffix says too little: a table and predictions share one."""
_OPENING_BYTES = 2**16


def check_output(path: str | os.PathLike[str] | None, kind: Kind) -> None:
    """Refuse now what `write_atomically` would refuse after the work is done."""
    if path is not None and (old := _opening_at(path)) and _kind_of(old) != kind:
        raise _other_kind(path, old, f"{kind} from metanneal")


def write_atomically(path: str | os.PathLike[str], content: bytes | str) -> None:
    """Write a new file, or replace one that is empty or of the same kind as `content`."""
    content = content.encode() if isinstance(content, str) else content
    if kind := _kind_of(content[:_OPENING_BYTES]):
        check_output(path, kind)
    elif (old := _opening_at(path)) and (_kind_of(old) or _first_words(old) != _first_words(content)):
        raise _other_kind(path, old, "an earlier output of this format")
    with replacing(path) as file:
        file.write(content)


def _kind_of(opening: bytes) -> Kind | None:
    opening = opening.removeprefix(codecs.BOM_UTF8)
    return next((kind for kind, pattern in _OPENINGS.items() if re.match(pattern, opening, re.DOTALL)), None)


def _first_words(content: bytes) -> bytes:
    """All that is known of a plugin's format is how it begins, apart from its numbers."""
    words = b" ".join(content[:_OPENING_BYTES].split())
    return re.sub(rb"-?\d[\d.e+-]*", b"0", words)[:12]


def _opening_at(path: str | os.PathLike[str]) -> bytes:
    """The first bytes of the file that writing to `path` would replace, if there is one."""
    target = Path(os.path.realpath(path))
    with _reporting_failure(path):
        if target.parent.is_dir() and not os.access(target.parent, os.W_OK):
            raise OSError(0, "its folder is read-only")
        if not target.is_file():
            return b""
        with target.open("r+b") as file:  # Renaming would replace even a read-only file.
            return file.read(_OPENING_BYTES)


def _other_kind(path: object, old: bytes, expected: str) -> InputError:
    found = f"is {kind}" if (kind := _kind_of(old)) else "already exists"
    return InputError(
        f"{path} {found}, and is not {expected}. It was left as it is: name another file, or delete it first."
    )


@contextmanager
def _reporting_failure(path: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnwritableFileError(
            f"Could not write {path}: {error.strerror or error}. Choose another place, or make room."
        ) from None


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` once it is complete and on the disk.

    It is for a caller that has read any file at `path`, and knows it for its own.
    """
    target = Path(os.path.realpath(path))
    partial = _beside(target, f"{uuid.uuid4().hex[:8]}.partial")
    with _reporting_failure(path):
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


def remove_leftovers(path: Path) -> None:
    """Delete what writers of `path` left beside it when they were killed."""
    target = Path(os.path.realpath(path))
    for partial in target.parent.glob(f"{glob.escape(_beside(target, '').name)}{'?' * 8}.partial"):
        with suppress(OSError):
            partial.unlink()


@contextmanager
def sole_writer(path: Path) -> Iterator[None]:
    """Refuse other threads and processes the same path meanwhile. The system frees the lock of a killed process."""
    import filelock

    lock_path = _beside(Path(os.path.realpath(path)), "lock")
    if not os.access(lock_path.parent, os.W_OK):  # Then nothing can be overwritten from here.
        yield
        return
    lock = filelock.FileLock(lock_path, timeout=0)
    with _reporting_failure(path):
        try:
            lock.acquire()
        except filelock.Timeout:
            raise InputError(
                f"{path} is in use by another run. Give each run a file of its own, or wait until that one ends."
            ) from None
    try:
        yield
    finally:
        with suppress(OSError):  # While it is held, so that filelock lets no one else lock the deleted file.
            lock_path.unlink()
        lock.release()


def _beside(target: Path, ending: str) -> Path:
    """A hidden file that belongs to `target` alone, however long its name is."""
    checksum = zlib.crc32(os.fsencode(target.name[_NAME_KEPT:]))
    return target.parent / f".{target.name[:_NAME_KEPT]}.{checksum:08x}.{ending}"
