"""Lists as people and programs keep them, and as the start of a model whose items or vehicles have changed."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from metanneal.errors import InputError, InputTypeError
from metanneal.parts import check_whole
from metanneal_modeling.expressions.nodes import Node
from metanneal_modeling.kinds.lists.naming import with_places
from metanneal_modeling.kinds.lists.search.guide import Guide
from metanneal_modeling.kinds.lists.search.rebuilding import put_in
from metanneal_modeling.kinds.lists.variable import whole_numbers
from metanneal_modeling.labels.meaning import is_pandas, known_positions, listed
from metanneal_modeling.plans import Plan, Plans, Record, as_json, places_of, recorded

_MOST_INSERTED = 200
"""Python places this many new items in about a second. The search soon finds places for the others."""


def by_list(value: Any) -> tuple[dict[Any, Any], bool]:
    """Each list's stops, and whether the user has given their keys."""
    is_keyed = isinstance(value, Mapping) or is_pandas(value)
    by_key = dict(value.items() if is_keyed else enumerate(value if np.iterable(value) else [value]))
    if any(isinstance(each, str) or not np.iterable(each) for each in by_key.values()):
        raise InputTypeError(
            f"Give a list of lists of items, or a dict from each list to its items, not {value!r:.60}."
        )
    return by_key, is_keyed


