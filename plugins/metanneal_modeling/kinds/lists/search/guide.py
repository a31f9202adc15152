"""What the moves on lists learn from a model: distances, prices, capacities, limits and who may serve what.

It only guides proposals. The model's own cost judges each, so a rule that is not recognised here still holds.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.parts import CompiledApart, unsigned
from metanneal_modeling.analysis.single_elements import forbidden_options
from metanneal_modeling.analysis.structure import compared_elements, slopes_of, upper_limits
from metanneal_modeling.analysis.tolerances import ROUNDING
from metanneal_modeling.expressions.conditions import Condition
from metanneal_modeling.expressions.nodes import Node, below_views, in_order
from metanneal_modeling.expressions.tables import read_only
from metanneal_modeling.kinds.lists.operations.legs import Places
from metanneal_modeling.kinds.lists.lists import Lists
from metanneal_modeling.kinds.lists.operations.scan import Scan
from metanneal_modeling.kinds.lists.operations.step_code import StepKernel
from metanneal_modeling.kinds.lists.search.workspace import NO_PARTNER, Facts, Workspace, new_workspace

NEIGHBOUR_COUNT = 64
_ROWS_AT_ONCE = 256


class _Steps(NamedTuple):
    """The steps of several scans, by their number."""

    step: StepKernel
    places: Places
    rest: Any

    def after(self, scan: int, value: float, cell: int, following: int) -> float:
        if scan:
            return self.rest.after(scan - 1, value, cell, following)
        origin, destination = (
            self.places.origins[unsigned(cell)],
            self.places.destinations[unsigned(following)],
        )
        return float(self.step.after(value, origin, destination, 0))


class _NoSteps(NamedTuple):
    def after(self, scan: int, value: float, cell: int, following: int) -> float:
        return value


@attrs.frozen(eq=False)
class Guide:
    facts: Facts
    scans: Sequence[Scan]
    """Those with limits."""

    def workspace(self, state: np.ndarray) -> Workspace:
        steps: Any = _NoSteps()
        for scan in reversed(self.scans):
            steps = _Steps(scan.step.kernel(), Places(*map(read_only, scan.places)), steps)
        facts = Facts._make(read_only(each) if isinstance(each, np.ndarray) else each for each in self.facts)
        # Apart, so that a new step needs no new loop.
        return new_workspace(facts, CompiledApart(steps.after, 0, 0.0, 0, 0, directly=True), state)


def guide_for(lists: Lists, cost: Node, conditions: Sequence[Condition]) -> Guide:
    variable, slopes, limits = lists.variable, slopes_of(cost), upper_limits(conditions)
    table, places = _distances(lists, set(in_order([cost])), set(in_order(node for node, _ in conditions)))
    lengths = [total for total, legs in lists.lengths.items() if legs.op.table is table]
    table = table.astype(float) if table.dtype == np.int64 else table  # A detour could overflow.
    transposed = table if _is_symmetric(table) else table.T.copy()
    sums = [total for total in lists.sums if total in limits]
    scans = [
        each for each in (*lists.scans, _if_used(lists, "position")) if each in limits and len(each.args) == 1
    ]
    rates = np.zeros(variable.count)
    for total in lengths:
        rates += slopes.get(total, 0) + slopes.get(lists.lengths[total], np.zeros(1)).mean()
    fixed_costs, prizes = _fixed_costs(lists, slopes), _prizes(lists, slopes)
    rates = np.maximum(rates, 1e-12)  # Where distance costs nothing, it still breaks ties.
    partners, order = _partners(lists, conditions)
    restriction_of, restrictions = _restrictions(lists, conditions, partners)

    def stacked(rows: list[np.ndarray], width: int) -> np.ndarray:
        return np.array(rows, float).reshape(len(rows), width)

    def with_tolerance(limit: np.ndarray) -> np.ndarray:
        return limit + ROUNDING * abs(np.nan_to_num(limit, posinf=0, neginf=0))

    longest = stacked([limits[each] for each in lengths if each in limits], variable.count).min(
        axis=0, initial=np.inf
    )
    facts = Facts(
        first=variable.first,
        numbers=variable.numbers,
        is_optional=int(variable.is_optional),
        items=variable.items.astype(np.int32),
        table=table,
        transposed=transposed,
        origins=places.origins,
        destinations=places.destinations,
        neighbours=_neighbours(table, transposed, variable.items, variable.numbers),
        rates=rates,
        fixed_costs=fixed_costs,
        prizes=prizes,
        longest=with_tolerance(longest),
        demands=np.column_stack([lists.sums[each] for each in sums] or [np.zeros(variable.numbers)]).astype(
            float
        ),
        capacities=with_tolerance(
            np.column_stack([limits[each] for each in sums] or [np.zeros(variable.count)])
        ),
        starts=stacked([each.op.starts[:-1] for each in scans], variable.count),
        limits=with_tolerance(stacked([limits[each] for each in scans], variable.size)),
        partners=partners,
        order=order,
        restriction_of=restriction_of,
        restrictions=restrictions,
    )
    return Guide(facts, [each.op for each in scans])


def _if_used(lists: Lists, name: str) -> Any:
    """The node behind `owner` or `position`, which also has the heads' cells; None if the model never asked for it."""
    return below_views(vars(lists)[name].node)[0] if name in vars(lists) else None


