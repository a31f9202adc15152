"""`Model`: variables, an objective and constraints."""

import functools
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
from metanneal.parts import check_number, check_whole, resolve
from metanneal_modeling.analysis.amounts import Amounts
from metanneal_modeling.analysis.overflow import widened
from metanneal_modeling.analysis.structure import minimises_a_maximum
from metanneal_modeling.default_moves import suitable_moves
from metanneal_modeling.expressions.conditions import Condition, separate_conditions
from metanneal_modeling.expressions.data import constant, labels_only
from metanneal_modeling.expressions.evaluation import Evaluator, checked_value_of, value_of
from metanneal_modeling.expressions.labels import Labels
from metanneal_modeling.expressions.nodes import MAX_TERMS, Node, below_views, check_size
from metanneal_modeling.expressions.operation import Operation
from metanneal_modeling.goal import Goal
from metanneal_modeling.kinds.lists.drawing import draw_routes
from metanneal_modeling.kinds.lists.guide import guide_for
from metanneal_modeling.kinds.lists.lists import Lists
from metanneal_modeling.kinds.lists.variable import lists_variable
from metanneal_modeling.kinds.schedules.drawing import draw_gantt
from metanneal_modeling.kinds.schedules.variable import ScheduleVariable, schedule_variable
from metanneal_modeling.notation.expression import Expression, expression, node_of, owner_of, wrapped_data
from metanneal_modeling.operations.apply import applied
from metanneal_modeling.operations.several import results_of
from metanneal_modeling.operations.variable import variable_node
from metanneal_modeling.operations.view import reshaped
from metanneal_modeling.program.program import program_of
from metanneal_modeling.search.cost import INFINITE_COST, ModelCost
from metanneal_modeling.search.moves.groups import costs_by_variable
from metanneal_modeling.search.neighbours import neighbours_in
from metanneal_modeling.search.reach import reach_of
from metanneal_modeling.search.space import ModelSpace
from metanneal_modeling.solution import Requirement, Solution, Violation, named, violations_of
from metanneal_modeling.stand_ins import Damped, with_finite_data
from metanneal_modeling.variables import Variable, allowed_options, bounds_for, broadcast, checked_shape

_LISTED = 20


