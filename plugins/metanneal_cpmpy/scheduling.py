"""Reads `NoOverlap`, `Cumulative` and the precedences among their starts as one `m.schedule`."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal_cpmpy.declaration import Declarer
from metanneal_cpmpy.graph import FALSE, TRUE, Graph
from metanneal_cpmpy.statement import Statement
from metanneal_modeling import Model

_FEWEST_TASKS = 8
"""Fewer are decomposed, which lets HiGHS prove things."""


_NO_HORIZON = 2**52


class NoScheduleError(Exception):
    """The resources have to be decomposed."""


class _Use(NamedTuple):
    resource: int
    duration: int
    need: int
    present: int


@attrs.frozen(eq=False)
class _Shop:
    """A schedule's constants. Its node has the durations, then any machines, and then the needs."""

    release: np.ndarray
    is_pinned: np.ndarray
    precedences: np.ndarray
    """Rows of before, after and lag."""
    has_machines: bool
    capacities: list[int]
    hints: np.ndarray | None
    starts_of_model: list[tuple[Any, Any]]

    def starts(self, m: Model, arrays_of: Callable[[Any], Any], args: np.ndarray) -> Any:
        durations, *rest = args.reshape(-1, len(self.release))
        machines = arrays_of(rest.pop(0)) if self.has_machines else None
        tasks = m.schedule(
            arrays_of(durations),
            self.precedences[:, :2],
            machines,
            self.release,
            lags=self.precedences[:, 2] if self.precedences[:, 2].any() else None,
            needs=arrays_of(np.transpose(rest)) if rest else None,
            capacity=self.capacities or None,
        )
        if self.is_pinned.any():
            m.fix(tasks.start[self.is_pinned], self.release[self.is_pinned])
        if self.hints is not None:
            self.starts_of_model.append((tasks, self.hints))
        return tasks.start


def _duration_of(graph: Graph, modes: Sequence[tuple[int, int]]) -> int:
    """Each mode is a presence and a duration."""
    if len({duration for _, duration in modes}) == 1:
        return modes[0][1]
    return graph.linear((1, graph.multiply(*each)) for each in modes)


def define_ends(
    statement: Statement, modes: Sequence[tuple[int, ...]], written: dict[int, list[int]]
) -> None:
    """A task that takes exactly one of several modes ends after the duration of that one."""
    graph, by_task = statement.graph, defaultdict[Any, Any](dict)
    for start, duration, end, present, rule in modes:
        by_task[start, end][present] = duration, rule
    rows = {frozenset(bits) for _, bits in statement.bit_rows("==")}
    for (start, end), own in by_task.items():
        if frozenset(own) in rows:
            for _, rule in own.values():
                statement.rules.pop(rule, None)
            duration = _duration_of(graph, [(present, each) for present, (each, _) in own.items()])
            rule = graph.compare("==", [(1, start), (1, duration), (-1, end)])
            statement.rules[rule], written[rule] = None, [end] * statement.is_variable(end)


