"""Declares the variables of a `Model`, and puts their elements in the place of CPMpy's."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from metanneal_cpmpy.conditions import decomposed_circuit
from metanneal_cpmpy.statement import Statement
from metanneal_modeling import Model

_FEWEST_STOPS = 8
"""A shorter circuit is decomposed, which lets HiGHS prove things."""
_MOST_OPTIONS = 2000
_MATCHING = frozenset({"==", "!=", "lookup", "histogram", "different", "table"})
Label = tuple[str | None, tuple[int, ...]]
"""The name of a variable's array, if it has one, and its index there."""


def _label(name: str) -> Label:
    if match := re.fullmatch(r"(.*)\[(\d{1,9}(?:,\d{1,9})*)\]", name, re.DOTALL):
        return match[1], tuple(map(int, match[2].split(",")))
    return None, tuple(map(int, re.findall(r"\d{1,9}", name)))


def _shape(indices: Sequence[tuple[int, ...]]) -> tuple[int, ...]:
    """Of the grid that the indices fill, or else of a vector."""
    shape = tuple(len(set(each)) for each in zip(*indices, strict=False))
    is_grid = np.prod(shape) == len(indices) == len(set(indices)) and len(set(map(len, indices))) == 1
    return shape if is_grid and shape else (len(indices),)


