"""A model's rules, its cost and the values of its variables, as nodes in which variables can be replaced."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import zip_longest
from typing import Any

from metanneal_cpmpy.graph import Graph

_LONGEST_CHAIN = 100
_SLOPES = {"<=": (-1, 1), ">=": (1, -1), "not": (-1,)}


class Statement:
    def __init__(self, graph: Graph, rules: Iterable[int], cost: int, values: Mapping[Any, int]) -> None:
        self.graph, self.cost, self.values = graph, cost, dict(values)
        self.rules = dict.fromkeys(graph.conjuncts(rules))
        """A set that keeps its order."""

    def with_op(self, *ops: str) -> list[int]:
        return [each for each in self.rules if self.graph.nodes[each].op in ops]

    def roots(self) -> list[int]:
        return [*self.rules, self.cost, *self.values.values()]

    def is_variable(self, number: int) -> bool:
        return self.graph.nodes[number].op == "variable"

    def variables_under(self, roots: Iterable[int]) -> set[int]:
        return set(filter(self.is_variable, self.graph.reachable(roots)))

    def row(self, rule: int, is_deep: bool = False) -> tuple[dict[int, int], int]:
        """A comparison or a clause as weights and a limit, which their sum must equal, differ from, or be at most."""
        op, limit, args, _, _ = self.graph.nodes[rule]
        if op == "or":
            weights, constant = self.graph.merged([(-1, each) for each in args])
            return weights, -1 - constant
        sign, left = -1 if op == ">=" else 1, self.graph.nodes[args[0]]
        if is_deep:
            weights, constant = self.graph.merged(zip((sign, -sign), args, strict=False), 0, True)
            return weights, sign * limit - constant
        if len(args) == 1 and left.op == "sum":
            return {each: sign * w for each, w in zip(left.args, left.data[1], strict=True)}, sign * (
                limit - left.data[0]
            )
        return dict(zip(args, (sign, -sign), strict=False)), sign * limit

    def bit_rows(self, op: str) -> Iterator[tuple[int, tuple[int, ...]]]:
        """The rules that compare a plain sum of bits with 1, each with those bits."""
        nodes = self.graph.nodes
        for rule in self.with_op(op):
            _, limit, args, _, _ = nodes[rule]
            total = nodes[args[0]]
            is_plain = (
                limit == len(args) == 1 and total.op == "sum" and {*total.data[1], total.data[0] + 1} == {1}
            )
            if is_plain and all(self.is_variable(each) and nodes[each][3:] == (0, 1) for each in total.args):
                yield rule, total.args

    def never_gains_by_raising(self, variables: Iterable[int]) -> bool:
        """Whether the cost never falls, and no broken rule comes to hold. In doubt it may."""
        nodes, roots = self.graph.nodes, [(self.cost, 1), *((each, -1) for each in self.rules)]
        seen, waiting = set(roots), list(roots)
        while waiting:
            number, sign = waiting.pop()
            op, data, args, _, _ = nodes[number]
            slopes = data[1] if op == "sum" else _SLOPES.get(op, ())[: len(args)]
            for arg, slope in zip_longest(args, slopes, fillvalue=int(op in ("min", "max", "and", "or"))):
                if (effect := (arg, sign * ((slope > 0) - (slope < 0)))) not in seen:
                    seen.add(effect)
                    waiting.append(effect)
        return not any((each, sign) in seen for each in variables for sign in (-1, 0))

    def replace(
        self, replacements: dict[int, int], kept_by: Mapping[int, Iterable[int]] | None = None
    ) -> None:
        """Put nodes in the place of variables, whose bounds become rules. `kept_by` has the rules that each makes true.

        A replacement may read other replaced variables. Where that would close a cycle, the variable stays.
        """
        if not replacements:
            return
        graph, new = self.graph, dict[int, int]()
        for variable in list(replacements):
            self._resolve(variable, replacements, new)
        for rule in (rule for each in replacements for rule in (kept_by or {}).get(each, ())):
            self.rules.pop(rule, None)
        for number in graph.reachable(self.roots()):
            if number not in new:
                new[number] = self._with_new_args(number, new)
        bounds = [rule for each in replacements for rule in graph.within(new[each], *graph.nodes[each][3:])]
        self.rules = dict.fromkeys(
            graph.conjuncts([*(graph.truth(new[each]) for each in self.rules), *bounds])
        )
        self.cost, self.values = new[self.cost], {name: new[each] for name, each in self.values.items()}

    def _with_new_args(self, number: int, new: Mapping[int, int]) -> int:
        node = self.graph.nodes[number]
        args = tuple(map(new.__getitem__, node.args))
        return number if args == node.args else self.graph.rebuilt(node, args)

    def _value_of(self, variable: int, replacements: Mapping[int, int], new: Mapping[int, int]) -> int:
        """A chain of sums, such as stocks, is written out, so that all its links have one form."""
        nodes, value = self.graph.nodes, new[replacements[variable]]
        links = [nodes[new[each]] for each in nodes[replacements[variable]].args if each in replacements]
        is_short = 0 < sum(len(each.args) for each in links) <= _LONGEST_CHAIN
        return self.graph.flattened(value) if is_short and nodes[value].op == "sum" else value

    def _resolve(self, root: int, replacements: dict[int, int], new: dict[int, int]) -> None:
        """Depth first, and not by recursion, since definitions can form long chains."""

        def below(number: int) -> Iterator[int]:
            return iter([replacements[number]] if number in replacements else self.graph.nodes[number].args)

        path = {} if root in new else {root: below(root)}
        while path:
            number = next(reversed(path))
            arg = next((each for each in path[number] if each not in new), None)
            if arg is None:
                del path[number]
                is_replaced = number in replacements
                new[number] = (
                    self._value_of(number, replacements, new)
                    if is_replaced
                    else self._with_new_args(number, new)
                )
            elif arg not in path:
                path[arg] = below(arg)
            else:
                while number not in replacements:
                    del path[number]
                    number = next(reversed(path))
                del replacements[number]
                path[number] = iter(())
