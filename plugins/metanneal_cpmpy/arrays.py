"""Turns nodes into expressions of a `Model`. Those of one form become one array, so that there are few."""

import functools
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from metanneal_cpmpy.declaration import Declarer
from metanneal_cpmpy.graph import COMPARISONS, Node

_UFUNCS = {"<=": np.less_equal, ">=": np.greater_equal, "==": np.equal, "!=": np.not_equal, "not": np.invert}
_UFUNCS |= {name: getattr(np, name) for name in ("abs", "square", "multiply", "floor_divide", "remainder")}
_FOLDS = {"and": np.logical_and, "or": np.logical_or, "min": np.minimum, "max": np.maximum}
_LONGEST_FUSED = 3
_MOST_COMPARED = 2_000_000


class Arrays:
    """Every array is flat. A node that stands for many numbers has them side by side."""

    def __init__(self, declarer: Declarer, rules: Collection[int], cost: int, others: Iterable[int]) -> None:
        m, graph = declarer.m, declarer.graph
        self.m, self.graph, self.given = m, graph, declarer.given
        self.arrays: list[Any] = []
        self.plain: set[int] = set()
        """The forms that are variables, whose bounds the model knows as well as the graph does."""
        self.form_of, self.place_of = np.zeros((2, len(graph.nodes)), np.int64)
        forms: dict[Any, int] = {}
        members: list[list[Node]] = []
        form_of, place_of, nodes = dict[int, int](), dict[int, int](), graph.nodes
        numbers = graph.reachable([*rules, cost, *others, *declarer.entry_of.values()])
        for number in sorted(numbers, key=lambda each: nodes[each].op != "given"):
            node = nodes[declarer.entry_of.get(number, number)]
            if node.op == "entry":
                form_of[number], place_of[number] = form_of[node.args[0]], node.data[0]
                continue
            key = (
                node.op,
                number in rules,
                number == cost,
                *self._form(node, tuple(map(form_of.__getitem__, node.args))),
            )
            form = form_of[number] = forms.setdefault(key, len(forms))
            if form == len(members):
                members.append([])
            place_of[number] = len(members[form])
            members[form].append(node)
        self.form_of[list(form_of)], self.place_of[list(place_of)] = (
            list(form_of.values()),
            list(place_of.values()),
        )
        self._bins: dict[int, tuple[int, int]] = {}
        for key, own in zip(forms, members, strict=True):
            self.arrays.append(self._built(own))
            if key[1]:
                m.require(self.arrays[-1], name=f"{key[0]} {len(self.arrays)}")

    def _form(self, node: Node, forms: tuple[int, ...]) -> tuple[Any, ...]:
        op, count = node.op, len(forms)
        if op in ("given", "schedule", "table"):
            return node.data, frozenset(forms)
        if op == "lookup":
            return self.graph.tables[node.data].shape, forms
        if op in _FOLDS:
            return (
                (tuple(sorted(forms)),) if count <= _LONGEST_FUSED else (count.bit_length(), frozenset(forms))
            )
        if op == "sum" and count > 2:
            return (frozenset(forms),)
        return (count, frozenset(forms)) if op in ("different", "vector", "histogram") else (forms,)

    def of(self, numbers: Any) -> Any:
        """An expression in the shape of the numbers."""
        numbers = np.asarray(numbers)
        parts = self._by_form(numbers.ravel())
        if len(parts) > 1:
            order = np.argsort(np.concatenate(parts)).reshape(numbers.shape)
            return np.concatenate([self.of(numbers.ravel()[each]) for each in parts])[order]
        array, places = self.arrays[self.form_of[numbers.flat[0]]], self.place_of[numbers]
        return array if np.array_equal(places, np.arange(array.size)) else array[places]

    def whole(self, numbers: Any) -> Any:
        array = self.of(numbers)
        return array.astype(int) if array.dtype == bool else array

    def _by_form(self, numbers: np.ndarray) -> list[np.ndarray]:
        order = np.argsort(self.form_of[numbers], kind="stable")
        return np.split(order, np.flatnonzero(np.diff(self.form_of[numbers][order])) + 1)

    def _index(self, numbers: Any, low: int, high: int) -> Any:
        """Less `low`, and within bounds that the model can see."""
        array, nodes = self.whole(numbers), [self.graph.nodes[each] for each in np.unique(numbers)]
        is_plain = self.plain.issuperset(np.unique(self.form_of[numbers]).tolist())
        if not (is_plain and all(low <= each.low <= each.high <= high for each in nodes)):
            array = np.clip(array, low, high)
        return array - low if low else array

    def _built(self, members: list[Node]) -> Any:
        first, op = members[0], members[0].op
        data = [each.data for each in members]
        if op == "constant":
            return self.m.constant(np.array(data))
        if op == "given":
            array, is_variable = self.given[first.data]
            if is_variable:
                self.plain.add(len(self.arrays))
            return array if array.ndim == 1 else array.ravel()
        if op == "sum":
            return self._sums(members)
        if op in _FOLDS:
            return self._folds(op, members)
        args = np.array([each.args for each in members])
        if op in COMPARISONS:
            limits = np.array(data if len(set(data)) > 1 else data[0])
            if len(first.args) > 1:
                limits = self.whole(args[:, 1]) + limits if limits.any() else self.whole(args[:, 1])
            return _UFUNCS[op](self.whole(args[:, 0]), limits)
        if op in _UFUNCS:
            return _UFUNCS[op](*map(self.of if op == "not" else self.whole, args.T))
        if op == "schedule":
            return first.data.starts(self.m, self.whole, args[0])
        return getattr(self, f"_{op}")(args, data)

    def _sums(self, members: list[Node]) -> Any:
        args = np.array([arg for each in members for arg in each.args])
        weights = np.array([weight for each in members for weight in each.data[1]])
        constants, width = np.array([each.data[0] for each in members]), len(members[0].args)
        owners = np.repeat(np.arange(len(members)), [len(each.args) for each in members])
        parts = []
        for at in self._by_form(args) if width > 2 else np.arange(len(args)).reshape(-1, width).T:
            terms = self.whole(args[at]) if (weights[at] == 1).all() else self.whole(args[at]) * weights[at]
            if width > 2 and len(members) > 1:
                terms = np.bincount(self.m.constant(owners[at]), terms, len(members))
            elif width > 2:
                terms = terms.sum().reshape(1)
            parts.append(terms)
        return functools.reduce(np.add, parts + [constants] * bool(constants.any()))

    def _folds(self, op: str, members: list[Node]) -> Any:
        of, width = self.of if op in ("and", "or") else self.whole, max(len(each.args) for each in members)
        if width <= _LONGEST_FUSED:
            args = np.array([sorted(each.args, key=self.form_of.__getitem__) for each in members])
            return functools.reduce(_FOLDS[op], map(of, args.T))
        if len(members) == 1:
            return _FOLDS[op].reduce(of(members[0].args)).reshape(1)
        return _FOLDS[op].reduce(of([np.resize(each.args, width) for each in members]), axis=1)

    def _lookup(self, args: np.ndarray, data: list[int]) -> Any:
        numbers, which = np.unique(data, return_inverse=True)
        tables = np.stack([self.graph.tables[each] for each in numbers])
        indices = [
            self._index(each, 0, length - 1) for each, length in zip(args.T, tables.shape[1:], strict=True)
        ]
        return (
            self.m.constant(tables[0])[*indices]
            if len(tables) == 1
            else self.m.constant(tables)[which, *indices]
        )

    def _vector(self, args: np.ndarray, data: Any) -> Any:
        return self.whole(args)

    def _pick(self, args: np.ndarray, data: Any) -> Any:
        vectors = self.arrays[self.form_of[args[0, 0]]]
        return vectors[self.place_of[args[:, 0]], self._index(args[:, 1], 0, vectors.shape[1] - 1)]

    def _without_shift(self, args: np.ndarray) -> tuple[np.ndarray, int]:
        """The same for all, so that variables are read directly."""
        raw, shifts = np.array([self.graph.without_shift(each) for each in args.flat]).T
        return (raw.reshape(args.shape), int(shifts[0])) if (shifts == shifts[0]).all() else (args, 0)

    def _different(self, args: np.ndarray, data: Any) -> Any:
        return self.m.all_different(self.whole(self._without_shift(args)[0]))

    def _table(self, args: np.ndarray, data: list[int]) -> Any:
        columns = [self._without_shift(each) for each in args.T]
        rows = self.graph.tables[data[0]] - [shift for _, shift in columns]
        return self.m.in_table([self.whole(each) for each, _ in columns], rows)

    def _histogram(self, args: np.ndarray, data: Any) -> Any:
        """With a last bin that stays empty, for values that no item can take."""
        args, shift = self._without_shift(args)
        nodes = [self.graph.nodes[each] for each in np.unique(args)]
        low, high = min(each.low for each in nodes), max(each.high for each in nodes)
        bins, size = self._index(args, low, high), high - low + 2
        self._bins[len(self.arrays)] = low + shift, size
        if len(args) == 1:
            return np.bincount(bins.ravel(), minlength=size)
        if args.size * size <= _MOST_COMPARED:  # Moves can then trace a count back to its own items.
            return (bins[..., None] == np.arange(size)).sum(axis=1).ravel()
        return np.bincount((bins + size * np.arange(len(args))[:, None]).ravel(), minlength=len(args) * size)

    def _count(self, args: np.ndarray, data: list[int]) -> Any:
        form = int(self.form_of[args[0, 0]])
        low, size = self._bins[form]
        bins = np.array([each - low if 0 <= each - low < size else size - 1 for each in data])
        return self.arrays[form][self.place_of[args[:, 0]] * size + bins]
