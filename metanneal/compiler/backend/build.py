"""Compiles an entry (a function that Python calls), or loads it from the cache."""

import re
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any

import numba
from numba.core import cgutils, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.errors import NumbaError, UnsupportedBytecodeError
from numba.extending import intrinsic

from metanneal.compiler.backend import cache_file, lowering, translate
from metanneal.compiler.backend.fingerprint import Fingerprint, file_digest
from metanneal.compiler.backend.host import garbage_collection_paused, toolchain
from metanneal.compiler.backend.machine_code import StoredCode, stored_form
from metanneal.compiler.backend.pipeline import HelperCompiler
from metanneal.compiler.errors import compile_error
from metanneal.compiler.layout import Layout, describe
from metanneal.compiler.notice import compiling, log

_entries: dict[str, Any] = {}
"""Each compiled function, or the reason why there is none."""
_COMPILER = [
    file_digest(function.__code__)
    for function in (describe, lowering.read, translate.translate, HelperCompiler.__init__, stored_form)
]


def build(
    function: Callable[..., Any], kinds: tuple[Any, ...], passed: Sequence[Any]
) -> tuple[Fingerprint, Any]:
    environment = file_digest(build.__code__), toolchain()
    with global_compiler_lock, garbage_collection_paused():
        layouts = [kind if isinstance(kind, Layout) else None for kind in kinds]
        argument_types = tuple(map(numba.typeof, passed))
        fingerprint = Fingerprint(function, layouts, argument_types, _COMPILER, environment)
        if fingerprint.digest not in _entries:
            _entries[fingerprint.digest] = _entry(function, layouts, argument_types, fingerprint)
        return fingerprint, _entries[fingerprint.digest]


def _enter(*raw: Any) -> Any:
    """The template of every entry. Each copy has its own two globals."""
    return _target(*_unpack(raw))  # type: ignore[name-defined]  # noqa: F821


def _entry(
    function: Callable[..., Any], layouts: list[Layout | None], argument_types: Any, fingerprint: Fingerprint
) -> Any:
    """A dispatcher with its one signature, or the reason why there is none."""
    copy = FunctionType(_enter.__code__, {"__name__": __name__})
    # Cached code from several processes can meet in one, so equal symbols must mean equal code.
    copy.__qualname__ = name = f"{function.__name__.strip('<>')}_{fingerprint.digest}"
    entry = numba.njit(copy, nogil=True, no_cfunc_wrapper=True)
    signature = (types.BaseTuple.from_types(argument_types),)
    if not _load(entry, name, signature):
        is_kept = fingerprint.cacheable and cache_file.writable_folder() is not None
        with compiling(is_kept), cache_file.claimed(name):
            if not _load(entry, name, signature):
                log.info("Compiling %s.", function.__qualname__)
                lowering.type_of.cache_clear()
                copy.__globals__.update(_target=translate.translate(function), _unpack=_unpacker(layouts))
                try:
                    entry.compile(signature)
                except (NumbaError, UnsupportedBytecodeError) as error:
                    return compile_error(_root_cause(error))
                if is_kept and (content := stored_form(entry.overloads[signature])):
                    cache_file.save(name, content)
    entry.disable_compile()
    return entry


def _load(entry: Any, name: str, signature: Any) -> bool:
    if content := cache_file.load(name):
        entry._cache = StoredCode(content)
        entry.compile(signature)
    return bool(content)


def _root_cause(error: Exception) -> str:
    """numba's message up to the first line of source that it quotes. The rest is our own chain of calls."""
    text = re.sub(r"\x1b\[\d+m|Failed in nopython mode pipeline.*\n", "", str(error))
    first = re.match(r'.*?File ".*?\^', text, re.DOTALL)
    return f"numba could not compile it:\n{first[0] if first else text}"


def _unpacker(layouts: list[Layout | None]) -> Any:
    @intrinsic
    def unpack(typing_context: Any, raw: Any) -> Any:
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
