"""The limits and prices on a model's times, loads and scans, in the form in which insertion checks them."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.parts import CompiledApart, unsigned
from metanneal_modeling.analysis.structure import HIGH, LOW, PRICE, no_limits
from metanneal_modeling.expressions.nodes import Node
from metanneal_modeling.expressions.tables import read_only, with_read_only_arrays
from metanneal_modeling.kinds.lists.numbered import NumberedLists
from metanneal_modeling.kinds.lists.operations.best_case import best_case
from metanneal_modeling.kinds.lists.operations.hours import EARLIEST, LATEST, Hours
from metanneal_modeling.kinds.lists.operations.legs import Places
from metanneal_modeling.kinds.lists.operations.peak import DELIVERIES
from metanneal_modeling.kinds.lists.operations.step_code import StepCode, StepKernel
from metanneal_modeling.kinds.lists.operations.timetable import (
    BACK,
    BREAKS,
    DURATION,
    LATE,
    LATE_FOR_BREAKS,
    Timetable,
    new_timetable,
)
from metanneal_modeling.kinds.lists.search.placing import FORCED_PRICE, WORK, Best, UnderRules
from metanneal_modeling.kinds.lists.search.segments import (
    DEPOT,
    Rules,
    cost_under,
    excess_over,
    new_fronts,
    new_segments,
)
from metanneal_modeling.kinds.lists.search.workspace import FAR, Workspace


class _KnownScan(NamedTuple):
    code: StepCode
    places: Places
    starts: np.ndarray
    limits: np.ndarray


class _Steps(NamedTuple):
    """One scan's step on its columns of the fronts, and then the others'."""

    step: StepKernel
    places: Places
    numbers: int
    fronts: np.ndarray
    first: int
    rest: Any

    def advance(self, row: int, number: int, origin: int, destination: int, leg: int) -> None:
        a = self.places.origins[unsigned(self.numbers + number)] if origin == DEPOT else origin
        b = self.places.destinations[unsigned(self.numbers + number)] if destination == DEPOT else destination
        self.step.advance(self.fronts[unsigned(row), self.first :], a, b, leg)
        self.rest.advance(row, number, origin, destination, leg)


class _Nothing(NamedTuple):
    def advance(self, row: int, number: int, origin: int, destination: int, leg: int) -> None:
        pass

    def judge(self, number: int, size: int) -> None:
        pass


class _TimetableJudge(NamedTuple):
    timetable: Timetable
    limits: np.ndarray
    numbers: int
    verdict: np.ndarray

    def judge(self, number: int, size: int) -> None:
        timetable = self.timetable
        timetable.fill(number, size)
        self.verdict[:] = 0.0
        for at in range(1, size + 1):
            if timetable.hours.is_item[timetable.stops[at]]:
                self.add(timetable.stops[at], timetable.by_stop[at, : LATE + 1])
        if size:
            self.add(self.numbers + number, timetable.by_list)

    def add(self, cell: int, times: np.ndarray) -> None:
        for row in range(len(times)):
            self.verdict[0] += excess_over(self.limits[row, cell], min(times[row], FAR))
            self.verdict[1] += cost_under(self.limits[row, cell], min(times[row], FAR))


@attrs.frozen(eq=False)
class KnownRules:
    rules: Rules
    scans: Sequence[_KnownScan]
    timetable_limits: np.ndarray | None
    """Where segments cannot tell all that matters about the times."""

    @property
    def has_any(self) -> bool:
        return bool(self.rules.has_times or self.scans or self.rules.capacities.size)

    def urgencies(self, numbers: int) -> list[np.ndarray]:
        """Keys by which to order items."""
        opens, closes = self.rules.hours.by_place[:numbers, [EARLIEST, LATEST]].T
        by_window = [closes, -opens, closes - opens] if self.rules.has_times else []
        return [*by_window, *self.rules.scan_limits[:numbers, :, HIGH].T]

    def placer(self, lists: Workspace, best: Best) -> UnderRules:
        rules, numbers = with_read_only_arrays(self.rules), lists.facts.numbers
        fronts = new_fronts(lists, rules)
        first = fronts.shape[1]
        steps: Any = _Nothing()
        for scan in reversed(self.scans):
            first -= len(scan.starts)
            steps = _Steps(
                scan.code.kernel(), with_read_only_arrays(scan.places), numbers, fronts, first, steps
            )
        timetable, verdicts = new_timetable(rules.hours, numbers), np.zeros((len(rules.closing) + 1, 2))
        judge: Any = _Nothing()
        if self.timetable_limits is not None:
            judge = _TimetableJudge(timetable, read_only(self.timetable_limits), numbers, verdicts[-1])
        # Both apart, so that a new step needs no new insertion.
        advance = CompiledApart(steps.advance, 0, 0, 0, 0, 0, directly=True)
        return UnderRules(
            lists=lists,
            best=best,
            segments=new_segments(lists, rules, fronts, advance),
            needs_timetable=int(self.timetable_limits is not None),
            judge_timetable=CompiledApart(judge.judge, 0, 0, directly=True),
            stops=timetable.stops,
            verdicts=verdicts,
            place=np.zeros(WORK, np.int64),
        )


def known_rules(
    lists: NumberedLists, scans: Sequence[Any], limits: dict[Node, np.ndarray], rate: float
) -> KnownRules:
    """Of several calls of `times`, only the first guides. `rate` is the greatest cost of a unit of distance."""
    variable, count = lists.variable, lists.variable.count
    known = list(filter(None, (_known_scan(each, limits[each]) for each in scans if each in limits)))
    scan_limits = np.hstack([no_limits(variable.linked, 0), *(each.limits for each in known)])
    peaks = [
        each
        for each in lists.peaks
        if each in limits and all(arg.is_constant for arg in each.args[DELIVERIES:])
    ]
    deliveries, pickups = (
        np.hstack([np.zeros((variable.numbers, 0)), *(each.args[at].data for each in peaks)])
        for at in (-2, -1)
    )
    clock = lists.clocks[0] if lists.clocks else None
    hours = clock.op.hours if clock else _no_hours(variable.numbers, count)
    shape = BREAKS + hours.breaks.shape[1], variable.linked
    times = limits[clock].reshape(*shape, -1) if clock in limits else no_limits(*shape)
    heads = times[:, variable.numbers :]
    durations, backs = heads[DURATION].copy(), heads[BACK, :, HIGH].copy()
    heads[LATE_FOR_BREAKS, :, HIGH] = math.inf
    others = times.copy()
    others[DURATION, :, HIGH:], others[BACK, variable.numbers :, HIGH] = no_limits()[HIGH:], math.inf
    needs_timetable = hours.breaks.size or (others[..., : PRICE + 1] != no_limits()[: PRICE + 1]).any()
    times[LATE, :, HIGH] = heads[LATE_FOR_BREAKS, :, HIGH] = 0
    durations[:, PRICE] *= not needs_timetable
    has_high = (scan_limits[..., HIGH] < math.inf).any(axis=0) | scan_limits[..., PRICE].any(axis=0)
    rules = Rules(
        has_times=int(clock is not None),
        hours=hours._replace(travel=hours.travel.astype(float)) if hours.travel.dtype == np.int64 else hours,
        closing=np.minimum(hours.by_place[hours.ends, LATEST], backs),
        durations=durations,
        deliveries=deliveries,
        pickups=pickups,
        capacities=np.hstack(
            [np.zeros((count, 0)), *(limits[each][:, HIGH].reshape(count, -1) for each in peaks)]
        ),
        scan_starts=np.vstack([np.zeros((0, count)), *(each.starts for each in known)]).T.copy(),
        scan_limits=np.ascontiguousarray(scan_limits),
        better=np.subtract(has_high, (scan_limits[..., LOW] > -math.inf).any(axis=0), dtype=float),
        forced_price=FORCED_PRICE
        * float(max(rate, times[..., PRICE].max(), scan_limits[..., PRICE].max(initial=0))),
    )
    return KnownRules(rules, known, times if needs_timetable else None)


def _known_scan(node: Any, limits: np.ndarray) -> _KnownScan | None:
    scan = node.op
    limits = limits.reshape(len(scan.starts), -1, limits.shape[-1])
    code = best_case(scan.step, [(each > -math.inf).any() for each in limits[..., LOW]])
    return code and _KnownScan(code, scan.places, scan.starts[:, :-1], limits.transpose(1, 0, 2))


def _no_hours(numbers: int, count: int) -> Hours:
    by_place, zeros = np.tile([0, math.inf, 0, 0], (numbers, 1)), np.zeros(count, np.int64)
    travel, is_item = np.zeros((1, 1, 1), np.int32), np.zeros(numbers, bool)
    return Hours(
        travel, zeros, zeros, zeros, by_place, is_item, np.zeros((count, 0, 3)), 1.0, 0.0, 1.0 * zeros
    )
