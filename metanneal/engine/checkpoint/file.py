"""Checkpoint files: an uncompressed NumPy archive of every chain's snapshot. docs/long-runs.md has the format."""

import hashlib
import json
import pickle
import zipfile
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from metanneal.checkpoint_file import CheckpointFile
from metanneal.engine.chains.snapshot import Snapshot
from metanneal.errors import InputError
from metanneal.files import replacing


class Checkpoint(CheckpointFile):
    format = "metanneal checkpoint"
    version = 1

    def __init__(self, path: Any) -> None:
        super().__init__(path)
        self.header: dict[str, Any] = {}
        self._arrays: dict[str, np.ndarray] = {}
        if self.exists():
            with self.reading():
                self._read()

    def mismatch_error(self, differing: Iterable[str]) -> InputError:
        return self.error(f"is a checkpoint of a run that differs in: {', '.join(differing)}")

    def _read(self) -> None:
        with zipfile.ZipFile(self.path) as archive:
            self._check_size([archive.getinfo("header.npy")])
            self.header = json.loads(_array(archive, "header.npy").tobytes())
            self.check_header(self.header)
            self._check_size(archive.infolist())
            self._arrays = {name.removesuffix(".npy"): _array(archive, name) for name in archive.namelist()}
        if self._arrays.pop("seal").tobytes() != checksum_of(self._arrays).tobytes():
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
            **self.new_header(),
            **run,
            "chains": [each.numbers for each in snapshots],
        }
        arrays: dict[str, Any] = {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)}
        for number, snapshot in enumerate(snapshots):
            arrays.update({f"{number}/{name}": array for name, array in snapshot.arrays.items()})
            if snapshot.objects is not None:
                arrays[f"{number}/objects"] = np.frombuffer(_pickled(snapshot.objects), np.uint8)
        with replacing(self.path) as file:
            np.savez(file, **arrays, seal=checksum_of(arrays))


def _array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(name) as member:
        return np.lib.format.read_array(member, allow_pickle=False)


def checksum_of(arrays: dict[str, np.ndarray]) -> np.ndarray:
    """SHA-256 of all members. Compiled code trusts stored indices, and an edit with NumPy renews the zip's CRCs."""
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
