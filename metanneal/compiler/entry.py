"""The way in from Python: one cached compiled function for each function and layout of arguments."""

import functools
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numba
import numpy as np

from metanneal.compiler.layout import Seen, is_packed, pack
from metanneal.compiler.refusals import UntestedNumbaError, blaming_untested_numba
from metanneal.compiler.stopwatch import clock_stopped
from metanneal.errors import MetannealWarning


def jit_is_disabled() -> bool:
    return bool(numba.config.DISABLE_JIT)


def bind(method: Any, seen: Seen, *example_args: Any) -> Callable[..., Any]:
    """Compile a kernel's bound method for arrays and numbers like these. The kernel is packed once."""
    kernel = method.__self__
    layout, block = pack(kernel, seen)
    entry = compile_for(method.__func__, (layout, *map(sort_of, example_args)), (block, *example_args))

    def call(*args: Any, keep_alive: Any = kernel) -> Any:
        return entry(block, *args)

    return call


def call_compiled(function: Callable[..., Any], args: Sequence[Any]) -> Any:
    if jit_is_disabled():
        return function(*args)
    try:
        sorts, passed = zip(
            *[pack(arg, {}) if is_packed(arg) else (sort_of(arg), arg) for arg in args], strict=True
        )
        entry = compile_for(function, sorts, passed)
    except UntestedNumbaError as failure:
        _warn_once(str(failure))
        return function(*args)
    return entry(*passed)


@functools.cache
def _warn_once(reason: str) -> None:
    warnings.warn(f"Running interpreted, because {reason}", MetannealWarning, stacklevel=4)


def sort_of(value: Any) -> Any:
    """What decides the numba type of an array or a number, found much faster than the type."""
    if isinstance(value, np.ndarray):
        flags = value.flags
        return value.dtype, value.ndim, flags.c_contiguous, flags.f_contiguous, flags.writeable
    return type(value)


@functools.lru_cache(maxsize=512)
def _memory_of(function: Callable[..., Any], sorts: tuple[Any, ...]) -> list[Any]:
    """The latest fingerprint, and its compiled function or the reason why there is none."""
    return []


def compile_for(function: Callable[..., Any], sorts: tuple[Any, ...], passed: Sequence[Any]) -> Any:
    latest = _memory_of(function, sorts)
    if not latest or (latest[0] and not latest[0].is_current()):
        try:
            with clock_stopped(), blaming_untested_numba():
                # Everything that leans on numba's internals is behind this import.
                from metanneal.compiler.building import built

                latest[:] = built(function, sorts, passed)
        except UntestedNumbaError as failure:
            latest[:] = None, failure
    if isinstance(outcome := latest[1], Exception):
        raise type(outcome)(*outcome.args)
    return outcome
