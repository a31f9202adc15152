"""Solomon's format. The vrplib library parses it, but names no line at fault, so each is checked and tidied first."""

import re
from typing import Any

import numpy as np

from metanneal import Problem
from metanneal.parts import Lines, lines_of
from metanneal_modeling.readers.routing import MAX_TIMED_NODES, TENTHS, routing_problem
from metanneal_modeling.readers.rows import LARGEST

_COLUMNS = "CUST NO.", "XCOORD.", "YCOORD.", "DEMAND", "READY TIME", "DUE DATE", "SERVICE TIME"


def solomon(source: Any) -> Problem:
    """The shortest routes with time windows, from a file in Solomon's format. The answer has "routes"."""
    from vrplib.parse import parse_solomon

    with lines_of(source) as lines:
        fleet, rows = _fleet(lines), _customers(lines)
    header = ["name", "VEHICLE", "NUMBER CAPACITY", fleet, "CUSTOMER", " ".join(_COLUMNS)]
    fields = parse_solomon("\n".join([*header, *rows.values()]), compute_edge_weights=False)
    return routing_problem(source, fields, np.array(list(rows)), TENTHS)


def _letters(line: str) -> str:
    return re.sub("[^A-Z]", "", line.upper())


def _next_line(lines: Lines) -> str:
    """Past the rows that a spreadsheet has left empty."""
    return next((line for line in lines if line.strip(",;")), "")


def _fleet(lines: Lines) -> str:
    if not any(_letters(line) in ("NUMBERCAPACITY", "VEHICLENUMBERCAPACITY") for line in lines):
        raise lines.error("the file has no heading NUMBER CAPACITY. Is it in another format than Solomon's?")
    words = lines.words(_next_line(lines))
    if len(words) != 2:
        raise lines.error(f"expected the number of vehicles and their capacity, not {' '.join(words)!r:.60}.")
    return " ".join(
        str(lines.whole(word, name, 1, LARGEST))
        for word, name in zip(words, ("NUMBER", "CAPACITY"), strict=True)
    )


def _customers(lines: Lines) -> dict[int, str]:
    """By their numbers, in rising order. The first is the depot."""
    heading = _next_line(lines)
    heading = _next_line(lines) if _letters(heading) == "CUSTOMER" else heading
    if _letters(heading) != _letters("".join(_COLUMNS)):
        raise lines.error(f"expected the columns {', '.join(_COLUMNS)} and no others, not {heading!r:.120}.")
    rows: dict[int, str] = {}
    while words := lines.words(_next_line(lines)):
        if len(words) != len(_COLUMNS):
            raise lines.error(f"expected a customer's {len(_COLUMNS)} numbers, not {' '.join(words)!r:.60}.")
        row = [
            lines.whole(word, name, -LARGEST if "COORD" in name else 0, LARGEST)
            for word, name in zip(words, _COLUMNS, strict=True)
        ]
        if row[0] in rows:
            raise lines.error(f"customer {row[0]} is given twice. Give each a number of its own.")
        if len(rows) == MAX_TIMED_NODES:
            raise lines.error(f"the limit is {MAX_TIMED_NODES:,} nodes. Split the problem.")
        rows[row[0]] = " ".join(map(str, row))
    if len(rows) < 2:
        raise lines.error("the file needs a depot and at least one customer. It may have been cut short.")
    return dict(sorted(rows.items()))
