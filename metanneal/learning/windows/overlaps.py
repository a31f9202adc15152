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
_GROUPS = 20
_VALUES_AT_ONCE = 2**21


def overlaps_of(X: Any) -> sparse.csr_array:
    """Which windows share samples. Those from a log know; others are compared, in whatever order they come."""
    count, samples = len(X), np.shape(X)[1]
    if hasattr(X, "firsts"):
        order = np.argsort(X.firsts)
        reach = np.searchsorted(X.firsts[order], X.firsts[order] + samples) - np.arange(count)
        earlier = np.repeat(np.arange(count), reach)
        later = earlier + np.arange(len(earlier)) - np.repeat(np.cumsum(reach) - reach, reach)
        pairs = order[np.array([earlier, later])]
    else:
        pairs = _continuations(checked_windows(X))
    graph = sparse.csr_array((np.ones(pairs.shape[1], bool), tuple(pairs)), (count, count))
    return graph + graph.T


def _continuations(windows: np.ndarray) -> np.ndarray:
    """The pairs in which the second begins inside the first, and goes on as that does."""
    samples, found = windows.shape[1], [np.zeros((2, 0), np.int64)]
    if samples <= _LEAST_SHARED:
        return found[0]
    size = _VALUES_AT_ONCE // windows[0].size + 1
    heads = np.concatenate(
        [_hashes(windows[at : at + size, :_LEAST_SHARED])[:, 0] for at in range(0, len(windows), size)]
    )
    known, owners, repeats = np.unique(heads, return_index=True, return_counts=True)
    for first in range(0, len(windows), size):
        hashes = _hashes(windows[first : first + size])[:, 1:]
        at = np.searchsorted(known, hashes).clip(max=len(known) - 1)
        # A beginning that several windows have, such as silence, tells nothing.
        rows, offsets = np.nonzero((known[at] == hashes) & (repeats[at] == 1))
        for offset in np.unique(offsets).tolist():
            own = rows[offsets == offset]
            pairs = np.array([first + own, owners[at[own, offset]]])
            is_same = (windows[pairs[0], offset + 1 :] == windows[pairs[1], : -offset - 1]).all(axis=(1, 2))
            found.append(pairs[:, is_same])
    return np.hstack(found)


def _hashes(windows: np.ndarray) -> np.ndarray:
    """Of the few samples from each position on."""
    bits, length = (windows + 0.0).astype(np.float64).view(np.uint64), windows.shape[1] - _LEAST_SHARED + 1
    hashes = np.zeros((len(windows), length), np.uint64)
    for at, channel in np.ndindex(_LEAST_SHARED, windows.shape[2]):
        hashes += bits[:, at : at + length, channel]
        hashes = (hashes ^ (hashes >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return hashes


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
