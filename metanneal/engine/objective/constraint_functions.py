"""Constraints that are functions, as one cost that reports their rows. Each returns a number or an array."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.compiler.layout import describe
from metanneal.engine.adapters import FunctionCost, Objects
from metanneal.errors import InputError, InputTypeError
from metanneal.parts import Cost, Rows, Setup
from metanneal.parts.functions import JittedCall, jitted_call, name_of


def _amounts(function: Any, state: Any) -> np.ndarray:
    returned = function(state)
    try:
        amounts = np.asarray(returned)
        if amounts.dtype.kind != "b" and returned is not None:
            return amounts.astype(np.float64).ravel()
    except (TypeError, ValueError):
        pass
    except OverflowError:
        return np.full(np.size(returned), np.inf)
    raise InputTypeError(
        f"The constraint {name_of(function)} returned {returned!r:.60}. It must return the amount by which "
        "it is broken, 0 when it is met, or an array of such amounts."
    )


@attrs.frozen(eq=False)
class ConstraintFunctions(Cost):
    """Its value is 0, or infinite where any amount is NaN or infinite."""

    functions: Sequence[Any]
    sizes: dict[str, int]

    @classmethod
    def of(cls, constraints: dict[str, FunctionCost], state: Any) -> "ConstraintFunctions":
        """Each function is called once, to find its number of rows."""
        sizes = {}
        for name, part in constraints.items():
            jitted_call(part.function, state)  # Compiles it now, with the clock paused.
            sizes[name] = len(_amounts(part.function, state))
        return cls([part.function for part in constraints.values()], sizes)

    def constraint_rows(self, space: Any) -> dict[str, int]:
        return self.sizes

    def kernel(self, setup: Setup) -> Any:
        sizes = list(self.sizes.values())
        firsts = (np.cumsum(sizes) - sizes).tolist()
        calls = [jitted_call(function, setup.state) for function in self.functions]
        if not all(calls) or isinstance(setup.space, Objects):
            return _PythonConstraints(list(zip(self.functions, firsts, sizes, strict=True)), setup.rows)
        # Compiled code loops over the functions of one signature, so their number does not slow compiling.
        groups: dict[Any, list[Any]] = {}
        for call, first, size in zip(calls, firsts, sizes, strict=True):
            assert call
            each = _Scalar(call, first) if call.returns_number() else _Vector(call, first, size)
            groups.setdefault(describe(each, [], {}), []).append(each)
        evaluate = _zero
        for group in groups.values():
            evaluate = _Group(tuple(group), evaluate, setup.rows).evaluate
        return evaluate.__self__  # type: ignore[attr-defined]

    def first_python_function(self, state: Any) -> Any:
        return next((each for each in self.functions if not jitted_call(each, state)), None)


@attrs.frozen
class _PythonConstraints:
    functions: list[tuple[Any, int, int]]
    rows: Rows

    def evaluate(self, state: Any) -> float:
        total = 0.0
        for function, first, size in self.functions:
            amounts = _amounts(function, state).tolist()
            if len(amounts) != size:
                raise InputError(
                    f"The constraint {name_of(function)} returned {size} amounts at first, and now "
                    f"{len(amounts)}. It must return the same number for every state."
                )
            for row, amount in enumerate(amounts, first):
                total += _report(self.rows, row, amount)
        return total


def _report(rows: Rows, row: int, amount: float) -> float:
    is_finite = abs(amount) < math.inf
    rows.report(row, amount if is_finite else 0.0)
    return 0.0 if is_finite else math.inf


def _zero(state: np.ndarray) -> float:
    return 0.0


class _Scalar(NamedTuple):
    call: JittedCall
    row: int

    def report(self, state: np.ndarray, rows: Rows) -> float:
        return _report(rows, self.row, self.call.evaluate(state))


class _Vector(NamedTuple):
    call: JittedCall
    first: int
    size: int

    def report(self, state: np.ndarray, rows: Rows) -> float:
        amounts = self.call.returned(state).ravel()
        if len(amounts) != self.size:
            raise InputError("A constraint must return the same number of amounts for every state.")
        total = 0.0
        for index in range(self.size):
            total += _report(rows, self.first + index, float(amounts[index]))
        return total


class _Group(NamedTuple):
    members: tuple[Any, ...]
    rest: Any
    rows: Rows

    def evaluate(self, state: np.ndarray) -> float:
        total = self.rest(state)
        for member in self.members:
            total += member.report(state, self.rows)
        return total
