"""Runs chains in other processes or on other machines, through joblib or Dask.

The chains stay with the caller. A task takes a snapshot and returns a later one, so a worker holds
nothing that could be lost with it.
"""

import functools
import uuid
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import cloudpickle
import numpy as np

from metanneal import dask_tasks
from metanneal.engine.chains import probes, results, snapshot
from metanneal.engine.chains.chain import Chain
from metanneal.engine.chains.pacing import run_chunks
from metanneal.engine.chains.releases import format_releases, releases_of
from metanneal.errors import InputError
from metanneal.parts import clock

_SHORTEST_ROUND = 0.3
_LONGEST_ROUND = 3.0


class RemoteExecutor(ABC):
    """A subclass starts the tasks, and sees to it that the problem is not sent with each one."""

    def __init__(self, example: Chain) -> None:
        self.run_id, self.began = uuid.uuid4().hex, clock()
        self.paths = snapshot.mutable_paths(example)
        try:
            self.pickled_run = cloudpickle.dumps((example.problem, example.settings, releases_of(example)))
        except Exception as error:  # An object's own way of pickling may raise anything.
            raise InputError(
                f"The problem cannot be sent to other processes: {error}. Pass n_jobs=1."
            ) from None

    def __call__(self, chains: Sequence[Chain], until: int) -> None:
        duration = min(max((clock() - self.began) / 2, _SHORTEST_ROUND), _LONGEST_ROUND)
        # Snapshots travel as bytes, or joblib would map their arrays to read-only files.
        tasks = [(chain.number, cloudpickle.dumps(snapshot.take(chain, self.paths))) for chain in chains]
        answers = self._run([(self.run_id, self.paths, until, duration, *task) for task in tasks])
        for chain, answer in zip(chains, answers, strict=True):
            snapshot.restore(chain, self.paths, cloudpickle.loads(answer))

    @abstractmethod
    def _run(self, tasks: list[tuple[Any, ...]]) -> list[bytes]:
        """Call `_advance` with the pickled run and each task's further arguments."""


class ProcessExecutor(RemoteExecutor):
    def __init__(self, parallel: Any, example: Chain) -> None:
        super().__init__(example)
        # joblib writes a large array to a file once, and its processes map that file.
        self.parallel, self.shared = parallel, np.frombuffer(self.pickled_run, np.uint8)

    def _run(self, tasks: list[tuple[Any, ...]]) -> list[bytes]:
        return self.parallel((_advance, (self.shared, *task), {}) for task in tasks)


class DaskExecutor(RemoteExecutor):
    def __init__(self, client: Any, example: Chain) -> None:
        super().__init__(example)
        self.client, self.shared = client, dask_tasks.shared(client, self.pickled_run)

    def _run(self, tasks: list[tuple[Any, ...]]) -> list[bytes]:
        answers = dict(dask_tasks.completed(self.client, _advance, [(self.shared, *task) for task in tasks]))
        return [answers[index] for index in range(len(tasks))]


@functools.lru_cache(maxsize=2)
def _worker_cache(run_id: str) -> dict[Any, Any]:
    """A worker's copy of a run's problem, and its idle chains by number. A snapshot overwrites their state."""
    return {}


def _advance(
    pickled_run: Any, run_id: str, paths: list[str], until: int, duration: float, number: int, stored: bytes
) -> bytes:
    cache = _worker_cache(run_id)
    if is_new := "run" not in cache:
        cache["run"] = cloudpickle.loads(pickled_run)
    problem, settings, releases = cache["run"]
    chain = cache.pop(number, None) or Chain(problem, settings, number)
    # Another release's kernels would misread the snapshot's arrays.
    if any(releases.get(name, version) != version for name, version in releases_of(chain).items()):
        raise InputError(
            f"A worker has {format_releases(releases_of(chain))}, but the run began under "
            f"{format_releases(releases)}. Install the same versions everywhere, and restart the workers."
        )
    taken = cloudpickle.loads(stored)
    if is_new:
        probes.check_workers_data(chain, taken)
    snapshot.restore(chain, paths, taken)
    try:
        run_chunks(chain, until, duration)
    except Exception as error:
        with suppress(AttributeError):
            error.chain_result = number, results.partial(chain, "error")  # type: ignore[attr-defined]
        raise
    answer = cloudpickle.dumps(snapshot.take(chain, paths))
    cache[number] = chain
    return answer
