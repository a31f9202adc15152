"""Windows that share samples, which must not fall on both sides of a fold."""

from typing import Any

import attrs
import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from metanneal.learning.dependence import Dependence, Split, dependence_of
from metanneal.learning.windows.encoding import checked_windows

_LEAST_SHARED = 4
"""Samples. Fewer could be equal by chance."""
_MOST_COPIES = 32
_GROUPS = 20
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def overlaps_of(X: Any) -> sparse.csr_array:
    """Which windows share samples. Those cut from a log have their positions; others are compared, in any order."""
    graph = _by_position(X.firsts, X.shape[1]) if hasattr(X, "firsts") else _by_value(checked_windows(X))
    return graph + graph.T


def _graph(rows: np.ndarray, columns: np.ndarray, count: int) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), (count, count))


def _by_position(firsts: np.ndarray, samples: int) -> sparse.csr_array:
    order, count = np.argsort(firsts), len(firsts)
    reach = np.searchsorted(firsts[order], firsts[order] + samples) - np.arange(count)
    earlier = np.repeat(np.arange(count), reach)
    later = earlier + np.arange(len(earlier)) - np.repeat(np.cumsum(reach) - reach, reach)
    return _graph(order[earlier], order[later], count)


def _by_value(windows: np.ndarray) -> sparse.csr_array:
    """Link the copies of a window, and windows of which one begins as the other ends."""
    count, samples = windows.shape[:2]
    if samples < _LEAST_SHARED:
        return sparse.csr_array((count, count), dtype=bool)
    hashes, powers = _sample_hashes(windows), np.cumprod(np.full(samples, _MIXER))
    _, distinct, originals, copies = np.unique(
        powers @ hashes, return_index=True, return_inverse=True, return_counts=True
    )
    earlier, later = _continuations(hashes[:, distinct], powers)
    links = _graph(earlier, later, count) + _graph(originals, originals, count)
    # A window that comes up very often, such as silence, was not copied.
    rows = np.flatnonzero(copies[originals] <= np.clip(count // _GROUPS, 2, _MOST_COPIES))
    members = _graph(rows, originals[rows], count)
    first, second = (members @ links @ members.T).nonzero()
    return _graph(first[first != second], second[first != second], count)


def _sample_hashes(windows: np.ndarray) -> np.ndarray:
    """(samples, windows): one number for all the channels of a sample."""
    hashes = np.zeros(windows.shape[1::-1], np.uint64)
    for channel in windows.T:
        hashes += (channel.astype(np.float64) + 0.0).view(np.uint64)  # Adding 0 turns -0.0 into 0.0.
        for _ in range(2):
            hashes ^= hashes >> np.uint64(32)
            hashes *= _MIXER
    return hashes


def _continuations(hashes: np.ndarray, powers: np.ndarray) -> np.ndarray:
    """The pairs of different windows in which the second, and no other, begins as the first ends.

    The hash of several samples is a polynomial in theirs, so that each length follows from the one before.
    """
    samples, count = hashes.shape
    heads, tails = np.zeros((2, count), np.uint64)
    unique_from, found = np.full(count, samples), []
    for length in range(1, samples):
        heads += hashes[length - 1] * powers[length - 1]
        tails = (tails + hashes[-length]) * _MIXER
        known, owners, repeats = np.unique(heads, return_index=True, return_counts=True)
        unique = owners[repeats == 1]
        unique_from[unique] = unique_from[unique].clip(max=length)
        at = np.searchsorted(known, tails).clip(max=len(known) - 1)
        earlier = np.flatnonzero((known[at] == tails) & (repeats[at] == 1) & (length >= _LEAST_SHARED))
        pairs = np.array([earlier, owners[at[earlier]]])
        # Coarse signals match by chance, about as often as two windows begin alike. Where that could explain
        # the matches, only those count of which half would have been enough to identify the second window.
        by_chance = 2 * np.count_nonzero(repeats == 2)
        found.append(pairs if len(earlier) > 2 * by_chance else pairs[:, 2 * unique_from[pairs[1]] <= length])
    return np.hstack(found)


def dependence_of_windows(overlaps: Any, y: np.ndarray, groups: Any, times: Any = None) -> Dependence:
    """Where the user names no groups, overlapping windows are held out in recordings or in long stretches."""
    if groups is not None or times is not None:
        return dependence_of(None, y, False, groups, times)
    count, recordings = csgraph.connected_components(overlaps)
    if count > 0.9 * len(y):
        return Dependence()
    found = Dependence(recordings, notes=("The windows overlap, so whole recordings are held out.",))
    if np.bincount(recordings).max() <= 2 * len(y) / _GROUPS:
        return found
    places = np.argsort(csgraph.reverse_cuthill_mckee(overlaps, symmetric_mode=True))
    stretches = np.unique(places * _GROUPS // len(y), return_inverse=True)[1]
    return attrs.evolve(
        found, groups=stretches, notes=("The windows overlap, so stretches of time are held out.",)
    )


def without_overlaps(splits: list[Split], overlaps: Any) -> list[Split]:
    """Take from each fold's training windows those that share a sample with one of its test windows."""
    return [(training[overlaps[training][:, test].sum(axis=1) == 0], test) for training, test in splits]
