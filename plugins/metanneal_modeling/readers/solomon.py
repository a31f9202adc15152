"""Vehicle routing from a file in Solomon's format: the fleet, and a table of customers."""

import re
from typing import Any

import numpy as np

from metanneal import Problem
from metanneal.parts import Lines, lines_of
from metanneal_modeling.readers import distances
from metanneal_modeling.readers.routing import MAX_NODES, Fleet, Instance, routing_problem
from metanneal_modeling.readers.rows import LARGEST, whole_if_possible

_COLUMNS = "CUST NO.", "XCOORD.", "YCOORD.", "DEMAND", "READY TIME", "DUE DATE", "SERVICE TIME"


def solomon(source: Any, rounding: str | None = None) -> Problem:
    """The shortest routes with time windows, from a file in Solomon's format. The answer has "routes".

    `rounding` is "none", "nearest", "up", "down" or "tenths", which is the default for whole coordinates.
    """
    chosen = None if rounding is None else distances.rounding_named(rounding)
    with lines_of(source) as lines:
        (vehicles, capacity), rows = _fleet(lines), _customers(lines)
    table = np.array(list(rows.values()))
    points = table[:, :2]
    instance = Instance(
        labels=np.array(list(rows)),
        demand=whole_if_possible(table[:, 2]),
        fleet=Fleet(size=vehicles, capacity=capacity),
        points=whole_if_possible(points),
        service=whole_if_possible(table[:, 5]),
        windows=whole_if_possible(table[:, 3:5]),
    )
    instance.check(source)
    chosen = chosen or distances.usual_rounding(source, "tenths", points, distances.doubt_about(points))
    return routing_problem(instance, distances.distance_matrix(points, chosen), chosen)


solomon.suffixes = (".txt",)  # type: ignore[attr-defined]


def _letters(line: str) -> str:
    return re.sub("[^A-Z]", "", line.upper())


def _next_line(lines: Lines) -> str:
    """Past the rows that a spreadsheet has left empty."""
    return next((line for line in lines if line.strip(",;")), "")


def _fleet(lines: Lines) -> tuple[int, float]:
    if not any(_letters(line) in ("NUMBERCAPACITY", "VEHICLENUMBERCAPACITY") for line in lines):
        raise lines.error("the file has no heading NUMBER CAPACITY. Is it in another format than Solomon's?")
    words = lines.words(_next_line(lines))
    if len(words) != 2:
        raise lines.error(f"expected the number of vehicles and their capacity, not {' '.join(words)!r:.60}.")
    capacity = whole_if_possible(lines.number(words[1], "CAPACITY", 1e-9, LARGEST)).item()
    return lines.whole(words[0], "NUMBER", 1, LARGEST), capacity


def _customers(lines: Lines) -> dict[int, list[float]]:
    """By their numbers, in rising order. The first is the depot."""
    heading = _next_line(lines)
    heading = _next_line(lines) if _letters(heading) == "CUSTOMER" else heading
    if _letters(heading) != _letters("".join(_COLUMNS)):
        raise lines.error(f"expected the columns {', '.join(_COLUMNS)} and no others, not {heading!r:.120}.")
    rows: dict[int, list[float]] = {}
    while words := lines.words(_next_line(lines)):
        if len(words) != len(_COLUMNS):
            raise lines.error(f"expected a customer's {len(_COLUMNS)} numbers, not {' '.join(words)!r:.60}.")
        customer = lines.whole(words[0], _COLUMNS[0], 0, LARGEST)
        if customer in rows:
            raise lines.error(f"customer {customer} is given twice. Give each a number of its own.")
        if len(rows) == MAX_NODES:
            raise lines.error(f"the limit is {MAX_NODES:,} nodes. Split the problem.")
        rows[customer] = [
            lines.number(word, name, -LARGEST if "COORD" in name else 0, LARGEST)
            for word, name in zip(words[1:], _COLUMNS[1:], strict=True)
        ]
    if len(rows) < 2:
        raise lines.error("the file needs a depot and at least one customer. It may have been cut short.")
    return dict(sorted(rows.items()))
