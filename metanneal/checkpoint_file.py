"""What run checkpoints and the checkpoints of `compare` and `reproduce` have in common."""

import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any, ClassVar

from metanneal.errors import InputError, InputTypeError, MetannealError, MetannealWarning, UnwritableFileError
from metanneal.files import sole_writer


def claimed(path: Any) -> AbstractContextManager[None]:
    """Keeps other runs off a checkpoint, if there is one. Enter it before the file is read."""
    return nullcontext() if path is None else sole_writer(_checked_path(path))


def _checked_path(path: Any) -> Path:
    try:
        return Path(path)
    except TypeError:
        raise InputTypeError(f"checkpoint must be a file's path, not {path!r:.60}.") from None


class CheckpointFile:
    """A versioned file that is never overwritten unless it was understood."""

    format: ClassVar[str]
    version: ClassVar[int]
    """The version that is written, which is the newest that can be read."""

    def __init__(self, path: Any) -> None:
        self.path = _checked_path(path)
        self._last_write_failed = False

    def exists(self) -> bool:
        return os.path.isfile(self.path)

    def new_header(self) -> dict[str, Any]:
        return {"format": self.format, "version": self.version}

    def check_header(self, header: Mapping[str, Any]) -> None:
        """Call it inside `reading`, before looking at anything that a later version may lay out differently."""
        if header["format"] != self.format:
            raise ValueError("it is of another format")
        if (version := header["version"]) > self.version:
            raise InputError(
                f"{self.path} was written by a newer metanneal, in format {version!r:.20}, and this one "
                f"reads up to format {self.version}. Upgrade metanneal to resume it."
            )

    def error(self, cause: str) -> InputError:
        """The error for a file that cannot be resumed. `cause` continues a sentence that begins with the path."""
        return InputError(
            f"{self.path} {cause}. It was left as it is: name another file, or delete it to start afresh."
        )

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Report any failure inside the block as a damaged file."""
        try:
            yield
        except MetannealError:
            raise
        except PermissionError as error:
            raise self.error(f"could not be read: {error.strerror}") from None
        except Exception as error:  # A damaged file can raise any type of error.
            raise self.error(f"is damaged, or is not a checkpoint of this run ({error!r:.80})") from None

    @contextmanager
    def warning_if_unwritable(self) -> Iterator[None]:
        """Hours of work must not end because a disk is full. Failures in a row give one warning."""
        try:
            yield
            self._last_write_failed = False
        except UnwritableFileError as error:
            if not self._last_write_failed:
                self._last_write_failed = True
                warnings.warn(
                    f"{error} The work goes on, and any earlier checkpoint is kept.",
                    MetannealWarning,
                    stacklevel=3,
                )
