"""`m.bits` and the like: a method for each kind of variable that comes with metanneal."""

from abc import ABC, abstractmethod
from typing import Any

from metanneal_modeling.kinds.arrays.variable import bits, choices, integers, reals
from metanneal_modeling.kinds.lists.kind import lists
from metanneal_modeling.kinds.lists.lists import Lists
from metanneal_modeling.kinds.orderings.variable import permutation, subset
from metanneal_modeling.kinds.schedules.arguments import schedule
from metanneal_modeling.kinds.schedules.variable import Tasks
from metanneal_modeling.notation.expression import Expression
from metanneal_modeling.variables import VariableKind


class Shorthands(ABC):
    @abstractmethod
    def variable(self, kind: str | VariableKind, /, *, name: str | None = None, start: Any = None) -> Any: ...

    def bits(self, shape: Any, *, name: str | None = None, start: Any = None) -> Expression:
        """An array of 0 and 1, as int64."""
        return self.variable(bits(shape), name=name, start=start)

    def choices(
        self, shape: Any, options: Any, allowed: Any = None, *, name: str | None = None, start: Any = None
    ) -> Expression:
        """An array of 0 to `options` - 1, in no order. `allowed` is a mask that broadcasts to shape + (options,)."""
        return self.variable(choices(shape, options, allowed), name=name, start=start)

    def integers(
        self, shape: Any, low: Any, high: Any, *, name: str | None = None, start: Any = None
    ) -> Expression:
        """An array of whole numbers. The bounds are inclusive, and broadcast."""
        return self.variable(integers(shape, low, high), name=name, start=start)

    def reals(
        self, shape: Any, low: Any, high: Any, *, name: str | None = None, start: Any = None
    ) -> Expression:
        """An array of real numbers. The bounds are inclusive, and broadcast."""
        return self.variable(reals(shape, low, high), name=name, start=start)

    def permutation(self, size: Any, *, name: str | None = None, start: Any = None) -> Expression:
        """An ordering of `range(size)`."""
        return self.variable(permutation(size), name=name, start=start)

    def subset(self, size: Any, count: Any, *, name: str | None = None, start: Any = None) -> Expression:
        """`count` different members of `range(size)`, as an array of them."""
        return self.variable(subset(size, count), name=name, start=start)

    def lists(
        self,
        items: Any,
        count: Any,
        optional: bool = False,
        *,
        name: str | None = None,
        start: Any = None,
        points: Any = None,
        reloads: Any = None,
    ) -> Lists:
        """The whole numbers `items`, divided among `count` ordered lists, which may be empty.

        With `optional`, an item may be in none. `points` has each number's x and y, for `solution.plot`.
        `reloads` are places that a list may visit between any two items.
        """
        return self.variable(lists(items, count, optional, points, reloads), name=name, start=start)

    def schedule(
        self,
        durations: Any,
        precedences: Any = None,
        machines: Any = None,
        release: Any = None,
        setups: Any = None,
        *,
        needs: Any = None,
        capacity: Any = None,
        lags: Any = None,
        max_lags: Any = None,
        closed: Any = None,
        pausable: Any = False,
        present: Any = None,
        families: Any = None,
        name: str | None = None,
        start: Any = None,
    ) -> Tasks:
        """Start times, with the attributes `start` and `end`. A task waits where the objective or a rule rewards that.

        `precedences` has rows of before and after, each with its `lags` and `max_lags`. `needs` is tasks by
        resources, and `capacity` has a number or a row over time for each. With neither `machines` nor `needs`,
        all tasks share one machine. `closed` has rows of machine, from and to. `setups[a, b]` is the time between
        consecutive tasks of a machine, or their `families`. `durations`, `machines`, `needs` and `present` may be
        expressions.
        """
        kind = schedule(
            durations,
            precedences,
            machines,
            release,
            setups,
            needs=needs,
            capacity=capacity,
            lags=lags,
            max_lags=max_lags,
            closed=closed,
            pausable=pausable,
            present=present,
            families=families,
        )
        return self.variable(kind, name=name, start=start)
