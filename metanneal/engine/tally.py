"""A chain's running numbers, which the loop and the Python around it both read and write."""

from types import SimpleNamespace
from typing import Any

import numpy as np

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
    if not compiled:
        return SimpleNamespace(**initial)
    fields = np.dtype([(name, type(value)) for name, value in initial.items()], align=True)
    return np.array([tuple(initial.values())], fields).view(np.recarray)[0]
