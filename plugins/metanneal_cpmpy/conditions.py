"""CPMpy's logic, and its global constraints that are taken whole. Each gives a node, or None to be decomposed."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from metanneal_cpmpy.functions import counts_of, values_of
from metanneal_cpmpy.graph import TRUE, Graph

if TYPE_CHECKING:
    from metanneal_cpmpy.reading import Reader

RESOURCES = frozenset({"no_overlap", "no_overlap_optional", "cumulative", "cumulative_optional"})


def _implication(reader: "Reader", expression: Any) -> int:
    premise, conclusion = map(reader.node, expression.args)
    return reader.graph.fold("or", [reader.graph.negation(premise), conclusion])


def _xor(reader: "Reader", expression: Any) -> int:
    graph = reader.graph
    total = graph.linear((1, each) for each in reader.nodes(expression.args))
    return graph.compare(
        "==", [(1, graph.remainder(total, graph.constant(2)) if len(expression.args) > 2 else total)], 1
    )


def _different(graph: Graph, items: Sequence[int]) -> int:
    if len(items) <= 2:
        return graph.compare("!=", zip((1, -1), items, strict=True)) if len(items) == 2 else TRUE
    return graph.add("different", None, tuple(items))


def _different_except(reader: "Reader", expression: Any) -> int | None:
    graph, items, ignored = reader.graph, reader.nodes(expression.args[0]), reader.nodes(expression.args[1])
    if (values := values_of(graph, items)) is None or any(
        graph.nodes[each].op != "constant" for each in ignored
    ):
        return None
    counts = counts_of(graph, items, [each for each in values if graph.constant(each) not in ignored])
    return graph.fold("and", [graph.compare("<=", [(1, each)], 1) for each in counts])


def _cardinality(reader: "Reader", expression: Any) -> int:
    graph, (listed, values, wanted) = reader.graph, expression.args
    items, values = reader.nodes(listed), list(map(int, values))
    pairs = zip(counts_of(graph, items, values), reader.nodes(wanted), strict=True)
    rules = [graph.compare("==", [(1, count), (-1, each)]) for count, each in pairs]
    for rule, each in zip(rules, wanted, strict=True):
        reader.note_definition(rule, each)
    return graph.fold("and", rules + [_in_rows(graph, [item], values) for item in items * expression.closed])


def _in_rows(graph: Graph, items: Sequence[int], rows: Any) -> int:
    if not len(rows) or not len(items):
        return int(len(rows) > 0)
    return graph.add("table", graph.table(np.reshape(rows, (-1, len(items))).astype(np.int64)), tuple(items))


def _table(reader: "Reader", expression: Any) -> int:
    is_listed = _in_rows(reader.graph, reader.nodes(expression.args[0]), expression.args[1])
    return reader.graph.negation(is_listed) if expression.name == "negative_table" else is_listed


def decomposed_circuit(graph: Graph, successors: Sequence[int]) -> int:
    """The walk from 0 meets every node, and only then returns."""
    vector, walk = graph.vector(successors), [successors[0]]
    for _ in successors[1:]:
        walk.append(graph.pick(vector, walk[-1]))
    ranges = [rule for each in successors for rule in graph.within(each, 0, len(successors) - 1)]
    returns = graph.compare("==", [(1, walk[-1])])
    return graph.fold("and", [*ranges, returns, _different(graph, walk), _different(graph, successors)])


def _inverse(reader: "Reader", expression: Any) -> int:
    graph, (forward, backward) = reader.graph, map(reader.nodes, expression.args)
    if not forward:
        return TRUE
    vector, ranges = (
        graph.vector(backward),
        [r for each in forward for r in graph.within(each, 0, len(forward) - 1)],
    )
    returns = [graph.compare("==", [(1, graph.pick(vector, each))], at) for at, each in enumerate(forward)]
    return graph.fold("and", [*ranges, *returns, _different(graph, forward)])


def _lexicographic(reader: "Reader", expression: Any) -> int:
    graph, rest = reader.graph, int(expression.name == "lex_lesseq")
    for pair in reversed(list(zip(*map(reader.nodes, expression.args), strict=True))):
        rest = graph.compare("<=", zip((1, -1, -1), (*pair, rest), strict=True), -1)
    return rest


def _automaton(
    reader: "Reader", inputs: Any, moves: Mapping[tuple[Any, int], Any], start: Any, accepting: Any
) -> int | None:
    """Each input without a transition breaks a rule of its own, and the walk goes on as that input usually does."""
    graph, items = reader.graph, reader.nodes(inputs)
    if (values := values_of(graph, items)) is None:
        return None
    states = {
        each: at for at, each in enumerate(dict.fromkeys([start, *(s for s, _ in moves), *moves.values()]))
    }
    following = np.full((len(states), len(values)), -1)
    for (state, value), target in moves.items():
        if value in values:
            following[states[state], value - values.start] = states[target]
    usual = [np.bincount(column[column >= 0], minlength=1).argmax() for column in following.T]
    exists, targets = graph.table(following >= 0), graph.table(np.where(following < 0, usual, following))
    state, rules = graph.constant(0), []
    for item in items:
        indices = state, graph.linear([(1, item)], -values.start)
        rules.append(graph.lookup(exists, indices))
        state = graph.lookup(targets, indices)
    is_accepting = np.array([accepting is None or each in accepting for each in states])
    return graph.fold("and", [*rules, graph.lookup(graph.table(is_accepting), [state])])


def _regular(reader: "Reader", expression: Any) -> int | None:
    inputs, transitions, start, accepting = expression.args
    return _automaton(
        reader, inputs, {(state, value): to for state, value, to in transitions}, start, accepting
    )


def _diagram(reader: "Reader", expression: Any) -> int | None:
    moves = {(state, value): to for state, arcs in expression.mapping.items() for value, to in arcs.items()}
    return _automaton(reader, expression.args[0], moves, expression.root_node, None)


def add_resource(reader: "Reader", expression: Any) -> int:
    """Require a `NoOverlap` or a `Cumulative`, and return the rule that is about its overlaps alone.

    That has the starts, durations, needs and presences, and then the capacity.
    """
    graph, args, is_machine = reader.graph, list(expression.args), expression.name.startswith("no_overlap")
    ones = [1] * len(args[0])
    present = args.pop() if expression.name.endswith("optional") else ones
    capacity, needs = (1, ones) if is_machine else (args.pop(), args.pop())
    columns = list(map(reader.nodes, (args[0], args[1], needs, present)))
    for at, (start, duration, need, is_present) in enumerate(zip(*columns, strict=True)):
        rules = [graph.compare(">=", [(1, each)]) for each in (duration, need)]
        if len(args) > 2:
            end = reader.node(args[2][at])
            rules.append(graph.compare("==", [(1, start), (1, duration), (-1, end)]))
            reader.note_definition(rules[-1], args[2][at])
        reader.rules += [graph.fold("or", [graph.negation(is_present), each]) for each in rules]
        if len(args) > 2:
            reader.modes.append((start, duration, end, is_present, reader.rules[-1]))
    reader.rules.append(
        graph.add("resource", is_machine, (*itertools.chain(*columns), reader.node(capacity)))
    )
    return reader.rules[-1]


BY_NAME: dict[str, Callable[["Reader", Any], int | None]] = {
    "and": lambda reader, expression: reader.graph.fold("and", map(reader.node, expression.args)),
    "or": lambda reader, expression: reader.graph.fold("or", map(reader.node, expression.args)),
    "not": lambda reader, expression: reader.graph.negation(reader.node(expression.args[0])),
    "->": _implication,
    "xor": _xor,
    "alldifferent": lambda reader, expression: _different(reader.graph, reader.nodes(expression.args)),
    "alldifferent_except_n": _different_except,
    "alldifferent_except_0": _different_except,
    "gcc": _cardinality,
    "table": _table,
    "negative_table": _table,
    "indomain": _table,
    "circuit": lambda reader, expression: reader.graph.add(
        "circuit", None, tuple(reader.nodes(expression.args))
    ),
    "inverse": _inverse,
    "lex_less": _lexicographic,
    "lex_lesseq": _lexicographic,
    "regular": _regular,
    "mdd": _diagram,
}
