"""Calls from Python into compiled code: one cached compiled function for each function and layout of arguments."""

import functools
import inspect
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from metanneal.compiler.backend.host import jit_is_disabled
from metanneal.compiler.errors import UntestedNumbaError, untested_numba_guard
from metanneal.compiler.layout import (
    ONE_THREAD,
    DirectFunction,
    JitFunction,
    Layout,
    Seen,
    is_packed,
    needs_one_thread,
    pack,
)
from metanneal.compiler.timing import clock_stopped
from metanneal.digests import UserCode
from metanneal.errors import MetannealWarning


def bind(method: Any, seen: Seen, *example_args: Any) -> Callable[..., Any]:
    """Compile a kernel's bound method for arrays and numbers like these. The kernel is packed once."""
    kernel = method.__self__
    layout, block = pack(kernel, seen)
    entry = compile_for(method.__func__, (layout, *map(type_key, example_args)), (block, *example_args))

    def call(*args: Any, keep_alive: Any = kernel) -> Any:
        return entry(block, *args)

    def call_alone(*args: Any) -> Any:
        with ONE_THREAD:
            return call(*args)

    return call_alone if needs_one_thread(seen) else call


class CompiledApart:
    """A kernel's bound method as another kernel's field, compiled and cached on its own for arguments like these.

    Compiled callers know only its address, so they need not be compiled again when it changes. The arguments
    may be numbers, arrays and kernels, such as `rng`.

    `directly` is for generated code that serves one run. A method of numbers is then compiled in a fraction of a
    second and kept only in memory. Any function in it that is too much for that is still compiled by numba.
    """

    def __init__(self, method: Any, *example_args: Any, directly: bool = False) -> None:
        self.method, self.example_args, self.directly = method, example_args, directly

    def __call__(self, *args: Any) -> Any:
        return self.method(*args)

    @functools.cached_property
    def compiled_form(self) -> Any:
        seen: Seen = {}
        layout, block = pack(self.method.__self__, seen)
        self._block = block
        if self.directly and (code := _compile_directly(self.method.__func__, layout, self.example_args)):
            return _CallEntry(DirectFunction(code, needs_one_thread(seen)), block.ctypes.data).call
        layouts = [pack(arg, {})[0] if is_packed(arg) else None for arg in self.example_args]
        pairs = list(zip(layouts, self.example_args, strict=True))
        # Kernels go by their address, since numba would count references to an array at every call.
        args = block.ctypes.data, *(0 if own else arg for own, arg in pairs)
        entry = compile_for(
            self.method.__func__, (layout, *(own or type_key(arg) for own, arg in pairs)), args
        )
        function = JitFunction(entry, *args)
        if any(layouts):
            from metanneal.compiler.backend.lowering import with_kernel_arguments

            function.signature = with_kernel_arguments(function.signature, [None, *layouts])
        function.needs_one_thread = needs_one_thread(seen)
        return _CallEntry(function, args[0]).call


def _compile_directly(method: Any, kernel: Layout, examples: Sequence[Any]) -> Any:
    with clock_stopped(), untested_numba_guard():
        from metanneal.compiler.backend.direct.machine_code import machine_code

        return machine_code(method, kernel, examples, _compile_by_numba)


def _compile_by_numba(function: Any, examples: Sequence[Any]) -> Any:
    """For numbers like these, and the addresses of kernels with these layouts."""
    kinds = tuple(each if isinstance(each, Layout) else type_key(each) for each in examples)
    return compile_for(function, kinds, [0 if isinstance(each, Layout) else each for each in examples])


class _CallEntry(NamedTuple):
    entry: JitFunction
    address: int

    def call(self, *args: Any) -> Any:
        return self.entry((self.address,) + args)  # noqa: RUF005


def call_compiled(function: Callable[..., Any], args: Sequence[Any]) -> Any:
    if jit_is_disabled():
        return function(*args)
    try:
        kinds, passed = zip(
            *[pack(arg, {}) if is_packed(arg) else (type_key(arg), arg) for arg in args], strict=True
        )
        entry = compile_for(function, kinds, passed)
    except UntestedNumbaError as failure:
        _warn_once(str(failure))
        return function(*args)
    return entry(*passed)


def refresh_jitted(*things: Any) -> None:
    """See that the user's jitted functions, wherever `things` reach them, use their globals' present values."""
    if "numba" not in sys.modules or jit_is_disabled():
        return
    code = UserCode(*things, quick=True)
    wrappers = [each for each in code.callables if not inspect.isfunction(each)]
    if not wrappers and not code.jitted_classes:
        return
    with clock_stopped():
        try:
            with untested_numba_guard():
                from metanneal.compiler.backend import frozen_values
        except UntestedNumbaError as failure:
            return _warn_once(str(failure))
        frozen_values.refresh(wrappers)
        frozen_values.refresh_classes(code.jitted_classes, wrappers)


@functools.cache
def _warn_once(reason: str) -> None:
    warnings.warn(f"Running interpreted, because {reason}", MetannealWarning, stacklevel=4)


def type_key(value: Any) -> Any:
    """What decides the numba type of an array or a number, found much faster than the type."""
    if isinstance(value, np.ndarray):
        flags = value.flags
        return value.dtype, value.ndim, flags.c_contiguous, flags.f_contiguous, flags.writeable
    return type(value)


@functools.lru_cache(maxsize=512)
def _cache_slot(function: Callable[..., Any], kinds: tuple[Any, ...]) -> list[Any]:
    """The latest fingerprint, and its compiled function or the reason why there is none."""
    return []


def compile_for(function: Callable[..., Any], kinds: tuple[Any, ...], passed: Sequence[Any]) -> Any:
    latest = _cache_slot(function, kinds)
    if not latest or (latest[0] and not latest[0].is_current()):
        try:
            with clock_stopped(), untested_numba_guard():
                # Imported here, so that a change in numba's internals is caught by the guard.
                from metanneal.compiler.backend.build import build

                latest[:] = build(function, kinds, passed)
        except UntestedNumbaError as failure:
            latest[:] = None, failure
    if isinstance(outcome := latest[1], Exception):
        raise type(outcome)(*outcome.args)
    return outcome
