"""Runs independent pieces of work through joblib, and keeps the finished ones in a file."""

import functools
import hashlib
import json
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import joblib
from threadpoolctl import threadpool_limits

from metanneal.engine.progress import progress_bar
from metanneal.engine.settings import checked_jobs
from metanneal.errors import InputError, MetannealWarning, UnwritableFileError
from metanneal.files import write_atomically

_FORMAT = "metanneal finished work"
_VERSION = 1


class Journal:
    """The results so far. `identity` is a digest of all that they depend on."""

    def __init__(self, path: Any, identity: str) -> None:
        self.path, self.identity = path and Path(path), identity
        self.results: dict[str, Any] = {}
        if self.path and self.path.exists():
            self.results = self._read()
        elif self.path:
            self._write()  # Better to fail now than after the first hour.

    def add(self, name: str, result: Any) -> None:
        self.results[name] = result
        try:
            self._write()
        except UnwritableFileError as error:
            warnings.warn(f"{error} The work goes on.", MetannealWarning, stacklevel=2)

    def _write(self) -> None:
        if self.path:
            content = {
                "format": _FORMAT,
                "version": _VERSION,
                "identity": self.identity,
                "results": self.results,
            }
            write_atomically(self.path, json.dumps({**content, "checksum": _checksum(self.results)}))

    def _read(self) -> dict[str, Any]:
        mend = "It was left as it is: name another file, or delete it to start afresh."
        try:
            content = json.loads(self.path.read_bytes())
            if content["format"] == _FORMAT and content["version"] > _VERSION:
                raise InputError(f"{self.path} was written by a newer metanneal. Upgrade to resume it.")
            is_whole = content["checksum"] == _checksum(content["results"])
            identity = content["identity"]
        except InputError:
            raise
        except (OSError, ValueError, KeyError, TypeError, RecursionError):
            is_whole = False
        if not is_whole:
            raise InputError(f"{self.path} is damaged, or is no checkpoint of this command. {mend}")
        if identity != self.identity:
            raise InputError(
                f"{self.path} is a checkpoint of other data, other settings or other versions of the libraries. {mend}"
            )
        return dict(content["results"])


def _checksum(results: Any) -> str:
    return hashlib.sha256(json.dumps(results).encode()).hexdigest()


def run_tasks(
    tasks: Mapping[str, Callable[[], Any]], journal: Journal, n_jobs: int | None, title: str, progress: bool
) -> dict[str, Any]:
    """Return each task's result, as it reads after a trip through JSON."""
    waiting = [_call(name, task) for name, task in tasks.items() if name not in journal.results]
    with progress_bar(title, progress) as show:
        parallel = joblib.Parallel(checked_jobs(n_jobs), return_as="generator_unordered", batch_size=1)
        for done, (name, result) in enumerate(parallel(waiting), len(tasks) - len(waiting) + 1):
            journal.add(name, json.loads(result))
            show(done / len(tasks), f"{done} of {len(tasks)}")
    return {name: journal.results[name] for name in tasks}


def _call(name: str, task: Callable[[], Any]) -> Any:
    """A partial's arguments travel as the call's own, so that Dask sends a large one to each worker once."""
    partial = functools.partial(task)
    return joblib.delayed(_perform)(name, partial.func, *partial.args, **partial.keywords)


def _perform(task_name: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> tuple[str, str]:
    with threadpool_limits(1):
        return task_name, json.dumps(function(*args, **kwargs), default=lambda array: array.tolist())
