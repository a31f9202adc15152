"""Finds the globals, methods and overloads that a function uses, for fingerprints and translation."""

import functools
import sys
from _ctypes import CFuncPtr
from types import CodeType, FunctionType, ModuleType
from typing import Any

from numba.core.ccallback import CFunc
from numba.core.dispatcher import Dispatcher
from numba.core.typing.templates import builtin_registry
from numba.experimental.jitclass.base import JitClassType
from numba.np.ufunc.dufunc import DUFunc
from numba.np.ufunc.gufunc import GUFunc
from numba.stencils.stencil import StencilFunc

from metanneal.compiler.backend import simd

_LIBRARIES = {"llvmlite", "numba", "numpy"} | (sys.stdlib_module_names - {"__main__"})


def is_library(thing: Any) -> bool:
    """Whether `thing` comes from numba, NumPy or Python, so that its name and their versions fix it."""
    if isinstance(thing, FunctionType) and thing.__module__ is None:  # Defined through `exec`.
        return False
    module = thing.__name__ if isinstance(thing, ModuleType) else getattr(thing, "__module__", None)
    return (module or type(thing).__module__).partition(".")[0] in _LIBRARIES


@functools.lru_cache(maxsize=4096)
def names_in(code: CodeType) -> tuple[str, ...]:
    """The global and attribute names that some code uses, nested functions included."""
    nested = [name for item in code.co_consts if isinstance(item, CodeType) for name in names_in(item)]
    return tuple(sorted({*code.co_names, *nested}))


def used_from(namespace: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: namespace[name] for name in names if name in namespace}


def source_of(function: Any) -> tuple[Any, dict[str, Any]]:
    """What to compile in place of `function`, and with which numba options."""
    if isinstance(function, Dispatcher):
        return function.py_func, {
            **function.targetoptions,
            "locals": function.locals,
            "signatures": declared_signatures(function),
        }
    if hasattr(function, "simd_intrinsic"):
        return getattr(simd, function.simd_intrinsic), {}
    if hasattr(function, "compiled_replacement"):
        return source_of(function.compiled_replacement)
    if hasattr(function, "compiled_source"):
        source, options = source_of(function.compiled_source)
        return source, {**options, "forceinline": False}
    fastmath = {"arcp", "contract", "nsz", "reassoc"} if hasattr(function, "reorders_sums") else False
    inline = not hasattr(function, "is_not_inlined")
    return function, {"error_model": "numpy", "forceinline": inline, "fastmath": fastmath}


def declared_signatures(function: Any) -> tuple[Any, ...]:
    """Those that a jitted function is limited to, and casts its arguments to. There are none if it takes any."""
    return () if function._can_compile else tuple(function.nopython_signatures)


def keep_signatures(signatures: tuple[Any, ...], copy: Any) -> None:
    for signature in signatures:
        copy.compile(signature)
    copy.disable_compile(bool(signatures))


def is_compiled_object(thing: Any) -> bool:
    """Whether `thing` is of a library's class but holds the user's machine code, so that its name says nothing."""
    return isinstance(thing, CFunc | DUFunc | GUFunc | StencilFunc | JitClassType | CFuncPtr)


def methods_of(kernel_class: type) -> dict[str, Any]:
    members = {name: member for base in reversed(kernel_class.__mro__) for name, member in vars(base).items()}
    return {
        name: member
        for name, member in members.items()
        if isinstance(member, FunctionType | Dispatcher) and not is_library(member) and name[:2] != "__"
    }


def overloads_of(function: Any) -> list[FunctionType]:
    """The implementations that users gave `function` through `numba.extending.overload`."""
    return _user_overloads(len(builtin_registry.globals)).get(id(function), [])


@functools.lru_cache(maxsize=1)
def _user_overloads(registered: int) -> dict[int, list[FunctionType]]:
    found: dict[int, list[FunctionType]] = {}
    for function, numba_type in builtin_registry.globals[:registered]:
        for template in getattr(numba_type, "templates", ()):
            implementation = getattr(template, "_overload_func", None)
            if implementation is not None and not is_library(implementation):
                found.setdefault(id(function), []).append(implementation)
    return found