class _Tasks:
    def __init__(self, statement: Statement) -> None:
        self.statement, self.graph = statement, statement.graph
        self.resources = [self.graph.nodes[each] for each in statement.with_op("resource")]
        self.rows = {frozenset(bits): rule for rule, bits in statement.bit_rows("==")}
        by_start: dict[Any, list[_Use]] = {}
        for number, node in enumerate(self.resources):
            for at, (start, *rest) in enumerate(np.reshape(node.args[:-1], (4, -1)).T.tolist()):
                if rest[-1] != FALSE:
                    key = start if statement.is_variable(start) else (start, number, at)
                    by_start.setdefault(key, []).append(_Use(number, *rest))
        self.starts = [key[0] if isinstance(key, tuple) else key for key in by_start]
        self.uses = list(by_start.values())
        is_simple = all(self.graph.nodes[each].op in ("variable", "constant") for each in self.starts)
        is_repeated = any(len({each.resource for each in own}) < len(own) for own in self.uses)
        capacities = [self.graph.nodes[each.args[-1]] for each in self.resources]
        if len(self.starts) < _FEWEST_TASKS or is_repeated or not is_simple:
            raise NoScheduleError
        if not all(0 < each.low == each.high for each in capacities):
            raise NoScheduleError
        self.durations = list(map(self._duration, self.uses))

    def _modes(self, uses: Sequence[_Use]) -> int | None:
        """The rule by which exactly one of these uses is present."""
        presences = frozenset(each.present for each in uses)
        return self.rows.get(presences) if len(presences) == len(uses) else None

    def _duration(self, uses: Sequence[_Use]) -> int:
        if len({each.duration for each in uses}) > 1 and self._modes(uses) is None:
            raise NoScheduleError
        return _duration_of(self.graph, [(each.present, each.duration) for each in uses])

    def take_precedences(self) -> np.ndarray:
        """A variable that comes before or after a task is a task too, of no duration."""
        statement, graph, differences = self.statement, self.graph, {}
        for rule in statement.with_op("<=", ">="):
            weights, limit = statement.row(rule, is_deep=True)
            later = [each for each, weight in weights.items() if weight == -1 and statement.is_variable(each)]
            if len(later) == 1:
                differences[rule] = (
                    later[0],
                    {each: w for each, w in weights.items() if each != later[0]},
                    -limit,
                )
        task_of, found, count = {each: at for at, each in enumerate(self.starts)}, list[Any](), -1
        while count < len(found):
            count = len(found)
            for rule, (after, weights, gap) in list(differences.items()):
                earlier = next((each for each in weights if each in task_of), next(iter(weights), FALSE))
                is_joined = (earlier in task_of or after in task_of) and statement.is_variable(earlier)
                if not is_joined or weights[earlier] != 1:
                    continue
                duration = self.durations[task_of[earlier]] if earlier in task_of else FALSE
                rest, constant = graph.merged([(1, earlier), (1, duration)], is_deep=True)
                if rest == weights and gap - constant + graph.nodes[duration].low >= (
                    gap <= 0 and not rest.keys() - {earlier}
                ):
                    for each in {earlier, after} - task_of.keys():
                        task_of[each] = len(self.starts)
                        self.starts.append(each)
                        self.uses.append([])
                        self.durations.append(FALSE)
                    found.append((task_of[earlier], task_of[after], gap - constant))
                    del differences[rule], statement.rules[rule]
        return np.array(found, np.int64).reshape(-1, 3)

    def machines(self) -> tuple[list[int], list[dict[int, int | None]]]:
        """The resources that serve as machines, and for each task the bit of each machine that it may take."""
        chosen = [at for at, each in enumerate(self.resources) if each.data]
        options = [[each for each in own if self.resources[each.resource].data] for own in self.uses]
        rules = [self._modes(own) for own in options if own and [each.present for each in own] != [TRUE]]
        if None in rules or len(set(rules)) < len(rules) or self._share_bits(options):
            rules, users, taken = [], defaultdict[int, Any](dict), set[int]()
            for task, own in enumerate(options):
                for each in own:
                    users[each.resource][task] = each.present
            for resource in list(chosen):
                if set(users[resource].values()) == {TRUE} and taken.isdisjoint(users[resource]):
                    taken.update(users[resource])
                else:
                    chosen.remove(resource)
        for rule in rules:
            del self.statement.rules[rule]  # type: ignore[arg-type]
        number_of, spare = {each: at for at, each in enumerate(chosen)}, iter(range(len(chosen), 2**62))
        rows = [
            {
                number_of[use.resource]: None if use.present == TRUE else use.present
                for use in own
                if use.resource in number_of
            }
            for own in options
        ]
        return chosen, [each or {next(spare): None} for each in rows]

    def _share_bits(self, options: Sequence[Sequence[_Use]]) -> bool:
        bits = [each.present for own in options for each in own if each.present != TRUE]
        return len(set(bits)) < len(bits)


def declare_schedule(declarer: Declarer) -> None:
    statement, graph = declarer.statement, declarer.graph
    if not statement.with_op("resource"):
        return
    tasks = _Tasks(statement)
    for rule in statement.with_op("resource"):
        del statement.rules[rule]
    precedences, (chosen, rows) = tasks.take_precedences(), tasks.machines()
    machines, replacements = [graph.constant(min(each)) for each in rows], dict[int, int]()
    if any(len(each) > 1 for each in rows):
        machines, replacements = declarer.choose(rows, (len(rows),))
    needs = {at: [FALSE] * len(rows) for at in range(len(tasks.resources)) if at not in chosen}
    for task, own in enumerate(tasks.uses):
        for use in (each for each in own if each.resource in needs):
            needs[use.resource][task] = graph.multiply(use.need, use.present)
    args = (
        *tasks.durations,
        *(machines if chosen else ()),
        *(each for column in needs.values() for each in column),
    )
    if not statement.variables_under(args).isdisjoint(tasks.starts):
        raise NoScheduleError
    lows, is_free = (
        np.array([graph.nodes[each].low for each in tasks.starts]),
        list(map(statement.is_variable, tasks.starts)),
    )
    origin = min(int(lows.min()), 0)
    hints = [
        declarer.hinted([each])[0] if free else low
        for each, free, low in zip(tasks.starts, is_free, lows, strict=True)
    ]
    shop = _Shop(
        release=lows - origin,
        is_pinned=~np.array(is_free),
        precedences=precedences,
        has_machines=bool(chosen),
        capacities=[graph.nodes[tasks.resources[each].args[-1]].low for each in needs],
        hints=None if None in hints else np.maximum(np.array(hints), lows) - origin,
        starts_of_model=declarer.starts,
    )
    schedule = graph.add("schedule", shop, args)
    statement.values["schedule",] = graph.entry(schedule, 0, 0, _NO_HORIZON)  # It has rules of its own.
    longest = [graph.nodes[each].high for each in tasks.durations]
    # Where no task waits, this spares most models the rules that their horizon would make.
    horizon = int(shop.release.max() + np.maximum(precedences[:, 2], 0).sum()) + sum(longest)
    horizon = horizon if statement.never_gains_by_raising(tasks.starts) else _NO_HORIZON
    for at in np.flatnonzero(is_free).tolist():
        start = graph.entry(
            schedule, at, int(shop.release[at]), max(horizon - longest[at], int(shop.release[at]) + 1)
        )
        replacements[tasks.starts[at]] = graph.linear([(1, start)], origin)
    statement.replace(replacements)
