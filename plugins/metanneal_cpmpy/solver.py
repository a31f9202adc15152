"""CPMpy's solver interface."""

import importlib.metadata
import time
from typing import Any

from cpmpy.expressions.globalfunctions import FloatSum
from cpmpy.solvers.solver_interface import ExitStatus, SolverInterface, SolverStatus

from metanneal.errors import InputError
from metanneal.parts import garbage_collection_paused
from metanneal_cpmpy.graph import FALSE
from metanneal_cpmpy.reading import Reader, flat
from metanneal_cpmpy.translation import COST, Translation, translated
from metanneal_modeling import Model

_LEAST_SHARE = 0.1
"""Of the time limit. The search has this much however long translating took."""


class Solver(SolverInterface):
    """Anneals a CPMpy model. It is used as CPMpy's own solvers are.

    Args:
        cpm_model: A `cpmpy.Model`. Constraints and an objective can also be given later.
        subsolver: There are none.
    """

    @staticmethod
    def supported() -> bool:
        return True

    @classmethod
    def version(cls) -> str:
        return importlib.metadata.version("metanneal")

    def __init__(self, cpm_model: Any = None, subsolver: None = None) -> None:
        self._reader, self._hints = Reader(), dict[str, int]()
        self._cost, self._sign, self._is_defined = FALSE, 0, list[int]()
        self._translated: Translation | None = None
        super().__init__("metanneal", cpm_model, subsolver)

    @property
    def native_model(self) -> Model:
        """The model that is annealed. It is built anew after each change."""
        return self._translation().model

    def add(self, cpm_expr: Any) -> "Solver":
        """Require a constraint, or a nested list of them."""
        with garbage_collection_paused():  # Translating makes millions of tuples and no cycles.
            self._reader.require(cpm_expr)
        self._note_change()
        return self

    def objective(self, expr: Any, minimize: bool = True) -> None:
        """Set or replace the objective: an expression, or a `FloatSum`."""
        reader, self._sign = self._reader, 1 if minimize else -1
        if isinstance(expr, FloatSum):
            weights = (self._sign * expr.coeffs).tolist()
            terms = zip(weights, reader.nodes(expr.vars), strict=True)
            self._cost = reader.graph.linear(terms, self._sign * expr.const)
        else:
            self._cost = reader.graph.linear(reader.terms(expr, self._sign, allows_reals=True))
        self._is_defined = reader.taken_guards(0)
        self._note_change()

    def has_objective(self) -> bool:
        return bool(self._sign)

    def solution_hint(self, cpm_vars: Any, vals: Any) -> None:
        """Start from these values. They replace any earlier hint."""
        variables, values = list(flat(cpm_vars)), list(flat(vals))
        if len(variables) != len(values):
            raise InputError(
                f"There are {len(variables)} variables and {len(values)} values. Give one for each."
            )
        self._hints = {each.name: int(value) for each, value in zip(variables, values, strict=True)}
        self._translated = None

    def solver_var(self, cpm_var: Any) -> int:
        """The number by which the translation knows a variable."""
        return self._reader.node(cpm_var)

    def solve(self, time_limit: float | None = None, **options: Any) -> bool:
        """Return whether a solution was found, and give the variables its values.

        `time_limit` is in seconds, with translating and without compiling. Other arguments go to `Model.solve`.
        """
        if time_limit is not None and not time_limit > 0:
            raise InputError(f"time_limit must be a positive number of seconds, not {time_limit!r}.")
        began, translation, solution = time.perf_counter(), self._translation(), None
        self._record(translation, None, began)
        if translation.needs_solving and not translation.is_impossible:
            translation.model.problem()
            if time_limit is not None:
                options["seconds"] = max(began + time_limit - time.perf_counter(), _LEAST_SHARE * time_limit)
            try:
                solution = translation.model.solve(**{"start": dict(translation.starts) or None, **options})
            except KeyboardInterrupt as interrupt:
                self._record(translation, getattr(interrupt, "solution", None), began)
                raise
        return self._record(translation, solution, began)

    def _note_change(self) -> None:
        self._translated = None
        self.user_vars.update(self._reader.own_variables())

    def _translation(self) -> Translation:
        if self._translated is None:
            rules = self._reader.rules + self._is_defined
            with garbage_collection_paused():
                self._translated = translated(self._reader, rules, self._cost, self._hints)
        return self._translated

    def _status_of(self, translation: Translation, solution: Any) -> ExitStatus:
        may_prove = not translation.has_schedule
        if translation.is_impossible or (solution and may_prove and solution.bound == float("inf")):
            return ExitStatus.UNSATISFIABLE
        if translation.needs_solving and not (solution and solution.feasible):
            return ExitStatus.UNKNOWN
        is_best = not translation.has_cost or (may_prove and solution.optimal)
        return ExitStatus.OPTIMAL if self._sign and is_best else ExitStatus.FEASIBLE

    def _record(self, translation: Translation, solution: Any, began: float) -> bool:
        self.cpm_status = SolverStatus(self.name)
        self.cpm_status.exitstatus = self._status_of(translation, solution)
        is_solved = self._solve_return(self.cpm_status)
        values = translation.values_in(solution) if is_solved else {}
        for each in self._reader.objects:
            each._value = (bool if each.is_bool() else int)(values[each.name]) if is_solved else None
        self.objective_value_ = self._sign * values[COST] if is_solved and self._sign else None
        self.cpm_status.solve_time = time.perf_counter() - began
        return bool(is_solved)
