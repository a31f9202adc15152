"""TOML problems, which reach the parameters of every registered part."""

import functools
import json

from graph_files import gset_text, tsplib_text
from mutations import odd_value, places_in, spoil_document, spoilt_text

import metanneal as ma
from metanneal.problem_files import read_problem
from metanneal.registry.lookup import entries_of_kind, parameters_of

KINDS = ("spaces", "moves", "costs", "schedules", "visiting", "anisotropies", "readers", "pools", "outputs")
PLUGINS = ["core", "constructive", "continuous", "discrete", "graphs", "synaptic"]
SQUARE = [[0, 1, 2, 3, 1], [1, 0, 4, 2, 2], [2, 4, 0, 1, 5], [3, 2, 1, 0, 1], [1, 2, 5, 1, 0]]
TABLE = {"X": [[0, 1], [1, 1], [2, 0], [3, 5], [4, 2], [5, 3]], "y": [0, 1, 0, 1, 1, 2]}


def part(name, **parameters):
    return {"use": name, **parameters}


QUBO = part("graphs.qubo", matrix=SQUARE)
DOCUMENTS = [
    {
        "space": part("discrete.bits", size=5),
        "moves": [part("discrete.flip"), part("discrete.swap", weight=0.5)],
        "cost": [QUBO],
        "constraints": {"few": part("graphs.cut", source=SQUARE)},
        "schedule": part("geometric", start=2, end=0.1),
        "start": [0, 1, 0, 0, 1],
    },
    {
        "space": part("discrete.choices", size=5, options=[2, 3, 2, 3, 3]),
        "cost": part("graphs.conflicts", graph=SQUARE),
        "schedule": part("oscillating"),
    },
    {"space": part("discrete.permutation", size=5), "cost": part("graphs.tour_length", distances=SQUARE)},
    {
        "space": part("graphs.tour", points=TABLE["X"]),
        "moves": [part("graphs.k_opt"), "discrete.insert"],
        "cost": "graphs.tour_length",
        "schedule": part("generalized"),
    },
    {"problem": part("graphs.tsp", source="cities.tsp"), "schedule": part("logarithmic")},
    {"problem": part("graphs.max_cut", source="edges.txt"), "schedule": part("constant", temperature=1)},
    {
        "space": part("continuous.box", bounds=[[0, 1], [-2, 2], [3, 3]], integrality=[False, True, False]),
        "moves": [
            part("continuous.coordinate", visiting=part("tsallis")),
            part("continuous.vector", visiting=part("gaussian")),
            part("continuous.direction"),
        ],
        "cost": part("fuzz.squares"),
        "start": [0.5, 1, 3],
    },
    {
        "space": part("synaptic.weights", **TABLE, hidden_layer_sizes=[2]),
        "moves": [part("synaptic.one_weight"), part("synaptic.all_weights", anisotropy=part("weight_based"))],
        "cost": [part("synaptic.margin"), part("synaptic.weight_norm", weight=0.1)],
    },
    {
        "space": part("constructive.hidden_layer", **TABLE, pool=part("constructive.pool"), max_units=3),
        "moves": [part("constructive.activate"), part("constructive.swap"), part("constructive.cross_point")],
        "cost": part("constructive.errors_and_units"),
    },
]


class Plugin:
    """No shipped cost suits a box."""

    @ma.hookimpl
    def metanneal_costs(self):
        return {"squares": lambda: lambda state: (state * 1.0 * state).sum()}


@functools.cache
def entries():
    ma.register("fuzz", Plugin())
    return {entry.name: entry for kind in KINDS for entry in entries_of_kind(kind, PLUGINS)}


def spoil_a_part(document, rng):
    """Give it a parameter that it takes, or put one of its kind and its plugin in its place."""
    tables = [owner for owner, key in places_in(document) if key == "use" and str(owner[key]) in entries()]
    if not tables:
        return
    table = rng.choice(tables)
    entry = entries()[table["use"]]
    if rng.random() < 0.3:
        plugin = entry.name.rpartition(".")[0]
        peers = [each for each in entries().values() if each.kind == entry.kind]
        entry = rng.choice([each for each in peers if each.name.rpartition(".")[0] == plugin])
        taken = {each.name for each in parameters_of(entry)}
        for key in table.keys() - taken:
            del table[key]
        table["use"] = entry.name
    if parameters := [each.name for each in parameters_of(entry)]:
        table[rng.choice(parameters)] = odd_value(rng, [*entries(), *map(part, entries()), SQUARE])


def as_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {as_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(as_toml, value))}]"
    return "1979-05-27" if value is None else repr(value) if type(value) is float else json.dumps(value)


def toml(rng, path):
    names = [*entries(), "synaptic.table4", "toml", "mlp", "c", "cities.tsp", "edges.txt", "."]
    (path.parent / "cities.tsp").write_bytes(tsplib_text(rng))
    (path.parent / "edges.txt").write_bytes(gset_text(rng))
    document, sort = json.loads(json.dumps(rng.choice(DOCUMENTS))), rng.random()
    for _ in range(rng.choice([1, 1, 2]) * (sort < 0.85)):
        spoil_a_part(document, rng) if sort < 0.5 else spoil_document(document, rng, names)
    content = "\n".join(f"{key} = {as_toml(value)}" for key, value in document.items()).encode()
    path.write_bytes(content if sort < 0.85 else spoilt_text(content, rng))
    problem = read_problem(path)
    problem.space.validate(ma.anneal(problem, 30, seed=0).state)
