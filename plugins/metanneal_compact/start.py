"""The first state: the best of a few shapes that fit, each trained on the most useful inputs and rounded."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from metanneal.errors import InputError
from metanneal.parts import clock
from metanneal_compact.kernels import layout
from metanneal_compact.kernels.layout import (
    HEADER,
    LEVEL_STEP,
    MAX_BITS,
    MAX_LEVEL,
    MIN_BITS,
    NO_INPUT,
    SECOND,
    TERMS,
    ZERO_LEVEL,
)
from metanneal_compact.kernels.size import NUMBER
from metanneal_compact.problem_data import MAX_PRODUCTS, ProblemData, from_blocks

_WIDTHS = (0, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)
_BITS = (2, 3, 4, 6)
_FEW_INPUTS = (1, 3, 8)
_LEAST_GAIN = 0.02
"""The share of the targets' variance that a threshold must explain beyond its input."""
_ITERATIONS, _ROUNDING, _RATE = 250, 150, 0.1
_RANKING_UNITS, _RANKING_ITERATIONS, _KEPT_SHARE = 8, 40, 0.85
_FINALISTS, _FINAL_EFFORT, _FINAL_WORK = 3, 12, 10_000
"""The best few shapes are trained again, for this many times longer, but at most `_FINAL_WORK` / their weights."""
_PATIENCE = 3
"""Wider networks are tried until this many in a row are no better."""


def check_budget(data: ProblemData) -> None:
    if (least := min(_smallest_sizes(data))) > data.sizes.max_bits:
        if (
            fewest := min(map(data.sizes.most_instructions, _smallest_states(data)))
        ) > data.sizes.max_instructions:
            raise InputError(
                f"No network for this table fits in max_instructions={data.sizes.max_instructions}. "
                f"The fastest takes {fewest}, so allow at least that."
            )
        raise InputError(
            f"No network for this table fits in max_bytes={data.sizes.max_bits // 8}. "
            f"The smallest takes {math.ceil(least / 8)} bytes, so allow at least that."
        )


def _smallest_states(data: ProblemData) -> Iterator[np.ndarray]:
    """For each input, the smallest network that reads it."""
    return (data.empty_state([at], 0, MIN_BITS, MIN_BITS) for at in range(len(data.spreads)))


def _smallest_sizes(data: ProblemData) -> list[int]:
    return list(map(data.sizes.bits, _smallest_states(data)))


class _Shape(NamedTuple):
    terms: np.ndarray
    """(terms, 2): an input and `NO_INPUT`, the two factors of a product, or an input and a level."""
    units: int
    bits: tuple[int, int]


class _Trial(NamedTuple):
    cost: float
    state: np.ndarray
    shape: _Shape


