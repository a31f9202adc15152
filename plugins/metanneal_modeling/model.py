"""`Model`: variables, an objective and constraints."""

import inspect
import math
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from metanneal import Problem, Result, anneal, use
from metanneal.errors import InputError, InputTypeError, default_float_errors
from metanneal.parts import check_number, resolve
from metanneal_modeling.assembly import assembled
from metanneal_modeling.expressions.data import labels_only
from metanneal_modeling.expressions.evaluation import Evaluator
from metanneal_modeling.expressions.labels import Labels
from metanneal_modeling.expressions.nodes import Node, below_views
from metanneal_modeling.expressions.operation import Operation
from metanneal_modeling.goal import Goal
from metanneal_modeling.notation.expression import Expression, expression, node_of, owner_of, wrapped_data
from metanneal_modeling.operations.apply import applied
from metanneal_modeling.operations.several import results_of
from metanneal_modeling.operations.variable import variable_node
from metanneal_modeling.operations.view import reshaped
from metanneal_modeling.search.cost import INFINITE_COST
from metanneal_modeling.search.move_choice import chosen_moves
from metanneal_modeling.shorthands import Shorthands
from metanneal_modeling.solution import Requirement, Solution, Violation, named, violations_of
from metanneal_modeling.stand_ins import Damped
from metanneal_modeling.summary import counted, section
from metanneal_modeling.values import check_elements, checked_cells
from metanneal_modeling.variables import VariableKind, broadcast, placed


