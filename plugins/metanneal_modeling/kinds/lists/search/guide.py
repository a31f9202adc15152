"""What the moves on lists learn from a model: distances, prices, capacities, limits and who may serve what.

It only guides proposals. The model's own cost judges each, so a rule that is not recognised here still holds.
"""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from metanneal_modeling.analysis.single_elements import forbidden_options, option_costs
from metanneal_modeling.analysis.structure import HIGH, compared_elements, limits_on, slopes_of
from metanneal_modeling.analysis.tolerances import ROUNDING
from metanneal_modeling.expressions.conditions import Condition
from metanneal_modeling.expressions.nodes import Node, below_views, in_order
from metanneal_modeling.expressions.tables import with_read_only_arrays
from metanneal_modeling.kinds.lists.numbered import NumberedLists
from metanneal_modeling.kinds.lists.operations.legs import Places
from metanneal_modeling.kinds.lists.search.known_rules import KnownRules, known_rules
from metanneal_modeling.kinds.lists.search.neighbours import is_symmetric, neighbours_of
from metanneal_modeling.kinds.lists.search.placing import Best, ByDetour
from metanneal_modeling.kinds.lists.search.workspace import FAR, NO_PARTNER, Facts, Workspace, new_workspace
from metanneal_modeling.kinds.lists.variable import NOWHERE


@attrs.frozen(eq=False)
class Guide:
    facts: Facts
    rules: KnownRules | None
    """None if a place is judged by its detour alone."""
    uses: Sequence[Node]
    """The terms of the cost that say which lists are in use."""
    lengths: Sequence[Node]

    def placer(self, lists: Workspace, best: Best) -> Any:
        return self.rules.placer(lists, best) if self.rules else ByDetour(lists, best)

    def workspace(self, state: np.ndarray) -> Workspace:
        return new_workspace(with_read_only_arrays(self.facts), state)


def guide_for(lists: NumberedLists, cost: Node, conditions: Sequence[Condition]) -> Guide:
    variable, slopes = lists.variable, slopes_of(cost)
    limits = {node: _with_tolerance(each) for node, each in limits_on(conditions, slopes).items()}
    tables, profiles, places = _distances(
        lists, set(in_order([cost])), set(in_order(node for node, _ in conditions))
    )
    lengths = [total for total, legs in lists.lengths.items() if legs.op.tables is tables]
    tables = tables.astype(float) if tables.dtype == np.int64 else tables  # A detour could overflow.
    transposed = tables if all(map(is_symmetric, tables)) else tables.transpose(0, 2, 1).copy()
    rates, longest = np.zeros(variable.count), np.full(variable.count, np.inf)
    for total in lengths:
        rates += slopes.get(total, 0) + slopes.get(lists.lengths[total], np.zeros(1)).mean()
        longest = np.minimum(longest, limits[total][:, HIGH] if total in limits else np.inf)
    rates = np.where(rates > 0, rates, 1e-12)  # Where distance costs nothing, it still breaks ties.
    sums = [total for total in lists.sums if total in limits and limits[total][:, HIGH].min() < np.inf]
    demands = np.column_stack([lists.sums[each] for each in sums] or [np.zeros(variable.numbers)]).astype(
        float
    )
    partners, order = _partners(lists, conditions)
    restriction_of, restrictions = _restrictions(lists, conditions, partners)
    rules = known_rules(lists, [*lists.scans, _if_used(lists, "position")], limits, float(rates.max()))
    (is_pinned, keeps_reload), (price_row, list_prices) = _pins(lists), _list_prices(lists, cost)
    fixed_costs, uses = _fixed_costs(lists, slopes)
    usual = np.bincount(profiles).argmax()
    facts = Facts(
        first=variable.first,
        numbers=variable.numbers,
        is_optional=int(variable.is_optional),
        items=variable.items.astype(np.int32),
        reloads=variable.reloads,
        tables=tables,
        transposed=transposed,
        profiles=np.append(profiles, 0),
        origins=places.origins,
        destinations=places.destinations,
        neighbours=neighbours_of(variable.items, tables[usual], transposed[usual]),
        rates=rates,
        fixed_costs=fixed_costs,
        prizes=_prizes(lists, slopes),
        longest=longest,
        demands=demands,
        capacities=np.column_stack([limits[each][:, HIGH] for each in sums] or [np.zeros(variable.count)]),
        partners=partners,
        order=order,
        restriction_of=restriction_of,
        restrictions=restrictions,
        price_row=price_row,
        list_prices=list_prices,
        is_pinned=is_pinned,
        keeps_reload=keeps_reload,
        priorities=_priorities(tables[usual], places, demands, rules),
    )
    needs_rules = rules.has_any or variable.has_reloads or (partners != NO_PARTNER).any()
    return Guide(facts, rules if needs_rules else None, uses, [*lengths, *lists.clocks, *lists.scans])


