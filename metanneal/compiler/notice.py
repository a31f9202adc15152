"""Tells the user, once in a process, that a long wait is due to compiling."""

import logging
import multiprocessing
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger("metanneal.compiler")
LONG_SECONDS = 2.0
_GAP_SECONDS = 1.0
"""Compilations that follow each other this closely are one wait."""


class _Wait:
    seconds = 0.0
    ended = 0.0
    was_announced = False


@contextmanager
def compiling(is_kept: bool) -> Iterator[None]:
    """Mark a compilation. `is_kept` says whether later runs will find its result in the cache."""
    # Workers would each repeat it, out of reach of their parent's logging settings.
    if _Wait.was_announced or multiprocessing.parent_process():
        yield
        return
    began = time.monotonic()
    earlier = _Wait.seconds if began - _Wait.ended < _GAP_SECONDS else 0.0
    timer = threading.Timer(LONG_SECONDS - earlier, _announce, [is_kept])
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
        _Wait.ended = time.monotonic()
        _Wait.seconds = earlier + _Wait.ended - began


def _announce(is_kept: bool) -> None:
    if not _Wait.was_announced:
        _Wait.was_announced = True
        later = " Later runs load the result from a cache." if is_kept else ""
        log.warning("Compiling for metanneal, which usually takes under a minute.%s", later)
