"""Plain functions as moves and costs, and arbitrary Python objects as states."""

import copy
import functools
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.compiler import JitFunction, is_jitted
from metanneal.errors import InputError, InputTypeError
from metanneal.parts import Cost, Move, Setup, Space

_UNCHANGEABLE = frozenset({int, float, bool, str, np.int64, np.float64})


def private_copy(state: Any) -> Any:
    """`copy.deepcopy`, with a shortcut that is ten times faster for the commonest states."""
    if type(state) is list and _UNCHANGEABLE.issuperset(map(type, state)):
        return state.copy()
    if type(state) is np.ndarray and not state.dtype.hasobject:
        return state.copy()
    return copy.deepcopy(state)


def name_of(function: Any) -> str:
    function = function.func if isinstance(function, functools.partial) else function
    return getattr(function, "__name__", type(function).__name__)


@attrs.frozen(eq=False)
class Objects(Space):
    """The space of a problem that has only a start. A chain holds its state in a list of one item.

    Every change is a new object, so the best state is kept by reference.
    """

    def start(self, rng: np.random.Generator) -> Any:
        raise InputError("This problem has no space, so it needs start=.")

    def kernel(self, state: Any) -> Any:
        return self

    def validate(self, state: Any) -> Any:
        return private_copy(state)

    def admit(self, state: Any) -> Any:
        return state

    def apply_replace(self, holder: list[Any], change: Any) -> None:
        holder[0] = change


@attrs.frozen(eq=False)
class FunctionMove(Move):
    function: Callable[[Any, np.random.Generator], Any]

    def kernel(self, setup: Setup) -> Any:
        return _CallMove(self.function, setup.space.admit)


@attrs.frozen
class _CallMove:
    function: Callable[[Any, np.random.Generator], Any]
    admit: Callable[[Any], Any]

    def propose(self, state: Any, now: Any, rng: Any) -> Any:
        edited = private_copy(state)
        returned = self.function(edited, rng.generator)
        try:
            return self.admit(edited if returned is None else returned)
        except InputError as error:
            raise InputError(f"The move {name_of(self.function)} left the space. {error}") from None


@attrs.frozen(eq=False)
class FunctionCost(Cost):
    """A function of the state. `functools.partial` of a jitted one is compiled with its data."""

    function: Callable[[Any], Any]
    is_constraint: bool = False

    def kernel(self, setup: Setup) -> Any:
        function, before, after = self.function, (), ()
        if isinstance(function, functools.partial) and is_jitted(function.func):
            before, after = _arguments_around_state(function)
            function = function.func
        if not is_jitted(function) or isinstance(setup.space, Objects):
            return _CallCost(self.function, self.is_constraint)
        jitted = JitFunction(function, *before, setup.state, *after)
        returned = jitted.signature.return_type
        if not hasattr(returned, "bitwidth") and (self.is_constraint or str(returned) != "bool"):
            raise _not_a_number(function, self.is_constraint, str(returned))
        return _CallJitted(jitted, before, after)


def _arguments_around_state(partial: Any) -> tuple[Any, Any]:
    state = object()
    try:
        bound = inspect.signature(partial.func.py_func).bind(*partial.args, state, **partial.keywords)
    except TypeError as error:
        raise InputTypeError(f"{name_of(partial)} cannot be called with a state alone: {error}.") from None
    bound.apply_defaults()
    values = [
        np.array(each, order="C", copy=None) if isinstance(each, np.ndarray) else each for each in bound.args
    ]
    position = len(partial.args)
    return tuple(values[:position]), tuple(values[position + 1 :])


class _CallJitted(NamedTuple):
    function: JitFunction
    before: tuple[Any, ...]
    after: tuple[Any, ...]

    def evaluate(self, state: np.ndarray) -> float:
        return float(self.function(*(self.before + (state,) + self.after)))  # noqa: RUF005


@attrs.frozen
class _CallCost:
    function: Callable[[Any], Any]
    is_constraint: bool

    def evaluate(self, state: Any) -> float:
        value = self.function(state)
        try:
            if not (self.is_constraint and isinstance(value, bool | np.bool_)):
                return float(value.item() if type(value) is np.ndarray else value)
        except (TypeError, ValueError):
            pass
        except OverflowError:
            return np.inf
        raise _not_a_number(self.function, self.is_constraint, f"{value!r:.60}")


def _not_a_number(function: Any, is_constraint: bool, returned: str) -> InputTypeError:
    wanted = "the amount by which it is broken, 0 when it is met" if is_constraint else "one number"
    role = "constraint" if is_constraint else "cost"
    return InputTypeError(f"The {role} {name_of(function)} returned {returned}. It must return {wanted}.")
