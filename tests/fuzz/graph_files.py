"""TSPLIB and Gset files."""

from mutations import spoilt_text

import metanneal as ma
from metanneal_graphs import coloring, max_cut, tsp

RULES = {"EUC_2D": 2, "EUC_3D": 3, "CEIL_2D": 2, "MAN_2D": 2, "MAX_3D": 3, "ATT": 2, "GEO": 2}
FORMS = ["FULL_MATRIX", "UPPER_ROW", "LOWER_DIAG_ROW", "UPPER_DIAG_COL", "LOWER_COL"]
SECTIONS = ["NODE_COORD_SECTION", "EDGE_WEIGHT_SECTION", "DISPLAY_DATA_SECTION", "FIXED_EDGES_SECTION"]
KEYWORDS = [each.encode() for each in (*RULES, *FORMS, *SECTIONS, "ATSP", "EXPLICIT", "FUNCTION")]


def numbers(rng):
    """Draws from a range that is ordinary, or full of ties, or as wide as the limits allow."""
    choices = rng.choice([range(100), range(100), [0], [0, 1], range(-9, 9), [1e99, -1e99, 0, 1, 1e-320]])
    return lambda count: " ".join(str(rng.choice(choices)) for _ in range(count))


def tsplib_text(rng):
    size, draw = rng.choice([1, 2, 3, 4, 5, 6, 9, 20]), numbers(rng)
    lines = ["NAME: fuzz", "TYPE: TSP", f"DIMENSION: {size}"]
    if rng.random() < 0.5:
        rule = rng.choice(list(RULES))
        lines += [f"EDGE_WEIGHT_TYPE: {rule}", "NODE_COORD_SECTION"]
        lines += [f"{node + 1} {draw(RULES[rule])}" for node in range(size)]
    else:
        form = rng.choice(FORMS)
        lines += ["EDGE_WEIGHT_TYPE: EXPLICIT", f"EDGE_WEIGHT_FORMAT: {form}", "EDGE_WEIGHT_SECTION"]
        lines += [draw(size if form == "FULL_MATRIX" else row + ("DIAG" in form)) for row in range(size)]
        if rng.random() < 0.3:
            lines += ["DISPLAY_DATA_SECTION", *(f"{node + 1} {draw(2)}" for node in range(size))]
    return "\n".join([*lines, "EOF\n"]).encode()


def gset_text(rng):
    size, edges, draw = rng.choice([1, 2, 3, 9, 40]), rng.choice([0, 1, 3, 30]), numbers(rng)
    lines = [f"{rng.randint(1, size)} {rng.randint(1, size)} {draw(1)}" for _ in range(edges)]
    return "\n".join([f"{size} {edges}", *lines]).encode()


def tsplib(rng, path):
    content = tsplib_text(rng)
    path.write_bytes(spoilt_text(content, rng, KEYWORDS) if rng.random() < 0.8 else content)
    result = ma.anneal(tsp(path), 60, seed=0)
    assert sorted(result.state) == list(range(len(result.state)))


def gset(rng, path):
    content = gset_text(rng)
    path.write_bytes(spoilt_text(content, rng) if rng.random() < 0.8 else content)
    for problem in (max_cut(path), coloring(path, 2)):
        assert set(ma.anneal(problem, 60, seed=0).state) <= {0, 1}
