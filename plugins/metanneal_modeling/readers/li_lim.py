"""Pick-ups and deliveries with time windows, from a file in Li and Lim's format."""

from typing import Any

import numpy as np

from metanneal import Problem
from metanneal.errors import InputError
from metanneal.parts import Lines, lines_of
from metanneal_modeling.readers import distances
from metanneal_modeling.readers.routing import MAX_NODES, Fleet, Instance, routing_problem
from metanneal_modeling.readers.rows import LARGEST, first_numbers, whole_if_possible

_COLUMNS = {
    "x": -LARGEST,
    "y": -LARGEST,
    "the demand": -LARGEST,
    "the earliest time": 0,
    "the latest time": 0,
    "the service time": 0,
}
"""Each with its least value."""


def li_lim(source: Any, rounding: str = "none") -> Problem:
    """The fewest vehicles, and then the shortest routes, from a file in Li and Lim's format. The answer has "routes".

    The cost is the distance plus a million for each vehicle, or a higher power of ten where that could be outweighed.
    """
    chosen = distances.rounding_named(rounding)
    with lines_of(source) as lines:
        fleet, table = _fleet(lines), _tasks(lines)
    points, load = table[:, :2], whole_if_possible(table[:, 2])
    instance = Instance(
        labels=np.arange(len(table)),
        fleet=fleet,
        demand=0 * load,
        pickups=load,
        pairs=_pairs(source, load, *table[:, -2:].astype(int).T),
        points=whole_if_possible(points),
        service=whole_if_possible(table[:, 5]),
        windows=whole_if_possible(table[:, 3:5]),
    )
    instance.check(source)
    return routing_problem(instance, distances.distance_matrix(points, chosen), chosen)


li_lim.suffixes = (".txt",)  # type: ignore[attr-defined]


def _fleet(lines: Lines) -> Fleet:
    words = first_numbers(lines, "the number of vehicles, their capacity and their speed")
    # Some of the published files have 0 as the speed, and are solved as if it were 1.
    if len(words) != 3 or lines.number(words[2], "the speed", 0, LARGEST) not in (0, 1):
        raise lines.error(
            f"expected the number of vehicles, their capacity and the speed 1, not {' '.join(words)!r:.60}."
        )
    capacity = whole_if_possible(lines.number(words[1], "the capacity", 1e-9, LARGEST)).item()
    return Fleet(
        size=lines.whole(words[0], "the number of vehicles", 1, LARGEST), capacity=capacity, comes_first=True
    )


def _tasks(lines: Lines) -> np.ndarray:
    """In the order of their numbers. The last two columns name a task's pick-up and its delivery."""
    rows: dict[int, list[float]] = {}
    for words in filter(None, map(lines.words, lines)):
        if len(words) != len(_COLUMNS) + 3:
            raise lines.error(f"expected a task's {len(_COLUMNS) + 3} numbers, not {' '.join(words)!r:.60}.")
        task, *partners = (
            lines.whole(word, "a task's number", 0, MAX_NODES - 1) for word in (words[0], *words[-2:])
        )
        if task in rows:
            raise lines.error(f"task {task} is given twice. Give each a number of its own.")
        named = zip(words[1:-2], _COLUMNS.items(), strict=True)
        rows[task] = [lines.number(word, name, least, LARGEST) for word, (name, least) in named] + partners
    if len(rows) < 3 or max(rows) != len(rows) - 1:
        raise lines.error(
            "the file needs the depot, which is 0, and then tasks from 1 up. It may have been cut short."
        )
    return np.array([rows[task] for task in range(len(rows))])


def _pairs(source: Any, load: np.ndarray, pickups: np.ndarray, deliveries: np.ndarray) -> np.ndarray:
    for task in range(1, len(load)):
        partner, back = (deliveries[task], pickups) if deliveries[task] else (pickups[task], deliveries)
        if (pickups[task] and deliveries[task]) or not 0 < partner < len(load) or back[partner] != task:
            raise InputError(
                f"{source}: task {task} must name one partner, which names it in turn. Is the file cut short?"
            )
        if deliveries[task] and not 0 <= load[task] == -load[partner]:
            raise InputError(
                f"{source}: task {task} picks up {load[task]:g}, but task {partner} delivers {-load[partner]:g}. "
                "Give the amount at the pick-up, and its negative at the delivery."
            )
    firsts = 1 + np.flatnonzero(deliveries[1:])
    return np.column_stack([firsts, deliveries[firsts]])
