import json

import pytest
from sample_instances import DIMACS, JOB_SHOP, QAPLIB, SOLOMON, VRPLIB, VRPLIB_MATRIX

import metanneal as ma

WINDOWS = "TIME_WINDOW_SECTION\n1 0 6\n2 0 11\n3 0 99\n4 0 99\n5 0 99\nDEPOT_SECTION"
LOWER_ROW = VRPLIB_MATRIX.replace("FULL_MATRIX", "LOWER_ROW").replace("0 1 9 9 0\n1 1 9 0", "8\n1 2")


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
        ("job_shop", JOB_SHOP, 8, "starts", [[1, 6], [0, 1]]),
        ("qaplib", QAPLIB, 36, "permutation", [3, 2, 1]),
        ("dimacs", DIMACS, pytest.approx(2, abs=0.5), "colors", [[1, 3, 5, 7], [2, 4, 6, 8]]),
    ],
    ids=["vrplib", "solomon", "job_shop", "qaplib", "dimacs"],
)
def test_the_optimum_comes_in_the_files_own_numbers(solve, spelling, reader, text, cost, key, expected):
    result = json.loads(solve(spelling(text), reader, "--json").out)
    assert (result["feasible"], result["cost"], result["answer"][key]) == (True, cost, expected)


@pytest.mark.parametrize(
    ("text", "cost", "routes"),
    [
        (VRPLIB, 60, [[1, 2], [4, 5]]),
        (VRPLIB.replace("EUC_2D", "CEIL_2D"), 62, [[1, 2], [4, 5]]),
        (VRPLIB.replace("CAPACITY", "DISTANCE: 45\nSERVICE_TIME: 3\nCAPACITY"), 80, [[1, 2], [4], [5]]),
        (VRPLIB.replace("DEPOT_SECTION", WINDOWS), 60.2, [[1, 2], [4, 5]]),
        (
            VRPLIB.replace("DEPOT_SECTION", WINDOWS).replace("CAPA", "SERVICE_TIME: 1\nCAPA"),
            70.2,
            [[1], [2], [4, 5]],
        ),
        (LOWER_ROW, 6, [[1], [2]]),
    ],
    ids=["plain", "rounded up", "route length", "windows", "service", "triangle"],
)
def test_each_vrplib_field_counts(solve, text, cost, routes):
    result = json.loads(solve(text, "vrplib", "--json").out)
    assert (result["cost"], sorted(map(sorted, result["answer"]["routes"]))) == (cost, routes)


def test_routes_are_printed_and_drawn(solve, tmp_path):
    done = solve(SOLOMON, "solomon", "--plot", tmp_path / "routes.svg")
    assert "routes:\n  1: 2, 1, 3\ndepot: 0\ndistances: cut off after one decimal" in done.out
    assert (tmp_path / "routes.svg").stat().st_size


FAULTS = {
    "BACKHAUL_SECTION is not modelled": (
        "vrplib",
        VRPLIB.replace("DEPOT_S", "BACKHAUL_SECTION\n1 0\nDEPOT_S"),
    ),
    "VEHICLES_FIXED_COST is not modelled": ("vrplib", "VEHICLES_FIXED_COST: 5\n" + VRPLIB),
    "TYPE 'PDPTW' is not modelled": ("vrplib", VRPLIB.replace("CVRP", "PDPTW")),
    "several depots": ("vrplib", VRPLIB.replace("3\n-1", "3\n4\n-1")),
    "TIME_WINDOW_SECTION must come": ("vrplib", VRPLIB.replace("CVRP", "VRPTW")),
    "line 18: DEMAND_SECTION ends after 4 of its 5": ("vrplib", VRPLIB.replace("4 5\n", "")),
    "line 18: node 5 is given twice": ("vrplib", VRPLIB.replace("4 5\n", "5 5\n")),
    "line 9: .* with a point as its decimal mark": ("vrplib", VRPLIB.replace("8.2", "8,2")),
    "node 2 needs 6, but a vehicle holds 5": ("vrplib", VRPLIB.replace("CAPACITY : 10", "CAPACITY : 5")),
    "1 vehicles of 10 cannot carry 20": ("vrplib", "VEHICLES: 1\n" + VRPLIB),
    "the depot, node 1, has a demand": ("vrplib", VRPLIB.replace("3\n-1", "1\n-1")),
    "DIMENSION must be a whole number from 2 to 20,000": ("vrplib", VRPLIB.replace(": 5", ": 5000000")),
    "line 11: XCOORD. must be a whole number": ("solomon", SOLOMON.replace("1      1      1", "1 1.5 1")),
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
    "node 2 is joined to itself": ("dimacs", DIMACS + "e 2 2"),
    "ends after 11 of its 12 edges": ("dimacs", DIMACS[:-6]),
    "a node must be a whole number from 1 to 8": ("dimacs", DIMACS + "e 0 1"),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_refused_with_its_cause(tmp_path, message):
    reader, text = FAULTS[message]
    (path := tmp_path / "instance").write_text(text)
    with pytest.raises(ma.MetannealError, match=message):
        ma.use(f"modeling.{reader}", source=path)
