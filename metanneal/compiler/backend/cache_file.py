"""The folder of compiled code, which all of a user's processes and virtual environments share.

Loading an entry runs it, so only what this user or root alone can have written is loaded. LLVM aborts the
process if it is given damaged code, so each entry has a checksum. What cannot be read or written is compiled again.
"""

import gc
import hashlib
import os
import stat
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import platformdirs

from metanneal.compiler.backend.host import toolchain
from metanneal.files import replacing

MAX_BYTES = 256 * 2**20
_MAX_WAIT_SECONDS = 180
"""For another process that compiles the same entry. It may have been suspended."""
_HEAD_START_SECONDS = 1
"""For that process to claim the next entry too. It has most of that entry's helpers compiled already."""
_DIGEST_BYTES = hashlib.sha256().digest_size
_OTHERS_WRITE = stat.S_IWGRP | stat.S_IWOTH


def folders() -> Iterator[Path]:
    """The folder that `NUMBA_CACHE_DIR` names, and the user's own unless that one can be written to."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield (folder := Path(chosen, "metanneal"))
        if _is_writable(folder):
            return
    yield platformdirs.user_cache_path("metanneal", appauthor=False)


def writable_folder() -> Path | None:
    return next(filter(_is_writable, folders()), None)


def load(name: str) -> bytes | None:
    """What was saved under `name` with this processor and these versions."""
    for folder in folders():
        path = folder / _file_name(name)
        with suppress(OSError), path.open("rb") as file:
            if _is_trusted(folder.stat()) and _is_trusted(os.fstat(file.fileno())):
                checksum, content = file.read(_DIGEST_BYTES), file.read()
                if checksum == _checksum(path, content):
                    with suppress(OSError):  # It may be read-only.
                        os.utime(path)
                    return content
    return None


def save(name: str, content: bytes) -> None:
    if folder := writable_folder():
        path = folder / _file_name(name)
        with suppress(OSError):
            path.unlink(missing_ok=True)  # A link must not be followed, nor a mode copied.
            with replacing(path) as file:
                os.chmod(file.name, os.stat(file.name).st_mode & ~_OTHERS_WRITE)
                file.write(_checksum(path, content) + content)
        with suppress(OSError):
            _trim(folder)


@contextmanager
def claimed(name: str) -> Iterator[None]:
    """Wait for any other process that is compiling this entry, and have later ones wait meanwhile."""
    import filelock

    with ExitStack() as stack:
        if folder := writable_folder():
            path = folder / f"{_file_name(name)}.lock"
            lock = filelock.FileLock(path)
            with suppress(OSError, NotImplementedError):  # It timed out, or the file system has no locks.
                try:
                    stack.enter_context(lock.acquire(timeout=0))
                except filelock.Timeout:
                    stack.enter_context(lock.acquire(timeout=_MAX_WAIT_SECONDS))
                    time.sleep(_HEAD_START_SECONDS)
                stack.callback(_remove, path)
        yield
        gc.collect(0)  # It is due after compiling, and would otherwise use up the head start.


def _file_name(name: str) -> str:
    return f"{name}.{hashlib.sha256(toolchain().encode()).hexdigest()[:16]}.nbc"


def _checksum(path: Path, content: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + content).digest()


def _is_trusted(status: os.stat_result) -> bool:
    if os.name == "nt":  # Its modes say nothing, and a user's cache folder is private.
        return True
    return status.st_uid in (0, os.geteuid()) and not status.st_mode & _OTHERS_WRITE


def _is_writable(folder: Path) -> bool:
    """Whether entries can be saved there and loaded again. It makes the folder."""
    try:
        folder.mkdir(0o755, parents=True, exist_ok=True)
        return _is_trusted(folder.stat()) and os.access(folder, os.W_OK)
    except OSError:
        return False


def _trim(folder: Path) -> None:
    """Delete the least recently used entries, and what killed writers left, until the rest fit."""
    found = []
    for entry in os.scandir(folder):
        if entry.name.endswith((".nbc", ".partial")):
            with suppress(OSError):  # Another process is trimming too.
                found.append((entry.stat().st_mtime_ns, entry.stat().st_size, entry.path))
    total = 0
    for _, size, path in sorted(found, reverse=True):
        total += size
        if total > MAX_BYTES:
            _remove(Path(path))


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
