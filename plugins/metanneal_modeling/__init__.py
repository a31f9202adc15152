"""State a problem in NumPy notation, and get compiled deltas and moves."""

from typing import Any

from metanneal import hookimpl
from metanneal_modeling.default_moves import MOVES
from metanneal_modeling.model import Model
from metanneal_modeling.operations.accumulate import Accumulate
from metanneal_modeling.operations.apply import Apply
from metanneal_modeling.operations.bincount import Bincount
from metanneal_modeling.operations.concatenate import Concatenate
from metanneal_modeling.operations.elementwise import ufunc
from metanneal_modeling.operations.lookup import Lookup
from metanneal_modeling.operations.reduce import reduction
from metanneal_modeling.operations.view import View
from metanneal_modeling.readers.dimacs import dimacs
from metanneal_modeling.readers.job_shop import job_shop
from metanneal_modeling.readers.qaplib import qaplib
from metanneal_modeling.readers.solomon import solomon
from metanneal_modeling.readers.vrplib import vrplib

__all__ = ["Model"]


@hookimpl
def metanneal_moves() -> dict[str, Any]:
    return MOVES


@hookimpl
def metanneal_readers() -> dict[str, Any]:
    return {"vrplib": vrplib, "solomon": solomon, "job_shop": job_shop, "qaplib": qaplib, "dimacs": dimacs}


@hookimpl
def metanneal_operations() -> dict[str, Any]:
    return {
        "ufunc": ufunc,
        "reduce": reduction,
        "accumulate": Accumulate,
        "bincount": Bincount,
        "concatenate": Concatenate,
        "view": View,
        "lookup": Lookup,
        "apply": Apply,
    }