def first_state(
    data: ProblemData,
    ridge: float,
    cost: Callable[[np.ndarray], float],
    rng: np.random.Generator,
    deadline: float,
) -> np.ndarray:
    refit, ranking = data.refit(ridge), _ranking(data, ridge, rng, deadline)
    best: list[_Trial] = []

    def train(shape: _Shape, effort: int = 1) -> float:
        state = data.random_state(shape.terms[:, 0], shape.units, shape.bits, rng)
        state[SECOND, 1 : len(shape.terms) + 1] = shape.terms[:, 1]
        refit.run(state, effort * _ITERATIONS, _RATE / effort**0.25, effort * _ROUNDING, 0, 0)
        trial = _Trial(cost(state), state, shape)
        best[:] = sorted([*best, trial], key=lambda each: each.cost)[:_FINALISTS]
        return trial.cost

    def try_widths(terms: np.ndarray, widths: Sequence[int]) -> None:
        misses, previous = 0, math.inf
        for units in widths:
            lowest = min(map(train, _shapes(data, terms, units)), default=math.inf)
            misses = 0 if lowest < previous else misses + 1
            previous = min(previous, lowest) if units else previous
            if misses == _PATIENCE or clock() > deadline:
                break

    train(_Shape(np.array([[np.argmin(_smallest_sizes(data)), NO_INPUT]]), 0, (MIN_BITS, MIN_BITS)))
    ranked = np.column_stack((ranking, np.full(len(ranking), NO_INPUT)))
    try_widths(ranked, _WIDTHS)
    # Where a few inputs say all, the bytes of the others would outweigh what is learnt.
    for count in _FEW_INPUTS:
        if count < len(ranked) and clock() < deadline:
            try_widths(ranked[:count], (0,))
    with_squares, at = _with_squares(data, ranking), _WIDTHS.index(best[0].shape.units)
    if len(with_squares) > len(ranking) and clock() < deadline:
        try_widths(with_squares, _WIDTHS[max(at - 2, 0) : at + 1])
    with_thresholds = _with_thresholds(data, ranking)
    if len(with_thresholds) > len(ranking) and clock() < deadline:
        try_widths(with_thresholds, sorted({0, _WIDTHS[max(at - 1, 0)]}))
        try_widths(with_thresholds[: _FEW_INPUTS[1]], (0,))
    for shape in [trial.shape for trial in best]:
        weights = (len(shape.terms) + data.outputs) * (shape.units or data.outputs)
        if (effort := min(_FINAL_EFFORT, _FINAL_WORK // weights)) > 1 and clock() < deadline:
            train(shape, effort)
    return best[0].state


def untrained_state(data: ProblemData, rng: np.random.Generator) -> np.ndarray:
    """Random weights of 4 bits, in the widest network that holds all inputs, or else random inputs in two units."""
    inputs = rng.permutation(len(data.spreads))
    terms = np.column_stack((inputs, np.full(len(inputs), NO_INPUT)))
    count, units = max((_most_terms(data, _Shape(terms, units, (4, 4))), units) for units in _WIDTHS[1:])
    state = data.random_state(inputs[:count], units, (4, 4), rng)
    for row in range(layout.OUTPUTS, layout.end_row(state)):
        state[row] = np.round(8 * state[row]).clip(-8, 7) / 8
    return state


def _with_squares(data: ProblemData, ranking: np.ndarray) -> np.ndarray:
    """The ranked inputs, with the square of each of the first numbers after it."""
    squared = set(ranking[data.sizes.kinds[ranking] == NUMBER][:MAX_PRODUCTS])
    return np.array([(at, second) for at in ranking for second in (NO_INPUT, at)[: 1 + (at in squared)]])


def _with_thresholds(data: ProblemData, ranking: np.ndarray) -> np.ndarray:
    """The ranked inputs. After each of the first numbers comes the threshold that adds most to a line, if much."""
    targets, weights = (
        from_blocks(each, data.rows) for each in (data.loss.targets, data.loss.weights[:, None])
    )
    shares, terms = weights[:, 0].astype(float) / weights.sum(), []
    targets = targets - shares @ targets
    for place, at in enumerate(ranking):
        terms.append((at, NO_INPUT))
        if place >= MAX_PRODUCTS or data.sizes.kinds[at] != NUMBER:
            continue
        values = from_blocks(data.inputs[:, [at]], data.rows)[:, 0]
        levels = np.floor(values / LEVEL_STEP).clip(-MAX_LEVEL - 1, MAX_LEVEL).astype(int) + MAX_LEVEL + 1
        line = values - shares @ values
        line /= np.sqrt(shares @ line**2) or 1
        errors = targets - np.outer(line, (shares * line) @ targets)
        below, along, *sums = (np.bincount(levels, shares * each).cumsum() for each in (1, line, *errors.T))
        gains = np.square(sums).sum(axis=0) / (np.maximum(below * (1 - below) - along**2, 0) + 1e-3)
        if gains[:-1].max(initial=0) > _LEAST_GAIN * shares @ np.square(targets).sum(axis=1):
            best = np.flatnonzero(gains[:-1] == gains[:-1].max())
            terms.append((at, ZERO_LEVEL + best[len(best) // 2] - MAX_LEVEL))
    return np.array(terms)


def _shapes(data: ProblemData, terms: np.ndarray, units: int) -> list[_Shape]:
    """For each of a few bit widths, the most terms that fit. More bits are preferred where they cost no term."""
    shapes = {}
    for hidden_bits in (*_BITS, MAX_BITS) if data.scaling else _BITS:
        bits = hidden_bits, max(hidden_bits, 4 if data.outputs == 1 else 3) if units else hidden_bits
        if count := _most_terms(data, _Shape(terms, units, bits)):
            shapes[count] = _Shape(terms[:count], units, bits)
    return list(shapes.values())


def _most_terms(data: ProblemData, shape: _Shape) -> int:
    """The size does not always grow with the inputs: with all columns, none needs its number stored."""
    state = data.empty_state(shape.terms[:, 0], shape.units, *shape.bits)
    state[SECOND, 1 : len(shape.terms) + 1] = shape.terms[:, 1]
    while layout.term_count(state) and data.sizes.bits(state) > data.sizes.max_bits:
        state[HEADER, TERMS] -= 1
    return layout.term_count(state)


def _ranking(data: ProblemData, ridge: float, rng: np.random.Generator, deadline: float) -> np.ndarray:
    """The inputs, most useful first, found by dropping the weakest from a network and training it again."""
    refit, count, dropped = data.refit(ridge), len(data.spreads), []
    state = data.random_state(np.arange(count), _RANKING_UNITS, (MAX_BITS, MAX_BITS), rng)
    refit.run(state, _ITERATIONS, _RATE, 0, 0, 0)
    while count:
        count = int(_KEPT_SHARE * count) if clock() < deadline else 0
        dropped.append(data.keep_strongest(state, count))
        if count > 1:
            refit.run(state, _RANKING_ITERATIONS, _RATE / 2, 0, len(dropped) * _RANKING_ITERATIONS, 0)
    return np.concatenate(dropped[::-1])