class Declarer:
    def __init__(self, statement: Statement, hints: Mapping[str, int]) -> None:
        self.statement, self.graph, self.hints, self.m = statement, statement.graph, hints, Model()
        self.given: list[tuple[Any, bool]] = []
        """Each array that nodes read, and whether it is a variable."""
        self.starts: list[tuple[Any, Any]] = []
        """Variables of the model, each with its hinted value."""
        self.entry_of: dict[int, int] = {}
        """For the variables that need no replacing, since they are an entry as it is."""

    def entries(self, array: Any, low: Any, high: Any, is_variable: bool = True) -> list[int]:
        number = self.graph.add("given", len(self.given))
        self.given.append((array, is_variable))
        bounds = zip(*(np.broadcast_to(each, array.size).tolist() for each in (low, high)), strict=True)
        return [self.graph.entry(number, at, *each) for at, each in enumerate(bounds)]

    def hinted(self, variables: Sequence[int]) -> list[int | None]:
        return [self.hints.get(self.graph.nodes[each].data[0]) for each in variables]

    def label(self, variable: int) -> Label:
        return _label(self.graph.nodes[variable].data[0])

    def choose(
        self, rows: Sequence[Mapping[int, int | None]], shape: tuple[int, ...]
    ) -> tuple[list[int], dict[int, int]]:
        """Each row has options, with the bit that stands for each or None. Return the choices, and the bits' nodes."""
        allowed = np.zeros((len(rows), max(map(max, rows)) + 1), bool)
        for line, row in zip(allowed, rows, strict=True):
            line[list(row)] = True
        count = allowed.shape[1]
        choices = self.m.choices(shape, count, None if allowed.all() else allowed.reshape(*shape, count))
        entries, bits, start = self.entries(choices, 0, count - 1), dict[int, int](), []
        for entry, row in zip(entries, rows, strict=True):
            own = {option: bit for option, bit in row.items() if bit is not None}
            bits |= {bit: self.graph.compare("==", [(1, entry)], option) for option, bit in own.items()}
            start.append(
                next(
                    (o for o, hint in zip(own, self.hinted(list(own.values())), strict=True) if hint),
                    min(row),
                )
            )
        if any(each is not None for each in self.hinted(list(bits))):
            self.starts.append((choices, np.reshape(start, shape)))
        return entries, bits

    def declare_tours(self) -> None:
        graph, statement = self.graph, self.statement
        for rule in statement.with_op("circuit"):
            successors, stops = graph.nodes[rule].args, np.arange(len(graph.nodes[rule].args))
            if (
                rule in statement.rules
                and len(set(filter(statement.is_variable, successors))) == len(stops) >= _FEWEST_STOPS
            ):
                del statement.rules[rule]
                tour = self.m.lists(stops[1:], 1)
                place: Any = np.clip(tour.position + 1, 0, stops[-1])
                following = np.bincount(place, stops, len(stops))[(place + 1) % len(stops)]
                self._take_legs(tour, successors)
                statement.replace(
                    dict(zip(successors, self.entries(following, 0, stops[-1], False), strict=True))
                )
                hints, walk = dict(enumerate(self.hinted(successors))), [0]
                for _ in stops[1:]:
                    walk.append(hints.get(walk[-1]) or 0)
                if sorted(walk) == stops.tolist():
                    self.starts.append((tour, [walk[1:]]))
        while circuits := [
            each for each in graph.reachable(statement.roots()) if graph.nodes[each].op == "circuit"
        ]:
            statement.replace({circuits[0]: decomposed_circuit(graph, graph.nodes[circuits[0]].args)})

    def _take_legs(self, tour: Any, successors: Sequence[int]) -> None:
        """The cost's look-ups by one successor become the tour's length, which guides its moves."""
        graph, stop_of = self.graph, {each: at for at, each in enumerate(successors)}
        weights, constant = graph.merged([(1, self.statement.cost)], is_deep=True)
        legs = [
            each for each in weights if graph.nodes[each].op == "lookup" and len(graph.nodes[each].args) == 1
        ]
        distances: list[Any] = [np.zeros(len(successors), int)] * len(successors)
        for leg in (each for each in legs if graph.nodes[each].args[0] in stop_of):
            stop, table = stop_of[graph.nodes[leg].args[0]], graph.tables[graph.nodes[leg].data]
            distances[stop] = distances[stop] + weights.pop(leg) * table.take(
                range(len(successors)), mode="clip"
            )
        least = np.min(distances, axis=1, keepdims=True)
        if (table := np.array(distances) - least).any():
            (length,) = self.entries(tour.length(table, depot=0), 0, table.max(axis=1).sum(), False)
            weights[length] = 1
        self.statement.cost = graph.sum_of(weights, constant + least.sum().item())

    def declare_one_hot_rows(self) -> None:
        """Bits of which exactly one, or at most one, is set. The latter have "none" as option 0."""
        statement, groups, taken = self.statement, defaultdict(list), set[int]()
        for op, fewest in ("==", 2), ("<=", 3):
            for rule, bits in list(statement.bit_rows(op)):
                if len(bits) >= fewest and taken.isdisjoint(bits):
                    taken.update(bits)
                    del statement.rules[rule]
                    labels = sorted(((self.label(each), each) for each in bits), key=lambda each: each[0][1])
                    (name, first), (_, last) = labels[0][0], labels[-1][0]
                    index = tuple(a for a, b in zip(first, last, strict=False) if a == b) if name else first
                    row = dict(enumerate([None] * (op == "<=") + [bit for _, bit in labels]))
                    groups[name, op].append((index, row))
        replacements = dict[int, int]()
        for members in groups.values():
            indices, rows = zip(*sorted(members, key=lambda each: each[0]), strict=True)
            replacements |= self.choose(rows, _shape(indices))[1]
        statement.replace(replacements)

    def declare_orderings(self) -> None:
        graph, statement, by_size, taken = self.graph, self.statement, defaultdict(list), set[int]()
        rules = sorted(statement.with_op("different"), key=lambda each: -len(graph.nodes[each].args))
        ordered = self._ordered_variables() if rules else set()
        for rule in rules:
            args = graph.nodes[rule].args
            free, used = (
                list(filter(statement.is_variable, args)),
                {graph.nodes[a].low for a in args if graph.nodes[a].op == "constant"},
            )
            if len(free) < 2 or len(set(free) - taken) + len(used) < len(args):
                continue
            low, high = graph.nodes[graph.vector(free)][3:]
            most = _MOST_OPTIONS if ordered.isdisjoint(free) else 0
            values = [
                each for each in range(low, min(high + 1, low + 2 * len(args) + most)) if each not in used
            ]
            if len(values) >= len(free) and high - low < 2 * len(args) + most:
                taken.update(free)
                del statement.rules[rule]
                by_size[len(values), len(free)].append((free, values))
        replacements = {}
        for (size, count), members in by_size.items():
            arrays = [
                self.m.permutation(size) if size == count else self.m.subset(size, count) for _ in members
            ]
            # Each further array multiplies the forms of what reads several.
            parts: Any = arrays if len(arrays) <= 2 else [np.concatenate(arrays)]
            entries = iter([each for part in parts for each in self.entries(part, 0, size - 1)])
            for array, (free, values) in zip(arrays, members, strict=True):
                is_range, hints = values[-1] - values[0] < size, self.hinted(free)
                table = graph.table(np.array(values))
                for each in free:
                    entry = next(entries)
                    replacements[each] = (
                        graph.linear([(1, entry)], values[0]) if is_range else graph.lookup(table, [entry])
                    )
                if len(set(hints).intersection(values)) == count:
                    self.starts.append((array, np.searchsorted(values, np.array(hints))))
        statement.replace(replacements)

    def _ordered_variables(self) -> set[int]:
        """Those whose size matters. The others are only matched, counted or used as an index."""
        graph, nodes, ordered = self.graph, self.graph.nodes, set[int]()
        highest = graph.without_shift(self.statement.cost)[0]
        for number in graph.reachable([*self.statement.rules, self.statement.cost]):
            op, data, args, _, _ = nodes[number]
            is_matching = op in _MATCHING and not (op in ("==", "!=") and len(args) > 1 and data)
            is_shift = graph.without_shift(number)[0] != number
            if not (is_matching or is_shift or (number == highest and op == "max")):
                ordered.update(graph.without_shift(each)[0] for each in args[: 1 if op == "pick" else None])
        return ordered | {highest}

    def declare_the_rest(self) -> None:
        graph, statement, groups = self.graph, self.statement, defaultdict(list)
        for each in statement.variables_under(statement.roots()):
            name, index = self.label(each)
            low, high = graph.nodes[each][3:]
            groups[name or (low, high)].append((index, each))
        ordered, excluded, replacements = self._ordered_variables(), self._exclusions(), {}
        for members in sorted(map(sorted, groups.values()), key=lambda each: each[0][1]):
            indices, variables = zip(*members, strict=True)
            shape, (lows, highs) = _shape(indices), np.array([graph.nodes[each][3:] for each in variables]).T
            shifts, values, allowed = lows, None, None
            if (highs - lows == 1).all():
                array = self.m.bits(shape)
            elif ordered.isdisjoint(variables) and highs.max() - lows.min() < _MOST_OPTIONS:
                shifts, values = np.full(len(lows), lows.min()), np.arange(lows.min(), highs.max() + 1)
                allowed = self._allowed(variables, values, excluded)
                array = self.m.choices(
                    shape, len(values), None if allowed.all() else allowed.reshape(*shape, -1)
                )
            else:
                shifts, array = 0 * lows, self.m.integers(shape, lows.reshape(shape), highs.reshape(shape))
            ends = (lows - shifts, highs - shifts) if values is None else (0, len(values) - 1)
            for each, entry, shift in zip(
                variables, self.entries(array, *ends), shifts.tolist(), strict=True
            ):
                if shift or graph.nodes[entry][3:] != graph.nodes[each][3:]:
                    replacements[each] = graph.linear([(1, entry)], shift)
                else:
                    self.entry_of[each] = entry
            hints = self.hinted(variables)
            if any(each is not None for each in hints):
                start = (
                    np.clip(
                        [low if h is None else h for h, low in zip(hints, lows, strict=True)], lows, highs
                    )
                    - shifts
                )
                if allowed is not None:
                    start = np.where(allowed[np.arange(len(start)), start], start, allowed.argmax(axis=1))
                self.starts.append((array, start.reshape(shape)))
        statement.replace(replacements)

    def _exclusions(self) -> dict[int, list[int]]:
        """For some variables, the rules that exclude values of them alone."""
        found = defaultdict[int, list[int]](list)
        for rule in self.statement.with_op("!=", "table"):
            if len(args := self.graph.nodes[rule].args) == 1:
                found[args[0]].append(rule)
        return found

    def _allowed(
        self, variables: Sequence[int], values: np.ndarray, excluded: Mapping[int, list[int]]
    ) -> np.ndarray:
        allowed = np.zeros((len(variables), len(values)), bool)
        for line, variable in zip(allowed, variables, strict=True):
            line[:] = (self.graph.nodes[variable].low <= values) & (values <= self.graph.nodes[variable].high)
            for rule in excluded.get(variable, ()):
                op, data, *_ = self.graph.nodes[rule]
                holds = values != data if op == "!=" else np.isin(values, self.graph.tables[data])
                if (line & holds).any():
                    line &= holds
                    del self.statement.rules[rule]
        return allowed
