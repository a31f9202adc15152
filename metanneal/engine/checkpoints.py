"""Checkpoint files: an uncompressed NumPy archive of every chain's snapshot. docs/long-runs.md has the format."""

import json
import pickle
import warnings
import zipfile
from collections.abc import Iterator, Sequence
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
        if self.path.exists():
            with self.refusing_damage():
                self._read()

    @contextmanager
    def refusing_damage(self) -> Iterator[None]:
        try:
            yield
        except MetannealError:
            raise
        except Exception as error:  # A damaged archive surfaces as any sort of error.
            raise InputError(
                f"{self.path} is damaged, or is no checkpoint of this run ({error!r:.80}). {_MEND}"
            ) from None

    def _read(self) -> None:
        with zipfile.ZipFile(self.path) as archive:
            if (
                any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist())
                or archive.testzip()
            ):
                raise ValueError("its content does not match its checksums")
        with np.load(self.path, allow_pickle=False) as arrays:
            self._arrays = dict(arrays)
        self.header = json.loads(self._arrays.pop("header").tobytes())
        if self.header["format"] != _FORMAT:
            raise ValueError("it is of another format")
        if self.header["version"] > _VERSION:
            raise InputError(f"{self.path} was written by a newer metanneal. Upgrade to resume it.")

    def snapshots(self, identity: dict[str, str], holds_objects: bool) -> list[Snapshot]:
        """Nothing is unpickled unless the caller's own problem has Python objects as its states."""
        stored = self.header["identity"]
        if differing := [name for name in stored if stored[name] != identity.get(name)]:
            raise InputError(
                f"{self.path} is a checkpoint of a run that differs in: {', '.join(differing)}. {_MEND}"
            )
        snapshots = []
        for number, numbers in enumerate(self.header["chains"]):
            prefix = f"{number}/"
            arrays = {
                name.removeprefix(prefix): each
                for name, each in self._arrays.items()
                if name.startswith(prefix)
            }
            objects = pickle.loads(arrays.pop("objects").tobytes()) if holds_objects else None
            snapshots.append(Snapshot(numbers, arrays, objects))
        self._arrays = {}
        return snapshots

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
            np.savez(file, **arrays)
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


def _pickled(states: Any) -> bytes:
    try:
        return pickle.dumps(states)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise InputError(
            f"A checkpoint needs states that pickle, but: {error}. Define their class in a module."
        ) from None
