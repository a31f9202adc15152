"""VRPLIB. The vrplib library parses it, but ignores node numbers and names no line, so each is checked first."""

import re
from itertools import islice
from typing import Any

import numpy as np

from metanneal import Problem
from metanneal.errors import suggest
from metanneal.parts import Lines, lines_of
from metanneal_modeling.readers import routing
from metanneal_modeling.readers.rows import LARGEST

MAX_MATRIX_NODES = 3_000
_ROUNDINGS = {
    "EUC_2D": routing.NEAREST,
    "CEIL_2D": routing.UP,
    "FLOOR_2D": routing.DOWN,
    "EXACT_2D": routing.EXACT,
    "EXPLICIT": routing.AS_GIVEN,
}
_CHOICES = {
    "TYPE": ("CVRP", "ACVRP", "DCVRP", "VRP", "VRPTW", "CVRPTW"),
    "EDGE_WEIGHT_TYPE": tuple(_ROUNDINGS),
    "EDGE_WEIGHT_FORMAT": ("FUNCTION", "FULL_MATRIX", "LOWER_ROW"),
    "NODE_COORD_TYPE": ("TWOD_COORDS", "NO_COORDS"),
}
_WHOLE_RANGES = {"DIMENSION": (2, routing.MAX_NODES), "VEHICLES": (1, LARGEST)}
_LEAST_NUMBERS = {"CAPACITY": 1e-9, "DISTANCE": 0, "SERVICE_TIME": 0}
_DESCRIPTIONS = ("NAME", "COMMENT", "DISPLAY_DATA_TYPE")
# For each section with a row for every node: how many numbers follow the node's own, and the least of them.
_NODE_SECTIONS = {
    "NODE_COORD_SECTION": (2, -LARGEST),
    "DISPLAY_DATA_SECTION": (2, -LARGEST),
    "DEMAND_SECTION": (1, 0),
    "TIME_WINDOW_SECTION": (2, 0),
    "SERVICE_TIME_SECTION": (1, 0),
}
_SECTIONS = (*_NODE_SECTIONS, "EDGE_WEIGHT_SECTION", "DEPOT_SECTION")
_KEYWORDS = (*_CHOICES, *_WHOLE_RANGES, *_LEAST_NUMBERS, *_SECTIONS)
_KEYWORD = re.compile(r"([A-Z_]*)[\s:,;]*(.*)")


def vrplib(source: Any) -> Problem:
    """The shortest routes under capacities and time windows, from a VRPLIB file. The answer has "routes"."""
    from vrplib.parse import parse_vrplib

    with lines_of(source) as lines:
        checked = _Checker(lines)
        fields = parse_vrplib(checked.text(), compute_edge_weights=False)
    order = np.argsort(np.arange(1, fields["dimension"] + 1) != checked.depot, kind="stable")
    for name, values in fields.items():
        if isinstance(values, np.ndarray):
            fields[name] = values[np.ix_(order, order)] if name == "edge_weight" else values[order]
    rounding = _ROUNDINGS[fields["edge_weight_type"]]
    if rounding is routing.NEAREST and "time_window" in fields:
        rounding = routing.TENTHS
    return routing.routing_problem(source, fields, order + 1, rounding)


vrplib.suffixes = (".vrp", ".vrptw")  # type: ignore[attr-defined]