class Model:
    """A problem in NumPy's notation. Every variable also takes a `name`, and a `start` to begin from."""

    def __init__(self) -> None:
        self._token = object()
        self._labels = Labels()
        self._variables: list[Variable] = []
        self._nodes: dict[Variable, Node] = {}
        self._lists: list[Lists] = []
        self._fixed: dict[Variable, np.ndarray] = {}
        self._starts: dict[Variable, np.ndarray] = {}
        self._names: set[str] = set()
        self._goal: Goal | None = None
        self._requirements: list[Requirement] = []
        self._problem: Problem | None = None
        self._damping: Damped | None = None

    def bits(self, shape: Any, *, name: str | None = None, start: Any = None) -> Expression:
        """An array of 0 and 1, as int64."""
        return self._add("bits", checked_shape(shape), 0, 1, name, start)

    def choices(
        self, shape: Any, options: int, allowed: Any = None, *, name: str | None = None, start: Any = None
    ) -> Expression:
        """An array of 0 to `options` - 1, in no order. `allowed` is a mask that broadcasts to shape + (options,)."""
        shape, options = checked_shape(shape), check_whole("options", options, 1, 2**53)
        mask = None if allowed is None else allowed_options(allowed, shape, options)
        choices = self._add("choices", shape, 0, options - 1, name, start, mask)
        if (given := labels_only(allowed)).has_labels:
            self._labels.join((choices[..., None] == np.arange(options)).node, given)
        return choices

    def integers(
        self, shape: Any, low: Any, high: Any, *, name: str | None = None, start: Any = None
    ) -> Expression:
        """An array of whole numbers. The bounds are inclusive, and broadcast."""
        return self._add_bounded("integers", checked_shape(shape), low, high, name, start)

    def reals(
        self, shape: Any, low: Any, high: Any, *, name: str | None = None, start: Any = None
    ) -> Expression:
        """An array of real numbers. The bounds are inclusive, and broadcast."""
        return self._add_bounded("reals", checked_shape(shape), low, high, name, start)

    def permutation(self, size: int, *, name: str | None = None, start: Any = None) -> Expression:
        """An ordering of `range(size)`."""
        size = check_whole("size", size, 1, MAX_TERMS)
        return self._add("permutation", (size,), 0, size - 1, name, start)

    def subset(self, size: int, count: int, *, name: str | None = None, start: Any = None) -> Expression:
        """`count` different members of `range(size)`, as an array of them."""
        size = check_whole("size", size, 1, MAX_TERMS)
        return self._add("subset", (check_whole("count", count, 0, size),), 0, size - 1, name, start)

    def lists(
        self,
        items: Any,
        count: int,
        optional: bool = False,
        *,
        name: str | None = None,
        start: Any = None,
        points: Any = None,
    ) -> Lists:
        """The whole numbers `items`, divided among `count` ordered lists, which may be empty.

        With `optional`, an item may be in none. `points` has each number's x and y, for `solution.plot`.
        """
        variable = lists_variable(
            self._new_name("lists", name), self._cell_count(), items, count, optional, points
        )
        self._register(variable, start)
        self._lists.append(Lists(variable, self._token, self._labels))
        self._labels.name_axes(labels_only(points), (variable, "items"), None)
        return self._lists[-1]

    def schedule(
        self,
        durations: Any,
        precedences: Any = None,
        machines: Any = None,
        release: Any = None,
        setups: Any = None,
        *,
        name: str | None = None,
        start: Any = None,
    ) -> Expression:
        """Start times. Each task starts as early as its release, its predecessors and an order on its machine allow.

        `precedences` has rows of before and after. Without `machines`, all tasks share one. `setups[a, b]` is the
        time between consecutive tasks of a machine. `durations` and `machines` may be expressions.
        """
        if owner_of(precedences, release):
            raise InputTypeError(
                "precedences and release must be constants. durations and machines may be expressions."
            )
        durations, machines = self._node(durations), self._node(0 if machines is None else machines)
        name, first = self._new_name("schedule", name), self._cell_count()
        variable = schedule_variable(name, first, durations, precedences, machines, release, setups)
        self._register(variable, start, times := variable.start_times())
        self._labels.join(times, durations, machines, labels_only(release))
        self._labels.name_axes(times, variable)
        self._labels.name_axes(labels_only(setups), variable, variable)
        for tasks in (durations, machines, labels_only(release)):
            self._labels.name_axes(tasks, variable, indexed_by=variable.timing.precedences.pairs)
        return Expression(times, self._token)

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
        if isinstance(x, Lists):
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

    def fix(self, elements: Expression, values: Any) -> None:
        """Pin a variable, or some of its elements such as `x[0]`. Moves then leave them alone."""
        base, rearrange = below_views(self._node(elements))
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
        variable.check("m.fix", fixed[pinned], pinned)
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

    def problem(self, answer: Callable[[dict[str, Any]], Any] | None = None) -> Problem:
        """The model as an ordinary problem, for other moves, schedules or acceptance rules. It always minimises.

        `result.answer` is a dict from each variable's name to its value, or what `answer` makes of that.
        """
        if self._problem is None:
            self._problem = self._build_problem()
        if answer is None:
            return self._problem
        return Problem(space=attrs.evolve(self._problem.space, answer=answer), cost=self._problem.cost)

    @default_float_errors()
    def solve(self, steps: int | None = None, seconds: float | None = None, **options: Any) -> Solution:
        """Anneal the model. It takes any argument of `metanneal.anneal`.

        `start` may be an earlier solution, or a dict from variables' names to their values. `target` is in the
        objective's own sign. Without an objective, the run stops at the first feasible state. After Ctrl-C, the
        exception's `solution` holds the best so far.
        """
        problem, start = self.problem(), options.pop("start", None)
        if self._goal is None:
            options["target"] = 0
        elif options.get("target") is not None:
            target = self._goal.sign * check_number("target", options["target"])
            options["target"] = self._damping.number(target) if self._damping else target
        if isinstance(start, Solution | Mapping) or (
            start is None and len(self._starts) == len(self._variables)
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
        goal = (
            "no objective"
            if self._goal is None
            else "an objective to " + ["maximise", "minimise"][self._goal.sign > 0]
        )
        terms = f", in {self.problem().space.program.term_count:,} terms" if self._cell_count() else ""
        lines = [
            f"A model of {self._cell_count():,} values to find, {rows.total():,} conditions and {goal}{terms}."
        ]
        for title, items in (
            ("Variables", [each.description(self._fixed.get(each)) for each in self._variables]),
            (
                "Constraints",
                [f"{name}: {count:,} condition{'s' * (count != 1)}" for name, count in rows.items()],
            ),
        ):
            others = [f"and {len(items) - _LISTED:,} more"] * (len(items) > _LISTED)
            lines += [f"{title}:"] * bool(items) + [f"  {item}" for item in items[:_LISTED] + others]
        return "\n".join(lines)

    def _given_start(self, start: Solution | Mapping[str, Any] | None) -> np.ndarray:
        """A state, with NaN where no value is given."""
        if isinstance(start, Solution):
            return start.state_for(self._variables)
        given = self.problem().space.given_start.copy()
        for name, values in (start or {}).items():
            variable = named(name, self._variables)
            self._check_labels(variable, values)
            given[variable.cells] = cells = variable.cells_for(values)
            variable.check("start", cells)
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

    def _add(
        self,
        kind: str,
        shape: tuple[int, ...],
        low: Any,
        high: Any,
        name: Any,
        start: Any,
        allowed: Any = None,
    ) -> Expression:
        bounds = np.asarray(low), np.asarray(high)
        variable = Variable(self._new_name(kind, name), kind, self._cell_count(), shape, *bounds, allowed)
        node = variable_node(variable, "f" if kind == "reals" else "i")
        self._register(variable, start, node)
        return Expression(node, self._token)

    def _add_bounded(
        self, kind: str, shape: tuple[int, ...], low: Any, high: Any, name: Any, start: Any
    ) -> Expression:
        variable = self._add(kind, shape, *bounds_for(shape, low, high, kind == "integers"), name, start)
        self._labels.join(variable.node, labels_only(low), labels_only(high))
        return variable

    def _check_labels(self, variable: Variable, start: Any) -> None:
        if variable in self._nodes:
            self._labels.join(self._nodes[variable], labels_only(start))

    def _new_name(self, kind: str, given: Any) -> str:
        name = f"{kind}_{len(self._variables)}" if given is None else str(given)
        if name in self._names:
            raise InputError(f"The model already has a variable named {name!r}. Choose another name.")
        return name

    def _register(self, variable: Variable, start: Any, node: Node | None = None) -> None:
        """`node` is the array that a start gives values for."""
        check_size([variable.cells.stop])
        if node:
            self._nodes[variable] = node
        if start is not None:
            self._check_labels(variable, start)
            values = variable.cells_for(start)
            variable.check("start", values)
            self._starts[variable] = values
        self._variables.append(variable)
        self._names.add(variable.name)
        self._problem = None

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

    def _build_problem(self) -> Problem:
        variables, goal = tuple(self._variables), self._goal
        if not self._cell_count():
            raise InputError("The model has no variables. Create some first, such as m.bits(10).")
        cost, self._damping = goal.search_cost(variables) if goal else (constant(0), None)
        by_name: dict[str, list[Condition]] = {}
        for name, condition in self._requirements:
            by_name.setdefault(name, []).extend(separate_conditions(condition))
        conditions = [each for parts in by_name.values() for each in parts]
        deriving = Amounts(for_search=True, with_tolerance=True)
        searched = widened([cost, *with_finite_data(list(map(deriving.of, conditions)))])
        rows = iter(searched[1:])
        amounts = {name: [next(rows) for _ in parts] for name, parts in by_name.items()}
        program = program_of(searched[0], amounts, self._cell_count())
        evaluator = Evaluator(searched, checked_value_of)
        cost = goal.guiding_cost() if goal else cost
        fixed, starts = (
            np.concatenate([given.get(each, np.full(each.size, np.nan)) for each in variables], dtype=float)
            for given in (self._fixed, self._starts)
        )
        neighbours = neighbours_in(goal.objective, goal.sign < 0, variables) if goal else {}
        guides = {each.variable: guide_for(each, cost, conditions) for each in self._lists}
        moves = functools.partial(suitable_moves, minimises_a_maximum(cost))
        space = ModelSpace(
            variables,
            fixed,
            starts,
            neighbours,
            costs_by_variable(cost),
            program,
            guides,
            moves,
            self._drawing(),
            reach_of(variables, fixed, Evaluator(searched, value_of)),
        )
        stated = Evaluator([goal.signed(goal.objective)]) if goal else None
        sign, is_damped = goal.sign if goal else 1, self._damping is not None
        # Stand-ins, the tie-break's fraction and a start under wide bounds are each release's own.
        has_own_start = space.reach < math.inf and bool(program.functions)
        slack = math.inf if is_damped or has_own_start else 0.5 if goal and goal.tie_break else 0.0
        return Problem(space=space, cost=ModelCost(program, evaluator, sign, stated, is_damped, slack))

    def _drawing(self) -> Callable[[Any, np.ndarray], None] | None:
        """Of the first lists that have points, or else of the first schedule."""
        for lists in self._lists:
            if lists.variable.points is not None:
                return functools.partial(draw_routes, lists.variable, lists.depots)
        schedules = (each for each in self._variables if isinstance(each, ScheduleVariable))
        return next((functools.partial(draw_gantt, each) for each in schedules), None)

    def _solution(self, result: Result) -> Solution:
        objective = self._goal and Evaluator([self._goal.objective])(result.state)[0].item()
        violations = violations_of(self._requirements, result.state)
        if self._goal and objective is not None and not self._goal.sign * objective < math.inf:
            violations += (Violation(INFINITE_COST, np.zeros((1, 0), int), np.array([math.inf])),)
        return Solution(objective, violations, result, tuple(self._variables), self._token)
