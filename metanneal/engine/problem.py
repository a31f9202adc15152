"""A problem: one space, some moves and a cost."""

import inspect
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from metanneal.engine.adapters import FunctionCost, FunctionMove, Objects
from metanneal.errors import InputError, InputTypeError
from metanneal.parts import Cost, Move, Schedule, Space, check_number, resolve
from metanneal.parts.functions import name_of

MAX_PARTS = 32
"""Of moves, and of costs and constraint parts together. Each one is compiled into the loop."""


def label(part: Any) -> str:
    """What to call a part in messages."""
    return name_of(part.function) if isinstance(part, FunctionCost | FunctionMove) else type(part).__name__


@attrs.frozen(eq=False, kw_only=True)
class Problem:
    """What to anneal. A part may be given by name, as `use(name, ...)` or as the object itself.

    Args:
        space: Says what a state is. Without one, states are any Python objects and `start` is needed.
        start: The state to start from; by default the space draws one.
        moves: A list, or a dict from move to weight. A function is `move(state, rng)`: it edits a private
            copy of the state or returns a new one. By default, the space's own.
        cost: What to minimise: a function `cost(state)` or a part; a list of them to add up; or a dict
            from cost to weight.
        constraints: A dict from name to a function or part that gives the amount by which a state
            breaks it: 0 or less when it is met. A function may return an array of amounts, one for each
            row. With constraints, the cost may be left out.
        constraint_weights: A dict from a constraint's name to the weight of its penalty: one number, or one
            for each row. All other weights are found during the run.
        schedule: What `schedule="auto"` means for this problem; by default the cost's suggestion, or
            else calibration.
    """

    space: Any = None
    start: Any = None
    moves: Any = None
    cost: Any = None
    constraints: Any = None
    constraint_weights: Any = None
    schedule: Any = None

    weighted_moves: tuple[tuple[Move, float], ...] = attrs.field(init=False, repr=False)
    """Each move as a part, with its weight."""
    costs: tuple[tuple[Cost, float], ...] = attrs.field(init=False, repr=False)
    """Each cost as a part, with its weight."""

    def __attrs_post_init__(self) -> None:
        space = self._resolved_space()
        moves = _weighted(space.default_moves() if self.moves is None else self.moves, "move", at_least=0)
        constraints = {name: _as_cost(each, True) for name, each in _named(self.constraints).items()}
        costs = [] if self.cost is None and constraints else _weighted(self.cost, "cost")
        settled = {
            "space": space,
            "start": None if self.start is None else space.validate(self.start),
            "weighted_moves": tuple((_as_move(move), weight) for move, weight in moves),
            "costs": tuple((_as_cost(cost), weight) for cost, weight in costs),
            "constraints": constraints,
            "constraint_weights": _constraint_weights(self.constraint_weights),
            "schedule": None if self.schedule is None else resolve(self.schedule, "schedules", Schedule),
        }
        for name, value in settled.items():
            object.__setattr__(self, name, value)
        constraint_parts = sum(not isinstance(each, FunctionCost) for each in constraints.values())
        compiled_moves = 1 if self.has_interchangeable_moves() else len(self.weighted_moves)
        if max(compiled_moves, len(self.costs) + constraint_parts) > MAX_PARTS:
            raise InputError(
                f"A problem takes up to {MAX_PARTS} moves, and as many costs and constraints that are parts. "
                "Add up similar costs inside one function. Constraints that are functions have no limit."
            )
        for part in (*(part for part, _ in self.weighted_moves + self.costs), *self.constraints.values()):
            part.check_fits(space)

    def has_guided_moves(self) -> bool:
        return any(move.is_guided for move, _ in self.weighted_moves)

    def has_interchangeable_moves(self) -> bool:
        return all(move.is_interchangeable and move.every is None for move, _ in self.weighted_moves)

    def _resolved_space(self) -> Space:
        space = resolve(self.space, "spaces")
        if space is None or isinstance(space, Objects):
            if self.start is None:
                raise InputError("A problem needs a space= to draw its states from, or a start= to edit.")
            return Objects()
        if not isinstance(space, Space):
            raise InputTypeError(
                f"{space!r:.60} is not a space. Pass one such as use('discrete.bits', size=10), "
                "or pass a state as start=."
            )
        return space


def _weighted(parts: Any, role: str, **bounds: float) -> list[tuple[Any, float]]:
    """A list of (part, weight) pairs is accepted too, for parts that cannot be hashed."""
    if isinstance(parts, Mapping):
        parts = list(parts.items())
    elif not isinstance(parts, list | tuple):
        parts = [] if parts is None else [parts]
    pairs = [each if isinstance(each, tuple) and len(each) == 2 else (each, 1) for each in parts]
    checked = [(part, check_number(f"The weight of a {role}", weight, **bounds)) for part, weight in pairs]
    if not any(weight for _, weight in checked):
        example = "moves=[my_move]" if role == "move" else "cost=my_cost"
        raise InputError(f"A problem needs a {role} with a weight other than 0. Pass {example}.")
    return [(part, weight) for part, weight in checked if weight]


def _named(constraints: Any) -> dict[str, Any]:
    if isinstance(constraints, Mapping):
        return {str(name): each for name, each in constraints.items()}
    named: dict[str, Any] = {}
    listed = constraints if isinstance(constraints, list | tuple) else [constraints]
    for number, each in enumerate([] if constraints is None else listed, 1):
        name = each if isinstance(each, str) else name_of(each)
        named[f"constraint {number}" if name in named or name == "<lambda>" else name] = each
    return named


def _constraint_weights(given: Any) -> dict[str, np.ndarray]:
    if not isinstance(given, Mapping | None):
        raise InputTypeError(f"constraint_weights must be a dict from name to weight, not {given!r:.60}.")
    return {
        str(name): np.array(
            [check_number(f"The weight of {name!r}", each, above=0) for each in np.ravel(weights).tolist()]
        )
        for name, weights in (given or {}).items()
    }


def _as_move(move: Any) -> Move:
    move = resolve(move, "moves")
    return move if isinstance(move, Move) else FunctionMove(_function(move, "move", "state", "rng"))


def _as_cost(cost: Any, is_constraint: bool = False) -> Cost:
    cost = resolve(cost, "costs")
    return cost if isinstance(cost, Cost) else FunctionCost(_function(cost, "cost", "state"), is_constraint)


def _function(function: Any, role: str, *arguments: str) -> Any:
    expected = f"a function {role}({', '.join(arguments)})"
    if isinstance(function, type) and issubclass(function, Move | Cost):
        raise InputTypeError(f"{function.__name__} is a class. Pass an instance: {function.__name__}().")
    if not callable(function):
        raise InputTypeError(f"{function!r:.60} is not a {role}. Pass a {role}'s name, a part or {expected}.")
    try:
        inspect.signature(function).bind(*arguments)
    except ValueError:  # A built-in without a signature.
        pass
    except TypeError as error:
        raise InputTypeError(f"{name_of(function)} must be {expected}: {error}.") from None
    return function
