"""What functions and objects hold, and which package they come from."""

import dis
import functools
import importlib.metadata
import sys
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

PLAIN = frozenset({type(None), bool, int, float, complex, str, bytes, range, slice})
LIBRARIES = {"numpy", "numba", "scipy", "sklearn", "pandas", "networkx", *sys.stdlib_module_names} - {
    "__main__"
}


def globals_of(function: FunctionType) -> dict[str, Any]:
    """The globals that a function reads, with their present values."""
    namespace = function.__globals__
    return {
        name: namespace[name] for name in _operands(function.__code__, "LOAD_GLOBAL") if name in namespace
    }


def closure_of(function: FunctionType) -> dict[str, Any]:
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # It has no value yet.
            found[name] = cell.cell_contents
    return found


def is_cache(owner: type, name: str) -> bool:
    """Caches fill as an object is used, as a networkx graph's do, so they are left out."""
    return name.startswith("__") or isinstance(getattr(owner, name, None), functools.cached_property)


def imported_by(function: FunctionType) -> dict[str, Any]:
    return {
        name: sys.modules[name] for name in _operands(function.__code__, "IMPORT_NAME") if name in sys.modules
    }


def _nested(code: CodeType) -> list[CodeType]:
    return [
        code,
        *(inner for each in code.co_consts if isinstance(each, CodeType) for inner in _nested(each)),
    ]


@functools.lru_cache(maxsize=1024)
def _operands(code: CodeType, operation: str) -> tuple[str, ...]:
    found = (each for inner in _nested(code) for each in dis.get_instructions(inner))
    return tuple(dict.fromkeys(each.argval for each in found if each.opname == operation))


def names_in(code: CodeType) -> list[str]:
    return [name for each in _nested(code) for name in each.co_names]


def instructions_of(code: CodeType) -> list[Any]:
    """Without names of files and numbers of lines, so that a function may move."""
    return [
        (
            each.co_code,
            each.co_names,
            [stable_key(item) for item in each.co_consts if not isinstance(item, CodeType)],
        )
        for each in _nested(code)
    ]


def stable_key(value: Any) -> str:
    """A key for the members of a set that is the same in every process."""
    if isinstance(value, tuple | frozenset):
        return str(
            sorted(map(stable_key, value)) if isinstance(value, frozenset) else list(map(stable_key, value))
        )
    if type(value).__repr__ is object.__repr__:
        return str([each for each in attributes_of(value).values() if type(each) in PLAIN])
    return repr(value)


def is_plain(items: Iterable[Any]) -> bool:
    return PLAIN.issuperset(map(type, items))


def attributes_of(value: Any) -> dict[str, Any]:
    try:
        state: Any = object.__getstate__(value)
    except TypeError:  # Its class is written in C.
        state = getattr(value, "__dict__", None)
    parts = state if isinstance(state, tuple) else (state,)
    return {key: each for part in parts for key, each in (part or {}).items()}


def held_by(value: Any) -> list[Any]:
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, MethodType):
        return [value.__self__]
    if isinstance(value, FunctionType):
        return list(closure_of(value).values())
    return list(value if isinstance(value, tuple) else attributes_of(value).values())


def wrapped_by(value: Any) -> list[Any]:
    """The functions inside a descriptor or a library's decorator."""
    if isinstance(value, property | functools.cached_property):
        return [getattr(value, "fget", None) or getattr(value, "func", None)]
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    is_decorator = callable(value) and not isinstance(value, FunctionType | MethodType | type)
    is_decorator = is_decorator and package_of(value) in LIBRARIES
    return [value.__wrapped__] if is_decorator and hasattr(value, "__wrapped__") else []


def may_hold_data(value: Any) -> bool:
    """A library's callable, such as `prices.dot` or an interpolator."""
    if isinstance(value, MethodType | BuiltinFunctionType):
        return not isinstance(value.__self__, ModuleType | np.ufunc | None)
    is_code = (
        isinstance(value, type | FunctionType | np.ufunc) or package_of(value) in sys.stdlib_module_names
    )
    return callable(value) and not is_code


def innermost(value: Any) -> Any:
    inner = [value.func] if isinstance(value, functools.partial) else wrapped_by(value)
    return innermost(inner[0]) if inner else value


def display_name(value: Any) -> str:
    value = innermost(value)
    return str(getattr(value, "__name__", type(value).__name__)) if callable(value) else type(value).__name__


def package_of(thing: Any) -> str:
    if isinstance(thing, MethodType):
        thing = thing.__self__
    if isinstance(thing, ModuleType):
        module = thing.__name__
    elif isinstance(thing, FunctionType):  # `functools.wraps` overwrites `__module__`.
        module = thing.__globals__.get("__name__", "")
    else:
        module = (thing if isinstance(thing, type) else type(thing)).__module__
    return str(module or "__main__").partition(".")[0]


@functools.cache
def shadows_a_library(file: str) -> bool:
    """Whether a module with a library's name, such as `profile` or `test`, is the user's own file."""
    return (
        bool(file)
        and "-packages" not in file
        and not file.startswith((sys.base_prefix, sys.base_exec_prefix))
    )


def sources_of_outside_plugins(packages: Collection[str]) -> list[bytes]:
    """The Python files of those of these imported packages that were not installed with metanneal."""
    points = importlib.metadata.entry_points(group="metanneal")
    outside = {
        each.module.partition(".")[0] for each in points if each.dist and each.dist.name != "metanneal"
    }
    files = []
    for module in (sys.modules[name] for name in sorted(outside.intersection(packages))):
        in_folders = [file for each in getattr(module, "__path__", ()) for file in Path(each).rglob("*.py")]
        files += sorted(in_folders) or [Path(module.__file__ or "")]
    return [file.read_bytes() for file in files if file.is_file()]


@functools.lru_cache(maxsize=1024)
def is_ours(kind: type) -> bool:
    return package_of(kind) in plugin_packages()


@functools.cache
def plugin_packages() -> frozenset[str]:
    """metanneal and its plugins, whose code goes by their versions."""
    points = importlib.metadata.entry_points(group="metanneal")
    return frozenset({"metanneal", *(point.module.partition(".")[0] for point in points)})
