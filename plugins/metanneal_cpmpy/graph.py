"""A model's scalar expressions. Each is stored once, is simplified as it is built, and is known by its number.

A node's arguments have lower numbers than itself. Booleans are also the numbers 0 and 1.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

Terms = Iterable[tuple[Any, int]]
"""Pairs of a weight and a node."""
COMPARISONS = frozenset({"<=", ">=", "==", "!="})
"""Each compares its first argument with `data`, plus its second if it has one."""
BOOLEANS = COMPARISONS | {"and", "or", "not", "different", "table", "circuit", "resource"}
FALSE, TRUE = range(2)
_FEWEST_TABULATED, _LONGEST_TABLE = 3, 100_000


class Node(NamedTuple):
    op: str
    data: Any
    args: tuple[int, ...]
    low: Any
    high: Any


class Graph:
    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.tables: list[np.ndarray] = []
        self._numbers: dict[Any, int] = {}
        self._table_numbers: dict[Any, int] = {}
        self._table_ranges: list[tuple[Any, Any]] = []
        self.constant(0), self.constant(1)

    def add(self, op: str, data: Any, args: tuple[int, ...] = (), low: Any = 0, high: Any = 1) -> int:
        number = self._numbers.setdefault((op, data, args), len(self.nodes))
        if number == len(self.nodes):
            self.nodes.append(Node(op, data, args, low, high))
        return number

    def _valued(self, op: str, data: Any, args: tuple[int, ...], low: Any, high: Any) -> int:
        return self.constant(low) if low == high else self.add(op, data, args, low, high)

    def constant(self, value: Any) -> int:
        return self.add("constant", value, (), value, value)

    def variable(self, name: str, low: int, high: int) -> int:
        return self._valued("variable", (name, low, high), (), low, high)

    def entry(self, array: int, position: int, low: int, high: int) -> int:
        """Of a node that stands for many numbers: a given array, a histogram or a schedule."""
        return self.add("entry", (position, low, high), (array,), low, high)

    def reachable(self, roots: Iterable[int]) -> list[int]:
        seen, nodes = set(roots), self.nodes
        waiting = list(seen)
        while waiting:
            for arg in nodes[waiting.pop()].args:
                if arg not in seen:
                    seen.add(arg)
                    waiting.append(arg)
        return sorted(seen)

    def rebuilt(self, node: Node, args: Sequence[int]) -> int:
        """The same operation on other arguments."""
        op, data = node.op, node.data
        if op == "sum":
            return self.linear(zip(data[1], args, strict=True), data[0])
        if op in COMPARISONS:
            return self.compare(op, zip((1, -1), args, strict=False), data)
        if op in ("and", "or", "min", "max"):
            return self.fold(op, args)
        if op == "lookup":
            return self.lookup(data, args)
        if op == "count":
            return self.count(self.nodes[args[0]].args, data, args[0])
        if op in ("not", "abs", "square", "multiply", "floor_divide", "remainder", "pick"):
            return getattr(self, "negation" if op == "not" else op)(*args)
        return self.add(op, data, tuple(args), node.low, node.high)

    # Sums

    def merged(self, terms: Terms, constant: Any = 0, is_deep: bool = False) -> tuple[dict[int, Any], Any]:
        """Each node's weight, and the constant. Short sums are opened, and with `is_deep` all."""
        weights, nodes, waiting = dict[int, Any](), self.nodes, list(terms)
        for weight, number in waiting:
            op, data, args, low, high = nodes[number]
            if low == high:
                constant += weight * low
            elif op == "sum" and (is_deep or len(args) <= 2):
                constant += weight * data[0]
                waiting += [(weight * each, arg) for each, arg in zip(data[1], args, strict=True)]
            elif op == "not" or (op in ("<=", ">=") and self.is_literal(number)):
                constant += weight * (op != ">=")
                waiting.append((weight if op == ">=" else -weight, args[0]))
            else:
                weights[number] = weights.get(number, 0) + weight
        if not all(weights.values()):
            weights = {number: weight for number, weight in weights.items() if weight}
        return weights, constant

    def is_literal(self, number: int) -> bool:
        """Whether it says that a number from 0 to 1 is 1, or is 0."""
        op, _, args, _, _ = self.nodes[number]
        return op in COMPARISONS and len(args) == 1 and self.nodes[args[0]][3:] == (0, 1)

    def linear(self, terms: Terms, constant: Any = 0) -> int:
        return self.sum_of(*self.merged(terms, constant))

    def sum_of(self, weights: dict[int, Any], constant: Any = 0) -> int:
        if len(weights) >= _FEWEST_TABULATED:
            weights, constant = self._with_tables(weights, constant)
        args, nodes, low, high = tuple(sorted(weights)), self.nodes, constant, constant
        if len(args) == 1 and not constant and weights[args[0]] == 1:
            return args[0]
        for arg, weight in weights.items():
            node = nodes[arg]
            low += weight * (node.low if weight > 0 else node.high)
            high += weight * (node.high if weight > 0 else node.low)
        return self._valued("sum", (constant, tuple(map(weights.get, args))), args, low, high)

    def _with_tables(self, weights: dict[int, Any], constant: Any) -> tuple[dict[int, Any], Any]:
        """Terms that each test one node for another value are one look-up."""
        tests, nodes = defaultdict(list), self.nodes
        for number in weights:
            if nodes[number].op == "==" and len(nodes[number].args) == 1:
                tests[nodes[number].args[0]].append(number)
        for subject, own in tests.items():
            if (
                len(own) >= _FEWEST_TABULATED
                and 0 <= nodes[subject].low < nodes[subject].high < _LONGEST_TABLE
            ):
                by_value = {nodes[each].data: weights.pop(each) for each in own}
                table = np.array([by_value.get(value, 0) for value in range(nodes[subject].high + 1)])
                looked_up = self.lookup(self.table(table), [subject])
                more, constant = self.merged([(weights.pop(looked_up, 0) + 1, looked_up)], constant)
                weights.update(more)
        return weights, constant

    def flattened(self, number: int) -> int:
        return self.sum_of(*self.merged([(1, number)], is_deep=True))

    def without_shift(self, number: int) -> tuple[int, int]:
        """A node and a constant that add up to this one."""
        op, data, args, _, _ = self.nodes[number]
        return (args[0], data[0]) if op == "sum" and data[1] == (1,) else (number, 0)

    def without_common_shift(self, numbers: Sequence[int]) -> tuple[list[int], int]:
        pairs = list(map(self.without_shift, numbers))
        shifts = {shift for number, shift in pairs if self.nodes[number].op != "constant"}
        shift = shifts.pop() if len(shifts) == 1 else 0
        return [self.linear([(1, each)], -shift) for each in numbers] if shift else list(numbers), shift

    # Conditions

    def compare(self, op: str, terms: Terms, limit: int = 0) -> int:
        """The sum of the terms against the limit."""
        weights, constant = self.merged(terms)
        limit, nodes = limit - constant, self.nodes
        if weights and max(weights.values()) < 0:
            op, limit = {"<=": ">=", ">=": "<="}.get(op, op), -limit
            weights = {number: -weight for number, weight in weights.items()}
        if (factor := math.gcd(*weights.values())) > 1:
            if op in ("==", "!=") and limit % factor:
                return int(op == "!=")
            limit = -(-limit // factor) if op == ">=" else limit // factor
            weights = {number: weight // factor for number, weight in weights.items()}
        if len(weights) == 2 and not sum(weights.values()):
            args = tuple(sorted(weights, key=weights.__getitem__, reverse=True))
            low, high = nodes[args[0]].low - nodes[args[1]].high, nodes[args[0]].high - nodes[args[1]].low
        else:
            args = (self.sum_of(weights),)
            low, high = nodes[args[0]][3:]
        if op == "<=" or op == ">=":
            if not (low <= limit < high if op == "<=" else low < limit <= high):
                return int((limit >= high) if op == "<=" else (limit <= low))
        elif not low <= limit <= high or low == high:
            return int((op == "==") == (low == limit))
        if len(args) == 1 and (low, high) == (0, 1):
            is_one = op == ">=" or (op != "<=" and (op == "==") == (limit == 1))
            if nodes[args[0]].op in BOOLEANS:
                return args[0] if is_one else self.negation(args[0])
            op, limit = (">=", 1) if is_one else ("<=", 0)
        return self.add(op, limit, args)

    def within(self, number: int, low: int, high: int) -> list[int]:
        return [self.compare(">=", [(1, number)], low), self.compare("<=", [(1, number)], high)]

    def truth(self, number: int) -> int:
        op, _, _, low, high = self.nodes[number]
        if op in BOOLEANS:
            return number
        return self.add(">=", 1, (number,)) if (low, high) == (0, 1) else self.compare(">=", [(1, number)], 1)

    def negation(self, number: int) -> int:
        op, data, args, low, _ = self.nodes[number := self.truth(number)]
        if op in COMPARISONS:
            opposite, step = {"<=": (">=", 1), ">=": ("<=", -1), "==": ("!=", 0), "!=": ("==", 0)}[op]
            return self.add(opposite, data + step, args)
        return 1 - low if op == "constant" else args[0] if op == "not" else self.add("not", None, (number,))

    def fold(self, op: str, args: Iterable[int]) -> int:
        """The "and", "or", "min" or "max" of any number of nodes."""
        nodes, is_least = self.nodes, op in ("and", "min")
        if op in ("and", "or"):
            parts = {part for arg in map(self.truth, args) for part in self.parts(op, arg)} - {int(is_least)}
            if len(parts) > 1 and int(not is_least) not in parts:
                return self.add(op, None, tuple(sorted(parts)))
            return min(parts, default=int(is_least))
        args, shift = self.without_common_shift(list(args))
        args = set(args)
        best = min if is_least else max
        low, high = best(nodes[arg].low for arg in args), best(nodes[arg].high for arg in args)
        if varying := {arg for arg in args if nodes[arg].op != "constant"}:
            reached = best(nodes[arg].high if is_least else nodes[arg].low for arg in varying)
            limit = high if is_least else low
            args = varying if reached == limit else varying | {self.constant(limit)}
        folded = args.pop() if len(args) == 1 else self._valued(op, None, tuple(sorted(args)), low, high)
        return self.linear([(1, folded)], shift) if shift else folded

    def parts(self, op: str, number: int) -> tuple[int, ...]:
        return self.nodes[number].args if self.nodes[number].op == op else (number,)

    def conjuncts(self, conditions: Iterable[int]) -> Iterator[int]:
        for number in conditions:
            if (
                self.nodes[number].op == "not"
                and (negated := self.nodes[self.nodes[number].args[0]]).op == "or"
            ):
                yield from self.conjuncts(map(self.negation, negated.args))
            elif self.nodes[number].op == "and":
                yield from self.conjuncts(self.nodes[number].args)
            elif number != TRUE:
                yield number

    # Other arithmetic

    def abs(self, number: int) -> int:
        low, high = self.nodes[number][3:]
        if low >= 0 or high <= 0:
            return self.linear([(1 if low >= 0 else -1, number)])
        return self.add("abs", None, (number,), 0, max(-low, high))

    def square(self, number: int) -> int:
        low, high = self.nodes[number][3:]
        least, most = max(low, -high, 0), max(-low, high)
        return number if (low, high) == (0, 1) else self._valued("square", None, (number,), least**2, most**2)

    def multiply(self, first: int, second: int) -> int:
        one, other = self.nodes[first], self.nodes[second]
        if first == second:
            return self.square(first)
        if one.low == one.high or other.low == other.high:
            return self.linear([(one.low, second) if one.low == one.high else (other.low, first)])
        for node, factor in (one, second), (other, first):
            if node.op == "sum" and len(node.args) == 1 and not node.data[0]:
                return self.linear([(node.data[1][0], self.multiply(node.args[0], factor))])
        if one[3:] == other[3:] == (0, 1):
            return self.fold("and", (first, second))
        ends = [a * b for a in one[3:] for b in other[3:]]
        return self.add("multiply", None, (first, second), min(ends), max(ends))

    def floor_divide(self, dividend: int, divisor: int) -> int:
        """As in NumPy, so 0 for a divisor of 0."""
        one, other = self.nodes[dividend], self.nodes[divisor]
        largest = max(-one.low, one.high)
        ends = [a // b for a in one[3:] for b in other[3:]] if other.low > 0 else [-largest, largest]
        return self._valued("floor_divide", None, (dividend, divisor), min(ends), max(ends))

    def remainder(self, dividend: int, divisor: int) -> int:
        one, other = self.nodes[dividend], self.nodes[divisor]
        if one.low == one.high and other.low == other.high:
            return self.constant(one.low % other.low if other.low else 0)
        return self._valued(
            "remainder", None, (dividend, divisor), min(other.low + 1, 0), max(other.high - 1, 0)
        )

    # Arrays. An index outside its array counts as the nearest end.

    def table(self, table: np.ndarray) -> int:
        table = np.ascontiguousarray(table, float if table.dtype.kind == "f" else np.int64)
        number = self._table_numbers.setdefault((table.shape, table.dtype, table.tobytes()), len(self.tables))
        if number == len(self.tables):
            self.tables.append(table)
            self._table_ranges.append((table.min().item(), table.max().item()) if table.size else (0, 0))
        return number

    def lookup(self, table: int, indices: Sequence[int]) -> int:
        """A constant or a shift in an index goes into the table, so that variables index it directly."""
        kept: list[int] = []
        for index in indices:
            raw, shift = self.without_shift(index)
            low, high = self.nodes[raw][3:]
            if low == high or (shift and 0 <= low < high < _LONGEST_TABLE):
                key = table, len(kept), low == high, shift, high
                if key not in self._table_numbers:
                    positions = shift + (high if low == high else np.arange(high + 1))
                    part = np.take(self.tables[table], positions, len(kept), mode="clip")
                    if not part.ndim:
                        return self.constant(part.item())
                    self._table_numbers[key] = self.table(part)
                table, index = self._table_numbers[key], raw
            kept += [index] * (low != high)
        return self._valued("lookup", table, tuple(kept), *self._table_ranges[table])

    def vector(self, items: Sequence[int]) -> int:
        nodes = [self.nodes[each] for each in items]
        return self.add("vector", None, tuple(items), min(n.low for n in nodes), max(n.high for n in nodes))

    def pick(self, vector: int, index: int) -> int:
        items, (low, high) = self.nodes[vector].args, self.nodes[index][3:]
        if low == high:
            return items[min(max(low, 0), len(items) - 1)]
        return self.add("pick", None, (vector, index), *self.nodes[vector][3:])

    def count(self, items: Sequence[int], value: int, histogram: int | None = None) -> int:
        """How many of the items have the value. All counts of one list share its histogram."""
        histogram = self.add("histogram", None, tuple(items)) if histogram is None else histogram
        return self.add("count", value, (histogram,), 0, len(items))
