"""Real and integer variables between bounds, and `minimize` for users of SciPy's `dual_annealing`."""

from typing import Any

from metanneal import hookimpl
from metanneal_continuous.direction import Direction
from metanneal_continuous.moves import Coordinate, Vector
from metanneal_continuous.scipy_style import minimize
from metanneal_continuous.spaces import Box

__all__ = ["Box", "minimize"]


@hookimpl
def metanneal_spaces() -> dict[str, Any]:
    return {"box": Box}


@hookimpl
def metanneal_moves() -> dict[str, Any]:
    return {"coordinate": Coordinate, "vector": Vector, "direction": Direction}


@hookimpl
def metanneal_warm_ups() -> dict[str, Any]:
    from metanneal_continuous.warm_ups import WARM_UPS

    return WARM_UPS
