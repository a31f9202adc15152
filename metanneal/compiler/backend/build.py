"""Compiles an entry (a function that Python calls), or loads it from numba's cache."""

import gc
import logging
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba.core import cgutils, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.errors import NumbaError, UnsupportedBytecodeError
from numba.extending import intrinsic

from metanneal.compiler.backend import lowering, translate
from metanneal.compiler.backend.cache_file import CheckedCacheFile
from metanneal.compiler.backend.fingerprint import Fingerprint, file_digest
from metanneal.compiler.backend.pipeline import HelperCompiler
from metanneal.compiler.errors import compile_error
from metanneal.compiler.layout import Layout, describe

log = logging.getLogger("metanneal.compiler")
_entries: dict[str, Any] = {}
"""Each compiled function, or the reason why there is none."""
_COMPILER = [
    file_digest(function.__code__)
    for function in (describe, lowering.read, translate.translate, HelperCompiler.__init__)
]


def build(
    function: Callable[..., Any], kinds: tuple[Any, ...], passed: Sequence[Any]
) -> tuple[Fingerprint, Any]:
    # numba's cache would serve code that was compiled under other values of these.
    environment = (
        file_digest(build.__code__),
        sys.version,
        np.__version__,
        numba.config.BOUNDSCHECK,
        int(numba.config.OPT),
    )
    with global_compiler_lock, _garbage_collection_paused():
        layouts = [kind if isinstance(kind, Layout) else None for kind in kinds]
        argument_types = tuple(map(numba.typeof, passed))
        fingerprint = Fingerprint(function, layouts, argument_types, _COMPILER, environment)
        if fingerprint.digest not in _entries:
            _entries[fingerprint.digest] = _compile_entry(function, layouts, argument_types, fingerprint)
        return fingerprint, _entries[fingerprint.digest]


@contextmanager
def _garbage_collection_paused() -> Iterator[None]:
    """numba creates millions of objects, and looking for cycles among them takes a fifth of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _enter(*raw: Any) -> Any:
    """The template of every entry. `_compile_entry` gives each copy its own two globals."""
    return _target(*_unpack(raw))  # type: ignore[name-defined]  # noqa: F821


def _compile_entry(
    function: Callable[..., Any], layouts: list[Layout | None], argument_types: Any, fingerprint: Fingerprint
) -> Any:
    lowering.type_of.cache_clear()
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
            entry._cache._cache_file = CheckedCacheFile(entry._cache.cache_path, copy.__qualname__)
    try:
        entry.compile((types.BaseTuple.from_types(argument_types),))
    except OSError:  # The cache's folder may have gone.
        if not entry.signatures:
            raise
    except (NumbaError, UnsupportedBytecodeError) as error:
        return compile_error(_root_cause(error))
    entry.disable_compile()
    return entry


def _root_cause(error: Exception) -> str:
    """numba's message up to the first line of source that it quotes. The rest is our own chain of calls."""
    text = re.sub(r"\x1b\[\d+m|Failed in nopython mode pipeline.*\n", "", str(error))
    first = re.match(r'.*?File ".*?\^', text, re.DOTALL)
    return f"numba could not compile it:\n{first[0] if first else text}"


def _unpacker(layouts: list[Layout | None]) -> Any:
    @intrinsic
    def unpack(typing_context: Any, raw: Any) -> Any:
        # Typing happens only when the cache had nothing.
        log.info("Compiling, which takes about a minute. Later runs load the result from a cache.")
        unpacked = types.BaseTuple.from_types(
            [
                lowering.type_of(layout) if layout else given
                for layout, given in zip(layouts, raw, strict=True)
            ]
        )

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            values = list(cgutils.unpack_tuple(builder, args[0]))
            for index, layout in enumerate(layouts):
                if layout and isinstance(raw[index], types.Integer):
                    at = builder.inttoptr(values[index], cgutils.voidptr_t)
                    values[index] = lowering.read(context, builder, layout, unpacked[index], at)
                elif layout:
                    block = context.make_array(raw[index])(context, builder, values[index])
                    at = builder.bitcast(block.data, cgutils.voidptr_t)
                    values[index] = lowering.read(context, builder, layout, unpacked[index], at)
                else:
                    context.nrt.incref(builder, raw[index], values[index])
            return context.make_tuple(builder, unpacked, values)

        return unpacked(raw), emit

    return unpack
