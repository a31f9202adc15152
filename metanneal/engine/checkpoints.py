"""Checkpoint files: an uncompressed NumPy archive of every chain's snapshot. docs/long-runs.md has the format."""

import hashlib
import json
import os
import pickle
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from metanneal.engine.snapshots import Snapshot
from metanneal.errors import InputError, InputTypeError, MetannealError, MetannealWarning, UnwritableFileError
from metanneal.files import replacing

_FORMAT = "metanneal checkpoint"
_VERSION = 1
_MEND = "It was left as it is: name another file, or delete it to start afresh."


class Checkpoint:
    def __init__(self, path: Any) -> None:
        try:
            self.path = Path(path)
        except TypeError:
            raise InputTypeError(f"checkpoint must be a file's path, not {path!r:.60}.") from None
        self.header: dict[str, Any] = {}
        self._arrays: dict[str, np.ndarray] = {}
        self._has_failed = False
        if os.path.isfile(self.path):
            with self.refusing_damage():
                self._read()

    @contextmanager
    def refusing_damage(self) -> Iterator[None]:
        try:
            yield
        except MetannealError:
            raise
        except PermissionError as error:
            raise InputError(f"Could not read {self.path}: {error.strerror}. {_MEND}") from None
        except Exception as error:  # A damaged archive surfaces as any sort of error.
            raise InputError(
                f"{self.path} is damaged, or is no checkpoint of this run ({error!r:.80}). {_MEND}"
            ) from None

    def of_another_run(self, differing: Iterable[str]) -> InputError:
        return InputError(
            f"{self.path} is a checkpoint of a run that differs in: {', '.join(differing)}. {_MEND}"
        )

    def _read(self) -> None:
        """The header comes first, since all else may be different in a later version."""
        with zipfile.ZipFile(self.path) as archive:
            self._check_size([archive.getinfo("header.npy")])
            self.header = json.loads(_array(archive, "header.npy").tobytes())
            if self.header["format"] != _FORMAT:
                raise ValueError("it is of another format")
            if (version := self.header["version"]) > _VERSION:
                raise InputError(
                    f"{self.path} was written by a newer metanneal, in format {version!r:.20}, and this one "
                    f"reads up to format {_VERSION}. Upgrade metanneal to resume it."
                )
            self._check_size(archive.infolist())
            self._arrays = {name.removesuffix(".npy"): _array(archive, name) for name in archive.namelist()}
        if self._arrays.pop("seal").tobytes() != seal_of(self._arrays).tobytes():
            raise ValueError("its content was changed after it was written")

    def _check_size(self, members: Sequence[zipfile.ZipInfo]) -> None:
        is_compressed = any(member.compress_type != zipfile.ZIP_STORED for member in members)
        if is_compressed or sum(member.file_size for member in members) > self.path.stat().st_size:
            raise ValueError("it is compressed, or cut short")

    def snapshots(self, holds_objects: bool) -> list[Snapshot]:
        """Nothing is unpickled unless the caller's own problem has Python objects as its states."""
        by_chain: list[dict[str, np.ndarray]] = [{} for _ in self.header["chains"]]
        while self._arrays:
            name, array = self._arrays.popitem()
            number, _, path = name.partition("/")
            if path:
                by_chain[int(number)][path] = array
        return [
            Snapshot(
                numbers, arrays, pickle.loads(arrays.pop("objects").tobytes()) if holds_objects else None
            )
            for numbers, arrays in zip(self.header["chains"], by_chain, strict=True)
        ]

    def write(self, run: dict[str, Any], snapshots: Sequence[Snapshot]) -> None:
        header = {
            "format": _FORMAT,
            "version": _VERSION,
            **run,
            "chains": [each.numbers for each in snapshots],
        }
        arrays: dict[str, Any] = {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)}
        for number, snapshot in enumerate(snapshots):
            arrays.update({f"{number}/{name}": array for name, array in snapshot.arrays.items()})
            if snapshot.objects is not None:
                arrays[f"{number}/objects"] = np.frombuffer(_pickled(snapshot.objects), np.uint8)
        with replacing(self.path) as file:
            np.savez(file, **arrays, seal=seal_of(arrays))
        self._has_failed = False

    def write_or_warn(self, run: dict[str, Any], snapshots: Sequence[Snapshot]) -> None:
        """Hours of work must not end because a disk is full."""
        try:
            self.write(run, snapshots)
        except UnwritableFileError as error:
            if not self._has_failed:
                self._has_failed = True
                warnings.warn(
                    f"{error} The run goes on, and any earlier checkpoint is kept.",
                    MetannealWarning,
                    stacklevel=2,
                )


def _array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(name) as member:
        return np.lib.format.read_array(member, allow_pickle=False)


def seal_of(arrays: dict[str, np.ndarray]) -> np.ndarray:
    """Compiled code trusts stored indices, and an archive's own checksums survive an edit with NumPy."""
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}\n".encode())
        digest.update(array.tobytes())
    return np.frombuffer(digest.digest(), np.uint8)


def _pickled(states: Any) -> bytes:
    try:
        return pickle.dumps(states)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise InputError(
            f"A checkpoint needs states that pickle, but: {error}. Define their class in a module."
        ) from None
