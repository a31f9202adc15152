"""State a problem in NumPy notation, and get compiled deltas and moves."""

from typing import Any

from metanneal import hookimpl
from metanneal_modeling.default_moves import MOVES
from metanneal_modeling.model import Model

__all__ = ["Model"]


@hookimpl
def metanneal_moves() -> dict[str, Any]:
    return MOVES
