"""Functions that the user decorated with `numba.njit`: their signatures, addresses and hazards."""

import dis
import functools
from contextlib import suppress
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

import numba
import numpy as np
from numba.core import ir
from numba.core.dispatcher import Dispatcher

from metanneal.compiler.backend.dependencies import (
    declared_signatures,
    is_library,
    keep_signatures,
    names_in,
    used_from,
)

_COPIED_BYTES = 10**6
_first_values: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()
_checked_copies: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()


def compile_for(dispatcher: Any, example_args: tuple[Any, ...]) -> Any:
    """Compile the function for arguments like these, and return its signature."""
    argument_types = tuple(map(numba.typeof, example_args))
    signature = numba.typeof(dispatcher).get_call_type(dispatcher.typingctx, argument_types, {})
    if signature is None:
        dispatcher(*example_args)  # Raises numba's own description of the mismatch.
    return signature


def without_defaults(signature: Any) -> Any:
    """An argument left at its default is a constant of the compiled function, and is not passed."""
    passed = [each for each in signature.args if not isinstance(each, numba.types.Omitted)]
    return signature.return_type(*passed)


def address_of(dispatcher: Any, signature: Any) -> int:
    code = dispatcher.overloads[signature.args]
    return code.library.get_pointer_to_function(code.fndesc.llvm_func_name)


def _read_by(function: Any) -> dict[str, Any]:
    """The globals and the variables of enclosing functions that a function reads, with their present values."""
    source = function.py_func
    found = used_from(source.__globals__, _global_names(source.__code__))
    for name, cell in zip(source.__code__.co_freevars, source.__closure__ or (), strict=True):
        with suppress(ValueError):  # It has no value yet.
            found[name] = cell.cell_contents
    return found


@functools.lru_cache(maxsize=1024)
def _global_names(code: CodeType) -> tuple[str, ...]:
    nested = [name for each in code.co_consts if isinstance(each, CodeType) for name in _global_names(each)]
    return (*nested, *(each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL"))


def _with_helpers(function: Any) -> list[Any]:
    found = [function]
    for each in found:
        found += {
            value for value in _read_by(each).values() if isinstance(value, Dispatcher) and value not in found
        }
    return found


def _content(value: Any, attributes: tuple[str, ...]) -> Any:
    """What numba would keep of a value. It copies a small array, and keeps the address of a large one."""
    if isinstance(value, np.ndarray):
        return (
            value.shape,
            value.dtype,
            value.tobytes() if value.nbytes <= _COPIED_BYTES else value.ctypes.data,
        )
    if isinstance(value, tuple):
        return [_content(each, ()) for each in value]
    if isinstance(value, ModuleType):
        used = {} if is_library(value) else used_from(vars(value), attributes)
        return {name: _content(each, ()) for name, each in used.items()}
    return repr(value)


def _compiled_with(function: Any) -> dict[str, Any]:
    """The values that numba saw, as far as it kept a record. It keeps none of code from its own cache."""
    annotations = (code.type_annotation for code in function.overloads.values())
    blocks = (block for each in annotations for block in getattr(each, "blocks", {}).values())
    values = (each.value for block in blocks for each in block.find_insts(ir.Assign))
    return {each.name: each.value for each in values if isinstance(each, ir.Global | ir.FreeVar)}


def changed_globals(function: Any) -> list[str]:
    """The names whose values have changed since numba made constants of them, in this function or its helpers."""
    changed = []
    for each in _with_helpers(function):
        attributes, present = names_in(each.py_func.__code__), _read_by(each)
        codes = [id(code) for code in each.overloads.values()][:1]
        if codes and _first_values.get(each, (None,))[0] != codes:
            first = present | _compiled_with(each)
            _first_values[each] = codes, {name: _content(first[name], attributes) for name in present}
        for name, content in _first_values[each][1].items() if codes else ():
            if name in present and content != _content(present[name], attributes):
                changed.append(name)
    return changed


def needs_one_thread(function: Any) -> bool:
    """Whether it runs on numba's workqueue threads, which abort the process when two callers meet."""
    is_parallel = any(each.targetoptions.get("parallel") for each in _with_helpers(function))
    with suppress(ValueError):  # No parallel code has been compiled.
        return is_parallel and numba.threading_layer() == "workqueue"
    return False


def with_bounds_checks(function: Any) -> Any:
    """A copy of a function and of its helpers that raises `IndexError` where it would read past an array."""
    if function not in _checked_copies:
        originals = _with_helpers(function)
        copies = {each: _unfinished_copy(each) for each in originals}
        for original, copy in copies.items():
            source = copy.py_func
            cells = dict(zip(source.__code__.co_freevars, source.__closure__ or (), strict=True))
            for name, value in _read_by(original).items():
                value = copies[value] if isinstance(value, Dispatcher) else value
                if name in cells:
                    cells[name].cell_contents = value
                else:
                    source.__globals__[name] = value
        for original in reversed(originals):
            keep_signatures(declared_signatures(original), copies[original])
        _checked_copies[function] = copies[function]
    return _checked_copies[function]


def _unfinished_copy(function: Any) -> Any:
    source = function.py_func
    namespace = {"__name__": source.__module__, "__builtins__": source.__builtins__}
    cells = tuple(CellType() for _ in source.__closure__ or ())
    copy = FunctionType(source.__code__, namespace, source.__name__, source.__defaults__, cells)
    options = {**function.targetoptions, "boundscheck": True, "parallel": False}
    return numba.jit(copy, locals=function.locals, **options)
