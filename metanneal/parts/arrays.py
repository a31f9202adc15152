"""Indexing and copying, in the way that is fastest on each path."""

from typing import Any

import numpy as np

from metanneal.compiler import when_compiled


def _copy_by_loop(source: np.ndarray, target: np.ndarray) -> None:
    if source.shape != target.shape:
        raise ValueError("A move proposed a state of the wrong shape.")
    values, into = source.flat, target.flat
    for index in range(target.size):
        into[index] = values[index]


@when_compiled(_copy_by_loop)
def copy_state(source: Any, target: Any) -> None:
    """Make `target` equal to `source`. Compiled, this is many times faster than slice assignment."""
    target[:] = source


@when_compiled(np.uint64)
def unsigned(index: Any) -> Any:
    """Mark an index as not negative, which spares compiled code the test and lets loops vectorise.

    Do the arithmetic first: numba makes a float of an unsigned number plus a signed one.
    """
    return index
