"""Contests: the pairs of classes that are told apart, each by units of its own."""

import numpy as np

from metanneal.learning import TrainingSet

_ABOUT_MOST = 650


def choose_contests(data: TrainingSet) -> np.ndarray:
    """Every pair, nearest centres first; among very many classes, each class with its nearest rivals."""
    assert data.classes is not None
    count = len(data.classes)
    centres = np.zeros((count, data.inputs.shape[1]))
    np.add.at(centres, data.targets, data.inputs)
    centres /= np.bincount(data.targets)[:, None]
    distances = np.array([((centres - centre) ** 2).sum(axis=1) for centre in centres])
    np.fill_diagonal(distances, np.inf)
    rivals = np.argsort(distances, axis=1, kind="stable")[:, : min(max(_ABOUT_MOST // count, 2), count - 1)]
    pairs = np.column_stack((np.repeat(np.arange(count), rivals.shape[1]), rivals.ravel()))
    pairs = np.unique(np.sort(pairs, axis=1), axis=0)
    return pairs[np.argsort(distances[pairs[:, 0], pairs[:, 1]], kind="stable")]


def contests_of(pairs: np.ndarray, contests: np.ndarray) -> np.ndarray:
    """For each pair of classes its contest, or failing that one that shares a class."""
    return (pairs[:, None, :] == contests).sum(axis=2).argmax(axis=1)
