import json
import re
import textwrap

import numpy as np
import pytest
from sample_instances import DIMACS, JOB_SHOP, LI_LIM, QAPLIB, SOLOMON, VRPLIB, VRPLIB_MATRIX

import metanneal as ma
from metanneal.parts import lines_of
from metanneal_modeling.readers.dimacs_file import read_graph
from metanneal_modeling.readers.vrplib_file import VrplibFile

WINDOWS = "TIME_WINDOW_SECTION\n1 0 6\n2 0 10\n3 0 99\n4 0 99\n5 0 99\nDEPOT_SECTION"
DECIMAL = VRPLIB.replace("2 6 8\n", "2 6 8.2\n")
LOWER_ROW = VRPLIB_MATRIX.replace("FULL_MATRIX", "LOWER_ROW").replace("0 1 9 9 0\n1 1 9 0", "8\n1 2")
SKEW = VRPLIB.replace("2 6 8\n", "2 6 9\n")
LATE_SIZE = VRPLIB.replace("DIMENSION : 5\n", "").replace("\nEOF", "\nDIMENSION : 5")


def with_points(points):
    rows = "".join(f"{node} {x} {y}\n" for node, (x, y) in enumerate(points, 1))
    return VRPLIB[: VRPLIB.index("1 3 4")] + rows + VRPLIB[VRPLIB.index("DEMAND_SECTION\n1") :]


def with_matrix(form, numbers, size):
    demands = "".join(f"{node} {int(node > 1)}\n" for node in range(1, size + 1))
    return (
        f"EDGE_WEIGHT_SECTION\n{' '.join(map(str, numbers))}\nDEMAND_SECTION\n{demands}"
        f"CAPACITY: 10\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: {form}\n"
    )


@pytest.fixture
def solve(cli, tmp_path):
    def run(text, reader, *flags):
        path = tmp_path / "instance.txt"
        path.write_bytes(text.encode())
        return cli("solve", path, "--as", f"modeling.{reader}", "--steps", 5000, "--seed", 0, *flags)

    return run


def as_typed(text):
    return "\ufeffMy own instance\n" + text.swapcase().replace("\n", " \r\n\r\n").replace(" ", "\t")


@pytest.mark.parametrize("spelling", [str, as_typed])
@pytest.mark.parametrize(
    ("reader", "text", "cost", "key", "expected"),
    [
        ("vrplib", VRPLIB_MATRIX, 3, "routes", [[1, 2]]),
        ("solomon", SOLOMON, 11.2, "routes", [[2, 1, 3]]),
        ("li_lim", LI_LIM, 1_000_040, "routes", [[1, 2, 3, 4]]),
        ("job_shop", JOB_SHOP, 8, "starts", [[1, 6], [0, 1]]),
        ("qaplib", QAPLIB, 36, "permutation", [3, 2, 1]),
        ("dimacs", DIMACS, pytest.approx(2, abs=0.5), "colors", [[1, 3, 5, 7], [2, 4, 6, 8]]),
    ],
    ids=["vrplib", "solomon", "li_lim", "job_shop", "qaplib", "dimacs"],
)
def test_the_optimum_comes_in_the_files_own_numbers(solve, spelling, reader, text, cost, key, expected):
    result = json.loads(solve(spelling(text), reader, "--json").out)
    assert (result["feasible"], result["cost"], result["answer"][key]) == (True, cost, expected)


@pytest.mark.parametrize(
    ("text", "cost", "routes"),
    [
        (VRPLIB, 60, [[1, 2], [4, 5]]),
        (DECIMAL.replace("EUC_2D", "CEIL_2D"), 62, [[1, 2], [4, 5]]),
        (VRPLIB.replace("CAPACITY", "DISTANCE: 45\nSERVICE_TIME: 3\nCAPACITY"), 80, [[1, 2], [4], [5]]),
        (VRPLIB.replace("DEPOT_SECTION", WINDOWS), 60, [[1, 2], [4, 5]]),
        (
            VRPLIB.replace("DEPOT_SECTION", WINDOWS).replace("CAPA", "SERVICE_TIME: 1\nCAPA"),
            70,
            [[1], [2], [4, 5]],
        ),
        (LOWER_ROW, 6, [[1], [2]]),
    ],
    ids=["plain", "rounded up", "route length", "windows", "service", "triangle"],
)
def test_each_vrplib_field_counts(solve, text, cost, routes):
    result = json.loads(solve(text, "vrplib", "--json").out)
    assert (result["cost"], sorted(map(sorted, result["answer"]["routes"]))) == (cost, routes)


