"""A maximum or a count of used options seldom changes. So rounds of search meet ever tighter limits on it."""

import math
import operator
from typing import Any

import attrs
import numpy as np

from metanneal import Problem, Result
from metanneal.parts import check_number, check_whole, clock
from metanneal_modeling.analysis.amounts import Amounts
from metanneal_modeling.analysis.tolerances import Granularity
from metanneal_modeling.expressions.evaluation import Evaluator
from metanneal_modeling.expressions.nodes import Node, below_views, range_of
from metanneal_modeling.expressions.operation import WHOLE
from metanneal_modeling.operations.elementwise import elementwise
from metanneal_modeling.operations.view import reshaped, view
from metanneal_modeling.rules import Rule
from metanneal_modeling.running import FINAL_STOP_REASONS, Task, continuation_options, wants_plain_run

_FEWEST_STEPS, _FEWEST_SECONDS = 20_000, 0.2
_FIRST_SHARE, _SHORTEST_SHARE, _HOT_SHARE = 1 / 6, 1 / 64, 1 / 16
"""Of the budget: for annealing the objective as it is, for a round, and for one that cools from the top."""
_FIRST_STRIDE, _QUICK = 0.04, 0.2
_LEAST_REAL_STRIDE = 1e-6


def tightened(task: Task, steps: Any, seconds: Any, options: dict[str, Any]) -> Result:
    """Other objectives get one plain run. After Ctrl-C, the exception's `result` holds the best so far."""
    is_short = (steps is not None and check_whole("steps", steps, 0) < _FEWEST_STEPS) or (
        seconds is not None and check_number("seconds", seconds, at_least=0) < _FEWEST_SECONDS
    )
    parts = None if is_short or wants_plain_run(options) or options.get("tempering") else _parts_of(task)
    if parts is None:
        return task.run(steps, seconds, options)
    first = task.run(
        steps and int(_FIRST_SHARE * steps), seconds if steps else seconds and _FIRST_SHARE * seconds, options
    )
    if first.stop_reason in (*FINAL_STOP_REASONS, "target", "proof"):
        return first
    rounds = _Rounds(task, parts, first, options)
    try:
        rounds.run(steps if steps or seconds else int(first.steps / _FIRST_SHARE), seconds)
    except KeyboardInterrupt as interrupt:
        rounds.results += [interrupt.result] if hasattr(interrupt, "result") else []
        interrupt.result = rounds.joined("interrupted")  # type: ignore[attr-defined]
        raise
    return rounds.joined(rounds.stop_reason or ("seconds" if seconds and not steps else "steps"))


def _parts_of(task: Task) -> Node | None:
    """An array whose maximum is to fall, or the booleans that are counted."""
    if task.goal is None or task.damping or task.problem.has_guided_moves():
        return None
    node = task.goal.objective
    while (shift := node.op.shift(node)) and shift[0].size == 1:
        node = shift[0]
    parts = node.op.limited_parts(node, task.goal.sign)
    if parts is None or not all(each.is_independent or each.is_distinct for each in task.statement.handles):
        return None
    return reshaped(parts if parts.dtype == "b" else task.goal.signed(parts), (parts.size,))


