"""numba makes constants of the globals and closure variables that a function reads, and never looks at them again."""

import builtins
from collections.abc import Iterable
from types import FunctionType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numba.core import ir
from numba.core.compiler_lock import global_compiler_lock
from numba.core.dispatcher import Dispatcher
from numba.core.typing.templates import builtin_registry
from numba.experimental.jitclass.boxing import _specialize_box

from metanneal.compiler.backend.dependencies import is_compiled_object, is_library, keep_signatures
from metanneal.compiler.backend.user_functions import forget_checked_copy
from metanneal.digests import UserCode, closure_of, globals_of
from metanneal.errors import InputError

_compiled_from: WeakKeyDictionary[Any, dict[str, str]] = WeakKeyDictionary()
"""For each function or `jitclass`, the digests of the values that its machine code is known to hold."""


def refresh(callables: Iterable[Any]) -> None:
    """Compile again what may hold old values, or refuse where it is unclear which values are meant."""
    with global_compiler_lock:
        reached = {id(each): (each, UserCode(each, quick=True)) for each in callables if _is_frozen(each)}
        # A helper reaches less than its callers, so it comes before them.
        ordered = sorted(reached.values(), key=lambda pair: len(pair[1].callables))
        inlined = {each for _, code in ordered for each in code.callables if isinstance(each, FunctionType)}
        registered = {id(each) for each, _ in builtin_registry.globals} if len(inlined) > len(ordered) else ()
        ordered[:0] = [(each, UserCode(each, quick=True)) for each in inlined if id(each) in registered]
        for function, code in ordered:
            source = getattr(function, "__wrapped__", function)
            before = _compiled_from.get(source)
            if before != code.digests:
                _update(function, source, before, code)
                if isinstance(function, Dispatcher):
                    forget_checked_copy(function)
                _compiled_from[source] = code.digests


def refresh_classes(classes: Iterable[Any], callers: list[Any]) -> None:
    """A `jitclass`'s methods are compiled into each other, into the wrappers that Python calls, and into callers."""
    with global_compiler_lock:
        for kind in classes:
            methods = _methods_of(kind._numba_type_ if hasattr(kind, "_numba_type_") else kind.class_type)
            code = UserCode(*methods, quick=True)
            if code.reads_data and _compiled_from.get(kind) != code.digests:
                refresh(code.callables)
                for each in (*methods, *_wrappers_of(kind)):
                    each._reset_overloads()
                for each in sorted(callers, key=lambda caller: len(UserCode(caller, quick=True).callables)):
                    if isinstance(each, Dispatcher):
                        _recompile(each)
                        forget_checked_copy(each)
                _compiled_from[kind] = code.digests


def _methods_of(numba_type: Any) -> list[Any]:
    """With its properties, and those of any other `jitclass` among its fields."""
    properties = [each for pair in numba_type.jit_props.values() for each in pair.values()]
    fields = [field for field in numba_type.struct.values() if hasattr(field, "jit_methods")]
    own = [*numba_type.jit_methods.values(), *numba_type.jit_static_methods.values(), *properties]
    return own + [method for field in fields for method in _methods_of(field)]


def _wrappers_of(kind: Any) -> list[Any]:
    """The jitted functions through which Python makes an instance, or reaches its methods and properties."""
    if hasattr(kind, "_ctor"):
        return [kind._ctor, *_wrappers_of(_specialize_box(kind.class_type.instance_type))]
    found = []
    for member in vars(kind).values():
        if isinstance(member, property):
            found += [member.fget, member.fset]
        elif isinstance(member, FunctionType):
            found += closure_of(member).values()
    return [each for each in found if isinstance(each, Dispatcher)]


def _is_frozen(function: Any) -> bool:
    if isinstance(function, Dispatcher):
        return not function.targetoptions.get("forceobj")
    return is_compiled_object(function)


def _update(function: Any, source: Any, before: dict[str, str] | None, code: UserCode) -> None:
    present, name, digests = globals_of(source) | closure_of(source), source.__name__, code.digests
    overloads = getattr(getattr(function, "_dispatcher", function), "overloads", {})
    records = [_values_in(each) for each in overloads.values()]
    for key, value in (pair for record in records for pair in (record or {}).items()):
        # Functions defined in a loop may be meant to keep their own values, so neither answer is safe.
        if key in present and not _is_equal(value, present[key]):
            raise InputError(
                f"{key} has changed since numba compiled {name}, which still uses its old value. Make it a "
                f"parameter and pass functools.partial({name}, {key}=...), or define {name} again."
            )
    if not isinstance(function, Dispatcher):
        if before:
            changed = next(key for key in before | digests if before.get(key) != digests.get(key))
            raise InputError(
                f"{changed} has changed, but numba keeps its old value. Make it a parameter, or define {name} again."
            )
    elif before or code.reads_data:
        function._cache.disable()  # numba's own cache is blind to globals too.
        is_confirmed = not before and None not in records and all(map(_cannot_be_edited, present.values()))
        has_lost_a_value = any(key in source.__code__.co_names for key in _deleted(records, present))
        if overloads and not is_confirmed and not has_lost_a_value:
            _recompile(function)


def _values_in(compiled: Any) -> dict[str, Any] | None:
    """The values that numba saw. It keeps no record for code from its own cache."""
    if not hasattr(compiled.type_annotation, "blocks"):
        return None
    blocks = compiled.type_annotation.blocks.values()
    values = (each.value for block in blocks for each in block.find_insts(ir.Assign))
    return {each.name: each.value for each in values if isinstance(each, ir.Global | ir.FreeVar)}


def _deleted(records: list[Any], present: dict[str, Any]) -> list[str]:
    kept = (key for record in records for key in record or ())
    return [key for key in kept if key not in present and not hasattr(builtins, key)]


def _is_equal(old: Any, new: Any) -> bool:
    if isinstance(old, tuple) and isinstance(new, tuple):
        return len(old) == len(new) and all(map(_is_equal, old, new))
    if isinstance(old, np.ndarray) and isinstance(new, np.ndarray):
        return old is new or (old.shape, old.dtype, old.tobytes()) == (new.shape, new.dtype, new.tobytes())
    return callable(old) or repr(old) == repr(new)


def _cannot_be_edited(value: Any) -> bool:
    if isinstance(value, ModuleType | FunctionType):
        return is_library(value)
    return isinstance(value, int | float | complex | str | np.number | np.ufunc)


def _recompile(function: Any) -> None:
    """Unlike numba's own `recompile`, this keeps declared return types, and the code that another run is using."""
    signatures, takes_any = tuple(function.nopython_signatures), function._can_compile
    function._reset_overloads()
    function.disable_compile(False)
    keep_signatures(signatures, function)
    function.disable_compile(not takes_any)
    vars(function).pop("_MemoMixin__uuid", None)  # A worker process would reuse its copy with this identity.
