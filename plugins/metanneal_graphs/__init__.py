"""Tours, cuts, QUBOs and colourings, from networkx graphs, arrays and files."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from metanneal import MetannealError, hookimpl
from metanneal_graphs.conflicts import Conflicts
from metanneal_graphs.problems import coloring, max_cut, qubo, tsp, tsp_method
from metanneal_graphs.quadratic.costs import Cut, Qubo
from metanneal_graphs.tours.length import tour_length
from metanneal_graphs.tours.moves import KOpt
from metanneal_graphs.tours.routes import tour

if TYPE_CHECKING:
    from metanneal_graphs.sampler import Sampler

__all__ = ["Sampler", "coloring", "max_cut", "qubo", "tsp", "tsp_method"]


def __getattr__(name: str) -> Any:
    """`Sampler` needs the extra dimod. Without it, importing still works, also by `*`, and calling explains."""
    if name != "Sampler":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module("metanneal_graphs.sampler").Sampler if find_spec("dimod") else _ask_for_dimod


def _ask_for_dimod() -> None:
    raise MetannealError("metanneal_graphs.Sampler needs dimod: pip install dimod.")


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


@hookimpl
def metanneal_warm_ups() -> dict[str, Any]:
    from metanneal_graphs.warm_ups import WARM_UPS

    return WARM_UPS
