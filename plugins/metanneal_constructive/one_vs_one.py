"""One-vs-one classification: chooses the pairs of classes that each get hidden units of their own."""

import numpy as np

from metanneal.learning import TrainingSet

_PAIR_BUDGET = 650
"""Each class is paired with this number divided by the number of classes, but at least two, others."""


def class_centres(data: TrainingSet) -> np.ndarray:
    sizes = np.bincount(data.targets)
    return np.column_stack([np.bincount(data.targets, column) / sizes for column in data.inputs.T])


def choose_pairs(centres: np.ndarray) -> np.ndarray:
    """Return all pairs of classes, those with the closest centres first.

    With very many classes, each is paired only with its nearest ones.
    """
    count = len(centres)
    distances = np.array([((centres - centre) ** 2).sum(axis=1) for centre in centres])
    np.fill_diagonal(distances, np.inf)
    nearest = np.argsort(distances, axis=1, kind="stable")[:, : min(max(_PAIR_BUDGET // count, 2), count - 1)]
    pairs = np.column_stack((np.repeat(np.arange(count), nearest.shape[1]), nearest.ravel()))
    pairs = np.unique(np.sort(pairs, axis=1), axis=0)
    return pairs[np.argsort(distances[pairs[:, 0], pairs[:, 1]], kind="stable")]


def pair_indices(classes: np.ndarray, class_pairs: np.ndarray) -> np.ndarray:
    """Return the index in `class_pairs` of each row of `classes`, or else of a pair that shares a class."""
    return (classes[:, None, :] == class_pairs).sum(axis=2).argmax(axis=1)
