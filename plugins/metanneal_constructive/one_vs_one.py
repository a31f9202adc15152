"""Contests: the pairs of classes that are told apart, each by units of its own."""

import numpy as np

from metanneal.learning import TrainingSet

_ABOUT_MOST = 650


def class_centres(data: TrainingSet) -> np.ndarray:
    sizes = np.bincount(data.targets)
    return np.column_stack([np.bincount(data.targets, column) / sizes for column in data.inputs.T])


def choose_contests(centres: np.ndarray) -> np.ndarray:
    """Every pair, nearest centres first; among very many classes, each class with its nearest rivals."""
    count = len(centres)
    distances = np.array([((centres - centre) ** 2).sum(axis=1) for centre in centres])
    np.fill_diagonal(distances, np.inf)
    rivals = np.argsort(distances, axis=1, kind="stable")[:, : min(max(_ABOUT_MOST // count, 2), count - 1)]
    pairs = np.column_stack((np.repeat(np.arange(count), rivals.shape[1]), rivals.ravel()))
    pairs = np.unique(np.sort(pairs, axis=1), axis=0)
    return pairs[np.argsort(distances[pairs[:, 0], pairs[:, 1]], kind="stable")]


def contests_of(pairs: np.ndarray, contests: np.ndarray) -> np.ndarray:
    """For each pair of classes its contest, or failing that one that shares a class."""
    return (pairs[:, None, :] == contests).sum(axis=2).argmax(axis=1)
