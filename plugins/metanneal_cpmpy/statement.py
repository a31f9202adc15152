"""A model's rules, its cost and the values of its variables, as nodes in which variables can be replaced."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from metanneal_cpmpy.graph import Graph


class Statement:
    def __init__(self, graph: Graph, rules: Iterable[int], cost: int, values: Mapping[Any, int]) -> None:
        self.graph, self.cost, self.values = graph, cost, dict(values)
        self.rules = dict.fromkeys(graph.conjuncts(rules))
        """A set that keeps its order."""

    def with_op(self, *ops: str) -> list[int]:
        return [each for each in self.rules if self.graph.nodes[each].op in ops]

    def is_variable(self, number: int) -> bool:
        return self.graph.nodes[number].op == "variable"

    def variables_under(self, roots: Iterable[int]) -> set[int]:
        return set(filter(self.is_variable, self.graph.reachable(roots)))

    def row(self, rule: int, is_deep: bool = False) -> tuple[dict[int, int], int]:
        """A comparison or a clause as weights and a limit, which their sum must equal, differ from, or be at most."""
        op, limit, args, _, _ = self.graph.nodes[rule]
        if op == "or":
            terms, limit = [(-1, each) for each in args], -1
        else:
            sign, left = -1 if op == ">=" else 1, self.graph.nodes[args[0]]
            pairs = zip(left.data[1], left.args, strict=True) if left.op == "sum" and not left.data[0] else [(1, args[0])]
            terms = [(sign * weight, each) for weight, each in (*pairs, *((-1, each) for each in args[1:]))]
            limit *= sign
        weights, constant = self.graph.merged(terms, 0, is_deep)
        return weights, limit - constant

    def bit_rows(self, op: str) -> Iterator[tuple[int, tuple[int, ...]]]:
        """The rules that compare a plain sum of bits with 1, each with those bits."""
        nodes = self.graph.nodes
        for rule in self.with_op(op):
            _, limit, args, _, _ = nodes[rule]
            total = nodes[args[0]]
            is_plain = limit == len(args) == 1 and total.op == "sum" and {*total.data[1], total.data[0] + 1} == {1}
            if is_plain and all(self.is_variable(each) and nodes[each][3:] == (0, 1) for each in total.args):
                yield rule, total.args

    def replace(self, replacements: dict[int, int], kept_by: Mapping[int, Iterable[int]] | None = None) -> None:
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
        for number in graph.reachable([*self.rules, self.cost, *self.values.values()]):
            if number not in new:
                new[number] = self._with_new_args(number, new)
        bounds = [rule for each in replacements for rule in graph.within(new[each], *graph.nodes[each][3:])]
        self.rules = dict.fromkeys(graph.conjuncts([*(graph.truth(new[each]) for each in self.rules), *bounds]))
        self.cost, self.values = new[self.cost], {name: new[each] for name, each in self.values.items()}

    def _with_new_args(self, number: int, new: Mapping[int, int]) -> int:
        node = self.graph.nodes[number]
        args = tuple(map(new.__getitem__, node.args))
        return number if args == node.args else self.graph.rebuilt(node, args)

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
                new[number] = new[replacements[number]] if number in replacements else self._with_new_args(number, new)
            elif arg not in path:
                path[arg] = below(arg)
            else:
                while number not in replacements:
                    del path[number]
                    number = next(reversed(path))
                del replacements[number]
                path[number] = iter(())