class _Checker:
    def __init__(self, lines: Lines) -> None:
        self.lines, self.depot = lines, 1
        self.values: dict[str, Any] = {}
        self.sections: dict[str, list[str]] = {}

    def text(self) -> str:
        """The file in the strict form that the library reads, without its depot."""
        for line in self.lines:
            keyword, value = _split(line)
            if keyword == "EOF":
                break
            if keyword not in _DESCRIPTIONS and (keyword or value):
                self._read_entry(keyword, value, line)
        is_explicit = self._needed("EDGE_WEIGHT_TYPE") == "EXPLICIT"
        for keyword in (
            "CAPACITY",
            "DEMAND_SECTION",
            "EDGE_WEIGHT_SECTION" if is_explicit else "NODE_COORD_SECTION",
        ):
            self._needed(keyword)
        if "TW" in self.values.get("TYPE", ""):
            self._needed("TIME_WINDOW_SECTION")
        if "SERVICE_TIME" in self.values and "SERVICE_TIME_SECTION" in self.sections:
            raise self.lines.error("the file has both SERVICE_TIME and SERVICE_TIME_SECTION. Remove one.")
        text = [f"{keyword}: {value}" for keyword, value in self.values.items()]
        return "\n".join(
            text + [line for name, rows in self.sections.items() if rows for line in (name, *rows)]
        )

    def _read_entry(self, keyword: str, value: str, line: str) -> None:
        lines = self.lines
        if keyword in self.values or keyword in self.sections:
            raise lines.error(f"{keyword} is given twice. Remove one.")
        if keyword in _CHOICES:
            if value not in _CHOICES[keyword]:
                raise lines.error(
                    f"{keyword} {value!r:.40} is not modelled, only {', '.join(_CHOICES[keyword])}. "
                    "Convert the file, or state the problem with m.lists."
                )
            self.values[keyword] = value
        elif keyword in _WHOLE_RANGES:
            self.values[keyword] = lines.whole(value, keyword, *_WHOLE_RANGES[keyword])
        elif keyword in _LEAST_NUMBERS:
            self.values[keyword] = self._number(value, keyword, _LEAST_NUMBERS[keyword])
        elif keyword in _SECTIONS:
            if value:
                raise lines.error(f"{keyword} must be alone on its line. Move its numbers to the next.")
            read = {"EDGE_WEIGHT_SECTION": self._matrix, "DEPOT_SECTION": self._depot}.get(
                keyword, self._node_rows
            )
            self.sections[keyword] = read(keyword, self._needed("DIMENSION", keyword))
        elif keyword and (keyword.endswith("_SECTION") or line[len(keyword) :].lstrip().startswith(":")):
            raise lines.error(
                f"{keyword:.40} is not modelled, and would be ignored. Remove it, or state the problem with m.lists. "
                + suggest(keyword[:40], _KEYWORDS)
            )
        elif not keyword and self.sections:
            raise lines.error(f"{line!r:.40} is more than DIMENSION allows. Remove it, or raise DIMENSION.")
        elif self.values or re.fullmatch(r"[A-Z_]+[\s,;]+[-.\d]+", line):  # Otherwise it is a title.
            raise lines.error(f"expected a VRPLIB keyword, not {line!r:.40}. Remove it, or put # before it.")

    def _needed(self, keyword: str, before: str = "the end") -> Any:
        if keyword not in self.values and keyword not in self.sections:
            raise self.lines.error(f"{keyword} must come before {before}, but is missing.")
        return self.values.get(keyword)

    def _number(self, word: str, name: str, least: float) -> str:
        return repr(self.lines.number(word, name, least, LARGEST)).removesuffix(".0")

    def _words(self, section: str, found: int, expected: int, what: str) -> list[str]:
        line = next((line for line in self.lines if line.strip(",;")), "EOF")
        if (keyword := _split(line)[0]) == "EOF" or keyword.endswith("_SECTION"):
            raise self.lines.error(
                f"{section} ends after {found:,} of its {expected:,} {what}. "
                "The file may have been cut short, or DIMENSION is wrong."
            )
        return self.lines.words(line)

    def _node_rows(self, section: str, size: int) -> list[str]:
        width, least = _NODE_SECTIONS[section]
        rows: dict[int, str] = {}
        while len(rows) < size:
            words = self._words(section, len(rows), size, "nodes")
            if len(words) != 1 + width:
                raise self.lines.error(
                    f"a row of {section} has a node's number and {width} more, not {' '.join(words)!r:.60}."
                )
            node = self.lines.whole(words[0], "a node's number", 1, size)
            if node in rows:
                raise self.lines.error(f"node {node} is given twice. Number the nodes from 1 to {size:,}.")
            rows[node] = " ".join(self._number(word, f"an entry of {section}", least) for word in words[1:])
        return [f"{node} {rows[node]}" for node in sorted(rows)]

    def _matrix(self, section: str, size: int) -> list[str]:
        form = self._needed("EDGE_WEIGHT_FORMAT", section)
        if self._needed("EDGE_WEIGHT_TYPE", section) != "EXPLICIT" or form == "FUNCTION":
            raise self.lines.error(f"{section} needs EDGE_WEIGHT_TYPE: EXPLICIT, and a matrix as the format.")
        if size > MAX_MATRIX_NODES:
            raise self.lines.error(
                f"a matrix may have {MAX_MATRIX_NODES:,} nodes, but DIMENSION is {size:,}."
            )
        row_lengths = [size] * size if form == "FULL_MATRIX" else range(1, size)
        expected = sum(row_lengths)
        entries: list[str] = []
        while len(entries) < expected:
            words = self._words(section, len(entries), expected, "numbers")
            entries += [self._number(word, "a distance", 0) for word in words]
        if len(entries) > expected:
            raise self.lines.error(f"{form} has {expected:,} numbers for {size:,} nodes, but here are more.")
        numbers = iter(entries)  # Older versions of the library need each row on a line of its own.
        return [" ".join(islice(numbers, length)) for length in row_lengths]

    def _depot(self, section: str, size: int) -> list[str]:
        depots: list[int] = []
        for line in self.lines:
            for word in self.lines.words(line):
                if word == "-1" or word.upper() == "EOF":
                    return []
                depots.append(self.lines.whole(word, "the depot", 1, size))
                if len(depots) > 1:
                    raise self.lines.error(
                        f"{section} has several depots, which is not modelled. m.lists takes one for each vehicle."
                    )
                self.depot = depots[0]
        return []


def _split(line: str) -> tuple[str, str]:
    match = _KEYWORD.match(line.upper())
    assert match
    return match[1], match[2].rstrip(",; \t")
