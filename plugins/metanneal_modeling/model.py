"""`Model`: variables, an objective and constraints."""

import functools
import inspect
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from metanneal import Problem, Result, anneal, use
from metanneal.errors import InputError, InputTypeError, default_float_errors
from metanneal.parts import resolve
from metanneal_modeling.declaration import in_order_of, with_plain_data
from metanneal_modeling.expressions.agreement import Labels
from metanneal_modeling.expressions.data import labels_only
from metanneal_modeling.expressions.nodes import Node, below_views, range_of
from metanneal_modeling.expressions.operation import Operation
from metanneal_modeling.goal import Goal
from metanneal_modeling.labels.meaning import Meaning
from metanneal_modeling.labels.values import conformed
from metanneal_modeling.notation import relations
from metanneal_modeling.notation.expression import (
    Expression,
    amounts_of,
    expression,
    node_of,
    owner_of,
    without_labels,
    wrapped_data,
)
from metanneal_modeling.operations.apply import applied
from metanneal_modeling.operations.elementwise import cast, elementwise
from metanneal_modeling.operations.several import results_of
from metanneal_modeling.operations.variable import variable_node
from metanneal_modeling.operations.view import reshaped
from metanneal_modeling.plans import Plan, Record, plans_of
from metanneal_modeling.records import is_plan, is_recorded, matched, values_in
from metanneal_modeling.rules import Rule, Violation, excess_of, total_of, violation_of
from metanneal_modeling.search.move_choice import chosen_moves
from metanneal_modeling.shorthands import Shorthands
from metanneal_modeling.solution import Solution
from metanneal_modeling.solving import annealed
from metanneal_modeling.statement import Starts, Statement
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
        self._starts: dict[VariableKind, Record | np.ndarray] = {}
        self._names: set[str] = set()
        self._goal: Goal | None = None
        self._requirements: list[Rule] = []
        self._preferences: list[Rule] = []
        self._stated: Statement | None = None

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
        given = with_plain_data(resolve(kind, "variables", VariableKind))
        variable = placed(given, self._new_name(given.noun, name), self._cell_count())
        node = variable_node(variable, "f" if variable.is_real else "i")
        elements = Expression(node, self._token)
        self._labels.join(node, labels_only(given.low), labels_only(given.high))
        if (allowed := labels_only(given.allowed)).has_labels:
            self._labels.join((elements[..., None] == np.arange(variable.high.max() + 1)).node, allowed)
        handle = variable.handle(Expression(node, self._token, variable.meaning), self._labels)
        if start is not None:
            self._starts[variable] = self._start_of(variable, handle, start)
        self._variables.append(variable)
        self._names.add(variable.name)
        self._handles[variable], self._stated = handle, None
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
        self._check_owner(x)
        if hasattr(x, "applied"):  # Such as lists, which are no array.
            return x.applied(function)
        operand = amounts_of(x)
        node, meaning = applied(function, operand.node(), axis), operand.meaning
        axes = tuple(np.delete(np.fromiter(meaning.axes, object), slice(None) if axis is None else axis))
        return Expression(node, owner_of(x), Meaning(axes, is_declared=meaning.is_declared))

    def all_different(self, x: Any, axis: int = -1) -> Expression:
        """Whether no two elements along an axis are equal."""
        return relations.all_different(x, axis)

    def in_table(self, x: Any, rows: Any) -> Expression:
        """Whether each tuple is one of the constant rows. `x` has them on its last axis, or is a list of arrays."""
        return relations.in_table(x, rows)

    def operation(self, operation: Any, /, *inputs: Any, **parameters: Any) -> Any:
        """The result of a plugin's operation, or a tuple of several. It is given by its name, or as the part itself."""
        if isinstance(operation, str) and parameters:
            operation = use(operation, **parameters)
        elif parameters:
            raise InputTypeError("Parameters go with an operation's name. A part has its own already.")
        inputs = tuple(in_order_of(each, inputs) for each in inputs)
        nodes = results_of(resolve(operation, "operations", Operation), *map(self._node, inputs))
        if isinstance(nodes, Node):
            return expression(nodes, *inputs)
        return tuple(expression(node, *inputs) for node in nodes)

    def fix(self, elements: Any, values: Any) -> None:
        """Pin a variable, or some of its elements such as `x[0]`. Moves then leave them alone.

        `values` may be an earlier plan. For lists, it is a dict from a list to the stops that it begins with.
        """
        if hasattr(elements, "pinned"):
            self._check_owner(elements)
            elements, values = elements.pinned(values)
        base, rearrange = below_views(self._node(elements))
        if is_plan(values, self._handles):
            elements, values = without_labels(elements), self._values_from(values, elements)
        elif isinstance(elements, Expression):
            elements, values = without_labels(elements), conformed(values, elements.meaning, elements.shape)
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
        self._fixed[variable], self._stated = fixed, None

    def minimize(self, expression: Any, then: Any = None) -> None:
        """Set the objective, which is one number. `then` is another or a list of them, minimised in strict order."""
        self._set_goal(expression, then, 1)

    def maximize(self, expression: Any, then: Any = None) -> None:
        """Set the objective, which is one number. `then` is another or a list of them, maximised in strict order."""
        self._set_goal(expression, then, -1)

    def require(self, condition: Any, name: str | None = None) -> None:
        """Every element of a boolean expression must hold. Without a name, it is known by its file and line."""
        self._requirements.append(self._rule("require", condition, name))

    def prefer(self, condition: Any, weight: Any = 1, name: str | None = None) -> None:
        """A soft rule. Its weight times the amount by which each element is broken counts against the first objective.

        `weight` may have an entry for each element.
        """
        rule = self._rule("prefer", condition, name)
        cost = Expression(excess_of(rule.condition), owner_of(condition), rule.meaning) * weight
        if cost.shape != rule.condition.shape:
            raise InputError(
                f"weight has the shape {np.shape(weight)}, but the condition has {rule.condition.shape}."
            )
        if owner_of(weight):
            weights = self._node(weight)
        else:
            weights = node_of(conformed(weight, rule.meaning, cost.shape, are_values=False))
        if not 0 <= range_of(weights)[0] <= range_of(weights)[1] < np.inf:
            raise InputError(
                "weight must be finite, and not negative. For a rule that must hold, use m.require."
            )
        self._labels.join(cost.node)
        self._preferences.append(rule._replace(cost=cost.node))

    def changes(self, variable: Any, plan: Any) -> Expression:
        """Whether each element of a variable differs from an earlier plan, or each item of lists is in another list.

        `plan` is a solution, its `to_dict()`, a dict of values, or the variable's value. What it does not have
        counts as unchanged.
        """
        own = next((each for each, handle in self._handles.items() if handle is variable), None)
        if own is None:
            raise InputTypeError(
                "m.changes takes a whole variable of this model. Select from its result instead."
            )
        record = self._record_in(plan if is_plan(plan, self._handles) else {own.name: plan}, own)
        return plans_of(own).changes(variable, record)

    def problem(self, answer: Callable[[dict[str, Any]], Any] | None = None, *, moves: Any = None) -> Problem:
        """The model as an ordinary problem, for other moves, schedules or acceptance rules. It always minimises.

        `result.answer` is a dict from each variable's name to its value, or what `answer` makes of that.
        `moves` replaces the default moves: a list of names or parts, or a dict from each to its weight.
        """
        problem = self._statement().problem
        if answer is None and moves is None:
            return problem
        space = problem.space if answer is None else attrs.evolve(problem.space, answer=answer)
        return Problem(space=space, cost=problem.cost, moves=None if moves is None else chosen_moves(moves))

    @default_float_errors()
    def solve(self, steps: int | None = None, seconds: float | None = None, **options: Any) -> Solution:
        """Anneal the model. It takes `moves`, as `problem` does, and any argument of `metanneal.anneal`.

        `start` may be a solution, also of a changed model; its `to_dict()`; or a dict from variables' names to their
        values. `exact=False` anneals without the help of HiGHS. `target` is in the objective's own sign.
        Without an objective, the run stops at the first feasible state. After Ctrl-C, the exception's `solution`
        holds the best so far.
        """
        statement, start = self._statement(), options.get("start")
        problem = statement.first_stage.problem
        if (
            isinstance(start, Solution)
            and (state := start.state_in(self._token, self._cell_count())) is not None
        ):
            options["start"] = problem.space.with_fixed(state)
        elif isinstance(start, Solution | Mapping):
            options["start"] = statement.state_from(self._starts_in(start), problem)
        elif start is None and all(
            each in self._starts or each.is_added_by_model for each in self._variables
        ):
            options["start"] = statement.state_from({}, problem)
        try:
            return self._solution(annealed(statement, steps, seconds, options))
        except KeyboardInterrupt as interrupt:
            if result := getattr(interrupt, "result", None):
                interrupt.solution = self._solution(result)  # type: ignore[attr-defined]
            raise

    @default_float_errors()
    def evaluate(self, plan: Any) -> Solution:
        """The solution for a given plan, with no search. It takes what `start` does, but with every value given."""
        statement = self._statement()
        problem, violations = statement.first_stage.problem, list[Violation]()
        records = matched(plan, self._variables) if is_recorded(plan) else {}
        values = {} if records else values_in(plan, self._handles)
        written = Plan(problem.space.start(np.random.default_rng(0)))
        for variable in (each for each in self._variables if not each.is_added_by_model):
            if variable not in records and variable not in values:
                raise InputError(
                    f"The plan has no value for {variable.name}. Add it, or pass the plan as start=."
                )
            written, delays = plans_of(variable).write(written, records.get(variable), values.get(variable))
            fixed, cells = statement.fixed[variable.cells], written.state[variable.cells]
            is_moved = (~np.isnan(fixed) & (fixed != cells)).reshape(variable.shape)
            for what, amounts in ("start times", delays), ("pins", 1 * is_moved):
                if amounts.any():
                    rule = Rule(f"{what} of {variable.name}", variable_node(variable), variable.meaning)
                    violations.append(violation_of(rule, amounts > 0, amounts))
        unpinned = attrs.evolve(problem.space, fixed=np.full(len(statement.fixed), np.nan))
        result = anneal(Problem(space=unpinned, cost=problem.cost), 0, start=written.state, seed=0)
        solution = self._solution(result, written)
        return attrs.evolve(solution, violations=(*violations, *solution.violations))

    def __repr__(self) -> str:
        rows: Counter[str] = Counter()
        for rule in self._requirements:
            rows[rule.name] += rule.condition.size
        goal = "no objective"
        if self._goal:
            goal = "an objective to minimise" if self._goal.sign > 0 else "an objective to maximise"
        terms = (
            f", in {self._statement().first_stage.problem.space.program.term_count:,} terms"
            if self._cell_count()
            else ""
        )
        lines = [
            f"A model of {self._cell_count():,} values to find, {rows.total():,} conditions and {goal}{terms}.",
            *section("Variables", list(map(self._description, self._variables))),
            *section(
                "Constraints", [f"{name}: {counted(count, 'condition')}" for name, count in rows.items()]
            ),
            *section("Soft rules", list(dict.fromkeys(each.name for each in self._preferences))),
        ]
        return "\n".join(lines)

    def _statement(self) -> Statement:
        if self._stated is None:
            if not self._cell_count():
                raise InputError("The model has no variables. Create some first, such as m.bits(10).")
            goal, conditions = self._goal_with_soft_rules(), [each.condition for each in self._requirements]
            for variable, handle in list(self._handles.items()):
                variable.complete(
                    self, handle, list(map(goal.signed, goal.objectives)) if goal else [], conditions
                )
            fixed = np.concatenate(
                [self._fixed.get(each, np.full(each.size, np.nan)) for each in self._variables]
            )
            rules = tuple(self._requirements), tuple(self._preferences)
            self._stated = Statement(dict(self._handles), fixed, dict(self._starts), goal, *rules)
        return self._stated

    def _goal_with_soft_rules(self) -> Goal | None:
        if not self._preferences:
            return self._goal
        total = total_of(each.cost for each in self._preferences if each.cost)
        if self._goal is None:
            return Goal(total, (), 1)
        first = cast(self._goal.objective, "i") if self._goal.objective.dtype == "b" else self._goal.objective
        return self._goal._replace(
            objective=elementwise("add" if self._goal.sign > 0 else "subtract", first, total)
        )

    def _rule(self, method: str, condition: Any, name: str | None) -> Rule:
        if isinstance(condition, list | tuple) and owner_of(condition):
            raise InputTypeError(
                f"m.{method} takes one condition. Call it for each, or join them with np.stack."
            )
        node = self._node(condition)
        if node.dtype != "b":
            raise InputTypeError(
                f"m.{method} takes a boolean condition, but this is a number. Compare it, as in x == 1. "
                "Bits are whole numbers, so write bits == 0 in place of ~bits."
            )
        if name is None:
            caller: Any = inspect.currentframe().f_back.f_back  # type: ignore[union-attr]
            name = f"{Path(caller.f_code.co_filename).name}:{caller.f_lineno}"
        self._labels.join(node)
        self._stated = None
        return Rule(str(name), node, getattr(condition, "meaning", None))

    def _description(self, variable: VariableKind) -> str:
        text = f"{variable.name}: {variable.description()}"
        if variable in self._fixed:
            text += f", {np.count_nonzero(~np.isnan(self._fixed[variable])):,} fixed"
        return text

    def _starts_in(self, plan: Any) -> Starts:
        if is_recorded(plan):
            return matched(plan, self._variables)
        given = values_in(plan, self._handles)
        return {each: self._start_of(each, self._handles[each], value) for each, value in given.items()}

    def _start_of(self, variable: VariableKind, handle: Any, start: Any) -> Record | np.ndarray:
        if isinstance(handle, Expression) and not handle.meaning:
            self._labels.join(handle.node, labels_only(start))
        plans = plans_of(variable)
        return plans.record_of(start) or plans.cells_for(start)

    def _record_in(self, plan: Any, variable: VariableKind) -> Record:
        found = matched(plan, self._variables) if is_recorded(plan) else values_in(plan, self._handles)
        if variable not in found:
            raise InputError(
                f"The plan has no variable like {variable.name}. Give it one name in both models."
            )
        if is_recorded(plan):
            return found[variable]
        if record := plans_of(variable).record_of(found[variable]):
            return record
        values = broadcast(
            "The plan", conformed(found[variable], variable.meaning, variable.shape), variable.shape
        )
        return {"axes": [None] * len(variable.shape), "options": None, "values": values}

    def _values_from(self, plan: Any, elements: Expression) -> np.ndarray:
        """What a plan has for some elements of a variable."""
        base, rearrange = below_views(elements.node)
        for variable, handle in self._handles.items():
            if isinstance(handle, Expression) and (own := below_views(handle.node))[0] is base:
                places = np.full(base.size, -1)
                places[own[1](np.arange(base.size).reshape(base.shape)).ravel()] = np.arange(handle.size)
                picked = rearrange(places.reshape(base.shape))
                return plans_of(variable).whole(
                    self._record_in(plan, variable), functools.partial(np.take, indices=picked)
                )
        raise InputTypeError("m.fix takes a variable, or a constant index into one.")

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
        later = [] if then is None else list(then) if isinstance(then, list | tuple) else [then]
        self._check_owner([objective, *later])
        nodes = [amounts_of(each).node([True] * np.ndim(each)) for each in (objective, *later)]
        for node in nodes:
            if node.size != 1:
                raise InputError(
                    f"An objective is one number, but this has the shape {node.shape}. Add .sum()."
                )
            self._labels.join(node)
        first, *rest = (reshaped(node, ()) for node in nodes)
        self._goal, self._stated = Goal(first, tuple(rest), sign), None

    def _solution(self, result: Result, plan: Plan | None = None) -> Solution:
        statement, plan = self._statement(), plan or Plan(result.state)
        if statement.goal and statement.goal.sign < 0:
            chains = tuple(map(_with_trace_negated, result.chains)) if len(result.chains) > 1 else ()
            result = attrs.evolve(_with_trace_negated(result), others=chains)
        figures = statement.objectives(plan), statement.violations(plan), statement.costs(plan)
        bound = result.bound if statement.goal or result.bound == np.inf else None
        bound = None if bound is None else (statement.goal.sign if statement.goal else 1) * bound + 0.0
        return Solution(*figures, result, plan, tuple(self._variables), self._token, statement, bound)


def _with_trace_negated(result: Result) -> Result:
    names = [
        name for name in ("cost", "best_cost", "proposed_cost") if getattr(result.trace, name) is not None
    ]
    return attrs.evolve(
        result, trace=attrs.evolve(result.trace, **{name: 0 - getattr(result.trace, name) for name in names})
    )