def _with_tolerance(limits: np.ndarray) -> np.ndarray:
    return limits + [-ROUNDING, ROUNDING, 0, 0] * abs(np.nan_to_num(limits, posinf=0, neginf=0))


def _list_prices(lists: NumberedLists, cost: Node) -> tuple[np.ndarray, np.ndarray]:
    """Each item's row in a table of what it costs in each list above its cheapest, and that table."""
    variable, owners = lists.variable, _if_used(lists, "owner")
    rows, table = np.zeros(variable.numbers, np.int32), np.zeros((1, variable.count), np.float32)
    if owners is None or (costs := option_costs(cost, owners, variable.count)) is None:
        return rows, table
    costs = np.minimum(costs[: len(rows)], FAR)
    priced = np.flatnonzero(np.ptp(costs, axis=1))
    rows[priced] = 1 + np.arange(len(priced))
    return rows, np.vstack(
        [table, costs[priced] - costs[priced].min(axis=1, keepdims=True)], dtype=np.float32
    )


def _pins(lists: NumberedLists) -> tuple[np.ndarray, np.ndarray]:
    variable = lists.variable
    is_pinned, keeps_reload = np.zeros((2, variable.linked + 1), np.uint8)
    for stops in lists.beginnings.values():
        is_item = ~np.isin(stops, variable.reloads)
        is_pinned[stops[is_item]], keeps_reload[stops[:-1][is_item[:-1]]] = 1, 1
    return is_pinned, keeps_reload


def _priorities(table: np.ndarray, places: Places, demands: np.ndarray, rules: KnownRules) -> np.ndarray:
    """Ranks: all equal, the largest demand first, the farthest from a depot, the nearest, or by their limits."""
    numbers = len(demands)
    equal, depot = np.zeros(numbers), places.origins[numbers]
    remoteness = equal if depot == NOWHERE else table[depot, places.origins[:numbers]].astype(float)
    loads = abs(np.hstack([demands, rules.rules.deliveries, rules.rules.pickups]))
    demand = (loads / np.maximum(loads.max(axis=0), 1e-300)).sum(axis=1)
    keys = [*[equal, -demand] * 4, -remoteness, -remoteness, remoteness, *rules.urgencies(numbers)]
    return np.array([np.unique(each, return_inverse=True)[1] for each in keys], np.int32)


def _if_used(lists: NumberedLists, name: str) -> Any:
    """The node behind `owner` or `position`, which also has the heads' cells; None if the model never asked for it."""
    return below_views(vars(lists)[name].node)[0] if name in vars(lists) else None