def variant(keywords, *sections, text=VRPLIB):
    return f"{keywords}\n" + text.replace("DEPOT_S", "\n".join([*sections, "DEPOT_S"]))


def column(name, *values):
    return "\n".join([f"{name}_SECTION", *(f"{row} {each}" for row, each in enumerate(values, 1))])


VARIANTS = {
    "fixed costs": (variant("VEHICLES: 2", column("VEHICLES_FIXED_COST", 7, 100)), 167, [[1, 2], [4, 5]]),
    "rates": (variant("VEHICLES: 2", column("VEHICLES_UNIT_DISTANCE_COST", 1, 3)), 100, [[1, 2], [4, 5]]),
    "sites": (variant("VEHICLES: 2", column("VEHICLES_ALLOWED_CLIENTS", "1 2", "4 5")), 60, [[1, 2], [4, 5]]),
    "trips": (variant("VEHICLES: 1", column("VEHICLES_RELOAD_DEPOT", 3)), 60, [[1, 2, 3, 4, 5]]),
    "prizes": (variant("", column("PRIZE", 50, 50, 0, 25, 1)), 41, [[1, 2], [4]]),
    "pick-ups": (variant("", column("BACKHAUL", 0, 0, 0, 6, 6)), 80, [[1, 2], [4], [5]]),
    "groups": (variant("", column("MUTUALLY_EXCLUSIVE_GROUP", "4 5")), 40, [[1, 2], [4]]),
    "shift": (variant("VEHICLES_MAX_DURATION: 45\nSERVICE_TIME: 3"), 80, [[1, 2], [4], [5]]),
    "depots": (
        variant("VEHICLES: 2", column("VEHICLES_DEPOT", 3, 5), text=VRPLIB.replace("5 5\n", "5 0\n")).replace(
            "3\n-1", "3\n5\n-1"
        ),
        40,
        [[1, 2], [4]],
    ),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_each_variant_of_vrplib_has_its_optimum(solve, name):
    text, cost, routes = VARIANTS[name]
    result = json.loads(solve(text, "vrplib", "--json").out)
    assert (result["cost"], sorted(map(sorted, result["answer"]["routes"]))) == (cost, routes)


def test_a_text_file_is_known_by_its_content(cli, tmp_path):
    for text, cost in (LI_LIM, 1_000_040), (SOLOMON, 11.2):
        (tmp_path / "a.txt").write_text(text)
        assert json.loads(cli("solve", tmp_path / "a.txt", "--steps", 3000, "--json").out)["cost"] == cost


@pytest.mark.parametrize(
    ("rounding", "function"),
    [
        ("none", float),
        ("nearest", round),
        ("up", np.ceil),
        ("down", int),
        ("tenths", lambda leg: int(10 * leg) / 10),
    ],
)
def test_the_rounding_can_be_chosen(solve, rounding, function):
    legs = [5, np.hypot(3, 4.2), np.hypot(6, 8.2), 10, 10, 20]
    result = json.loads(solve(DECIMAL, "vrplib", "--rounding", rounding, "--json").out)
    assert result["cost"] == pytest.approx(sum(map(function, legs)))


def test_a_problem_file_passes_the_rounding_on(cli, tmp_path):
    (tmp_path / "a.vrp").write_text(DECIMAL)
    (tmp_path / "a.toml").write_text(
        'problem = { use = "modeling.vrplib", source = "a.vrp", rounding = "up" }'
    )
    assert (
        json.loads(cli("solve", tmp_path / "a.toml", "--steps", 5000, "--seed", 0, "--json").out)["cost"]
        == 62
    )
    assert "takes no --rounding" in cli("solve", tmp_path / "a.toml", "--rounding", "up").err


def test_the_published_optimum_of_an_unrounded_instance(shared_data):
    path = shared_data / "unrounded" / "CMT1.vrp"
    result = ma.anneal(ma.use("modeling.vrplib", source=path), 100_000, seed=0)
    assert 524.6 < result.cost < 524.61 * 1.01


def test_an_unlimited_fleet_may_send_a_vehicle_to_each_customer(solve):
    distance = np.full((9, 9), 100)
    distance[0] = distance[:, 0] = 1
    assert (
        json.loads(solve(with_matrix("FULL_MATRIX", distance.ravel(), 9), "vrplib", "--json").out)["cost"]
        == 16
    )


@pytest.mark.parametrize("half", ["LOWER_", "UPPER_"])
@pytest.mark.parametrize("order", ["ROW", "COL", "DIAG_ROW", "DIAG_COL"])
def test_every_triangle_gives_the_matrix(tmp_path, half, order):
    form, matrix = half + order, np.triu(np.arange(25).reshape(5, 5), 1)
    matrix += matrix.T
    cells = [(a, b) if "ROW" in form else (b, a) for a in range(5) for b in range(5)]
    kept = [(i, j) for i, j in cells if ("DIAG" in form if i == j else (i > j) == ("LOWER" in form))]
    (tmp_path / "a").write_text(with_matrix(form, [matrix[cell] for cell in kept], 5))
    with lines_of(tmp_path / "a") as lines:
        np.testing.assert_array_equal(VrplibFile(lines).matrix(), matrix)


def from_zero(text):
    return re.sub(r"(?m)^\d\b", lambda match: str(int(match[0]) - 1), text)


LAYOUTS = {
    "a fractional cost": (
        "vrplib",
        "COMMENT: (Best: 61.65)\n" + SKEW,
        pytest.approx(45 + 34**0.5 + 117**0.5),
    ),
    "a whole cost": ("vrplib", "COMMENT: 62.00\nCOMMENT: load factor 0.95\n" + SKEW, 62),
    "size last": ("vrplib", LATE_SIZE, 60),
    "depot first, unclosed": ("vrplib", "DEPOT_SECTION\n3\n" + VRPLIB.partition("DEPOT_S")[0], 60),
    "from zero": ("vrplib", from_zero(VRPLIB), 60),
    "whole distances as decimals": (
        "vrplib",
        with_points([[5.0, 0], [10, 0], [0, 0], [-10, 0], [-20, 0]]),
        60,
    ),
    "ATT": (
        "vrplib",
        with_points([[3, 1], [6, 2], [0, 0], [-30, -10], [-60, -20]]).replace("EUC_2D", "ATT"),
        44,
    ),
    "optimum after the size": ("qaplib", "3 36" + QAPLIB[1:], 36),
    "bound after the size": ("qaplib", "3 -30 36" + QAPLIB[1:], 36),
    "optimum last": ("qaplib", QAPLIB + "\n36\n", 36),
    "one line": ("qaplib", " ".join(QAPLIB.split()), 36),
    "wrapped in twos": ("qaplib", textwrap.fill(" ".join(QAPLIB.split()), 3), 36),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_other_layouts_give_the_same_optimum(solve, layout):
    reader, text, cost = LAYOUTS[layout]
    assert json.loads(solve(text, reader, "--json").out)["cost"] == cost


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("loops.col", b"p edge 9 4\ne 1 2\ne 2 2\ne 2 2\ne 9 2\n"),
        ("no_count.col", b"9\n1 2\n2 9\n"),
        ("generated.col", b"p col 9 2\nx 1 5\nn 1 1\ne 2 1 1\ne 2 9 1\n"),
        ("binary.col.b", b"15\nc a\np edge 9 2\n" + bytes([0, 0x80, 0, 0, 0, 0, 0, 0, 0x40, 0])),
    ],
)
def test_each_dimacs_layout_gives_the_graph(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    nodes, edges = read_graph(tmp_path / name)
    assert (nodes, edges.tolist()) == (9, [[0, 1], [1, 8]])


def test_an_infeasible_answer_is_printed_with_the_status_1(solve):
    done = solve(SOLOMON.replace("20     40", "0 5"), "solomon", "--json")
    assert (done.status, json.loads(done.out)["feasible"]) == (1, False)
    assert solve(SOLOMON, "solomon").status == 0


def test_a_plot_is_refused_before_the_run(solve, tmp_path):
    (tmp_path / "photo.png").write_bytes(b"\x89PNG")
    done = solve(SOLOMON, "solomon", "--plot", tmp_path / "photo.png")
    assert (done.status, done.out, (tmp_path / "photo.png").read_bytes()) == (2, "", b"\x89PNG")


def test_routes_are_printed_and_drawn(solve, tmp_path):
    done = solve(SOLOMON, "solomon", "--plot", tmp_path / "routes.svg")
    assert "routes:\n  1: 2, 1, 3\ndepot: 0\ndistances: cut off after one decimal" in done.out
    assert (tmp_path / "routes.svg").stat().st_size


FAULTS = {
    "PICKUP_SECTION is not modelled": ("vrplib", VRPLIB.replace("DEPOT_S", "PICKUP_SECTION\n1 0\nDEPOT_S")),
    "VEHICLES_MAX_RELOADS is not modelled": ("vrplib", "VEHICLES_MAX_RELOADS: 5\n" + VRPLIB),
    "PRIZE_SECTION must come": ("vrplib", VRPLIB.replace("CVRP", "PCVRP")),
    "a row for each vehicle from 1 to 2": ("vrplib", variant("VEHICLES: 2", "VEHICLES_DEPOT_SECTION\n1 3")),
    "task 1 must name one partner": ("li_lim", LI_LIM.replace("0 2\n", "0 4\n")),
    "picks up 6, but task 2 delivers 5": ("li_lim", LI_LIM.replace("2 6 8 -6", "2 6 8 -5")),
    "TYPE 'PDPTW' is not modelled": ("vrplib", VRPLIB.replace("CVRP", "PDPTW")),
    "several depots": ("vrplib", VRPLIB.replace("3\n-1", "3\n4\n-1")),
    "TIME_WINDOW_SECTION must come": ("vrplib", VRPLIB.replace("CVRP", "VRPTW")),
    "line 18: DEMAND_SECTION ends after 4 of its 5": ("vrplib", VRPLIB.replace("4 5\n", "")),
    "line 18: node 5 is given twice": ("vrplib", VRPLIB.replace("4 5\n", "5 5\n")),
    "line 9: .* with a point as its decimal mark": ("vrplib", DECIMAL.replace("8.2", "8,2")),
    "node 2 needs 6, but a vehicle holds 5": ("vrplib", VRPLIB.replace("CAPACITY : 10", "CAPACITY : 5")),
    "1 vehicles of 10 cannot carry 20": ("vrplib", "VEHICLES: 1\n" + VRPLIB),
    "the depot, node 1, has a demand": ("vrplib", VRPLIB.replace("3\n-1", "1\n-1")),
    "DIMENSION must be a whole number from 2 to 20,000": ("vrplib", VRPLIB.replace(": 5", ": 5000000")),
    "line 11: XCOORD. must be a number": ("solomon", SOLOMON.replace("1      1      1", "1 1,5 1")),
    "cut off after one decimal, .* fractions": ("solomon", SOLOMON.replace("1      1      1", "1 1.5 1")),
    "because the coordinates have fractions. Pass --rounding": ("vrplib", DECIMAL),
    "because the coordinates are written as decimals": ("vrplib", SKEW.replace("2 6 9", "2 6.000 9.000")),
    "rounded to whole numbers, .* between neighbours": (
        "vrplib",
        with_points([[1, 1], [1, -1], [0, 0], [2, 0], [2, 2]]),
    ),
    "rounded up, .* between neighbours": (
        "vrplib",
        with_points(52 + np.eye(5, 2) / 9).replace("EUC_2D", "CEIL_2D"),
    ),
    "DEMAND_SECTION has 5 nodes, where 4": (
        "vrplib",
        LATE_SIZE.replace("5 -12 16\n", "").replace(": 5", ": 4"),
    ),
    "must number its nodes from 0 to 4": ("vrplib", VRPLIB.replace("5 5\n", "0 5\n")),
    "only plain TSP": ("vrplib", VRPLIB.replace("CVRP", "TSP")),
    "ends after 17 of its 18 matrix": ("qaplib", "3 36" + QAPLIB[1:-2]),
    "and no others": ("solomon", SOLOMON.replace("SERVICE   TIME", "SERVICE TIME PICKUP")),
    "window of node 3 ends before": ("solomon", SOLOMON.replace("20     40", "40 20")),
    "no heading NUMBER CAPACITY": ("solomon", JOB_SHOP),
    "ends after 2 of its 3 jobs": ("job_shop", JOB_SHOP.replace("2 2", "3 2")),
    "line 4: .* this line has 3": ("job_shop", JOB_SHOP[:-2]),
    "Flexible job shops": ("job_shop", JOB_SHOP.replace("2 2", "2 2 1.5")),
    "machines 0 and 2": ("job_shop", JOB_SHOP.replace("1 5", "2 5")),
    "ends after 17 of its 18": ("qaplib", QAPLIB[:-2]),
    "more than the 18": ("qaplib", QAPLIB + "4"),
    "node weights": ("dimacs", DIMACS + "n 1 5"),
    "with no weight": ("dimacs", DIMACS + "e 1 2 7"),
    "ends after 11 of its 12 edges": ("dimacs", DIMACS[:-6]),
    "a node must be a whole number from 1 to 8": ("dimacs", DIMACS + "e 0 1"),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_refused_with_its_cause(tmp_path, message):
    reader, text = FAULTS[message]
    (path := tmp_path / "instance").write_text(text)
    with pytest.raises(ma.MetannealError, match=message):
        ma.use(f"modeling.{reader}", source=path)
