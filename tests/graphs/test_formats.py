import csv
import itertools
import json
import re
import subprocess
import sys
import tracemalloc

import networkx  # noqa: F401  Loaded now, so that no test counts its memory.
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import metanneal as ma
from metanneal.errors import InputError, MissingFileError
from metanneal_graphs import max_cut, tsp

SQUARE = """NAME: square
TYPE: TSP
DIMENSION: 4
EDGE_WEIGHT_TYPE: EUC_2D
NODE_COORD_SECTION
1 0 0
2 30 40
3 0 40
4 30 0
EOF
"""
TRIANGLE = """TYPE: TSP
DIMENSION: 3
EDGE_WEIGHT_TYPE: EXPLICIT
EDGE_WEIGHT_FORMAT: UPPER_ROW
EDGE_WEIGHT_SECTION
10 20
30
"""
GSET = "4 4\n1 2 1\n2 3 2.5\n3 1 -1\n3 4 1\n"


def measure(problem, order):
    return ma.anneal(problem, steps=0, start=order).cost


def optima(folder):
    rows = csv.DictReader((folder / "optima.csv").read_text().splitlines())
    return {row["name"]: int(row["optimum"]) for row in rows}


def test_published_tours_measure_their_optima(shared_data):
    folder = shared_data / "tsplib"
    measured = {}
    for path in folder.glob("*.opt.tour"):
        name = path.name.removesuffix(".opt.tour")
        nodes = path.read_text().partition("TOUR_SECTION")[2].partition("-1")[0].split()
        measured[name] = measure(tsp(folder / f"{name}.tsp"), np.array(nodes, int) - 1)
    assert len(measured) >= 15
    assert measured.items() <= optima(folder).items()


def test_every_published_file_anneals_towards_its_optimum(shared_data):
    for name, optimum in optima(shared_data / "tsplib").items():
        problem = tsp(next((shared_data / "tsplib").glob(f"{name}.*tsp")))
        is_small = problem.space.size < 60
        cost = ma.anneal(problem, steps=None if is_small else 100 * problem.space.size, seed=0).cost
        assert optimum <= cost <= optimum * (1 if is_small else 1.1), name


def test_published_cuts_are_approached(shared_data):
    for row in csv.DictReader((shared_data / "gset" / "best_known.csv").read_text().splitlines()):
        problem = max_cut(shared_data / "gset" / row["name"])
        cut = -ma.anneal(problem, steps=300 * int(row["nodes"]), seed=0).cost
        assert 0.97 * int(row["best_cut"]) <= cut <= int(row["best_cut"]), row["name"]


@pytest.mark.parametrize(
    ("kind", "first", "second", "distance"),
    [
        ("EUC_2D", "0 0", "1.5 2", 3),
        ("EUC_2D", "0 0", "1 1", 1),
        ("CEIL_2D", "0 0", "1 1", 2),
        ("CEIL_2D", "0 0", "3 4", 5),
        ("EUC_3D", "0 0 0", "2 3 6.1", 7),
        ("MAN_2D", "0 0", "-1.3 2.3", 4),
        ("MAN_3D", "0 0 0", "1 -2 3", 6),
        ("MAX_2D", "0 0", "1 -2.5", 3),
        ("MAX_3D", "0 0 0", "1 2 -7.4", 7),
        ("ATT", "0 0", "30 10", 10),
        ("ATT", "0 0", "30 11", 11),
        ("GEO", "0 -0.30", "0 0.30", 112),  # One degree of the equator is 111.3 km.
    ],
)
def test_each_rule_of_distance(kind, first, second, distance, write):
    text = f"DIMENSION: 2\nEDGE_WEIGHT_TYPE: {kind}\nNODE_COORD_SECTION\n1 {first}\n2 {second}"
    assert measure(tsp(write(text)), [0, 1]) == 2 * distance


def test_a_globe_too_large_to_tabulate(write):
    """A city at each quarter degree of the equator: 27.8 km, which GEO makes 28."""
    rows = [f"{node + 1} 0 {node // 4}.{node % 4 * 15:02}" for node in range(1440)]
    problem = tsp(write("DIMENSION: 1440\nEDGE_WEIGHT_TYPE: GEO\nNODE_COORD_SECTION\n" + "\n".join(rows)))
    assert ma.anneal(problem, steps=200_000, seed=0).cost == 1440 * 28


@pytest.mark.parametrize("form", [*itertools.product(["UPPER", "LOWER"], ["_DIAG_", "_"], ["ROW", "COL"])])
def test_each_triangle(form, write, length_of):
    matrix = np.triu(2 ** np.arange(25).reshape(5, 5), 1)
    matrix += matrix.T
    cells = [(a, b) if form[2] == "ROW" else (b, a) for a in range(5) for b in range(5)]
    cells = [(i, j) for i, j in cells if (form[1] != "_" if i == j else (i < j) == (form[0] == "UPPER"))]
    head = TRIANGLE.replace("3", "5").replace("UPPER_ROW", "".join(form)).partition("10")[0]
    problem = tsp(write(head + " ".join(str(matrix[cell]) for cell in cells)))
    for order in ([0, 1, 2, 3, 4], [0, 2, 4, 1, 3]):
        assert measure(problem, order) == length_of(matrix, order)