def _distances(
    lists: NumberedLists, in_cost: set[Node], in_conditions: set[Node]
) -> tuple[np.ndarray, np.ndarray, Places]:
    """The tables, each list's, and the places. They come from the objective if it has any, and else all are 0."""
    variable, first = lists.variable, np.zeros(lists.variable.count, np.int64)
    found = [(legs, legs.op.tables, legs.op.profiles, legs.op.places) for legs in lists.lengths.values()]
    for clock in lists.clocks:
        hours, own = clock.op.hours, np.arange(variable.numbers)
        places = Places(*(np.append(own, each).astype(np.int32) for each in (hours.depots, hours.ends)))
        found.append((clock, hours.travel, hours.profiles, places))
    scans = (each for each in lists.scans if each.op.step.code.distances is not None)
    found += [(scan, scan.op.step.code.distances[None], first, scan.op.places) for scan in scans]
    for used in (in_cost, in_conditions):
        for node, tables, profiles, places in found:
            if node in used and tables.shape[1] == tables.shape[2] > max(
                np.max(places), variable.reloads[-1]
            ):
                return tables, profiles, places
    return np.zeros((1, 1, 1), np.int32), first, Places(*np.zeros((2, variable.linked), np.int32))


def _fixed_costs(lists: NumberedLists, slopes: dict[Node, np.ndarray]) -> tuple[np.ndarray, list[Node]]:
    """The cost of using each list at all, from terms such as `price * (lists.sizes > 0)`, and those terms."""
    costs, terms = np.zeros(lists.variable.count), []
    for node, slope in slopes.items():
        if node.shape == costs.shape and (relation := node.op.relation(node)):
            symbol, least, total = relation if relation[1].is_constant else (relation[0], *relation[:0:-1])
            is_total = (total in lists.sums or total in lists.lengths) and (
                symbol == "!=" or least is relation[1]
            )
            if (
                is_total
                and least.is_constant
                and (least.data == {"<": 0, "!=": 0, "<=": 1}.get(symbol)).all()
            ):
                costs += slope
                terms.append(node)
    return costs, terms


def _prizes(lists: NumberedLists, slopes: dict[Node, np.ndarray]) -> np.ndarray:
    """What the objective gains from each item's presence. NaN if it does not say so in a linear way."""
    present = vars(lists).get("present")
    return (
        -slopes[present.node]
        if present is not None and present.node in slopes
        else np.full(lists.variable.numbers, np.nan)
    )


def _partners(lists: NumberedLists, conditions: Sequence[Condition]) -> tuple[np.ndarray, np.ndarray]:
    """For each item, one that must share its list, and 1 if it must come before that, or -1 if after."""
    owners, positions = _if_used(lists, "owner"), _if_used(lists, "position")
    variable = lists.variable
    partners, order = np.full(variable.numbers, NO_PARTNER, np.int32), np.zeros(variable.numbers, np.int32)
    pairs = compared_elements(conditions, owners, ["=="])
    for one, other in pairs[np.isin(pairs, variable.items).all(axis=1)]:
        if one != other and partners[one] == partners[other] == NO_PARTNER:
            partners[one], partners[other] = other, one
    for earlier, later in compared_elements(conditions, positions, ["<", "<="]):
        if partners[earlier] == later:
            order[earlier], order[later] = 1, -1
    return partners, order


def _restrictions(
    lists: NumberedLists, conditions: Sequence[Condition], partners: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each item's row in a table of the lists that it must not be in, and that table. Row 0 forbids none."""
    variable = lists.variable
    rows, table = np.zeros(variable.numbers, np.int32), np.zeros((1, variable.count), bool)
    if (owners := _if_used(lists, "owner")) is None:
        return rows, table
    forbidden = forbidden_options(conditions, owners, variable.count)[: len(rows)]
    paired = partners != NO_PARTNER
    forbidden[paired] |= forbidden[partners[paired]]
    # An item that must be in some list and fits none breaks a rule wherever it goes.
    restricted = np.flatnonzero(forbidden.any(axis=1) & (variable.is_optional | ~forbidden.all(axis=1)))
    rows[restricted] = 1 + np.arange(len(restricted))
    return rows, np.vstack([table, forbidden[restricted]])
