"""Functions that the user decorated with `numba.njit`: their signatures, addresses and hazards."""

from contextlib import nullcontext, suppress
from types import CellType, FunctionType
from typing import Any
from weakref import WeakKeyDictionary

import numba
from numba.core.dispatcher import Dispatcher

from metanneal.compiler.backend.dependencies import declared_signatures, keep_signatures
from metanneal.compiler.notice import compiling
from metanneal.digests import closure_of, globals_of

_checked_copies: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()


def compile_for(dispatcher: Any, example_args: tuple[Any, ...]) -> Any:
    """Compile the function for arguments like these, and return its signature."""
    argument_types = tuple(map(numba.typeof, example_args))
    with nullcontext() if argument_types in dispatcher.overloads else compiling(is_kept=False):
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
    return globals_of(function.py_func) | closure_of(function.py_func)


def _with_helpers(function: Any) -> list[Any]:
    found = [function]
    for each in found:
        found += {
            value for value in _read_by(each).values() if isinstance(value, Dispatcher) and value not in found
        }
    return found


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


def forget_checked_copy(function: Any) -> None:
    _checked_copies.pop(function, None)


def _unfinished_copy(function: Any) -> Any:
    source = function.py_func
    namespace = {"__name__": source.__module__, "__builtins__": source.__builtins__}
    cells = tuple(CellType() for _ in source.__closure__ or ())
    copy = FunctionType(source.__code__, namespace, source.__name__, source.__defaults__, cells)
    options = {**function.targetoptions, "boundscheck": True, "parallel": False}
    return numba.jit(copy, locals=function.locals, **options)
