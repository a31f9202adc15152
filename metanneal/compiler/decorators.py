"""Marks that tell the compiler how to treat a helper function."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from metanneal.compiler.entry import call_compiled

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Make a function or a kernel's method run as machine code even when Python calls it.

    Use it for heavy loops, so that they stay fast in an interpreted run. It takes numbers, arrays and
    kernels by position, and cannot take the loop's `rng` or `now`. Compiled callers do not inline it.
    """

    @functools.wraps(function)
    def call(*args: Any) -> Any:
        return call_compiled(function, args)

    call.compiled_source = function  # type: ignore[attr-defined]
    return cast(Function, call)


def reorder_sums(function: Function) -> Function:
    """Let the compiler round this function's arithmetic differently, without which sums do not vectorise.

    NaN and infinity keep their meaning. It goes below `@compiled`, or on a plain helper.
    """
    function.reorders_sums = True  # type: ignore[attr-defined]
    return function


def not_inlined(function: Function) -> Function:
    """Keep one copy of a large function that compiled code calls from several places, which compiles sooner."""
    function.is_not_inlined = True  # type: ignore[attr-defined]
    return function


def when_compiled(replacement: Any) -> Callable[[Function], Function]:
    """Give a function another body for compiled code: a plain function or a numba intrinsic.

    Use it where the fast way in NumPy (slices) is not the fast way in machine code (loops).
    """

    def mark(function: Function) -> Function:
        function.compiled_replacement = replacement  # type: ignore[attr-defined]
        return function

    return mark
