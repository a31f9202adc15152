"""What `Model.solve` returns."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal import Result
from metanneal.errors import InputError, InputTypeError, suggest
from metanneal_modeling.analysis.amounts import Amounts
from metanneal_modeling.expressions.evaluation import Evaluator
from metanneal_modeling.expressions.labels import Labels
from metanneal_modeling.expressions.nodes import Node
from metanneal_modeling.notation.expression import Expression, owner_of
from metanneal_modeling.summary import section
from metanneal_modeling.variables import VariableKind

_LISTED_ELEMENTS = 5


class Requirement(NamedTuple):
    name: str
    condition: Node


@attrs.frozen(eq=False)
class Violation:
    """One `require` that the solution breaks."""

    name: str
    indices: np.ndarray
    """One row for each broken element of the condition, as from `np.argwhere`."""
    amounts: np.ndarray
    """For each of them, the least change that would meet it."""

    def __str__(self) -> str:
        if not self.indices.shape[1]:
            return f"{self.name}: by {self.amounts[0]:.6g}"
        worst = np.sort(np.argsort(-self.amounts.astype(float), kind="stable")[:_LISTED_ELEMENTS])
        shown = zip(self.indices[worst].tolist(), self.amounts[worst], strict=True)
        elements = ", ".join(f"{index} by {amount:.6g}" for index, amount in shown)
        others = len(self.amounts) - _LISTED_ELEMENTS
        if others > 0:
            elements += f", and {others:,} more; {self.amounts.sum():.6g} in all"
        return f"{self.name}: {elements}"


def named(name: Any, variables: Sequence[VariableKind]) -> VariableKind:
    by_name = {each.name: each for each in variables}
    if not isinstance(name, str) or name not in by_name:
        raise InputError(f"The model has no variable named {name!r:.60}. {suggest(str(name), by_name)}")
    return by_name[name]


def _matching(
    old: Sequence[VariableKind], new: Sequence[VariableKind]
) -> list[tuple[VariableKind, VariableKind]]:
    """Pairs of the same name. Where a name is missing, those of one kind pair up in their order."""
    by_name = {each.name: each for each in old if each.is_named}
    pairs = [(by_name[each.name], each) for each in new if each.name in by_name]
    paired = {each for pair in pairs for each in pair}
    for kind in dict.fromkeys(map(type, old)):
        own, others = (
            [each for each in side if type(each) is kind and each not in paired] for side in (old, new)
        )
        for one, other in itertools.product(
            *([each for each in side if each.is_named] for side in (own, others))
        ):
            if one.shape == other.shape:
                raise InputError(
                    f"The start has {one.name!r}, and the model has {other.name!r} instead. If they are the same, "
                    "give them one name. If not, pass a dict from the model's names to values as start=."
                )
        unnamed = [[each for each in side if not each.is_named] for side in (own, others)]
        in_order = zip(*(unnamed if all(unnamed) else (own, others)), strict=False)
        pairs += [(one, other) for one, other in in_order if not (one.is_named and other.is_named)]
    if not pairs:
        raise InputError(
            "The start has none of the model's variables. Give them the same names in both models."
        )
    return pairs


def violations_of(requirements: Sequence[Requirement], state: np.ndarray) -> tuple[Violation, ...]:
    holding = Evaluator([each.condition for each in requirements])(state)
    doubtful = [(each, holds) for each, holds in zip(requirements, holding, strict=True) if not holds.all()]
    ways = [Amounts(for_search=False, with_tolerance=each) for each in (True, False)]
    values = Evaluator([way.of((each.condition, False)) for each, _ in doubtful for way in ways])(state)
    return tuple(
        Violation(each.name, np.argwhere(is_broken), amounts[is_broken])
        for (each, holds), excess, amounts in zip(doubtful, values[::2], values[1::2], strict=True)
        if (is_broken := ~(holds | np.less_equal(excess, 0))).any()
    )


@attrs.frozen(eq=False, repr=False)
class Solution:
    """The best values found. Index it by any expression of the model, or print it for a summary."""

    objective: Any
    """In the sign in which it was stated. None if the model has none."""
    violations: tuple[Violation, ...]
    """One for each broken `require`."""
    result: Result
    """The engine's account of the run."""
    _variables: Sequence[VariableKind]
    _owner: object

    @property
    def feasible(self) -> bool:
        """Whether every constraint holds."""
        return not self.violations

    def plot(self, path: Any = None) -> Any:
        """A matplotlib figure of the run, with a picture of the first variable that has one, such as routes."""
        return self.result.plot(path)

    def __getitem__(self, expression: Any) -> Any:
        """The expression's value: an array, or a NumPy number if its shape is (). Lists give a list of arrays."""
        if isinstance(expression, str):
            return named(expression, self._variables).answer_in(self.result.state)
        if isinstance(variable := getattr(expression, "variable", None), VariableKind):
            if variable not in self._variables:
                raise InputError(
                    f"The variable {variable.name} belongs to another model, or was created after this solution."
                )
            return variable.answer_in(self.result.state)
        if not isinstance(expression, Expression):
            raise InputTypeError(
                f"Index a solution by a variable, its name or an expression, not {expression!r:.60}."
            )
        if owner_of(expression) not in (None, self._owner):
            raise InputError("This expression belongs to another model than the solution does.")
        evaluator = Evaluator([expression.node])
        Labels().join(*evaluator.roots)
        for node in evaluator.nodes:
            variable = node.op.variable
            if variable and variable.cells.stop > len(self.result.state) and not variable.is_added_by_model:
                raise InputError(
                    f"The variable {node.op.variable.name} was created after this solution. Solve again."
                )
        return evaluator(self.result.state)[0].copy()[()]

    def state_for(self, variables: Sequence[VariableKind]) -> np.ndarray:
        """Its values as a start for these variables, which may be a rebuilt model's. New ones get NaN."""
        state = np.full(sum(each.size for each in variables), np.nan)
        for own, other in _matching(self._variables, variables):
            if (type(own), own.shape) != (type(other), other.shape):
                raise InputError(
                    f"The start has {own.name} as {own.noun} of shape {own.shape}, where the model has "
                    f"{other.noun} of shape {other.shape}. Give each variable its own start= instead."
                )
            state[other.cells] = np.ravel(other.cells_from(own, self.result.state))
        return state

    def __repr__(self) -> str:
        result, count = self.result, len(self.violations)
        verdict = "Feasible" if self.feasible else "Not feasible"
        lines = [
            f"{verdict}." if self.objective is None else f"{verdict}, with objective {self.objective:.10g}."
        ]
        if count:
            lines += section("It breaks", list(map(str, self.violations)), "more constraints")
            lines.append(
                "Try more seconds. If the same constraints stay broken, they may contradict each other, or "
                "m.fix or allowed=. One that cannot be met can drag others with it."
            )
        how = "compiled" if result.compiled else f"interpreted, because {result.why_interpreted}"
        return "\n".join(
            [*lines, f"{result.steps:,} steps in {result.seconds:.3g} s (seed {result.seed}), {how}."]
        )
