"""Builds a trained `Network` from a state's units."""

import math
from typing import Any

import attrs
import numpy as np

from metanneal.learning import Layer, Network, TrainingSet
from metanneal_constructive.outputs import Cells
from metanneal_constructive.state.layout import terms_of, weights_of

_VALUES_AT_ONCE = 2**21
_CLEARANCE = 1e-4


def network_of(units: np.ndarray, data: TrainingSet, output: Any, deadline: float = math.inf) -> Network:
    hidden = _hidden_layer(units, data.inputs.shape[1])
    width = len(units) + (0 if hidden.pairs is None else len(hidden.pairs))
    blocks = np.array_split(data.inputs, len(data.inputs) * width // _VALUES_AT_ONCE + 1)
    sums = np.concatenate([hidden.sums(block) for block in blocks])
    cells = Cells.merging(sums >= 0, data.targets, data.weights)
    votes, sharpness = output.train(cells._replace(deadline=deadline))
    # Only differences between the classes' scores matter, so the first class needs no weights.
    votes = (votes - votes[:, :1])[:, int(cells.classes == 2) :]
    if not len(units):
        return data.network([Layer(np.zeros((len(hidden.weights), votes.shape[1])), votes[0])], sharpness)
    return data.network([_move_thresholds_off_rows(hidden, sums), Layer(votes[1:], votes[0])], sharpness)


def _hidden_layer(units: np.ndarray, inputs: int) -> Layer:
    columns = inputs + 1
    used = [terms_of(unit)[weights_of(unit) != 0] for unit in units]
    terms = np.unique(np.concatenate([np.arange(columns), *used])).astype(np.int64)
    weights = np.zeros((len(terms), len(units)))
    for place, (unit, own) in enumerate(zip(units, used, strict=True)):
        np.add.at(weights[:, place], np.searchsorted(terms, own), weights_of(unit)[weights_of(unit) != 0])
    if len(terms) == columns:
        return Layer(weights[1:], weights[0], "step")
    pairs = np.column_stack(np.divmod(terms[columns:], columns)) - 1
    return Layer(weights[1:columns], weights[0], "step", pairs, weights[columns:])


def _move_thresholds_off_rows(hidden: Layer, sums: np.ndarray) -> Layer:
    """Shift each threshold so that no training row lies on it, where rounding would decide its side.

    With integer features, a boundary through cross points often passes exactly through other rows.
    """
    above = sums.min(axis=0, where=sums >= 0, initial=np.inf)
    below = sums.max(axis=0, where=sums < 0, initial=-np.inf)
    margin = np.minimum((above - below) / 2, _CLEARANCE * np.abs(sums).mean(axis=0))
    return attrs.evolve(hidden, biases=hidden.biases + np.clip(0, margin - above, -margin - below))
