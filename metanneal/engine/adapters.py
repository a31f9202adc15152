"""Plain functions as moves and costs, and arbitrary Python objects as states."""

import copy
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal.parts import Cost, Move, Setup, Space
from metanneal.parts.functions import function_kernel, name_of

_UNCHANGEABLE = frozenset({int, float, bool, str, np.int64, np.float64})


def private_copy(state: Any) -> Any:
    """`copy.deepcopy`, with a shortcut that is ten times faster for the commonest states."""
    if type(state) is list and _UNCHANGEABLE.issuperset(map(type, state)):
        return state.copy()
    if type(state) is np.ndarray and not state.dtype.hasobject:
        return state.copy()
    return copy.deepcopy(state)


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
        return function_kernel(self.function, None if isinstance(setup.space, Objects) else setup.state)