class Model(Shorthands):
    """A problem in NumPy's notation. Every variable also takes a `name`, and a `start` to begin from."""

    def __init__(self) -> None:
        self._token = object()
        self._labels = Labels()
        self._variables: list[VariableKind] = []
        self._handles: dict[VariableKind, Any] = {}
        self._fixed: dict[VariableKind, np.ndarray] = {}
        self._starts: dict[VariableKind, np.ndarray] = {}
        self._names: set[str] = set()
        self._goal: Goal | None = None
        self._requirements: list[Requirement] = []
        self._problem: Problem | None = None
        self._damping: Damped | None = None

    def variable(
        self, kind: str | VariableKind, /, *, name: str | None = None, start: Any = None, **parameters: Any
    ) -> Any:
        """A variable of any plugin's kind, given by its name and its parameters, or as the object itself."""
        self._check_owner([kind, *parameters.values()])
        if isinstance(kind, str) and parameters:
            kind = use(kind, **parameters)
        elif parameters:
            raise InputTypeError(
                "m.variable takes parameters only after the name of a kind, not after an object."
            )
        given = resolve(kind, "variables", VariableKind)
        variable = placed(given, self._new_name(given.noun, name), self._cell_count())
        node = variable_node(variable, "f" if variable.is_real else "i")
        elements = Expression(node, self._token)
        self._labels.join(node, labels_only(given.low), labels_only(given.high))
        if (allowed := labels_only(given.allowed)).has_labels:
            self._labels.join((elements[..., None] == np.arange(variable.high.max() + 1)).node, allowed)
        handle = variable.handle(elements, self._labels)
        if start is not None:
            self._starts[variable] = self._start_cells(variable, handle, start)
        self._variables.append(variable)
        self._names.add(variable.name)
        self._handles[variable], self._problem = handle, None
        variable.attach(self, handle)
        return handle

    def constant(self, array: Any) -> Expression:
        """A copy of a NumPy array, a pandas object or a SciPy sparse array, which expressions can index or multiply."""
        return array if isinstance(array, Expression) else wrapped_data(array)

    def apply(self, function: Callable[[np.ndarray], Any], x: Any, axis: int | None = None) -> Expression:
        """Your own function of an array, of each row along `axis`, or of each list. It returns a real number.

        Only the rows or lists that changed are evaluated again. Under `numba.njit` it runs compiled.
        """
        if not callable(function):
            raise InputTypeError(
                f"m.apply takes a function first, and then an expression, not {function!r:.60}."
            )
        if hasattr(x, "applied"):  # Such as lists, which are no array.
            self._check_owner(x)
            return x.applied(function)
        return expression(applied(function, self._node(x), axis), x)

    def operation(self, operation: Any, /, *inputs: Any, **parameters: Any) -> Any:
        """The result of a plugin's operation, or a tuple of several. It is given by its name, or as the part itself."""
        if isinstance(operation, str) and parameters:
            operation = use(operation, **parameters)
        elif parameters:
            raise InputTypeError("Parameters go with an operation's name. A part has its own already.")
        nodes = results_of(resolve(operation, "operations", Operation), *map(self._node, inputs))
        if isinstance(nodes, Node):
            return expression(nodes, *inputs)
        return tuple(expression(node, *inputs) for node in nodes)

    def fix(self, elements: Any, values: Any) -> None:
        """Pin a variable, or some of its elements such as `x[0]`. Moves then leave them alone.

        For lists, `values` is a dict from a list's number to the stops that it begins with.
        """
        if hasattr(elements, "pinned"):
            self._check_owner(elements)
            elements, values = elements.pinned(values)
        base, rearrange = below_views(self._node(elements))
        if fixer := base.op.fixer(base):
            self._labels.join(self._node(elements), labels_only(values))
            return fixer(self, elements, values)
        if not base.op.variable:
            raise InputTypeError(
                "m.fix takes a variable, or a constant index into one. For another expression, write "
                "m.require(expression == value)."
            )
        variable = base.op.variable
        fixed = self._fixed.get(variable, np.full(variable.size, np.nan)).copy()
        places = rearrange(np.arange(variable.size).reshape(variable.shape))
        self._labels.join(self._node(elements), labels_only(values))
        values = broadcast("The fixed value", values, places.shape)
        earlier, fixed[places] = fixed[places], values
        for other in (fixed[places], np.where(np.isnan(earlier), values, earlier)):
            if (is_clash := other != values).any():
                raise InputError(
                    f"{variable.label(int(places[is_clash][0]))} is fixed at both {other[is_clash][0]:g} and "
                    f"{values[is_clash][0]:g}. Fix it once, or build the model again to change the value."
                )
        pinned = np.flatnonzero(~np.isnan(fixed))
        if len(pinned) == variable.size:
            checked_cells(variable, "m.fix", fixed)
        elif variable.is_fixable:
            check_elements(variable, "m.fix", fixed[pinned], pinned)
        else:
            raise InputError(
                f"The elements of {variable.name} depend on each other, so m.fix takes all of them or none. "
                "For some of them, write m.require(elements == values)."
            )
        self._fixed[variable], self._problem = fixed, None

    def minimize(self, expression: Any, then: Any = None) -> None:
        """Set the objective, which is one number. `then` is minimised only to break ties."""
        self._set_goal(expression, then, 1)

    def maximize(self, expression: Any, then: Any = None) -> None:
        """Set the objective, which is one number. `then` is maximised only to break ties."""
        self._set_goal(expression, then, -1)

    def require(self, condition: Any, name: str | None = None) -> None:
        """Every element of a boolean expression must hold. Without a name, it is known by its file and line."""
        if isinstance(condition, list | tuple) and owner_of(condition):
            raise InputTypeError(
                "m.require takes one condition. Call it for each, or join them with np.stack."
            )
        node = self._node(condition)
        if node.dtype != "b":
            raise InputTypeError(
                "m.require takes a boolean condition, but this is a number. Compare it, as in x == 1. "
                "Bits are whole numbers, so write bits == 0 in place of ~bits."
            )
        if name is None:
            caller: Any = inspect.currentframe().f_back  # type: ignore[union-attr]
            name = f"{Path(caller.f_code.co_filename).name}:{caller.f_lineno}"
        self._labels.join(node)
        self._requirements.append(Requirement(str(name), node))
        self._problem = None

    def problem(self, answer: Callable[[dict[str, Any]], Any] | None = None, *, moves: Any = None) -> Problem:
        """The model as an ordinary problem, for other moves, schedules or acceptance rules. It always minimises.

        `result.answer` is a dict from each variable's name to its value, or what `answer` makes of that.
        `moves` replaces the default moves: a list of names or parts, or a dict from each to its weight.
        """
        if self._problem is None:
            if not self._cell_count():
                raise InputError("The model has no variables. Create some first, such as m.bits(10).")
            self._complete_variables()
            fixed, start = self._joined(self._fixed), self._joined(self._starts)
            self._problem, self._damping = assembled(
                self._handles, self._goal, self._requirements, fixed, start
            )
        if answer is None and moves is None:
            return self._problem
        space = self._problem.space if answer is None else attrs.evolve(self._problem.space, answer=answer)
        moves = None if moves is None else chosen_moves(moves)
        return Problem(space=space, cost=self._problem.cost, moves=moves)

    @default_float_errors()
    def solve(self, steps: int | None = None, seconds: float | None = None, **options: Any) -> Solution:
        """Anneal the model. It takes `moves`, as `problem` does, and any argument of `metanneal.anneal`.

        `start` may be an earlier solution, or a dict from variables' names to their values. `target` is in the
        objective's own sign. Without an objective, the run stops at the first feasible state. After Ctrl-C, the
        exception's `solution` holds the best so far.
        """
        problem, start = self.problem(moves=options.pop("moves", None)), options.pop("start", None)
        if self._goal is None:
            options["target"] = 0
        elif options.get("target") is not None:
            target = self._goal.sign * check_number("target", options["target"])
            options["target"] = self._damping.number(target) if self._damping else target
        if isinstance(start, Solution | Mapping) or (
            start is None and all(each in self._starts or each.is_added_by_model for each in self._variables)
        ):
            given = self._given_start(start)
            drawn = problem.space.start(np.random.default_rng(0))
            start = problem.space.with_fixed(np.where(np.isnan(given), drawn, given))
        try:
            return self._solution(anneal(problem, steps, seconds, start=start, **options))
        except KeyboardInterrupt as interrupt:
            if result := getattr(interrupt, "result", None):
                interrupt.solution = self._solution(result)  # type: ignore[attr-defined]
            raise

    def __repr__(self) -> str:
        rows: Counter[str] = Counter()
        for name, condition in self._requirements:
            rows[name] += condition.size
        goal = "no objective"
        if self._goal:
            goal = "an objective to minimise" if self._goal.sign > 0 else "an objective to maximise"
        terms = f", in {self.problem().space.program.term_count:,} terms" if self._cell_count() else ""
        lines = [
            f"A model of {self._cell_count():,} values to find, {rows.total():,} conditions and {goal}{terms}.",
            *section("Variables", list(map(self._description, self._variables))),
            *section(
                "Constraints", [f"{name}: {counted(count, 'condition')}" for name, count in rows.items()]
            ),
        ]
        return "\n".join(lines)

    def _complete_variables(self) -> None:
        goal, conditions = self._goal, [each.condition for each in self._requirements]
        costs = [goal.signed(each) for each in (goal.objective, goal.tie_break) if each] if goal else []
        for variable, handle in list(self._handles.items()):
            variable.complete(self, handle, costs, conditions)

    def _description(self, variable: VariableKind) -> str:
        text = f"{variable.name}: {variable.description()}"
        if variable in self._fixed:
            text += f", {np.count_nonzero(~np.isnan(self._fixed[variable])):,} fixed"
        return text

    def _given_start(self, start: Solution | Mapping[str, Any] | None) -> np.ndarray:
        """A state, with NaN where no value is given."""
        if isinstance(start, Solution):
            return start.state_for(self._variables)
        given = self.problem().space.given_start.copy()
        for name, values in (start or {}).items():
            variable = named(name, self._variables)
            given[variable.cells] = self._start_cells(variable, self._handles[variable], values)
        return given

    def _cell_count(self) -> int:
        return self._variables[-1].cells.stop if self._variables else 0

    def _check_owner(self, value: Any) -> None:
        if owner_of(value) not in (None, self._token):
            raise InputError(
                "This expression has variables of another model. Create all of them on one Model."
            )

    def _node(self, value: Any) -> Node:
        self._check_owner(value)
        return node_of(value)

    def _start_cells(self, variable: VariableKind, handle: Any, start: Any) -> np.ndarray:
        if isinstance(handle, Expression):
            self._labels.join(handle.node, labels_only(start))
        return checked_cells(variable, "start", variable.cells_for(start))

    def _joined(self, given: Mapping[VariableKind, np.ndarray]) -> np.ndarray:
        """A state, with NaN for the variables that are not given."""
        parts = [given.get(each, np.full(each.size, np.nan)) for each in self._variables]
        return np.concatenate(parts, dtype=float)

    def _new_name(self, noun: str, given: Any) -> str:
        name = f"{noun}_{len(self._variables)}" if given is None else str(given)
        if name in self._names:
            raise InputError(f"The model already has a variable named {name!r}. Choose another name.")
        return name

    def _set_goal(self, objective: Any, then: Any, sign: int) -> None:
        if self._goal is not None:
            raise InputError(
                "The model already has an objective. Add the two up in one call, or pass one as then=."
            )
        nodes = [self._node(each) for each in (objective, then) if each is not None]
        for node in nodes:
            if node.size != 1:
                raise InputError(
                    f"An objective is one number, but this has the shape {node.shape}. Add .sum()."
                )
            self._labels.join(node)
        first, *second = (reshaped(node, ()) for node in nodes or [self._node(objective)])
        self._goal, self._problem = Goal(first, second[0] if second else None, sign), None

    def _solution(self, result: Result) -> Solution:
        objective = self._goal and Evaluator([self._goal.objective])(result.state)[0].item()
        violations = violations_of(self._requirements, result.state)
        if self._goal and objective is not None and not self._goal.sign * objective < math.inf:
            violations += (Violation(INFINITE_COST, np.zeros((1, 0), int), np.array([math.inf])),)
        return Solution(objective, violations, result, tuple(self._variables), self._token)
