"""Tours, cuts, QUBOs and colourings, from networkx graphs, arrays and files."""

from typing import Any

from metanneal import hookimpl
from metanneal_graphs.conflicts import Conflicts
from metanneal_graphs.problems import coloring, max_cut, qubo, tsp, tsp_method
from metanneal_graphs.quadratic.costs import Cut, Qubo
from metanneal_graphs.tours.length import tour_length
from metanneal_graphs.tours.moves import KOpt
from metanneal_graphs.tours.routes import tour

__all__ = ["coloring", "max_cut", "qubo", "tsp", "tsp_method"]


def __getattr__(name: str) -> Any:
    """`Sampler` needs dimod, which is an extra. For that reason `__all__` leaves it out too."""
    if name != "Sampler":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from metanneal_graphs.sampler import Sampler

    return Sampler


@hookimpl
def metanneal_spaces() -> dict[str, Any]:
    return {"tour": tour}


@hookimpl
def metanneal_moves() -> dict[str, Any]:
    return {"k_opt": KOpt}


@hookimpl
def metanneal_costs() -> dict[str, Any]:
    return {"tour_length": tour_length, "cut": Cut, "qubo": Qubo, "conflicts": Conflicts}


@hookimpl
def metanneal_readers() -> dict[str, Any]:
    return {"tsp": tsp, "max_cut": max_cut}
