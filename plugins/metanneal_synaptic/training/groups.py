"""Validation that holds out whole groups of rows, such as patients."""

import math

import attrs
import numpy as np

from metanneal.learning import held_out_folds
from metanneal_synaptic.spaces import Weights

_FOLDS = 4
_ENOUGH_GROUPS = 60
"""Folds are validated until they have held out this many groups."""


def grouped_folds(space: Weights, groups: np.ndarray, most_rows: int) -> list[Weights]:
    """For each fold a space with all the rows: those that it trains on, the held-out ones, and the rest."""
    members = np.unique(groups, return_inverse=True)[1]
    folds, spaces = held_out_folds(len(members), members, _FOLDS), []
    for is_held in folds[: math.ceil(_ENOUGH_GROUPS * len(folds) / (members.max() + 1))]:
        training, held_out = np.flatnonzero(~is_held), np.flatnonzero(is_held)
        sample, rest = np.split(training, [most_rows])
        table = space.training_set.in_order(np.concatenate((sample, held_out, rest)))
        spaces.append(
            attrs.evolve(space, training_set=table, row_count=len(sample), held_out_groups=members[held_out])
        )
    return spaces
