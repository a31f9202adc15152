"""Plain functions as moves and costs, and arbitrary Python objects as states."""

import copy
from collections.abc import Callable
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal.parts import Cost, Move, Setup, Space, copy_state
from metanneal.parts.functions import JittedCall, function_kernel, jitted_call, name_of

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

    def compiled_kernel(self, setup: Setup, generator: np.random.Generator) -> Any:
        """None unless the function is jitted, and the space can check its result in compiled code."""
        admit = getattr(setup.space_kernel, "admit_in_place", None)
        call = admit and jitted_call(self.function, setup.state, generator)
        if not call or not call.returns_none_or(setup.state):
            return None
        return _JittedMove(call, generator, admit, setup.state.copy())


class _JittedMove(NamedTuple):
    call: JittedCall
    generator: np.random.Generator
    admit_in_place: Any
    edited: np.ndarray

    def propose(self, state: np.ndarray, now: Any, rng: Any) -> np.ndarray:
        copy_state(state, self.edited)
        returned = self.call.returned(self.edited, self.generator)
        if not (_take_over(returned, self.edited) and self.admit_in_place(self.edited)):
            raise InputError("A jitted move left the space. Pass check=True to see which, and how.")
        return self.edited


def _take_over(returned: Any, edited: np.ndarray) -> bool:
    if returned is None:
        return True
    if returned.shape != edited.shape:
        return False
    edited[...] = returned
    return True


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