class ListPlans(Plans):
    @property
    def places(self) -> Any:
        items = self.variable.item_labels
        return None if items is None else with_places(items, self.variable.reload_labels)

    def shown(self, plan: Plan) -> Any:
        lists, places, index = self.variable.answer_in(plan.state), self.places, self.variable.list_labels
        if places is None and index is None:
            return lists
        import pandas as pd

        stops = [(each if places is None else places[each]).tolist() for each in lists]
        return stops if index is None else pd.Series(stops, index, object)

    def frame(self, handle: Any, solution: Any) -> Any:
        """A row for each stop, with its times if the model has any."""
        import pandas as pd

        variable, lists = self.variable, self.variable.answer_in(solution.result.state)
        owners, stops = np.repeat(np.arange(variable.count), list(map(len, lists))), np.concatenate(lists)
        columns = {
            "list": owners if variable.list_labels is None else variable.list_labels.to_flat_index()[owners],
            "position": np.concatenate([np.arange(len(each)) for each in lists]),
            "stop": stops if self.places is None else self.places.to_flat_index()[stops],
        }
        for name in ("start", "waiting") if handle.clock else ():
            values = pd.Series(solution[getattr(handle.clock, name)]).reset_index(drop=True)
            columns[name] = values.reindex(np.where(np.isin(stops, variable.items), stops, -1)).array
        return pd.DataFrame(columns)

    def record(self, plan: Plan) -> Record:
        lists, places = self.variable.answer_in(plan.state), self.places
        stops = lists if places is None else [recorded(places[each]) for each in lists]
        return {"lists": recorded(self.variable.list_labels), "values": stops}

    def record_of(self, value: Any) -> Record:
        by_key, is_keyed = by_list(value)
        lists = [
            whole_numbers("Each list of start", each) if self.places is None else as_json(list(each))
            for each in by_key.values()
        ]
        return {"lists": as_json(list(by_key)) if is_keyed else None, "values": lists}

    def numbered(self, value: Any) -> dict[int, np.ndarray]:
        """From each list's number to its stops' numbers. Unknown labels are refused."""
        variable, (by_key, is_keyed) = self.variable, by_list(value)
        keys = list(by_key)
        if is_keyed and variable.list_labels is not None:
            keys = known_positions(variable.list_labels, keys, "the lists").tolist()
        for key in keys:
            if check_whole("The number of a list", key, 0) >= variable.count:
                raise InputError(f"There is no list {key}: they go from 0 to {variable.count - 1:,}.")
        lists = [
            whole_numbers("Each list", stops)
            if self.places is None
            else known_positions(self.places, stops, "the items")
            for stops in by_key.values()
        ]
        return dict(zip(keys, lists, strict=True))

    def known(self, record: Record) -> Any:
        """The lists without what has gone, or is there twice."""
        variable, lengths = self.variable, list(map(len, record["values"]))
        flat = [stop for stops in record["values"] for stop in stops]
        index = self.places if self.places is not None else np.union1d(variable.items, variable.reloads[1:])
        found = places_of(as_json(flat), 0, index, 0)
        numbers = found if self.places is not None else np.append(index, -1)[found]
        is_reload, is_first = np.isin(numbers, variable.reloads[1:]), np.zeros(len(flat), bool)
        is_first[np.unique(numbers, return_index=True)[1]] = True
        numbers[~(is_reload | is_first)] = -1
        lists, vehicles = [variable.items[:0]] * variable.count, variable.list_labels
        if vehicles is None and all(isinstance(each, int) for each in record["lists"] or ()):
            vehicles = range(variable.count)
        owners = places_of(record["lists"], len(lengths), vehicles, variable.count)
        for owner, stops in zip(owners, np.split(numbers, np.cumsum(lengths)[:-1]), strict=False):
            if owner >= 0:
                lists[owner] = self._without_idle_reloads(stops[stops >= 0])
        return lists

    def _without_idle_reloads(self, stops: np.ndarray) -> np.ndarray:
        is_item = ~np.isin(stops, self.variable.reloads)
        is_between = (
            np.append(False, is_item[:-1]) & (is_item[::-1].cumsum()[::-1] > 0) if len(stops) else is_item
        )
        return stops[is_item | is_between]

    def place(self, state: np.ndarray, record: Record, guide: Guide) -> None:
        """New items go where they cost least. Optional ones are left to the search."""
        variable, lists = self.variable, self.known(record)
        missing = np.setdiff1d(variable.items[: 0 if variable.is_optional else None], np.concatenate(lists))
        missing = np.random.default_rng(0).permutation(missing)
        for number, more in enumerate(np.array_split(missing[_MOST_INSERTED:], variable.count)):
            lists[number] = np.append(lists[number], more)
        state[variable.cells] = variable.cells_of(lists)
        if len(missing):
            put_in(missing[:_MOST_INSERTED], state, guide)

    def cells_for(self, value: Any) -> np.ndarray:
        lists = self.numbered(value)
        self.variable.check_stops("The plan", lists.values())
        return self._complete(
            [lists.get(number, self.variable.items[:0]) for number in range(self.variable.count)]
        )

    def write(self, plan: Plan, record: Record | None, value: Any) -> tuple[Plan, np.ndarray]:
        plan.state[self.variable.cells] = (
            self.cells_for(value) if record is None else self._complete(self.known(record))
        )
        return plan, np.zeros(0)

    def _complete(self, lists: list[np.ndarray]) -> np.ndarray:
        missing = np.setdiff1d(self.variable.items, np.concatenate(lists))
        if len(missing) and not self.variable.is_optional:
            named = listed(missing if self.places is None else self.places[missing])
            raise InputError(
                f"The plan leaves out {named}. Put each item in a list, or pass the plan as start=."
            )
        return self.variable.cells_of(lists)

    def changes(self, handle: Any, record: Record) -> Any:
        before = np.full(self.variable.numbers, -1)
        for number, stops in enumerate(self.known(record)):
            before[np.intersect1d(stops, self.variable.items)] = number
        return handle.naming.of_items((handle.numbered.owner != before) & (before >= 0))

    def absences(
        self, handle: Any, plan: Plan, slopes: dict[Node, np.ndarray]
    ) -> Iterator[tuple[Any, Iterator[np.ndarray]]]:
        variable = self.variable
        links = plan.state[variable.cells][: variable.linked].astype(np.int64)
        after = np.flatnonzero((links != np.arange(len(links))) | (np.arange(len(links)) >= variable.numbers))
        legs = next(iter(handle.numbered.lengths.values()), None)
        for item in variable.items[links[variable.items] == variable.items].tolist():
            order = after
            if legs:  # Without a depot, a leg from it is read from the last row, which only orders the tries.
                table, places = legs.op.tables[0], legs.op.places
                origins, ends = places.origins[after], places.destinations[links[after]]
                with np.errstate(invalid="ignore"):
                    detours = table[origins, item] + 1.0 * table[item, ends] - table[origins, ends]
                order = after[np.argsort(detours, kind="stable")]
            yield item if self.places is None else self.places[item], self._with_item(plan.state, item, order)

    def _with_item(self, state: np.ndarray, item: int, places: np.ndarray) -> Iterator[np.ndarray]:
        variable, first = self.variable, self.variable.first
        for cell in places:
            for reload in range(1 + variable.has_reloads * (cell < variable.numbers)):
                tried = state.copy()
                tried[first + item], tried[first + cell] = state[first + cell], item
                if variable.has_reloads:
                    tried[first + variable.linked + item] = reload or state[first + variable.linked + cell]
                    tried[first + variable.linked + cell] = reload
                yield tried
