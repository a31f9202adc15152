"""Marks that tell the compiler how to treat a helper function."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from metanneal.compiler.layout import describe, pack
from metanneal.compiler.stopwatch import clock_stopped

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Make a function or a kernel's method run as machine code even when Python calls it.

    Use it for heavy loops, so that they stay fast in an interpreted run. It takes numbers, arrays and
    kernels by position, and cannot take the loop's `rng` or `now`. Compiled callers do not inline it.
    """
    entries: dict[tuple[Any, ...], Any] = {}

    @functools.wraps(function)
    def call(*args: Any) -> Any:
        key = tuple([_sort_of(arg) for arg in args])
        if key not in entries:
            with clock_stopped():
                from metanneal.compiler.entry import compile_for

                entries[key] = compile_for(function, args)
        entry, packs = entries[key]
        return entry(*map(pack, args)) if packs else entry(*args)

    call.compiled_source = function  # type: ignore[attr-defined]
    return cast(Function, call)


def when_compiled(replacement: Any) -> Callable[[Function], Function]:
    """Give a function another body for compiled code: a plain function or a numba intrinsic.

    Use it where the fast way in NumPy (slices) is not the fast way in machine code (loops).
    """

    def mark(function: Function) -> Function:
        function.compiled_replacement = replacement  # type: ignore[attr-defined]
        return function

    return mark


def _sort_of(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        flags = value.flags
        return value.dtype, value.ndim, flags.c_contiguous, flags.f_contiguous, flags.writeable
    return describe(value) if isinstance(value, tuple) else type(value)
