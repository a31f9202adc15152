"""Parses VRPLIB: lines of "KEYWORD: value" and sections of numbers, in any order."""

import itertools
import re
from array import array
from typing import Any

import numpy as np

from metanneal.errors import suggest
from metanneal.parts import Lines
from metanneal_modeling.readers.routing import MAX_NODES
from metanneal_modeling.readers.rows import LARGEST, whole_if_possible

MAX_MATRIX_NODES = 3_000
_TRIANGLES = map("".join, itertools.product(("LOWER_", "UPPER_"), ("", "DIAG_"), ("ROW", "COL")))
_TOURS = "TSP", "ATSP"
_TYPES = {
    **dict.fromkeys(
        ["CVRP", "ACVRP", "DCVRP", "DVRP", "VRP", "VRPTW", "CVRPTW", "HFVRP", "MDVRP", "MDVRPTW"], ""
    ),
    **dict.fromkeys(["MTVRP", "MTVRPTW", "MTVRPTWR"], "VEHICLES_RELOAD_DEPOT_SECTION"),
    **dict.fromkeys(["PCVRP", "PCVRPTW"], "PRIZE_SECTION"),
    **dict.fromkeys(["VRPB", "VRPSPD"], "BACKHAUL_SECTION"),
    "SDVRPTW": "VEHICLES_ALLOWED_CLIENTS_SECTION",
    "GVRP": "MUTUALLY_EXCLUSIVE_GROUP_SECTION",
}
"""Each with the section that it needs."""
_CHOICES = {
    "TYPE": (*_TYPES, *_TOURS),
    "EDGE_WEIGHT_TYPE": ("EUC_2D", "CEIL_2D", "FLOOR_2D", "EXACT_2D", "ATT", "EXPLICIT"),
    "EDGE_WEIGHT_FORMAT": ("FUNCTION", "FULL_MATRIX", *_TRIANGLES),
    "NODE_COORD_TYPE": ("TWOD_COORDS", "NO_COORDS"),
}
_WHOLE_RANGES = {"DIMENSION": (2, MAX_NODES), "VEHICLES": (1, LARGEST)}
_OF_VEHICLES = {
    "CAPACITY": 1e-9,
    **{
        f"VEHICLES_{name}": 0 for name in ("MAX_DISTANCE", "MAX_DURATION", "FIXED_COST", "UNIT_DISTANCE_COST")
    },
}
"""Each with its least value. It may also be a section with a row for each vehicle."""
_LEAST_NUMBERS = {**_OF_VEHICLES, "DISTANCE": 0, "SERVICE_TIME": 0}
_GROUPS = "MUTUALLY_EXCLUSIVE_GROUP_SECTION"
_VEHICLE_SECTIONS = (
    *(f"{name}_SECTION" for name in _OF_VEHICLES),
    *(f"VEHICLES_{name}_SECTION" for name in ("DEPOT", "RELOAD_DEPOT", "ALLOWED_CLIENTS")),
)
_MOST_VEHICLES, _MOST_LISTED = 200_000, 20_000_000
_REMARKS = ("NAME", "COMMENT", "BEST_KNOWN", "DISPLAY_DATA_TYPE")
# For each section with a row for every node: how many numbers follow the node's own, and the least of them.
_NODE_SECTIONS = {
    "NODE_COORD_SECTION": (2, -LARGEST),
    "DISPLAY_DATA_SECTION": (2, -LARGEST),
    "DEMAND_SECTION": (1, 0),
    "TIME_WINDOW_SECTION": (2, 0),
    **{f"{name}_SECTION": (1, 0) for name in ("SERVICE_TIME", "RELEASE_TIME", "BACKHAUL", "PRIZE")},
}
_MATRIX, _DEPOT = "EDGE_WEIGHT_SECTION", "DEPOT_SECTION"
_KEYWORDS = (
    *_CHOICES,
    *_WHOLE_RANGES,
    *_LEAST_NUMBERS,
    *_NODE_SECTIONS,
    *_VEHICLE_SECTIONS,
    _GROUPS,
    _MATRIX,
    _DEPOT,
)
_KEYWORD = re.compile(r"([A-Z_]*)[\s:,;]*(.*)")


