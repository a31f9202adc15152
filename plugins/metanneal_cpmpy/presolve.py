"""Removes the variables that are no decisions: those that are fixed, defined by an equality, or only slack."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from metanneal_cpmpy.graph import FALSE
from metanneal_cpmpy.statement import Statement


def narrow_bounds(statement: Statement) -> None:
    """By the rules on one variable."""
    graph, bounds = statement.graph, dict[int, tuple[int, int]]()
    for rule in statement.with_op("<=", ">=", "=="):
        op, limit, (variable, *others), _, _ = graph.nodes[rule]
        if not others and statement.is_variable(variable):
            low, high = bounds.get(variable, graph.nodes[variable][3:])
            bounds[variable] = (
                low if op == "<=" else max(low, limit),
                high if op == ">=" else min(high, limit),
            )
    if any(low > high for low, high in bounds.values()):
        statement.rules[FALSE] = None
    else:
        statement.replace(
            {each: graph.variable(graph.nodes[each].data[0], *ends) for each, ends in bounds.items()}
        )


def substitute_definitions(statement: Statement, written: Mapping[int, Sequence[int]]) -> None:
    """`written` has, for some equalities, the variables that stood alone on a side."""
    graph, equalities = statement.graph, statement.with_op("==")
    if not equalities:
        return
    rows = {rule: statement.row(rule) for rule in equalities}
    inner = (each for weights, _ in rows.values() for each in weights if not statement.is_variable(each))
    elsewhere = statement.variables_under([*(statement.rules.keys() - rows.keys()), *inner])
    searched = {each for rule in statement.with_op("circuit") for each in graph.nodes[rule].args}
    for node in (graph.nodes[rule] for rule in statement.with_op("resource")):
        searched.update(node.args[: len(node.args) // 4])
    definitions, kept_by = {}, {}
    for rule in sorted(rows, key=lambda each: each not in written):
        weights, limit = rows[rule]
        # A stock or a slack occurs only in equalities. More than two are decisions, and a move keeps the equality.
        own = [
            each
            for each in sorted(weights, reverse=True)
            if statement.is_variable(each) and each not in elsewhere
            if graph.nodes[each].high - graph.nodes[each].low > 1
        ]
        for variable in (*written.get(rule, ()), *(own if len(own) <= 2 else ())):
            if (
                abs(sign := weights.get(variable, 0)) == 1
                and variable not in definitions
                and variable not in searched
            ):
                rest = [(-sign * weight, each) for each, weight in weights.items() if each != variable]
                definitions[variable], kept_by[variable] = graph.linear(rest, sign * limit), [rule]
                break
    statement.replace(definitions, kept_by)


def substitute_slacks(statement: Statement) -> None:
    """A variable that is wanted low, and that only inequalities of its own push up, is the least that they allow.

    The same holds the other way round. Some best solution remains, though not all.
    """
    graph = statement.graph
    costs = graph.merged([(1, statement.cost)], is_deep=True)[0]
    rows = {rule: statement.row(rule) for rule in statement.with_op("<=", ">=", "or")}
    inner = {each for weights in (costs, *(each for each, _ in rows.values())) for each in weights}
    variables = set(filter(statement.is_variable, inner))
    variables -= statement.variables_under([*(statement.rules.keys() - rows.keys()), *(inner - variables)])
    pushed_by, pushed, costly = defaultdict(list), Counter[int](), Counter[int]()
    for rule, (weights, _) in rows.items():
        for each in variables.intersection(weights):
            if (weights[each] < 0) == (costs.get(each, 0) >= 0):
                pushed_by[each].append(rule)
                pushed[rule] += 1
                costly[rule] += each in costs
    definitions, kept_by = {}, {}
    for variable, rules in pushed_by.items():
        if all((costly if variable in costs else pushed)[rule] == 1 for rule in rules):
            sign = -1 if costs.get(variable, 0) < 0 else 1
            definitions[variable] = _least(statement, variable, sign, (rows[rule] for rule in rules))
            kept_by[variable] = rules
            farthest = graph.nodes[variable].high if sign > 0 else graph.nodes[variable].low
            for weights, limit in (rows[rule] for rule in rules):
                rest = [(weight, each) for each, weight in weights.items() if each != variable]
                statement.rules[graph.compare("<=", rest, limit - weights[variable] * farthest)] = None
    statement.replace(definitions, kept_by)


def _least(statement: Statement, variable: int, sign: int, rows: Iterable[tuple[dict[int, int], int]]) -> int:
    """The value at which `sign` times the variable is as low as the rows allow."""
    graph = statement.graph
    low, high = sorted(sign * each for each in graph.nodes[variable][3:])
    floors = []
    for weights, limit in rows:
        factor, rest = abs(weights[variable]), [(w, each) for each, w in weights.items() if each != variable]
        if high - low == 1:
            floors.append(graph.compare(">=", rest, limit + factor * low + 1))
        else:
            excess = graph.linear(rest, factor - 1 - limit)
            floors.append(excess if factor == 1 else graph.floor_divide(excess, graph.constant(factor)))
    if high - low == 1:
        return graph.linear([(sign, graph.fold("or", floors))], sign * low)
    return graph.linear([(sign, graph.fold("max", [graph.constant(low), *floors]))])
