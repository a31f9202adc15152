"""A chain's running numbers, which the loop and the Python around it both read and write."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from metanneal.compiler.records import new_record

NEVER = 2**62

NOW = {"step": 0, "temperature": 1.0, "heat": 1.0, "progress": 0.0, "reanneals": 0, "is_descending": 0}

COUNTERS = {
    "cost": np.inf,
    "temperature": 0.0,
    "accepted": 0,
    "uphill": 0.0,  # The sum of the accepted rises.
    "declined": 0,  # Steps without a proposal, less the candidates that moves have screened out.
    "best": np.inf,
    "saved": np.inf,  # The rank of the copy of the best state.
    "unsaved": 0,  # 1 while the current state is better than that copy.
    "improved_at": 0,
    "stop_at": NEVER,
    "target": -np.inf,
    "patience": NEVER,
    "calibrating": 0,
    "exact": 0,  # Costs are being recorded, so none may stop early.
}


def new_counters(initial: dict[str, Any], compiled: bool) -> Any:
    """An object with these attributes, of the type that compiled or interpreted code reads fastest."""
    return new_record(initial) if compiled else SimpleNamespace(**initial)
