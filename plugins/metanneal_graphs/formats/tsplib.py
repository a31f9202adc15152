"""TSPLIB: lines of "KEYWORD: value", and sections of numbers. Memory grows only with what was read."""

import re
from array import array
from collections.abc import Collection
from typing import Any

import attrs
import numpy as np

from metanneal.errors import InputError, suggest
from metanneal.parts import Lines, lines_of
from metanneal_graphs.formats.rounding import chosen_rule
from metanneal_graphs.limits import MAX_MATRIX_CITIES, MAX_NODES
from metanneal_graphs.tours import metric
from metanneal_graphs.tours.cities import Cities
from metanneal_graphs.tours.fixed_legs import checked_legs

_RULES_AND_AXES = {
    "EUC_2D": (metric.ROUNDED, 2),
    "EUC_3D": (metric.ROUNDED, 3),
    "EXACT_2D": (metric.EXACT, 2),
    "EXACT_3D": (metric.EXACT, 3),
    "CEIL_2D": (metric.CEILING, 2),
    "MAN_2D": (metric.MANHATTAN, 2),
    "MAN_3D": (metric.MANHATTAN, 3),
    "MAX_2D": (metric.MAXIMUM, 2),
    "MAX_3D": (metric.MAXIMUM, 3),
    "ATT": (metric.ATT, 2),
    "GEO": (metric.GEO, 2),
}
# For each format: whether the numbers, read row by row, fill the upper triangle, and whether they include the
# diagonal. In a symmetric matrix, one triangle by columns equals the other by rows.
_TRIANGLES = {
    "UPPER_ROW": (True, False),
    "LOWER_ROW": (False, False),
    "UPPER_DIAG_ROW": (True, True),
    "LOWER_DIAG_ROW": (False, True),
    "UPPER_COL": (False, False),
    "LOWER_COL": (True, False),
    "UPPER_DIAG_COL": (False, True),
    "LOWER_DIAG_COL": (True, True),
}
_CHOICES: dict[str, Collection[str]] = {
    "TYPE": ("TSP", "ATSP"),
    "VEHICLES": ("1",),
    "EDGE_WEIGHT_TYPE": ("EXPLICIT", *_RULES_AND_AXES),
    "EDGE_WEIGHT_FORMAT": ("FUNCTION", "FULL_MATRIX", *_TRIANGLES),
    "NODE_COORD_TYPE": ("TWOD_COORDS", "THREED_COORDS", "NO_COORDS"),
}
_IGNORED = ("NAME", "COMMENT", "DISPLAY_DATA_TYPE", "CAPACITY", "EDGE_DATA_FORMAT")
_SECTIONS = ("NODE_COORD_SECTION", "EDGE_WEIGHT_SECTION", "DISPLAY_DATA_SECTION", "FIXED_EDGES_SECTION")
_UNSUPPORTED = ("EDGE_DATA_SECTION", "DEPOT_SECTION", "DEMAND_SECTION", "TOUR_SECTION")
_KEYWORD = re.compile(r"([A-Za-z_]*)[\s:]*(.*)")


def read_tsplib(path: Any, rounding: str | None = None) -> Cities:
    with lines_of(path) as lines:
        return _Reader(lines, rounding).read()


