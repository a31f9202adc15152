"""A chain's running numbers, which the loop and the Python around it both read and write."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from metanneal.compiler.records import new_record

NEVER = 2**62

NOW = {"step": 0, "temperature": 1.0, "heat": 1.0, "progress": 0.0, "reanneals": 0}

TALLY = {
    "cost": np.inf,
    "temperature": 0.0,
    "accepted": 0,
    "best": np.inf,
    "saved": np.inf,  # The merit of the copy of the best state,
    "unsaved": 0,  # which is out of date while the current state is a better one.
    "improved_at": 0,
    "stop_at": NEVER,
    "target": -np.inf,
    "patience": NEVER,
    "calibrating": 0,
    "exact": 0,  # Costs are being recorded, so none may stop early.
}


def new_numbers(initial: dict[str, Any], compiled: bool) -> Any:
    """An object with these attributes, of the sort that each path reads fastest."""
    return new_record(initial) if compiled else SimpleNamespace(**initial)
