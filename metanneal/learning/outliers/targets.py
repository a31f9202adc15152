"""Glitches in a regression's target: a few detached values that no feature accounts for."""

import numpy as np

from metanneal.learning.encoding import MAX_INPUT, Encoding, Numeric
from metanneal.learning.outliers import gaps

_CHANCE = 1e-3
_FAR_FEATURE = 4
"""In multiples of the edge of a column's bulk."""
_FEWEST_CORRUPT_CELLS = 3


def scaled_targets(
    encoding: Encoding, codes: np.ndarray, targets: np.ndarray, weights: np.ndarray, scaling: str
) -> tuple[tuple[Numeric, ...], np.ndarray, np.ndarray]:
    """Return each output's scaling, the scaled targets, and weights that are 0 where a target is a glitch."""
    is_number, is_glitch = (
        np.array([isinstance(each, Numeric) for each in encoding.columns]),
        np.zeros(targets.shape, bool),
    )
    if scaling != "none":
        is_glitch = np.column_stack([_glitches(each, codes, is_number, weights) for each in targets.T])
    if not np.where(is_glitch.any(axis=1), 0, weights).any():
        is_glitch[:] = False
    weights = np.where(is_glitch.any(axis=1), 0, weights)
    outputs = tuple(
        Numeric(f"y{at}").scaled_to(each, weights, scaling, is_glitch[:, at])
        for at, each in enumerate(targets.T)
    )
    return outputs, Encoding(outputs).inputs(np.where(is_glitch, np.nan, targets)), weights


def _glitches(
    target: np.ndarray, codes: np.ndarray, is_number: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Mark the rows. `codes` are the raw features."""
    distances, is_glitch = np.abs(_from_median(target, weights)), np.zeros(len(target), bool)
    while True:
        is_far = gaps.detached(np.where(is_glitch, 0, distances))
        if not (is_far.any() and gaps.could_be_glitches(is_far | is_glitch)):
            return is_glitch
        numbers = codes[:, is_number]
        offsets = [_from_median(column, weights) for column in numbers.T]
        is_explained = any(_is_extreme(each, is_far) for each in offsets) or _cluster(
            offsets, codes[:, ~is_number], is_far
        )
        if is_explained and not _are_corrupt(target, numbers, offsets, is_far):
            return is_glitch
        is_glitch |= is_far


def _from_median(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Halved, so that nothing overflows. A missing value gives 0."""
    present = ~np.isnan(values)
    middle = gaps.median(values[present], weights[present]) if present.any() else 0.0
    return np.where(present, values / 2 - middle / 2, 0)


def _is_extreme(offsets: np.ndarray, is_far: np.ndarray) -> bool:
    """Whether most of the rows are also among a column's few far values."""
    distances = np.abs(offsets)
    least = np.sort(distances)[-min(2 * is_far.sum(), len(distances))]
    is_out = (distances >= least) & (distances / _FAR_FEATURE > gaps.bulk_edge(distances))
    return bool(2 * is_out[is_far].sum() >= is_far.sum())


def _cluster(offsets: list[np.ndarray], categories: np.ndarray, is_far: np.ndarray) -> bool:
    """Whether the rows gather at an end of a column, in its middle or in a category, by Fisher's method."""
    from scipy.special import gammaincc

    shares = []
    for each in offsets:
        for values in (each, -each, np.abs(each), -np.abs(each)):
            shares.append(np.searchsorted(np.sort(values), values[is_far], "right") / len(values))
    for codes in np.nan_to_num(categories.T, nan=-1):
        found, counts = np.unique(codes[is_far], return_counts=True)
        is_same = codes == found[counts.argmax()]
        shares.append(np.where(is_same[is_far], is_same.mean(), 1))
    surprise = -np.log(shares).sum(axis=1).min()
    return bool(gammaincc(is_far.sum(), surprise) * len(shares) < _CHANCE)


def _are_corrupt(
    target: np.ndarray, numbers: np.ndarray, offsets: list[np.ndarray], is_far: np.ndarray
) -> bool:
    """Whether whole records are garbled: features are far out too, but not as the other rows lead one to expect."""
    if not offsets:
        return False
    goals = target / 2 - np.median(target / 2)
    with np.errstate(over="ignore"):
        scaled = np.column_stack([each / (gaps.bulk_edge(np.abs(each)) or 1) for each in (*offsets, goals)])
    scaled = scaled.clip(-MAX_INPUT, MAX_INPUT)
    is_out = np.abs(scaled) > _FAR_FEATURE
    is_garbled = is_out[is_far, :-1].sum(axis=1) >= max(_FEWEST_CORRUPT_CELLS, 0.75 * len(offsets))
    if not (is_garbled | (numbers[is_far] == target[is_far, None]).any(axis=1)).all():
        return False
    terms, goals = np.column_stack((np.ones(len(scaled)), scaled[:, :-1])), scaled[:, -1]
    is_usual = ~is_out.any(axis=1)
    expected = terms[is_far] @ np.linalg.lstsq(terms[is_usual], goals[is_usual])[0]
    return bool(np.mean(np.abs(expected - goals[is_far]) < np.abs(goals[is_far]) / 4) < 0.5)
