"""A user's function of one array as a kernel, which compiled code can call if the function is jitted."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.compiler import JitFunction, is_jitted
from metanneal.compiler.layout import Arguments
from metanneal.errors import InputTypeError


def function_kernel(function: Callable[[Any], Any], example: Any) -> Any:
    """A kernel whose `evaluate(array)` returns the function's value as a float, for arrays like `example`.

    It compiles if the function is decorated with `numba.njit`, or is a `functools.partial` of one that is.
    """
    call = jitted_call(function, example)
    if call is None:
        return _PythonCall(function)
    if hasattr(call.function.signature.return_type, "ndim"):
        return _OnlyElement(call)
    if not call.returns_number():
        raise _not_a_number(function, str(call.function.signature.return_type))
    return call


def name_of(function: Any) -> str:
    function = function.func if isinstance(function, functools.partial) else function
    return getattr(function, "__name__", type(function).__name__)


class JittedCall(NamedTuple):
    """A jitted function with the arguments that a `functools.partial` puts before and after the state."""

    function: JitFunction
    before: tuple[Any, ...]
    after: tuple[Any, ...]

    def returned(self, *given: Any) -> Any:
        return self.function(*(self.before + given + self.after))

    def evaluate(self, state: np.ndarray) -> float:
        return float(self.returned(state))

    def returns_number(self) -> bool:
        returned = self.function.signature.return_type
        return hasattr(returned, "bitwidth") or str(returned) == "bool"

    def returns_none_or(self, example: np.ndarray) -> bool:
        """Whether it returns nothing, an array of this type, or now one and now the other."""
        returned = self.function.signature.return_type
        array = getattr(returned, "type", returned)
        found = str(getattr(array, "dtype", None)), getattr(array, "ndim", None)
        return str(returned) == "none" or found == (example.dtype.name, example.ndim)


class _OnlyElement(NamedTuple):
    """SciPy's users may return an array of one number."""

    call: JittedCall

    def evaluate(self, state: np.ndarray) -> float:
        returned = self.call.returned(state)
        if returned.size != 1:
            raise InputTypeError("A jitted function returned several values. It must return one number.")
        return float(returned.sum())


def jitted_call(function: Any, state: Any, *further: Any) -> JittedCall | None:
    """None unless the function, or the one inside its `functools.partial`, can run compiled on this state."""
    before, after = (), ()
    if isinstance(function, functools.partial) and is_jitted(function.func):
        before, after = _arguments_around(function, 1 + len(further))
        function = function.func
    if not is_jitted(function) or not isinstance(state, np.ndarray):
        return None
    return JittedCall(
        JitFunction(function, *before, state, *further, *after, is_users=True),
        Arguments(before),
        Arguments(after),
    )


def _arguments_around(partial: Any, count: int) -> tuple[Any, Any]:
    """Those before and after the `count` that the caller gives, which begin with the state."""
    try:
        bound = inspect.signature(partial.func.py_func).bind(
            *partial.args, *[None] * count, **partial.keywords
        )
    except TypeError as error:
        raise InputTypeError(f"{name_of(partial)} cannot be called with a state alone: {error}.") from None
    bound.apply_defaults()
    values = [
        np.ascontiguousarray(each) if isinstance(each, np.ndarray) and not each.flags.forc else each
        for each in bound.args
    ]
    position = len(partial.args)
    return tuple(values[:position]), tuple(values[position + count :])


@attrs.frozen
class _PythonCall:
    function: Callable[[Any], Any]

    def evaluate(self, state: Any) -> float:
        value = self.function(state)
        try:
            return float(value.item() if type(value) is np.ndarray else value)
        except (TypeError, ValueError):
            raise _not_a_number(self.function, f"{value!r:.60}") from None
        except OverflowError:
            return np.inf


def _not_a_number(function: Any, returned: str) -> InputTypeError:
    return InputTypeError(f"The function {name_of(function)} returned {returned}. It must return one number.")