class VrplibFile:
    """A checked file. Its tables have the depots first, and `labels` has the file's own number for each row."""

    def __init__(self, lines: Lines) -> None:
        self.values: dict[str, Any] = {}
        self.remarks: list[str] = []
        self.has_decimal_coordinates = False
        self._lines = lines
        self._sections: dict[str, Any] = {}
        self._open_section: str | None = None
        self._listed = 0
        for line in lines:
            keyword, value = _split(line)
            if keyword == "EOF":
                break
            if keyword:
                self._close_section()
                self._read_keyword(keyword, value, line)
            elif value:
                self._read_row(line)
            if self.is_tour:
                return
        self._close_section()
        self._check_whole_file()
        nodes = np.array(sorted(self._sections["DEMAND_SECTION"]))
        is_depot = np.isin(nodes, self._depots(nodes))
        self._order, self.depot_count = np.argsort(~is_depot, kind="stable"), int(is_depot.sum())
        self.labels = nodes[self._order]

    @property
    def is_tour(self) -> bool:
        """Then the rest of the file is not read."""
        return self.values.get("TYPE") in _TOURS

    def by_vehicle(self, keyword: str, default: Any = None) -> Any:
        """One number for all, or an array with one for each."""
        if rows := self._sections.get(f"{keyword}_SECTION"):
            return whole_if_possible([rows[vehicle][0] for vehicle in sorted(rows)])
        return self.values.get(keyword, default)

    def nodes_in(self, name: str) -> list[list[int]]:
        """For each row of a section that lists nodes, their places among `labels`."""
        rows, places = (
            self._sections.get(name, {}),
            {node: at for at, node in enumerate(self.labels.tolist())},
        )
        for node in (node for row in rows.values() for node in row if node not in places):
            raise self._lines.error(f"{name} has {node:g}, which is no node's number. Correct it.")
        return [[places[node] for node in rows[number]] for number in sorted(rows)]

    def section(self, name: str) -> Any:
        if name not in self._sections:
            return None
        table = whole_if_possible([self._sections[name][node] for node in self.labels.tolist()])
        return table[:, 0] if table.shape[1] == 1 else table

    def matrix(self) -> np.ndarray:
        size, form = len(self.labels), self.values["EDGE_WEIGHT_FORMAT"]
        entries = whole_if_possible(self._sections[_MATRIX])
        if form == "FULL_MATRIX":
            matrix = entries.reshape(size, size)
        else:
            matrix, triangle = (
                np.zeros((size, size), entries.dtype),
                np.tri(size, k=-("DIAG" not in form), dtype=bool),
            )
            if form.startswith("UPPER") == form.endswith(
                "ROW"
            ):  # One triangle by columns is the other by rows.
                triangle = triangle.T
            matrix[triangle] = matrix.T[triangle] = entries
        np.fill_diagonal(matrix, 0)  # Files of asymmetric problems put a large number there.
        return matrix[np.ix_(self._order, self._order)]

    def _read_keyword(self, keyword: str, value: str, line: str) -> None:
        lines = self._lines
        if keyword in self.values or keyword in self._sections:
            raise lines.error(f"{keyword} is given twice. Remove one.")
        if keyword in _REMARKS:
            self.remarks += [value[:200]] * (keyword != "NAME" and len(self.remarks) < 100)
        elif keyword in _CHOICES:
            self.values[keyword] = self._choice(keyword, value.partition("(")[0].strip())
        elif keyword in _WHOLE_RANGES:
            self.values[keyword] = lines.whole(value, keyword, *_WHOLE_RANGES[keyword])
        elif keyword in _LEAST_NUMBERS:
            number = lines.number(value, keyword, _LEAST_NUMBERS[keyword], LARGEST)
            self.values[keyword] = whole_if_possible(number).item()
        elif keyword in _KEYWORDS:
            if value:
                raise lines.error(f"{keyword} must be alone on its line. Move its numbers to the next.")
            self._open_section, self._sections[keyword] = (
                keyword,
                array("d") if keyword in (_MATRIX, _DEPOT) else {},
            )
        elif keyword.endswith("_SECTION") or line[len(keyword) :].lstrip().startswith(":"):
            raise lines.error(
                f"{keyword:.40} is not modelled, and would be ignored. Remove it, or state the problem with m.lists. "
                + suggest(keyword[:40], _KEYWORDS)
            )
        else:
            self._check_is_title(line)

    def _check_is_title(self, line: str) -> None:
        if self.values or self._sections or re.fullmatch(r"[A-Z_]+[\s,;]+[-.\d]+", line):
            raise self._lines.error(
                f"expected a VRPLIB keyword, not {line!r:.40}. Remove it, or put # before it."
            )

    def _choice(self, keyword: str, value: str) -> str:
        if value not in _CHOICES[keyword]:
            raise self._lines.error(
                f"{keyword} {value!r:.40} is not modelled, only {', '.join(_CHOICES[keyword])}. "
                "Convert the file, or state the problem with m.lists."
            )
        return value

    def _read_row(self, line: str) -> None:
        lines, name, words = self._lines, self._open_section, self._lines.words(line)
        if name is None:
            self._check_is_title(line)
        elif name == _MATRIX:
            self._sections[name].extend([lines.number(word, "a distance", 0, LARGEST) for word in words])
            if max(len(self._sections[name]), self.values.get("DIMENSION", 0) ** 2) > MAX_MATRIX_NODES**2:
                raise lines.error(f"a matrix may have {MAX_MATRIX_NODES:,} nodes. Give coordinates instead.")
        elif name == _DEPOT:
            self._read_depot(words)
        elif name in _NODE_SECTIONS:
            self._read_node(name, words)
        else:
            self._read_numbered_row(name, words)

    def _read_depot(self, words: list[str]) -> None:
        depots = self._sections[_DEPOT]
        depots.extend([self._lines.whole(word, "the depot", 0, MAX_NODES) for word in words if word != "-1"])
        if len(depots) > MAX_NODES:
            raise self._lines.error(f"{_DEPOT} has more than {MAX_NODES:,} depots. List each once.")

    def _read_numbered_row(self, name: str, words: list[str]) -> None:
        """A vehicle's or a group's."""
        lines, rows, keyword = self._lines, self._sections[name], name.removesuffix("_SECTION")
        if len(words) != 2 and keyword in (*_OF_VEHICLES, "VEHICLES_DEPOT"):
            raise lines.error(
                f"a row of {name} has a vehicle's number and 1 more, not {' '.join(words)!r:.60}."
            )
        number, self._listed = (
            lines.whole(words[0], "a row's number", 1, _MOST_VEHICLES),
            self._listed + len(words),
        )
        if number in rows:
            raise lines.error(f"{name} has the row {number} twice. Give each a number of its own.")
        if self._listed > _MOST_LISTED:
            raise lines.error(
                f"the vehicles and groups list more than {_MOST_LISTED:,} numbers. Split the problem."
            )
        least = _OF_VEHICLES.get(keyword, 0)
        rows[number] = array(
            "d", [lines.number(word, f"an entry of {name}", least, LARGEST) for word in words[1:]]
        )

    def _read_node(self, name: str, words: list[str]) -> None:
        lines, rows, (width, least) = self._lines, self._sections[name], _NODE_SECTIONS[name]
        size = self.values.get("DIMENSION", MAX_NODES)
        if len(rows) == size:
            raise lines.error(f"{name} has more than {size:,} rows. Remove the rest, or raise DIMENSION.")
        if len(words) != 1 + width:
            raise lines.error(
                f"a row of {name} has a node's number and {width} more, not {' '.join(words)!r:.60}."
            )
        node = lines.whole(words[0], "a node's number", 0, size)
        if node in rows:
            raise lines.error(f"node {node} is given twice. Give each node a number of its own.")
        rows[node] = [lines.number(word, f"an entry of {name}", least, LARGEST) for word in words[1:]]
        self.has_decimal_coordinates |= name == "NODE_COORD_SECTION" and "." in words[1] + words[2]

    def _close_section(self) -> None:
        """A fault is reported at the section's end if what it depends on has come by then."""
        if self._open_section and "DIMENSION" in self.values:
            self._check_length(self._open_section, self.values["DIMENSION"])
        self._open_section = None

    def _check_length(self, name: str, size: int) -> None:
        found, form = len(self._sections[name]), self.values.get("EDGE_WEIGHT_FORMAT", "FUNCTION")
        if name in _NODE_SECTIONS:
            expected, what = size, "nodes"
        elif name == _MATRIX and form != "FUNCTION":
            per_pair = size * (size + 1 if "DIAG" in form else size - 1) // 2
            expected, what = size * size if form == "FULL_MATRIX" else per_pair, "numbers"
        else:
            return
        if found < expected:
            raise self._lines.error(
                f"{name} ends after {found:,} of its {expected:,} {what}. "
                "The file may have been cut short, or DIMENSION is wrong."
            )
        if found > expected:
            raise self._lines.error(
                f"{name} has {found:,} {what}, where {expected:,} are expected. Remove the rest, or correct DIMENSION."
            )

    def _check_whole_file(self) -> None:
        lines, values, sections = self._lines, self.values, self._sections
        is_explicit = values.get("EDGE_WEIGHT_TYPE") == "EXPLICIT"
        needed = ["EDGE_WEIGHT_TYPE", "CAPACITY" * ("CAPACITY_SECTION" not in sections), "DEMAND_SECTION"]
        needed += [
            _TYPES.get(values.get("TYPE", ""), ""),
            "VEHICLES" * any(map(sections.__contains__, _VEHICLE_SECTIONS)),
        ]
        needed += [_MATRIX, "EDGE_WEIGHT_FORMAT"] if is_explicit else ["NODE_COORD_SECTION"]
        for keyword in needed + ["TIME_WINDOW_SECTION"] * ("TW" in values.get("TYPE", "")):
            if keyword and keyword not in values and keyword not in sections:
                raise lines.error(f"{keyword} must come before the end, but is missing.")
        if _MATRIX in sections and (not is_explicit or values["EDGE_WEIGHT_FORMAT"] == "FUNCTION"):
            raise lines.error(f"{_MATRIX} needs EDGE_WEIGHT_TYPE: EXPLICIT, and a matrix as the format.")
        for keyword in (each for each in values if f"{each}_SECTION" in sections):
            raise lines.error(f"the file has both {keyword} and {keyword}_SECTION. Remove one.")
        size = values.get("DIMENSION", max(len(sections["DEMAND_SECTION"]), 2))
        first = int(0 not in sections["DEMAND_SECTION"])
        for name, rows in sections.items():
            self._check_length(name, size)
            if name in _NODE_SECTIONS and (min(rows), max(rows)) != (first, first + size - 1):
                raise lines.error(f"{name} must number its nodes from {first} to {first + size - 1:,}.")
            if name in _VEHICLE_SECTIONS and not len(rows) == max(rows, default=0) == values["VEHICLES"]:
                raise lines.error(
                    f"{name} must have a row for each vehicle from 1 to {values['VEHICLES']:,}, but has {len(rows):,} "
                    "rows. The file may have been cut short, or VEHICLES is wrong."
                )

    def _depots(self, nodes: np.ndarray) -> np.ndarray:
        depots = np.array(self._sections.get(_DEPOT) or nodes[:1], int)
        for depot in np.setdiff1d(depots, nodes):
            raise self._lines.error(
                f"the depot must be a node from {nodes[0]} to {nodes[-1]:,}, not {depot}."
            )
        return depots


def _split(line: str) -> tuple[str, str]:
    match = _KEYWORD.match(line.upper())
    assert match
    return match[1], match[2].rstrip(",; \t")
