"""`Lists`: what `m.lists` returns. It takes and gives labels and times, and leaves the rest to `NumberedLists`."""

import functools
import itertools
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from metanneal.errors import InputTypeError
from metanneal_modeling.expressions.agreement import Labels
from metanneal_modeling.kinds.lists.naming import Naming
from metanneal_modeling.kinds.lists.numbered import NumberedLists
from metanneal_modeling.kinds.lists.operations.times import Clock
from metanneal_modeling.kinds.lists.variable import ListsVariable
from metanneal_modeling.labels import times
from metanneal_modeling.labels.alignment import is_plain, operand_of, order_for
from metanneal_modeling.labels.meaning import AxisLabels, Meaning, Time, is_pandas
from metanneal_modeling.labels.values import as_minutes
from metanneal_modeling.notation.expression import Expression, amounts_of, owner_of
from metanneal_modeling.plans import plans_of


class Lists:
    """Items divided among ordered lists. `solution[lists]` gives the stops of each."""

    def __init__(self, variable: ListsVariable, owner: object, labels: Labels) -> None:
        self.variable, self._owner, self.numbered = variable, owner, NumberedLists(variable, owner, labels)
        self.naming = Naming(
            variable.item_labels, variable.list_labels, variable.reload_labels, variable.count
        )
        self.model: Any = None
        self.clock: Clock | None = None
        """The first that `times` has returned."""

    @property
    def sizes(self) -> Expression:
        """The number of items in each list."""
        return self.naming.of_lists(self.numbered.sizes)

    @property
    def owner(self) -> Expression:
        """Indexed by item: its list. A number that is in no list has the owner `count`."""
        return self.naming.of_items(self.numbered.owner, self.naming.lists)

    @property
    def position(self) -> Expression:
        """Indexed by item: its place in its list, from 0, where reloads count. A number in no list has -1."""
        return self.naming.of_items(self.numbered.position)

    @property
    def present(self) -> Expression:
        """Indexed by item: whether it is in a list."""
        return self.naming.of_items(self.numbered.present)

    def sum(self, values: Any) -> Expression:
        """For each list, the sum over its items of `values`, which is indexed by item and may be an expression."""
        values, time = self._of_items_alone().by_place(values, 0)
        return self.naming.of_lists(self.numbered.sum(values), None, time)

    def peak(self, deliveries: Any, pickups: Any = None) -> Expression:
        """For each list, the greatest load on board. Each trip sets out with its deliveries and brings its pick-ups.

        Both are indexed by item, and may be expressions. With a column for each capacity, the result has one too.
        """
        tables = [each for each in (deliveries, pickups) if is_pandas(each) and each.ndim == 2]
        if len(tables) == 2:
            order = order_for(AxisLabels(deliveries.columns), AxisLabels(pickups.columns), False)
            pickups = pickups if order is None else pickups.iloc[:, order]
        loads = (self._of_items_alone().by_place(each, 0)[0] for each in (deliveries, pickups))
        peak = self.naming.of_lists(self.numbered.peak(*loads))
        if tables and (self.naming.items is not None or peak.meaning):
            rows = peak.meaning.axes[0] if peak.meaning else None
            peak = Expression(peak.node, self._owner, Meaning((rows, AxisLabels(tables[0].columns))))
        return peak

    def length(self, distance: Any, depot: Any = None, end: Any = None, *, profile: Any = None) -> Expression:
        """For each list, the sum of `distance[a, b]` over its legs, from `depot` and back to it, or on to `end`.

        Each is one place, or one for each list. Without them a list is an open path. An empty list has length 0.
        With several matrices, `profile` gives each list's.
        """
        depots = self.naming.numbers_of("depot", depot), self.naming.numbers_of("end", end)
        distance, profile, time = self.naming.matrices(distance, profile)
        return self.naming.of_lists(self.numbered.length(distance, *depots, profile), None, time)

    def times(
        self,
        travel: Any,
        depot: Any,
        end: Any = None,
        service: Any = 0,
        earliest: Any = 0,
        latest: Any = np.inf,
        release: Any = None,
        breaks: Any = None,
        *,
        shifts: Any = None,
        profile: Any = None,
    ) -> Clock:
        """The times of each route. The model gains the rule "windows", and "breaks" and "shifts" if there are any.

        `earliest` and `latest` bound the start of service, and are a depot's opening hours. A trip is loaded no
        earlier than its items' `release`. `breaks` has rows of earliest start, latest start and duration, and each
        vehicle in use takes each between two stops. `shifts` has for each list the earliest time to leave and the
        latest to be back. With several matrices of `travel`, `profile` gives each list's.
        """
        if depot is None:
            raise InputTypeError(
                "times needs a depot. For an open path, add a place that is 0 away from all."
            )
        naming = self.naming
        given = {"earliest": earliest, "latest": latest, "service": service, "release": release}
        depots = naming.numbers_of("depot", depot), naming.numbers_of("end", end)
        travel, profile, duration = naming.matrices(travel, profile)
        by_list = {"breaks": naming.breaks_by_list(breaks), "shifts": naming.rows_by_list(shifts)}
        columns = {
            name: _columns_of(rows)
            for name, rows in by_list.items()
            if np.size(rows) > 1 and not is_plain(rows)
        }
        first = times.first_moment(
            [
                np.asarray(each)
                for each in itertools.chain(given.values(), *columns.values())
                if not is_plain(each) and not hasattr(each, "node")
            ]
        )
        origin = first and first.normalize()
        kinds = {"travel": duration} | {name: None for name, rows in by_list.items() if np.size(rows) > 1}
        for name, values in given.items():
            given[name], kinds[name] = naming.by_place(values, np.inf if name == "latest" else 0, origin)
        for name, own in columns.items():
            if times.kind_of(own[0]):
                by_list[name] = np.stack([times.minutes_in(each, origin) for each in own], axis=-1)
                kinds[name] = times.DURATION
        times.check_one_unit(kinds, given | by_list | {"travel": travel})
        duration = times.DURATION if any(kinds.values()) else None
        moment = duration and Time(origin)
        clock, rules = self.numbered.times(travel, depots, given, by_list, profile, naming.places, moment)
        for name, rule in rules.items():
            self.model.require(naming.along(naming.places if name == "windows" else naming.lists, rule), name)
        clock = Clock(
            start=naming.of_items(clock.start, None, moment),
            waiting=naming.of_items(clock.waiting, None, duration),
            duration=naming.of_lists(clock.duration, None, duration),
            leave=naming.of_lists(clock.leave, None, moment),
            back=naming.of_lists(clock.back, None, moment),
            breaks=naming.of_lists(clock.breaks, None, moment),
        )
        self.clock = self.clock or clock
        return clock

    def scan(self, step: Callable[..., Any], start: Any, depot: Any, end: Any = None) -> tuple[Any, Any]:
        """Carry a value along each list: `step(value, a, b)` gives its next value on the leg from a to b.

        Return the value at each item, indexed by item, and the value on each list's return to `depot`, or `end`.
        `start` is one number, or one for each list, and may be an expression. An empty list keeps it. If `start` is
        a tuple and `step` returns one, both results are tuples.
        """
        if not callable(step):
            raise InputTypeError(f"scan takes a function step(value, a, b) first, not {step!r:.60}.")
        if depot is None:
            raise InputTypeError("scan needs a depot, which is the `a` of each list's first leg.")
        naming = self.naming
        depots = naming.numbers_of("depot", depot), naming.numbers_of("end", end)
        starts = [self._for_each_list(each) for each in (start if isinstance(start, tuple) else [start])]
        meanings = [Meaning((), None, time) for _, time in starts]
        wrapped = functools.partial(
            _step_with_labels, step, Meaning((), naming.places, has_own_order=False), meanings
        )
        plain = tuple(each for each, _ in starts)
        results = self.numbered.scan(wrapped, plain if isinstance(start, tuple) else plain[0], *depots)
        if not isinstance(results[0], tuple):
            options, time = meanings[0].options, meanings[0].time
            return naming.of_items(results[0], options, time), naming.of_lists(results[1], options, time)
        at_items, on_return = (
            tuple(label(row, each.options, each.time) for row, each in zip(values, meanings, strict=True))
            for label, values in zip((naming.of_items, naming.of_lists), results, strict=True)
        )
        return at_items, on_return

    def applied(self, function: Callable[[np.ndarray], Any]) -> Expression:
        return self.naming.of_lists(self.numbered.applied(function))

    def pinned(self, beginnings: Any) -> tuple[Expression, np.ndarray]:
        """The cells that make lists begin with these stops, and their values."""
        plans: Any = plans_of(self.variable)
        return self.numbered.pinned(plans.numbered(beginnings))

    def __repr__(self) -> str:
        return f"<{self.variable.name}: {self.variable.description()}; solution[...] gives their values>"

    def __array__(self, *args: Any, **options: Any) -> NoReturn:
        raise InputTypeError(
            "Lists are not an array, because their lengths vary. Use their sizes, sum, peak, length, times, owner, "
            "position, present or scan, or m.apply(function, lists)."
        )

    __getitem__ = __array__

    def _of_items_alone(self) -> Naming:
        return Naming(self.naming.items, None, [], self.naming.count)

    def _for_each_list(self, start: Any) -> tuple[Any, Time | None]:
        if is_plain(start) or (is_pandas(start) and self.naming.lists is None and is_plain(start.to_numpy())):
            return start, None
        operand = amounts_of(self.naming.for_each_list(start))
        if self.naming.lists is not None and any(operand.meaning.axes):
            target = AxisLabels(self.naming.lists)
            order = order_for(target, operand.meaning.axes[0], operand.is_data)  # type: ignore[arg-type]
            operand = operand if order is None else operand.taken(0, order, target)
        return Expression(operand.node(), owner_of(start)), operand.meaning.time