def test_a_full_matrix_runs_from_row_to_column(write):
    text = TRIANGLE.replace("UPPER_ROW", "FULL_MATRIX").replace("10 20\n30", "999 1 10 10\n999 2 3 10 999")
    assert measure(tsp(write(text.replace("TSP", "ATSP"))), [0, 1, 2]) == 6


def test_readers_answer_in_the_files_own_numbers(write):
    tour = ma.anneal(ma.use("graphs.tsp", source=write(SQUARE)), seed=0)
    assert (tour.cost, json.loads(json.dumps(tour.answer))) == (140, (tour.state + 1).tolist())
    cut = ma.anneal(ma.use("graphs.max_cut", source=str(write(GSET))), seed=0)
    sides = json.loads(json.dumps(cut.answer))
    assert cut.cost == -4.5
    assert sides["1"] == sides["3"] != sides["2"] == sides["4"]


@pytest.mark.parametrize(
    "retype",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text,
        lambda text: text.lower().replace(":", " :"),
        lambda text: text.replace(" ", "\t").replace("\n", " \n\n  "),
        lambda text: text.replace("EOF", "").rstrip(),
        lambda text: "# Città\n".encode("latin-1") + text.encode(),
        lambda text: text.replace("3 0 40\n4 30 0", "4 3e1 0.0\n3 +0 40."),
        lambda text: re.sub(r"(?m)(?<=\d) (?=[-\d])", ", ", text),
        lambda text: re.sub(r"(?m)(?<=\d) (?=[-\d])", ";", text),
    ],
)
def test_files_as_people_save_them(retype, write):
    assert measure(tsp(write(retype(SQUARE))), [0, 1, 2, 3]) == 160
    assert measure(tsp(write(retype(TRIANGLE))), [0, 1, 2]) == 60
    assert measure(max_cut(write(retype(GSET))), [0, 0, 1, 0]) == -2.5


def test_edges_without_weights_weigh_one(write):
    assert measure(max_cut(write("3 2\n1 2\n2 3\n")), [0, 1, 0]) == -2


@pytest.mark.parametrize(
    ("text", "old", "new", "message"),
    [
        (SQUARE, SQUARE, "", "line 1: .* empty"),
        (SQUARE, SQUARE, "NAME: x", "line 1: EDGE_WEIGHT_TYPE .* missing"),
        (SQUARE, "4 30 0\nEOF\n", "", "line 8: .* after 3 of its 4 nodes"),
        (SQUARE, "4 30 0\nEOF\n", "4 3", "line 9: .* 2 coordinates"),
        (SQUARE, "ION: 4", "ION: 5", "line 10: .* after 4 of its 5"),
        (SQUARE, "EOF", "5 1 1", "line 10: .* more than DIMENSION"),
        (SQUARE, "ION: 4", "ION: 99999999999", "line 3: DIMENSION"),
        (SQUARE, "ION: 4", "ION: 10000000", "line 10: .* of its 10,000,000"),
        (SQUARE, "ION: 4", "ION: -4", "line 3: DIMENSION"),
        (SQUARE, "DIMENSION: 4\n", "", "line 4: DIMENSION must come before"),
        (SQUARE, "DIMENSION", "DIMENSON", "line 3: .* Did you mean 'DIMENSION'"),
        (SQUARE, "EOF", "DIMENSION: 9", "line 10: DIMENSION is given twice"),
        (SQUARE, "3 0 40", "2 0 40", "line 8: node 2 is given twice"),
        (SQUARE, "1 0 0", "0 0 0", "line 9: .* from 0 to 3"),
        (SQUARE, "3 0 40", "3 nan 40", "line 8: a coordinate"),
        (SQUARE, "3 0 40", "3 0,5 40", "line 8: .* decimal"),
        (SQUARE, "EUC_2D", "XRAY1", "line 4: EDGE_WEIGHT_TYPE must be one of"),
        (SQUARE, "TSP", "CVRP", "line 2: TYPE"),
        (SQUARE, "EOF", "DEPOT_SECTION\n1\n-1", "line 10: .* not supported"),
        (SQUARE, "EOF", "FIXED_EDGES_SECTION\n1 2\nEOF", "line 12: .* -1 to end"),
        (SQUARE, "EOF", "FIXED_EDGES_SECTION\n1 1\n-1", "line 11: .* two different nodes"),
        (SQUARE, "EOF", "FIXED_EDGES_SECTION\n1 5\n-1", "line 11: a node's number"),
        (SQUARE, "EOF", "FIXED_EDGES_SECTION\n1 2\n1 3\n4 1\n-1", "Node 1 has more fixed edges"),
        (SQUARE, "EOF", "FIXED_EDGES_SECTION\n1 2\n2 3\n3 1\n-1", "form a cycle"),
        (TRIANGLE, "30\n", "", "line 6: .* after 2 of its 3 numbers"),
        (TRIANGLE, "30\n", "30 40\n", "line 7: .* more than the 3"),
        (TRIANGLE, "10 20", "1,000\t20", "line 6: .* decimal"),
        (TRIANGLE, "TSP", "ATSP", "line 5: .* FULL_MATRIX"),
        (TRIANGLE, "ION: 3", "ION: 10000", "line 7: .* of its 49,995,000"),
        (TRIANGLE, "ION: 3", "ION: 1000000", "line 5: .* 10,000 cities"),
        (GSET, GSET, "", "line 1: .* empty"),
        (GSET, "4 4\n", "", "line 1: .* begins with"),
        (GSET, "4 4\n", "4 5\n", "line 5: .* after 4 of its 5"),
        (GSET, "4 4\n", "4 3\n", "line 5: .* more follow"),
        (GSET, "4 4\n", "99999999999 4\n", "line 1: the number of nodes"),
        (GSET, "4 4\n", "9999999 4\n", "line 1: .* on no edge"),
        (GSET, "4 4\n", "9999999 99999999\n", "line 5: .* after 4 of"),
        (GSET, "3 4 1\n", "3 4", "line 5: expected an edge"),
        (GSET, "3 4 1", "3 5 1", "line 5: .* from 1 to 4"),
        (GSET, "1 2 1", "0 2 1", "line 2: .* from 1 to 4"),
        (GSET, "2.5", "inf", "line 3: a weight"),
        (GSET, "2.5", "2\0", "line 3: .* UTF-8"),
    ],
    ids=lambda value: value[:20].replace("\0", ""),
)
def test_faults_are_refused_by_line_and_in_little_memory(text, old, new, message, write):
    path = write(text.replace(old, new))
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            (max_cut if text is GSET else tsp)(path)
        assert tracemalloc.get_traced_memory()[1] < 2e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("read", [tsp, max_cut])
