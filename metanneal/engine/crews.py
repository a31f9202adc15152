"""Who advances the chains for one round: this thread, several threads, or other processes and machines.

The chains themselves stay with the caller. Work that goes elsewhere takes a snapshot and brings one back,
so a worker holds nothing that could be lost with it.
"""

import functools
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from metanneal.engine import reports, snapshots
from metanneal.engine.chain import Chain
from metanneal.engine.identity import named, releases_of
from metanneal.engine.pacing import proceed
from metanneal.errors import InputError
from metanneal.parts import clock

Crew = Callable[[Sequence[Chain], int], None]
"""Advances chains towards a step, for a short while."""

_ROUND_SECONDS = 0.1
_LONGEST_REMOTE_ROUND = 3.0


@contextmanager
def crew_for(chains: Sequence[Chain], n_jobs: int | None) -> Iterator[Crew]:
    if len(chains) == 1:
        yield lambda waiting, until: proceed(waiting[0], until, 1e-9)
        return
    import joblib

    backend, configured = joblib.parallel.get_active_backend()
    if chains[0].compiled:  # Where joblib grants this wish, it forgets the configured n_jobs.
        backend = joblib.parallel.get_active_backend(prefer="threads")[0]
    n_jobs = n_jobs or configured or backend.default_n_jobs
    workers = min(backend.effective_n_jobs(n_jobs), len(chains))
    is_cluster = hasattr(backend, "client")
    if workers <= 1 and not is_cluster:
        yield _in_turn
    elif getattr(backend, "uses_threads", False):
        # joblib's own threads are polled a hundred times a second, which is too seldom for tempering.
        pool = ThreadPoolExecutor(workers)
        try:
            yield functools.partial(_on_threads, pool, workers)
        finally:
            pool.shutdown(cancel_futures=True)
    else:
        with joblib.Parallel(-1 if is_cluster else workers, batch_size=1, pre_dispatch="all") as parallel:
            yield _Elsewhere(parallel, chains[0])


def _in_turn(chains: Sequence[Chain], until: int) -> None:
    for chain in chains:
        proceed(chain, until, _ROUND_SECONDS / len(chains))


def _on_threads(pool: ThreadPoolExecutor, workers: int, chains: Sequence[Chain], until: int) -> None:
    """Those furthest behind go first, so that all end together however chains and threads divide."""
    duration = _ROUND_SECONDS if len(chains) > workers else _ROUND_SECONDS * 2
    if all((until - chain.step) * chain.seconds_per_step < duration / len(chains) for chain in chains):
        shares = [chains[first::workers] for first in range(workers)]
    else:
        shares = [[chain] for chain in sorted(chains, key=lambda chain: chain.seconds)[:workers]]

    def work(share: Sequence[Chain]) -> None:
        for chain in share:
            proceed(chain, until, duration / len(share))

    for future in [pool.submit(work, share) for share in shares]:
        future.result()


class _Elsewhere:
    """The problem is sent with the first round, and again only to a worker that turns out to lack it."""

    def __init__(self, parallel: Any, example: Chain) -> None:
        import cloudpickle

        self.parallel, self.token, self.began = parallel, uuid.uuid4().hex, clock()
        self.paths = snapshots.own_paths(example)
        self.was_sent = False
        run = example.problem, example.settings, releases_of(example)
        try:
            self.parcel = np.frombuffer(cloudpickle.dumps(run), np.uint8)
        except Exception as error:  # An object's own way of pickling may raise anything.
            raise InputError(
                f"The problem cannot be sent to other processes: {error}. Pass n_jobs=1."
            ) from None

    def __call__(self, chains: Sequence[Chain], until: int) -> None:
        duration = min(max((clock() - self.began) / 2, 3 * _ROUND_SECONDS), _LONGEST_REMOTE_ROUND)
        refused = self._send(chains, until, duration, None if self.was_sent else self.parcel)
        if refused:
            self._send(refused, until, duration, self.parcel)
        self.was_sent = True

    def _send(self, chains: Sequence[Chain], until: int, duration: float, parcel: Any) -> list[Chain]:
        answers = self.parallel(
            (
                _work,
                (
                    self.token,
                    parcel,
                    chain.number,
                    self.paths,
                    _Sealed(snapshots.take(chain, self.paths)),
                    until,
                    duration,
                ),
                {},
            )
            for chain in chains
        )
        for chain, answer in zip(chains, answers, strict=True):
            if answer is not None:
                snapshots.restore(chain, self.paths, answer.snapshot)
        return [chain for chain, answer in zip(chains, answers, strict=True) if answer is None]


class _Sealed:
    """Keeps joblib and Dask from looking inside a snapshot, and from mapping its arrays to files."""

    def __init__(self, snapshot: snapshots.Snapshot) -> None:
        self.snapshot = snapshot

    def __reduce__(self) -> Any:
        import cloudpickle

        return _unseal, (cloudpickle.dumps(self.snapshot),)


def _unseal(content: bytes) -> _Sealed:
    import cloudpickle

    return _Sealed(cloudpickle.loads(content))


_workshop_lock = threading.Lock()


@functools.lru_cache(maxsize=2)
def _workshop(token: str) -> dict[Any, Any]:
    """A worker's copy of a run's problem and its idle chains. Snapshots overwrite all that they remember."""
    return {}


def _work(
    token: str, parcel: Any, number: int, paths: list[str], sealed: _Sealed, until: int, duration: float
) -> _Sealed | None:
    import cloudpickle

    with _workshop_lock:
        workshop = _workshop(token)
        if "run" not in workshop and parcel is not None:
            workshop["run"] = cloudpickle.loads(parcel.tobytes())
    if "run" not in workshop:
        return None
    problem, settings, releases = workshop["run"]
    chain = workshop.pop(number, None) or Chain(problem, settings, number)
    # Another release's kernels would misread the snapshot's arrays.
    if any(releases.get(name, version) != version for name, version in releases_of(chain).items()):
        raise InputError(
            f"A worker has {named(releases_of(chain))}, but the run began under {named(releases)}. "
            "Install the same versions everywhere, and restart the workers."
        )
    snapshots.restore(chain, paths, sealed.snapshot)
    try:
        proceed(chain, until, duration)
    except Exception as error:
        with suppress(AttributeError):
            error.chain_result = number, reports.salvaged(chain, "error")  # type: ignore[attr-defined]
        raise
    answer = _Sealed(snapshots.take(chain, paths))
    workshop[number] = chain
    return answer
