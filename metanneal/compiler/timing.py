"""A clock that pauses during compilation, for time budgets and fit times."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_thread = threading.local()


def clock() -> float:
    """Seconds from an arbitrary origin, less what this thread has spent on compiling or loading code."""
    return time.perf_counter() - getattr(_thread, "compiling", 0.0)


@contextmanager
def clock_stopped() -> Iterator[None]:
    """Around compiling or importing, which no budget counts."""
    reading = clock()
    try:
        yield
    finally:
        _thread.compiling = time.perf_counter() - reading
