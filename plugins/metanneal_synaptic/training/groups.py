"""Validation that holds out whole groups of rows, such as patients."""

import attrs
import numpy as np

from metanneal_synaptic.spaces import Weights

_FOLDS = 4
_ENOUGH_GROUPS = 60
"""Folds are validated until they have held out this many groups."""


def grouped_folds(space: Weights, groups: np.ndarray, most_rows: int) -> list[Weights]:
    """For each fold a space with all the rows: first those that it trains on, and then the held-out ones."""
    table, members = space.training_set, np.unique(groups, return_inverse=True)[1]
    count = members.max() + 1
    folds = min(_FOLDS, count)
    fold_of = (np.random.default_rng(0).permutation(count) % folds)[members]
    spaces = []
    for fold in range(min(folds, -(-_ENOUGH_GROUPS * folds // count))):
        training, held_out = np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)
        # Rows beyond the sample go last, after enough held-out rows to validate on.
        order = np.concatenate((training[:most_rows], held_out, training[most_rows:]))
        reordered = attrs.evolve(
            table,
            inputs=table.inputs[order],
            targets=table.targets[order],
            weights=table.weights[order],
            origins=np.argsort(order)[table.origins],
        )
        sample = len(training[:most_rows])
        spaces.append(
            attrs.evolve(space, training_set=reordered, row_count=sample, held_out_groups=members[held_out])
        )
    return spaces
