"""Calls on a Dask cluster that survive the death of workers.

joblib's Dask backend scatters large arguments, and scattered data is lost with its worker. A task's result is
computed again instead, and is copied to each worker only once.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import cloudpickle

_RESUBMISSIONS = 5
"""Dask gives a task up after four deaths, which on a restless cluster need not be its fault."""


def shared(client: Any, value: Any) -> Any:
    """A future that stands for `value` as a task's argument."""
    return client.submit(cloudpickle.loads, cloudpickle.dumps(value), pure=False)


def completed(
    client: Any, function: Callable[..., Any], calls: Sequence[Sequence[Any]]
) -> Iterator[tuple[int, Any]]:
    """Call `function` with each list of arguments, and yield each call's index and result when it is done."""
    from distributed import KilledWorker, as_completed

    pending = {client.submit(function, *call, pure=False): (index, 0) for index, call in enumerate(calls)}
    finishing = as_completed(list(pending), loop=client.loop)
    for future in finishing:
        index, resubmissions = pending.pop(future)
        try:
            yield index, future.result()
        except KilledWorker:
            if resubmissions == _RESUBMISSIONS:
                raise
            again = client.submit(function, *calls[index], pure=False)
            pending[again] = index, resubmissions + 1
            finishing.add(again)
