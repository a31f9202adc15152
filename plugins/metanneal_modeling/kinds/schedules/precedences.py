"""Which tasks must end before which others start."""

import heapq
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from metanneal.errors import InputError
from metanneal.parts import unsigned
from metanneal_modeling.expressions.data import numbers_in
from metanneal_modeling.program.tables import grouped

_NAMED_TASKS = 20


class Adjacency(NamedTuple):
    starts: np.ndarray
    tasks: np.ndarray

    def of(self, task: int) -> np.ndarray:
        return self.tasks[self.starts[unsigned(task)] : self.starts[unsigned(task + 1)]]


class Precedences(NamedTuple):
    pairs: np.ndarray
    predecessors: Adjacency
    successors: Adjacency

    def order_by(self, keys: np.ndarray) -> np.ndarray:
        """Of the tasks that may come next, always that with the least key. Any behind a cycle are left out."""
        waiting, entries = (
            np.diff(self.predecessors.starts).tolist(),
            list(zip(keys.tolist(), range(len(keys)), strict=True)),
        )
        ready, order = sorted(entry for entry, count in zip(entries, waiting, strict=True) if not count), []
        while ready:
            order.append(heapq.heappop(ready)[1])
            for later in self.successors.of(order[-1]).tolist():
                waiting[later] -= 1
                if not waiting[later]:
                    heapq.heappush(ready, entries[later])
        return np.array(order, np.int64)

    def jobs(self) -> np.ndarray:
        """For each task, a number that it shares with all that precedences join it to."""
        import scipy.sparse.csgraph

        shape = (len(self.predecessors.starts) - 1,) * 2
        graph = scipy.sparse.coo_array((np.ones(len(self.pairs)), self.pairs.T), shape=shape)
        return scipy.sparse.csgraph.connected_components(graph, directed=False)[1].astype(np.int64)


def checked_precedences(given: Any, names: Sequence[Any]) -> Precedences:
    pairs, size = numbers_in([] if given is None else given), len(names)
    pairs = pairs if pairs.size else np.zeros((0, 2), np.int64)
    if pairs.ndim != 2 or pairs.shape[1] != 2 or pairs.dtype.kind != "i":
        raise InputError(
            f"precedences has one row of two whole numbers, before and after, for each pair of tasks, not the "
            f"shape {pairs.shape} of {pairs.dtype}. Join two vectors with np.column_stack."
        )
    if len(unknown := pairs[(pairs < 0) | (pairs >= size)]):
        raise InputError(f"precedences names the task {unknown[0]}, but the tasks are 0 to {size - 1}.")
    earlier, later = pairs.T
    precedences = Precedences(
        pairs, Adjacency(*grouped(later, earlier, size)), Adjacency(*grouped(earlier, later, size))
    )
    is_blocked = np.ones(size, bool)
    is_blocked[precedences.order_by(np.zeros(size))] = False
    if is_blocked.any():
        cycle = [names[each] for each in _cycle_among(is_blocked, precedences.predecessors)]
        shown = cycle if len(cycle) <= _NAMED_TASKS else [*cycle[:_NAMED_TASKS], "..."]
        named = " before ".join(map(str, [*shown, cycle[0]]))
        raise InputError(f"The precedences form a cycle: task {named}. Remove one of these.")
    return precedences


def _cycle_among(is_blocked: np.ndarray, predecessors: Adjacency) -> list[Any]:
    """Each blocked task has a blocked predecessor, so a walk back must meet itself."""
    walked: dict[int, int] = {}
    task = int(is_blocked.argmax())
    while task not in walked:
        walked[task], earlier = len(walked), predecessors.of(task)
        task = int(earlier[is_blocked[earlier]][0])
    return [task, *list(walked)[: walked[task] : -1]]