def _distances(lists: Lists, in_cost: set[Node], in_conditions: set[Node]) -> tuple[np.ndarray, Places]:
    """From a length, or else a scan, and from the objective before the constraints. Otherwise all are 0."""
    found = [(legs, legs.op.table) for legs in lists.lengths.values()]
    found += [(scan, scan.op.step.distances) for scan in lists.scans if scan.op.step.distances is not None]
    for used in (in_cost, in_conditions):
        for node, table in found:
            if node in used and len(table) == table.shape[1] > np.max(node.op.places):
                return table, node.op.places
    return np.zeros((1, 1), np.int32), Places(*np.zeros((2, lists.variable.size), np.int32))


def _is_symmetric(table: np.ndarray) -> bool:
    """In stripes, which need little memory."""
    stripes = (slice(first, first + _ROWS_AT_ONCE) for first in range(0, len(table), _ROWS_AT_ONCE))
    return all(np.array_equal(table[rows, : rows.stop], table[: rows.stop, rows].T) for rows in stripes)


def _neighbours(table: np.ndarray, transposed: np.ndarray, items: np.ndarray, numbers: int) -> np.ndarray:
    """Each item's nearest in either direction, from the nearest on. Without distances there are none."""
    count = min(NEIGHBOUR_COUNT, len(items) - 1) * (len(table) > 1)
    neighbours = np.zeros((numbers, count), np.int32)
    for first in range(0, len(items) * bool(count), _ROWS_AT_ONCE):
        rows = items[first : first + _ROWS_AT_ONCE]
        distances = np.nan_to_num(
            np.minimum(table[rows], transposed[rows])[:, items].astype(float), copy=False
        )
        distances[np.arange(len(rows)), first + np.arange(len(rows))] = np.inf
        nearest = np.argpartition(distances, count - 1)[:, :count]
        order = np.argsort(np.take_along_axis(distances, nearest, 1), kind="stable")
        neighbours[rows] = items[np.take_along_axis(nearest, order, 1)]
    return neighbours


def _fixed_costs(lists: Lists, slopes: dict[Node, np.ndarray]) -> np.ndarray:
    """The cost of using each list at all, from terms such as `price * (lists.sizes > 0)`."""
    costs = np.zeros(lists.variable.count)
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
    return costs


def _prizes(lists: Lists, slopes: dict[Node, np.ndarray]) -> np.ndarray:
    """What the objective gains from each item's presence. NaN if it does not say so in a linear way."""
    present = vars(lists).get("present")
    return (
        -slopes[present.node]
        if present is not None and present.node in slopes
        else np.full(lists.variable.numbers, np.nan)
    )


def _partners(lists: Lists, conditions: Sequence[Condition]) -> tuple[np.ndarray, np.ndarray]:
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
    lists: Lists, conditions: Sequence[Condition], partners: np.ndarray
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
