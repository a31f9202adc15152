"""Runs independent tasks through joblib, and records the finished ones in a checkpoint file."""

import functools
import hashlib
import json
import threading
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import cloudpickle
import joblib
from threadpoolctl import threadpool_limits

from metanneal import dask_tasks
from metanneal.checkpoint_file import CheckpointFile
from metanneal.engine.progress import progress_bar
from metanneal.engine.settings import checked_jobs
from metanneal.files import write_atomically

_WRITING_SHARE = 0.03
"""Of the time, at most."""


class Journal(CheckpointFile):
    """A JSON checkpoint with the results of finished tasks, by name.

    `identity` is a digest of what all the results depend on, and a file with another identity is refused.
    What only some results depend on belongs in their tasks' names. A stored result is never dropped.
    """

    format = "metanneal finished work"
    version = 2

    def __init__(self, path: Any, identity: str) -> None:
        super().__init__(path)
        self.identity = identity
        self.results: dict[str, Any] = {}
        self._lock = threading.RLock()
        self._written_at = self._interval = 0.0
        self._timer: threading.Timer | None = None
        """Set while some result is unwritten."""
        if self.exists():
            self._read()
        else:
            self._write()  # Report an unwritable path now, and not after the first hour.

    def add(self, name: str, result: Any) -> None:
        """The whole file is rewritten, so it is done less often as that takes longer."""
        with self._lock:
            self.results[name] = result
            if self._timer:
                self._timer.cancel()
            # The next result may take hours. Each one restarts the timer, so that it disturbs no short timed run.
            self._timer = threading.Timer(self._interval, self.flush)
            if time.monotonic() >= self._written_at + self._interval:
                self.flush()
            else:
                self._timer.start()

    def flush(self) -> None:
        with self._lock:
            if self._timer:
                self._timer.cancel()
                self._written_at = time.monotonic()
                with self.warning_if_unwritable():
                    self._write()
                self._timer, self._interval = None, (time.monotonic() - self._written_at) / _WRITING_SHARE

    def _write(self) -> None:
        content = {"identity": self.identity, "results": self.results, "checksum": _checksum(self.results)}
        write_atomically(self.path, json.dumps(self.new_header() | content))

    def _read(self) -> None:
        with self.reading():
            content = json.loads(self.path.read_bytes())
            self.check_header(content)
            if content["checksum"] != _checksum(content["results"]):
                raise ValueError("its content was changed after it was written")
            identity, results = content["identity"], dict(content["results"])
        self._resume(content["version"], identity, results)

    def _resume(self, version: int, identity: str, results: dict[str, Any]) -> None:
        """Take over the stored results, or refuse them. A subclass may convert those of an earlier version."""
        if identity != self.identity:
            raise self.error("is a checkpoint of other data or other settings")
        self.results = results


def _checksum(results: Any) -> str:
    return hashlib.sha256(json.dumps(results).encode()).hexdigest()


def run_tasks(
    tasks: Mapping[str, Callable[[], Any]],
    journal: Journal | None,
    n_jobs: int | None,
    title: str,
    progress: bool,
) -> dict[str, Any]:
    """Run the tasks that `journal` lacks, and return every task's result.

    Results pass through JSON, so that fresh ones have the same types as stored ones.
    """
    results = dict(journal.results) if journal else {}
    waiting = {name: functools.partial(task) for name, task in tasks.items() if name not in results}
    with progress_bar(title, progress) as show, ExitStack() as at_the_end:
        if journal:
            at_the_end.callback(journal.flush)
        for done, (name, result) in enumerate(
            _performed(waiting, checked_jobs(n_jobs)), len(tasks) - len(waiting) + 1
        ):
            results[name] = json.loads(result)
            if journal:
                journal.add(name, results[name])
            show(done / len(tasks), f"{done} of {len(tasks)}")
    return {name: results[name] for name in tasks}


@contextmanager
def in_the_background(calls: Sequence[Callable[[], Any]], n_jobs: int | None) -> Iterator[None]:
    """Make the calls during the block, if `n_jobs` means worker processes on this machine. Otherwise skip them."""
    is_local = isinstance(joblib.parallel.get_active_backend()[0], joblib.parallel.LokyBackend)
    if not (calls and is_local and joblib.effective_n_jobs(checked_jobs(n_jobs)) > 1):
        yield
        return
    done = joblib.Parallel(n_jobs, return_as="generator", batch_size=1)(
        joblib.delayed(each)() for each in calls
    )
    try:
        yield
    except BaseException:
        with warnings.catch_warnings(action="ignore"):  # joblib warns of the calls that it cancels.
            done.close()
        raise
    list(done)


def _performed(tasks: Mapping[str, Any], n_jobs: int | None) -> Iterator[tuple[str, str]]:
    """Each task's name and result, as soon as joblib's active backend allows."""
    backend = joblib.parallel.get_active_backend()[0]
    if hasattr(backend, "client"):
        yield from _on_dask(backend.client, tasks)
        return
    calls = [
        joblib.delayed(_perform)(name, task.func, task.keywords, *task.args) for name, task in tasks.items()
    ]
    if backend.supports_return_generator:
        yield from joblib.Parallel(n_jobs, return_as="generator_unordered", batch_size=1)(calls)
        return
    with joblib.Parallel(n_jobs, batch_size=1) as parallel:
        size = 2 * joblib.effective_n_jobs(parallel.n_jobs)
        for first in range(0, len(calls), size):
            yield from parallel(calls[first : first + size])


def _on_dask(client: Any, tasks: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """An argument that several tasks have in common, such as the table, is sent to each worker once."""
    arguments = {id(each): each for task in tasks.values() for each in task.args}
    uses = Counter(id(each) for task in tasks.values() for each in task.args)
    sent = {
        key: dask_tasks.shared(client, each)
        for key, each in arguments.items()
        if uses[key] > 1 and hasattr(each, "shape")
    }
    # The rest goes as bytes, or Dask would take tuples and texts in it for tasks and keys.
    calls = [
        (
            cloudpickle.dumps(
                (name, task.func, task.keywords, [None if id(each) in sent else each for each in task.args])
            ),
            *(sent.get(id(each)) for each in task.args),
        )
        for name, task in tasks.items()
    ]
    return (answer for _, answer in dask_tasks.completed(client, _perform_pickled, calls))


def _perform_pickled(pickled: bytes, *common: Any) -> tuple[str, str]:
    name, function, keywords, own = cloudpickle.loads(pickled)
    return _perform(
        name,
        function,
        keywords,
        *(mine if each is None else each for mine, each in zip(own, common, strict=True)),
    )


def _perform(task_name: str, function: Callable[..., Any], keywords: Any, *args: Any) -> tuple[str, str]:
    with threadpool_limits(1):
        return task_name, json.dumps(function(*args, **keywords), default=lambda array: array.tolist())