def _columns_of(rows: Any) -> list[np.ndarray]:
    """An array stays as it is, since NumPy would turn times in nanoseconds into whole numbers."""
    table = rows if isinstance(rows, np.ndarray) else np.asarray(rows, object)
    return list(np.moveaxis(np.atleast_2d(table), -1, 0))


def _step_with_labels(
    step: Callable[..., Any], of_places: Meaning, meanings: list[Meaning], value: Any, *places: Any
) -> Any:
    """It notes in `meanings` what the step's results stand for."""
    given = value if isinstance(value, tuple) else [value]
    values = [
        Expression(each.node, owner_of(each), meaning) for each, meaning in zip(given, meanings, strict=False)
    ]
    argument = tuple(values) if isinstance(value, tuple) else values[0]
    returned = step(argument, *(Expression(each.node, owner_of(each), of_places) for each in places))
    if returned is argument:
        return value
    results = list(returned) if isinstance(returned, tuple | list) else [returned]
    for at, result in enumerate(results[: len(meanings)]):
        if getattr(result, "meaning", None):
            time = meanings[at].time or result.meaning.time
            results[at] = Expression(
                as_minutes(operand_of(result), time and time.origin).value, owner_of(result)
            )
            meanings[at] = result.meaning._replace(axes=(), time=time)
    return tuple(results) if isinstance(returned, tuple | list) else results[0]