class _Reader:
    def __init__(self, lines: Lines, rounding: str | None) -> None:
        self.lines, self.rounding = lines, rounding
        self.first_node = 1
        self.found: dict[str, Any] = {}

    def read(self) -> Cities:
        for line in self.lines:
            keyword, value = _split(line)
            if keyword == "EOF":
                break
            if keyword in self.found:
                raise self.lines.error(f"{keyword} is given twice. Remove one.")
            if keyword not in _IGNORED and not self._is_filler(keyword, line):
                self.found[keyword] = self._entry(keyword, value, line)
        cities, fixed = self._cities(), self.found.get("FIXED_EDGES_SECTION")
        if not fixed:
            return cities
        return attrs.evolve(
            cities,
            fixed_legs=checked_legs(np.array(fixed) - self.first_node, len(cities), cities.is_symmetric),
        )

    def _is_filler(self, keyword: str, line: str) -> bool:
        """A title above the keywords, or a row that a spreadsheet has left empty."""
        is_entry = keyword in ("DIMENSION", *_CHOICES, *_SECTIONS) or re.match(r"\w+\s*:|[-.\d\s]+$", line)
        return not line.strip(",;") or not (self.found or is_entry)

    def _cities(self) -> Cities:
        kind = self._needed("EDGE_WEIGHT_TYPE", "the end")
        labels = range(self.first_node, self.first_node + self._needed("DIMENSION", "the end"))
        if kind == "EXPLICIT":
            if self.rounding not in (None, "none"):
                raise InputError(
                    "This file lists its distances, which are used as given. Leave out the rounding."
                )
            places = self.found.get("DISPLAY_DATA_SECTION", self.found.get("NODE_COORD_SECTION"))
            return Cities.from_matrix(self._needed("EDGE_WEIGHT_SECTION", "the end"), labels, places)
        points = self._needed("NODE_COORD_SECTION", "the end")
        rule = chosen_rule(self.lines.file.name, kind, _RULES_AND_AXES[kind][0], points, self.rounding)
        return Cities.from_points(points, labels, rule)

    def _entry(self, keyword: str, value: str, line: str) -> Any:
        if keyword == "DIMENSION":
            return self.lines.whole(value, "DIMENSION", 1, MAX_NODES)
        if keyword in _CHOICES:
            choice = _first_word(value)  # A remark may follow.
            if choice not in _CHOICES[keyword]:
                known = ", ".join(_CHOICES[keyword])
                raise self.lines.error(f"{keyword} must be one of {known}; not {value!r:.40}.")
            return choice
        if keyword in _SECTIONS:
            if value:
                raise self.lines.error(f"{keyword} must be alone on its line. Move its numbers to the next.")
            if keyword == "FIXED_EDGES_SECTION":
                return self._fixed_edges(keyword)
            return self._matrix() if keyword == "EDGE_WEIGHT_SECTION" else self._points(keyword)
        if keyword in _UNSUPPORTED:
            raise self.lines.error(f"{keyword} is not supported: only plain TSP and ATSP problems are.")
        if not keyword and any(section in self.found for section in _SECTIONS):
            raise self.lines.error(
                f"{line!r:.40} is more than DIMENSION allows. Remove it, or raise DIMENSION."
            )
        advice = suggest(keyword[:40], ("DIMENSION", *_CHOICES, *_SECTIONS, *_IGNORED[:2]))
        raise self.lines.error(f"expected a TSPLIB keyword, not {line!r:.40}. {advice}")

    def _needed(self, keyword: str, before: str) -> Any:
        if keyword not in self.found:
            raise self.lines.error(f"{keyword} must come before {before}, but is missing.")
        return self.found[keyword]

    def _words(self, section: str, read: int, needed: int, what: str) -> list[str]:
        line = next((line for line in self.lines if line.strip(",;")), "EOF")
        if line[0].isalpha() and _split(line)[0] in ("EOF", *_SECTIONS, *_UNSUPPORTED):
            raise self.lines.error(
                f"{section} ends after {read:,} of its {needed:,} {what}. "
                "The file may have been cut short, or DIMENSION is wrong."
            )
        return self.lines.words(line)

    def _points(self, section: str) -> np.ndarray:
        size, axes = self._needed("DIMENSION", section), 2
        if section == "NODE_COORD_SECTION":
            kind = self._needed("EDGE_WEIGHT_TYPE", section)
            declared = 3 if self.found.get("NODE_COORD_TYPE") == "THREED_COORDS" else 2
            axes = declared if kind == "EXPLICIT" else _RULES_AND_AXES[kind][1]
        row_of: dict[int, int] = {}
        values = array("d")
        for row in range(size):
            words = self._words(section, row, size, "nodes")
            if len(words) != 1 + axes:
                raise self.lines.error(
                    f"expected a node's number and {axes} coordinates, not {' '.join(words)!r:.60}."
                )
            if not row and words[0] == "0" and self.found.keys().isdisjoint(_SECTIONS):
                self.first_node = 0
            node = self._node(words[0], size)
            if row_of.setdefault(node, row) != row:
                raise self.lines.error(f"node {node} is given twice. Give each node a number of its own.")
            values.extend([self.lines.number(word, "a coordinate") for word in words[1:]])
        return np.reshape(values, (size, axes))[[row_of[node + self.first_node] for node in range(size)]]

    def _node(self, word: str, size: int) -> int:
        return self.lines.whole(word, "a node's number", self.first_node, self.first_node + size - 1)

    def _fixed_edges(self, section: str) -> list[list[int]]:
        size, edges = self._needed("DIMENSION", section), []
        while (words := self.lines.words(next(self.lines, "EOF"))) != ["-1"]:
            if len(words) != 2 or words[0] == words[1]:
                raise self.lines.error(
                    f"expected two different nodes, or -1 to end {section}; not {' '.join(words)!r:.60}."
                )
            edges.append([self._node(word, size) for word in words])
        return edges

    def _matrix(self) -> np.ndarray:
        section = "EDGE_WEIGHT_SECTION"
        size, form = self._needed("DIMENSION", section), self._needed("EDGE_WEIGHT_FORMAT", section)
        if self._needed("EDGE_WEIGHT_TYPE", section) != "EXPLICIT" or form == "FUNCTION":
            raise self.lines.error(f"{section} needs EDGE_WEIGHT_TYPE: EXPLICIT, and a matrix as the format.")
        if size > MAX_MATRIX_CITIES:
            raise self.lines.error(
                f"a matrix may have at most {MAX_MATRIX_CITIES:,} cities, but DIMENSION is {size:,}."
            )
        if form == "FULL_MATRIX":
            return self._weights(size * size).reshape(size, size)
        if self.found.get("TYPE") == "ATSP":
            raise self.lines.error(f"an ATSP needs a FULL_MATRIX, since {form} gives only one direction.")
        is_upper, has_diagonal = _TRIANGLES[form]
        weights = self._weights(size * (size + 1 if has_diagonal else size - 1) // 2)
        lower = np.tri(size, k=0 if has_diagonal else -1, dtype=bool)
        matrix = np.zeros((size, size))
        triangle = lower.T if is_upper else lower
        matrix[triangle] = matrix.T[triangle] = weights
        return matrix

    def _weights(self, count: int) -> np.ndarray:
        values = array("d")
        while len(values) < count:
            words = self._words("EDGE_WEIGHT_SECTION", len(values), count, "numbers")
            if len(values) + len(words) > count:
                raise self._surplus(count)
            values.extend([self.lines.number(word, "a distance") for word in words])
        return np.asarray(values)

    def _surplus(self, count: int) -> InputError:
        return self.lines.error(
            f"there are more than the {count:,} numbers that DIMENSION and EDGE_WEIGHT_FORMAT imply. "
            "Correct those keywords, or remove the extra numbers."
        )


def _split(line: str) -> tuple[str, str]:
    match = _KEYWORD.match(line)
    assert match
    return match[1].upper(), match[2]


def _first_word(text: str) -> str:
    return "".join(text.upper().split()[:1])
