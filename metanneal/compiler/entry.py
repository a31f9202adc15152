"""The way in from Python: one cached compiled function for each function and layout of arguments."""

import functools
import logging
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba.core import cgutils, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.errors import NumbaError, UnsupportedBytecodeError
from numba.extending import intrinsic

from metanneal.compiler import kernel_types, translate
from metanneal.compiler.fingerprint import Fingerprint, file_digest
from metanneal.compiler.layout import CannotCompileError, Layout, Seen, describe, is_packed, pack
from metanneal.compiler.pieces import PieceCompiler
from metanneal.compiler.stopwatch import clock_stopped

log = logging.getLogger("metanneal.compiler")
_entries: dict[str, Any] = {}
"""Each compiled function, or the reason why there is none."""
_COMPILER = [
    file_digest(function.__code__)
    for function in (describe, kernel_types.read, translate.translate, PieceCompiler.__init__)
]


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
    sorts, passed = zip(
        *[pack(arg, {}) if is_packed(arg) else (sort_of(arg), arg) for arg in args], strict=True
    )
    return compile_for(function, sorts, passed)(*passed)


def sort_of(value: Any) -> Any:
    """What decides the numba type of an array or a number, found much faster than the type."""
    if isinstance(value, np.ndarray):
        flags = value.flags
        return value.dtype, value.ndim, flags.c_contiguous, flags.f_contiguous, flags.writeable
    return type(value)


@functools.lru_cache(maxsize=512)
def _memory_of(function: Callable[..., Any], sorts: tuple[Any, ...]) -> list[Fingerprint]:
    return []


def compile_for(function: Callable[..., Any], sorts: tuple[Any, ...], passed: Sequence[Any]) -> Any:
    latest = _memory_of(function, sorts)
    if not latest or not latest[0].is_current():
        with clock_stopped(), global_compiler_lock:
            layouts = [sort if isinstance(sort, Layout) else None for sort in sorts]
            argument_types = tuple(map(numba.typeof, passed))
            fingerprint = Fingerprint(function, layouts, argument_types, _COMPILER, np.__version__)
            if fingerprint.digest not in _entries:
                _entries[fingerprint.digest] = _build(function, layouts, argument_types, fingerprint)
            latest[:] = [fingerprint]
    entry = _entries[latest[0].digest]
    if isinstance(entry, str):
        raise CannotCompileError(entry)
    return entry


def _enter(*raw: Any) -> Any:
    """The template of every entry. `_build` gives each copy its own two globals."""
    return _target(*_unpack(raw))  # type: ignore[name-defined]  # noqa: F821


def _build(
    function: Callable[..., Any], layouts: list[Layout | None], argument_types: Any, fingerprint: Fingerprint
) -> Any:
    target = translate.translate(function)
    copy = FunctionType(
        _enter.__code__, {"__name__": __name__, "_target": target, "_unpack": _unpacker(layouts)}
    )
    # numba names cache files after the function. One signature to a name also keeps apart
    # two processes that compile at once.
    copy.__qualname__ = f"{function.__name__}_{fingerprint.digest}"
    entry = numba.njit(copy, nogil=True, no_cfunc_wrapper=True)
    if fingerprint.cacheable:
        with suppress(RuntimeError):  # No folder can be written to.
            entry.enable_caching()
    try:
        entry.compile((types.BaseTuple.from_types(argument_types),))
    except (NumbaError, UnsupportedBytecodeError) as error:
        return _root_cause(error)
    entry.disable_compile()
    return entry


def _root_cause(error: Exception) -> str:
    """numba's account up to the first line of source that it quotes. The rest is our own chain of calls."""
    text = re.sub(r"\x1b\[\d+m|Failed in nopython mode pipeline.*\n", "", str(error))
    first = re.match(r'.*?File ".*?\^', text, re.DOTALL)
    return f"numba could not compile it:\n{first[0] if first else text}"


def _unpacker(layouts: list[Layout | None]) -> Any:
    @intrinsic
    def unpack(typing_context: Any, raw: Any) -> Any:
        # Typing happens only when the cache had nothing.
        log.info("Compiling, which takes up to a minute. Later runs load the result from a cache.")
        unpacked = types.BaseTuple.from_types(
            [
                kernel_types.type_of(layout) if layout else given
                for layout, given in zip(layouts, raw, strict=True)
            ]
        )

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            values = list(cgutils.unpack_tuple(builder, args[0]))
            for index, layout in enumerate(layouts):
                if layout:
                    block = context.make_array(raw[index])(context, builder, values[index])
                    at = builder.bitcast(block.data, cgutils.voidptr_t)
                    values[index] = kernel_types.read(context, builder, layout, unpacked[index], at)
                else:
                    context.nrt.incref(builder, raw[index], values[index])
            return context.make_tuple(builder, unpacked, values)

        return unpacked(raw), emit

    return unpack