class _Rounds:
    def __init__(self, task: Task, parts: Node, first: Result, options: dict[str, Any]) -> None:
        self.task, self.parts, self.options, self.results, self.best = task, parts, options, [first], first
        self.is_count, self.is_whole = parts.dtype == "b", Granularity().of(parts) == WHOLE
        self.cost_of, self.stop_reason, self.preparing = task.linear().cost_of, "", 0.0
        self.plain: Task | None = None
        self.rng = np.random.default_rng(first.seed)

    def run(self, steps: int | None, seconds: float | None) -> None:
        """Shares are powers of two, so that a resumed round is given just what it had."""
        share, stride = _SHORTEST_SHARE, 0.0
        while not self.stop_reason and (left := self._share_left(steps, seconds)) >= _SHORTEST_SHARE / 2:
            level, most = self._level(), 2.0 ** math.floor(math.log2(left))
            least = 1 if self.is_whole else _LEAST_REAL_STRIDE * abs(level)
            share = min(share, most) if self.best.feasible else most
            stride = max(stride or _FIRST_STRIDE * abs(level), least)
            result = self._round(level, stride, share, steps, seconds)
            used = result.steps / (share * steps) if steps else result.seconds / (share * (seconds or 1))
            if self._record(result):
                stride *= 2 if used < _QUICK else 1 if used < 3 * _QUICK else 0.5
            else:
                is_hard = stride < 2 * least or self.rng.random() < 0.5
                share, stride = share * (1 + is_hard), stride / 3

    def _share_left(self, steps: int | None, seconds: float | None) -> float:
        by_time = 1 - (self.preparing + sum(each.seconds for each in self.results)) / (seconds or math.inf)
        return 1 - sum(each.steps for each in self.results) / steps if steps and by_time > 0 else by_time

    def _round(self, level: float, stride: float, share: float, steps: Any, seconds: Any) -> Result:
        began, task, start = clock(), self.task, self.best.state
        if self.best.feasible and (narrowed := self._with_fewer_options(level - int(stride))):
            task, start = narrowed
        elif self.best.feasible:
            task = Task.of(task.statement, None, [*task.rules, self._limit(level, stride)])
        options = continuation_options(self.options, self.results, self.best, "tighter")
        options |= {"exact": False, "start": start, "seed": int(self.rng.integers(2**32))}
        if share >= _HOT_SHARE:  # A warm start would skip the temperatures at which hard limits are met.
            problem = Problem(space=task.problem.space, cost=task.problem.cost, start=options.pop("start"))
            task = task._replace(problem=problem)
        if seconds and not steps:
            seconds *= share
        elif seconds and options.get("checkpoint") is None:
            seconds *= self._share_left(None, seconds)
        self.preparing += (clock() - began) * (options.get("checkpoint") is None)
        return task.run(steps and int(share * steps), seconds, options | ({} if task.goal else {"target": 0}))

    def _level(self) -> float:
        (values,) = Evaluator([self.parts])(self.best.state)
        return float(values.sum() if self.is_count else values.max())

    def _with_fewer_options(self, limit: float) -> tuple[Task, np.ndarray] | None:
        """Where the maximum is of choices, moves need not even propose those above the limit."""
        (base, rearrange), statement = below_views(self.parts), self.task.statement
        variable = base.op.variable
        if (
            not (variable and variable.is_categorical and variable.is_independent)
            or variable.allowed is not None
        ):
            return None
        cells = variable.first + rearrange(np.arange(base.size).reshape(base.shape))
        if limit < max(self.parts.low.max(), np.fmax.reduce(statement.fixed[cells], initial=0)):
            return None
        highest, start = np.full(len(statement.fixed), np.inf), self.best.state.copy()
        highest[cells] = limit
        start[start > highest] = self.rng.integers(
            self.parts.low.max(), int(limit) + 1, (start > highest).sum()
        )
        self.plain = self.plain or Task.of(statement, None, self.task.rules)
        problem = Problem(
            space=attrs.evolve(self.plain.problem.space, highest=highest), cost=self.plain.problem.cost
        )
        return self.plain._replace(problem=problem), start

    def _limit(self, level: float, stride: float) -> Rule:
        stride = int(stride) if self.is_whole else stride
        if not self.is_count:
            limit = max(level - stride, float(self.parts.low.max()))
            holds = elementwise("less_equal", self.parts, int(limit) if self.parts.dtype == "i" else limit)
            return Rule("tighter", holds)
        amounts = Amounts(for_search=False, with_tolerance=False).of((self.parts, True))
        is_used, sizes = Evaluator([self.parts, amounts])(self.best.state)
        order = np.argsort(is_used * (1 + sizes * self.rng.lognormal(0, 0.2, len(sizes))), kind="stable")
        closed = np.sort(order[: int(len(order) - level + stride)])
        return Rule("tighter", elementwise("invert", view(self.parts, operator.itemgetter(closed))))

    def _record(self, result: Result) -> bool:
        """Return whether the round has improved on the best."""
        self.results.append(result)
        cost, first, goal = self.cost_of(result.state), self.results[0], self.task.goal
        assert goal
        if is_better := cost < (self.best.cost if self.best.feasible else math.inf):
            self.best = attrs.evolve(result, cost=cost, violations={})
        bound = max(
            range_of(goal.signed(goal.objective))[0], -math.inf if first.bound is None else first.bound
        )
        if result.stop_reason in FINAL_STOP_REASONS:
            self.stop_reason = result.stop_reason
        elif is_better and cost <= bound:
            self.stop_reason = "proof"
        elif is_better and self.options.get("target") is not None and cost <= self.options["target"]:
            self.stop_reason = "target"
        return is_better

    def joined(self, stop_reason: str) -> Result:
        whole, first, best = Result.of_stages(self.results, same_cost=False), self.results[0], self.best
        later = [np.full(len(each.trace), math.inf) for each in self.results[1:]]
        for costs, result in zip(later, self.results[1:], strict=True):
            costs[-1:] = self.cost_of(result.state)
        best_cost = np.minimum.accumulate(np.concatenate([first.trace.best_cost, *later]))
        return attrs.evolve(
            best,
            steps=whole.steps,
            seconds=whole.seconds,
            moves=whole.moves,
            trace=attrs.evolve(whole.trace, best_cost=best_cost),
            stop_reason=stop_reason,
            bound=best.cost if stop_reason == "proof" else first.bound,
            seed=first.seed,
            resumed_at=first.resumed_at,
            others=(),
        )
