"""The first state: the best of a few shapes that fit, each trained on the most useful inputs and rounded."""

import math
from collections.abc import Callable

import numpy as np

from metanneal.errors import InputError
from metanneal.parts import clock
from metanneal_compact.kernels import layout
from metanneal_compact.kernels.layout import FIRST, HEADER, MAX_BITS, MIN_BITS, TERMS
from metanneal_compact.problem_data import ProblemData

_WIDTHS = (0, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)
_BITS = (2, 3, 4, 6)
_ITERATIONS, _ROUNDING, _RATE = 250, 150, 0.1
_RANKING_UNITS, _RANKING_ITERATIONS, _KEPT_SHARE = 8, 40, 0.85
_PATIENCE = 3
"""Wider networks are tried until this many in a row are no better."""


def check_budget(data: ProblemData) -> None:
    if (least := min(_smallest_sizes(data))) > data.sizes.max_bits:
        raise InputError(
            f"No network for this table fits in max_bytes={data.sizes.max_bits // 8}. "
            f"The smallest takes {math.ceil(least / 8)} bytes, so allow at least that."
        )


def _smallest_sizes(data: ProblemData) -> list[int]:
    """For each input, the bits of the smallest network that reads it."""
    return [data.sizes.bits(data.empty_state([at], 0, MIN_BITS, MIN_BITS)) for at in range(len(data.spreads))]


def first_state(
    data: ProblemData,
    ridge: float,
    cost: Callable[[np.ndarray], float],
    rng: np.random.Generator,
    deadline: float,
) -> np.ndarray:
    refit, ranking = data.refit(ridge), _ranking(data, ridge, rng, deadline)

    def trained(inputs: np.ndarray, units: int, bits: tuple[int, int]) -> tuple[float, np.ndarray]:
        state = data.random_state(inputs, units, bits, rng)
        refit.run(state, _ITERATIONS, _RATE, _ROUNDING, 0, 0)
        return cost(state), state

    best, misses = trained(np.argmin(_smallest_sizes(data), keepdims=True), 0, (MIN_BITS, MIN_BITS)), 0
    previous = math.inf
    for units in _WIDTHS:
        trials = [trained(inputs, units, bits) for inputs, bits in _shapes(data, ranking, units)]
        best = min([best, *trials], key=lambda trial: trial[0])
        lowest = min((trial[0] for trial in trials), default=math.inf)
        misses = 0 if lowest < previous else misses + 1
        previous = min(previous, lowest) if units else previous
        if misses == _PATIENCE or clock() > deadline:
            break
    return best[1]


def _shapes(data: ProblemData, ranking: np.ndarray, units: int) -> list[tuple[np.ndarray, tuple[int, int]]]:
    """For each of a few bit widths, the most inputs that fit. More bits are preferred where they cost no input."""
    shapes = {}
    for hidden_bits in (*_BITS, MAX_BITS) if data.scaling else _BITS:
        bits = hidden_bits, max(hidden_bits, 4 if data.outputs == 1 else 3) if units else hidden_bits
        if count := _most_inputs(data, ranking, units, bits):
            shapes[count] = ranking[:count], bits
    return list(shapes.values())


def _most_inputs(data: ProblemData, ranking: np.ndarray, units: int, bits: tuple[int, int]) -> int:
    """The size does not always grow with the inputs: with all columns, none needs its number stored."""
    state = data.empty_state(ranking, units, *bits)
    while layout.term_count(state) and data.sizes.bits(state) > data.sizes.max_bits:
        state[HEADER, TERMS] -= 1
    return layout.term_count(state)


def _ranking(data: ProblemData, ridge: float, rng: np.random.Generator, deadline: float) -> np.ndarray:
    """The inputs, most useful first, found by dropping the weakest from a network and training it again."""
    refit, kept, dropped = data.refit(ridge), np.arange(len(data.spreads)), []
    state = data.random_state(kept, _RANKING_UNITS, (MAX_BITS, MAX_BITS), rng)
    refit.run(state, _ITERATIONS, _RATE, 0, 0, 0)
    hidden = state[layout.first_unit(state) : layout.end_row(state), 1:]
    outgoing = state[layout.OUTPUTS : layout.first_unit(state), 1 : _RANKING_UNITS + 1]
    while len(kept):
        importances = ((hidden[:, : len(kept)] ** 2).T @ (outgoing**2).sum(axis=0)) * data.spreads[kept] ** 2
        order = np.argsort(-importances, kind="stable")
        count = int(_KEPT_SHARE * len(kept)) if clock() < deadline else 0
        dropped.append(kept[order[count:]])
        kept, hidden[:, :count] = kept[order[:count]], hidden[:, order[:count]]
        state[FIRST, 1 : count + 1], state[HEADER, TERMS] = kept, count
        if count > 1:
            refit.run(state, _RANKING_ITERATIONS, _RATE / 2, 0, len(dropped) * _RANKING_ITERATIONS, 0)
    return np.concatenate(dropped[::-1])
