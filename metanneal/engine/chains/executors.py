"""Advances the chains for one round: on this thread, on several threads, or in other processes."""

import functools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from metanneal.engine.chains.chain import Chain
from metanneal.engine.chains.pacing import run_chunks

Executor = Callable[[Sequence[Chain], int], None]
"""Advances chains towards a step, for a short while."""

_ROUND_SECONDS = 0.1


@contextmanager
def executor_for(chains: Sequence[Chain], n_jobs: int | None) -> Iterator[Executor]:
    if len(chains) == 1:
        yield lambda waiting, until: run_chunks(waiting[0], until, 1e-9)
        return
    import joblib

    from metanneal.engine.chains import remote

    backend, configured = joblib.parallel.get_active_backend()
    if chains[0].compiled:  # With prefer=, joblib drops the configured n_jobs, so that was read first.
        backend = joblib.parallel.get_active_backend(prefer="threads")[0]
    n_jobs = n_jobs or configured or backend.default_n_jobs
    workers = min(backend.effective_n_jobs(n_jobs), len(chains))
    if hasattr(backend, "client"):
        yield remote.DaskExecutor(backend.client, chains[0])
    elif workers <= 1:
        yield _in_turn
    elif getattr(backend, "uses_threads", False):
        # joblib's own threads are polled a hundred times a second, which is too seldom for tempering.
        pool = ThreadPoolExecutor(workers)
        try:
            yield functools.partial(_on_threads, pool, workers)
        finally:
            pool.shutdown(cancel_futures=True)
    else:
        with joblib.Parallel(workers, batch_size=1, pre_dispatch="all") as parallel:
            yield remote.ProcessExecutor(parallel, chains[0])


def _in_turn(chains: Sequence[Chain], until: int) -> None:
    for chain in chains:
        run_chunks(chain, until, _ROUND_SECONDS / len(chains))


def _on_threads(pool: ThreadPoolExecutor, workers: int, chains: Sequence[Chain], until: int) -> None:
    """Those furthest behind go first, so that all end together even with more chains than threads."""
    duration = _ROUND_SECONDS if len(chains) > workers else _ROUND_SECONDS * 2
    if all((until - chain.step) * chain.seconds_per_step < duration / len(chains) for chain in chains):
        shares = [chains[first::workers] for first in range(workers)]
    else:
        shares = [[chain] for chain in sorted(chains, key=lambda chain: chain.seconds)[:workers]]

    def work(share: Sequence[Chain]) -> None:
        for chain in share:
            run_chunks(chain, until, duration / len(share))

    for future in [pool.submit(work, share) for share in shares]:
        future.result()
