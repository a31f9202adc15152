"""What `Model.solve` returns."""

import base64
import functools
import html
import inspect
import math
from collections.abc import Sequence
from typing import Any

import attrs

from metanneal import Result
from metanneal.errors import InputError, InputTypeError
from metanneal_modeling.explanation import findings
from metanneal_modeling.explanation.conflict import conflict_in, never_met
from metanneal_modeling.explanation.report import Explanation
from metanneal_modeling.expressions.agreement import Labels
from metanneal_modeling.expressions.evaluation import Evaluator
from metanneal_modeling.labels.values import in_pandas
from metanneal_modeling.notation.expression import Expression, owner_of
from metanneal_modeling.plans import Plan, Record, as_json, plans_of
from metanneal_modeling.records import FORMAT, named, records_of
from metanneal_modeling.rules import Violation
from metanneal_modeling.search.cost import INFINITE_COST
from metanneal_modeling.statement import Statement
from metanneal_modeling.summary import section
from metanneal_modeling.variables import VariableKind

_MOST_ROWS, _MOST_COLUMNS = 60, 40


@attrs.frozen(eq=False, repr=False, slots=False)
class Solution:
    """The best values found. Index it by any expression of the model, or print it for a summary."""

    objectives: tuple[Any, ...]
    """In their order, and in the sign in which they were stated. The first counts the soft rules."""
    violations: tuple[Violation, ...]
    """One for each broken `require`."""
    costs: dict[str, Any]
    """What each soft rule costs, by its name."""
    result: Result
    """The engine's account of the run."""
    _plan: Plan
    _variables: Sequence[VariableKind]
    _owner: object
    _statement: Statement | None
    bound: float | None
    """A proved bound on the first objective, or None. It is infinite if no plan is feasible."""

    def __getstate__(self) -> dict[str, Any]:
        """The model stays behind, since pickle cannot take its functions."""
        return vars(self) | {"_statement": None}

    @property
    def objective(self) -> Any:
        """The first of `objectives`, or None if the model has none."""
        return self.objectives[0] if self.objectives else None

    @property
    def optimal(self) -> bool:
        """Whether it is proved that no plan is better."""
        return self.feasible and self.result.stop_reason == "proof"

    @property
    def feasible(self) -> bool:
        """Whether every constraint holds."""
        return not self.violations

    def __getitem__(self, expression: Any) -> Any:
        """The expression's value: an array or a NumPy number, or with labels a Series or a DataFrame."""
        if not isinstance(expression, Expression):
            return plans_of(self._variable(expression)).shown(self._plan)
        if owner_of(expression) not in (None, self._owner):
            raise InputError("This expression belongs to another model than the solution does.")
        evaluator = Evaluator([expression.node])
        Labels().join(*evaluator.roots)
        for node in evaluator.nodes:
            variable = node.op.variable
            if variable and variable.cells.stop > len(self.result.state) and not variable.is_added_by_model:
                raise InputError(
                    f"The variable {variable.name} was created after this solution. Solve again."
                )
        return in_pandas(evaluator(*self._plan)[0].copy()[()], expression.meaning)

    def to_frame(self, variable: Any) -> Any:
        """A variable as a tidy DataFrame: a row for each stop of lists, each task of a schedule, or each element."""
        handles = self._model().handles
        own = next((each for each, handle in handles.items() if handle is variable), None) or self._variable(
            variable
        )
        return plans_of(own).frame(handles[own], self)

    def to_dict(self) -> dict[str, Any]:
        """The plan in what JSON can hold. A changed model takes it as `start=`."""
        figures = {"feasible": self.feasible, "objectives": self.objectives, "costs": self.costs}
        return as_json({"format": FORMAT, **figures, "variables": self.records()})

    def records(self) -> dict[str, Record]:
        return records_of(self._variables, self._plan)

    def state_in(self, owner: object, size: int) -> Any:
        """Its state, if that is one of this model as it now is."""
        is_own = owner is self._owner and size == len(self._plan.state) and not self._plan.given
        return self._plan.state if is_own else None

    def explain(self) -> Explanation:
        """What each soft rule costs, which rules are tight, and what keeps each absent item or task out.

        If the solution is not feasible, it also searches for a few rules in conflict, for up to a few times as long
        as the solve took.
        """
        statement, plan = self._model(), self._plan
        has_search = self.result.steps and any(each.name != INFINITE_COST for each in self.violations)
        return Explanation(
            self.costs,
            findings.tight_elements(statement, plan),
            self._headline(),
            findings.paid_elements(statement, plan),
            findings.absences(statement, plan),
            self.violations,
            conflict_in(statement, self.result) if has_search else None,
            self.result.bound == math.inf,
        )

    def plot(self, path: Any = None) -> Any:
        """A matplotlib figure of the run, with a picture of the first variable that has one, such as routes."""
        result = attrs.evolve(
            self.result, cost=self.result.cost if self.objective is None else self.objective
        )
        if self._plan.given and self._statement:
            draw = self._statement.first_stage.problem.space.draw
            if "given" in inspect.signature(draw).parameters:
                result = attrs.evolve(result, drawing=functools.partial(draw, given=self._plan.given))
        return result.plot(path)

    def _variable(self, given: Any) -> VariableKind:
        if isinstance(given, str):
            return named(given, self._variables)
        if not isinstance(variable := getattr(given, "variable", None), VariableKind):
            raise InputTypeError(
                f"Index a solution by a variable, its name or an expression, not {given!r:.60}."
            )
        if variable not in self._variables:
            raise InputError(
                f"The variable {variable.name} belongs to another model, or was created after this solution."
            )
        return variable

    def _model(self) -> Statement:
        if self._statement is None:
            raise InputError(
                "A pickled solution has lost its model. Build that again, and call m.evaluate(solution)."
            )
        return self._statement

    def _headline(self) -> str:
        values = ", then ".join(f"{each:.10g}" for each in self.objectives)
        verdict = "Optimal" if self.optimal and values else "Feasible" if self.feasible else "Not feasible"
        headline = verdict + (f", with objective {values}." if values else ".")
        if self.result.bound == math.inf:
            return f"{headline} It is proved that no plan meets all the rules."
        has_gap = self.bound is not None and not self.optimal
        return f"{headline} No plan is better than {self.bound:.10g}." if has_gap else headline

    def __repr__(self) -> str:
        result = self.result
        lines = [self._headline(), *section("It breaks", list(map(str, self.violations)), "more constraints")]
        names = {each.name for each in self.violations}
        if self._statement and (
            impossible := never_met([each for each in self._statement.requirements if each.name in names])
        ):
            lines.append(
                f"No values within the variables' bounds meet {impossible[0]}. Ease it, or widen them."
            )
        elif self.violations and result.steps:
            lines.append("solution.explain() looks for rules that contradict each other, m.fix or allowed=.")
        how = "compiled" if result.compiled else f"interpreted, because {result.why_interpreted}"
        return "\n".join(
            [*lines, f"{result.steps:,} steps in {result.seconds:.3g} s (seed {result.seed}), {how}."]
        )

    def _repr_html_(self) -> str:
        import pandas as pd

        parts = [f"<pre>{html.escape(repr(self))}</pre>"]
        tables = {"Soft rules": pd.Series(self.costs, name="cost")} if self.costs else {}
        for variable in (each for each in self._variables if not each.is_added_by_model):
            is_tidy = self._statement and (variable.plans_type or len(variable.shape) != 2)
            tables[variable.name] = self.to_frame(variable.name) if is_tidy else self[variable.name]
        for name, table in tables.items():
            frame = pd.DataFrame(table if hasattr(table, "__len__") else [table])
            parts.append(
                f"<h4>{html.escape(name)}</h4>{frame.to_html(max_rows=_MOST_ROWS, max_cols=_MOST_COLUMNS)}"
            )
        picture = base64.b64encode(self.plot()._repr_png_()).decode()
        return "\n".join([*parts, f'<img alt="The plan and its run" src="data:image/png;base64,{picture}">'])
