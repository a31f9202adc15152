"""Permutations, bit vectors and vectors of choices."""

from typing import Any

from metanneal import hookimpl
from metanneal_discrete.moves import Flip, Insert, Reassign, Reverse, Swap
from metanneal_discrete.spaces import Bits, Choices, Permutation

__all__ = ["Bits", "Choices", "Permutation"]


@hookimpl
def metanneal_spaces() -> dict[str, Any]:
    return {"permutation": Permutation, "bits": Bits, "choices": Choices}


@hookimpl
def metanneal_moves() -> dict[str, Any]:
    return {"swap": Swap, "reverse": Reverse, "insert": Insert, "flip": Flip, "reassign": Reassign}


@hookimpl
def metanneal_warm_ups() -> dict[str, Any]:
    from metanneal_discrete.warm_ups import WARM_UPS

    return WARM_UPS