def test_paths_that_are_no_files(read, tmp_path):
    with pytest.raises(MissingFileError, match="absent"):
        read(tmp_path / "absent")
    with pytest.raises(InputError, match="Cannot read"):
        read(tmp_path)


WORDS = ["", "\n", " ", ",", "0", "1", "2", "-1", "1e99", "1e-320", "nan", "9" * 30, "EOF", "GEO", "ATT", "é"]
WORDS += ["EUC_3D", "EXPLICIT", "FULL_MATRIX", "DIMENSION", "NODE_COORD_SECTION", "DISPLAY_DATA_SECTION"]
SPIRAL = SQUARE.replace("ION: 4", "ION: 12").replace(
    "EOF", "\n".join(f"{i} {i % 3} {i}" for i in range(5, 13))
)


@pytest.mark.parametrize("text", [SPIRAL, TRIANGLE, GSET], ids=["points", "matrix", "gset"])
def test_a_mangled_file_gives_a_result_or_names_its_line(text, write):
    tokens = re.split(r"(\s)", text)
    edit = st.tuples(st.integers(0, len(tokens) - 1), st.sampled_from(WORDS) | st.text(max_size=3))

    @settings(max_examples=150)
    @given(st.lists(edit, min_size=1, max_size=3))
    def fuzz(edits):
        path = write("".join(dict(edits).get(at, token) for at, token in enumerate(tokens)))
        try:
            outcome = ma.anneal((max_cut if text is GSET else tsp)(path), steps=200, seed=0).cost
        except InputError as error:
            outcome = str(error)
        assert re.search(r", line \d+: ", outcome) if isinstance(outcome, str) else np.isfinite(outcome)

    fuzz()


def test_importing_the_plugin_loads_nothing_heavy():
    heavy = "{'numba', 'networkx', 'matplotlib', 'sklearn', 'pandas', 'scipy.spatial', 'scipy.sparse'}"
    code = f"import sys, metanneal_graphs; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def coordinates(points, kind="EUC_2D", first=1):
    rows = "".join(f"{node} {x} {y}\n" for node, (x, y) in enumerate(points, first))
    return f"My cities\nDIMENSION: {len(points)}\nEDGE_WEIGHT_TYPE: {kind}\nNODE_COORD_SECTION\n{rows}"


DEGREES = [(52.5, 13.4), (52.6, 13.6), (52.6, 13.4), (52.5, 13.6)]


@pytest.mark.parametrize("kind", ["EUC_2D", "CEIL_2D", "MAN_2D", "MAX_2D", "ATT"])
def test_distances_that_rounding_would_wipe_out_are_refused(write, kind):
    with pytest.raises(InputError, match=r"neighbouring cities by .* --rounding"):
        tsp(write(coordinates(DEGREES, kind)))


@pytest.mark.parametrize(
    ("kind", "rounding", "length"),
    [("EUC_2D", "none", 0.6), ("EXACT_2D", None, 0.6), ("EUC_2D", "nearest", 0), ("EUC_2D", "up", 4)],
)
def test_the_rounding_can_be_chosen(write, kind, rounding, length):
    result = ma.anneal(tsp(write(coordinates(DEGREES, kind, first=0)), rounding=rounding), 500, seed=0)
    assert (result.cost, sorted(result.answer)) == (pytest.approx(length), [0, 1, 2, 3])
