"""Finds the scale of a model's quantities, where their bounds are far wider and only stand for infinity.

Beyond that scale every row and the objective are made of the variables alone, and the model's constants no longer
count. The search starts within it and takes steps to suit it, but may walk anywhere within the bounds.
"""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from metanneal_modeling.values import random_cells
from metanneal_modeling.variables import VariableKind

_WIDE = 100
_MARGIN = 3
_SMALLEST = 1e-30
_LEAST_FOR_INTEGERS = 100


def reach_of(
    variables: Sequence[VariableKind], fixed: np.ndarray, evaluate: Callable[[np.ndarray], list[np.ndarray]]
) -> float:
    """How far from 0, or from their nearest bound, good values lie. Infinite if the bounds tell that well enough.

    `evaluate` gives a state's cost, and then its rows.
    """
    low, high = (
        np.concatenate(side, dtype=float)
        for side in zip(*(each.flat_bounds() for each in variables), strict=True)
    )
    traits = [(each.is_independent, each.is_quantity, each.is_real, each.is_binary) for each in variables]
    is_independent, is_quantity, is_real, is_binary = np.repeat(
        traits, [each.size for each in variables], axis=0
    ).T
    is_quantity = is_quantity & is_independent & np.isnan(fixed)
    widest = (high - low)[is_quantity].max(initial=0)
    least = _SMALLEST if is_real[is_quantity].all() else _LEAST_FOR_INTEGERS
    if widest <= _WIDE * least:
        return math.inf

    rng = np.random.default_rng(0)
    drawn = np.concatenate([random_cells(each, rng) for each in variables], dtype=float)
    # With bits at 0, a row such as x <= 1e9 * is_open says nothing.
    origin = np.where(is_quantity | (is_binary & is_independent), np.clip(0, low, high), drawn)
    origin = np.concatenate([each.with_fixed(origin[each.cells], fixed[each.cells]) for each in variables])
    inward = np.where(origin == high, -1, 1) * rng.uniform(0.5, 1, len(low)) * is_quantity
    either_way = np.where((low < origin) & (origin < high), rng.choice([-1, 1], len(low)), 1)
    directions = (
        [inward] if (either_way == 1).all() and (low >= 0).all() else [inward, -inward, inward * either_way]
    )

    def outputs(state: np.ndarray) -> np.ndarray:
        return np.concatenate([np.ravel(each) for each in evaluate(np.clip(state, low, high))], dtype=float)

    def changes(scale: float) -> np.ndarray:
        return np.array([outputs(origin + scale * each) - at_origin for each in directions])

    with np.errstate(all="ignore"):
        at_origin = outputs(origin)
        is_informative = (changes(widest) != 0).any(axis=0) & np.isfinite(at_origin) & (at_origin != 0)
        found = widest
        for scale in _falling_scales(widest / _WIDE, least):
            change = changes(scale)
            if (abs(change).max(axis=0) < abs(at_origin))[is_informative].any():
                break
            if not is_informative[1:].any() and (change[:, 0] <= 0).any():
                break  # No row stops the cost from falling this far out.
            found = scale
        else:
            if not is_informative.any():  # No constant gives a scale.
                return math.inf if widest < _WIDE**3 else max(1, least)
    return math.inf if found == widest else max(_MARGIN * found, least)


def _falling_scales(scale: float, least: float) -> Iterator[float]:
    while scale >= least:
        yield scale
        scale = scale / 3 if scale < 1e16 else max(scale**0.9, 1e15)
