"""Numbers that stand for infinity. Sums that pass through them lose all other digits, so a run uses smaller ones."""

import math
import warnings

import numpy as np

from metanneal.errors import MetannealWarning

_GAP_BITS = 36
"""A weight is huge beside others if it leaves fewer than 53 less this many of a float's bits for their sum."""


def shorten_forbidden_legs(matrix: np.ndarray) -> dict[float, float]:
    """Replace infinite legs, and the longest finite ones if they dwarf the rest, so that tours keep their order.

    Return the true length for each stand-in.
    """
    size, is_finite = len(matrix), np.isfinite(matrix)
    shortest, longest = (float(extreme(matrix, where=is_finite, initial=0)) for extreme in (np.min, np.max))
    second = float(np.max(matrix, where=matrix < longest, initial=0))
    stand_ins: dict[float, float] = {}
    if 0 < (enough := 4 * size * (second - shortest)) < longest / 1000:
        matrix[matrix == longest] = enough
        stand_ins[enough], longest = longest, enough
    if not is_finite.all() and (is_forbidden := matrix == math.inf).any():
        matrix[is_forbidden] = enough = 4 * size * (longest - shortest) or 1.0
        stand_ins[enough] = math.inf
    return stand_ins


def with_smaller_giants(weights: np.ndarray) -> np.ndarray:
    """Scale down the weights that dwarf all others, as far as they still come first. Otherwise return the same array.

    That keeps the order of all states only if they are whole multiples of the smallest of them.
    """
    sizes = np.abs(weights)
    if sizes.max(initial=0) < 2.0**_GAP_BITS * sizes.min(where=sizes > 0, initial=np.inf):
        return weights
    ordered = np.sort(sizes[sizes > 0])
    (gaps,) = np.nonzero(ordered[1:] > 2.0 ** (_GAP_BITS - 6) * np.cumsum(ordered)[:-1])
    if not len(gaps):
        return weights
    unit, rest = ordered[gaps[-1] + 1], ordered[: gaps[-1] + 1].sum()
    is_giant = sizes >= unit
    multiples = weights[is_giant] / unit
    if (
        np.abs(multiples).max() < 2**20
        and (np.abs(multiples - np.rint(multiples)) < 1e-15 * np.abs(multiples)).all()
    ):
        smaller = weights.copy()
        smaller[is_giant] = np.rint(multiples) * 2.0 ** math.ceil(math.log2(4 * rest))
        return smaller
    if 2 * is_giant.sum() < len(ordered):
        warnings.warn(
            f"Weights of {unit:.3g} and more drown the others, which add up to {rest:.3g}, in rounding errors. "
            "If they stand for infinity, give them all one size.",
            MetannealWarning,
            stacklevel=2,
        )
    return weights
