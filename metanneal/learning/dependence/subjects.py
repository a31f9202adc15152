"""Finds the column that tells which person, device or recording each row comes from."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from metanneal.learning.dependence.columns import codes_of, measurements, named_columns, ranks

_BEINGS = (
    "subject|subj|patient|participant|volunteer|person|individual|user|customer|client|student|speaker|writer"
    "|athlete|wearer|animal|mouse|rat|chick|household|specimen"
)
_THINGS = (
    "device|sensor|machine|engine|motor|bearing|vehicle|unit|node|board|serial|driver|operator|player|site|batch|lot"
    "|session|recording|rec|trial|run|experiment|file"
)
_NUMBER, _NAME = " ?(id|uid|no|nr|num|number|index|idx|#)", " ?(code|name)"
_SURE_NAME = re.compile(
    rf"({_BEINGS})({_NAME})?|(.* )?({_BEINGS}|{_THINGS}){_NUMBER}|id ({_BEINGS}|{_THINGS})"
)
_POSSIBLE_NAME = re.compile(rf"(.* )?({_BEINGS}|{_THINGS}|group|id|uid)(s|{_NAME})?|id .*|[psu]id|name")
"""These also name measurements, as `sensor`, `users` and a motor's `Id` do, or categories that recur in the field."""
_FEWEST_SURE, _FEWEST_POSSIBLE, _FEWEST_UNNAMED = 3, 5, 10
_MOST_PER_ROW = 0.9


def may_name_subjects(name: str) -> bool:
    words = _words(name)
    return bool(_SURE_NAME.fullmatch(words) or _POSSIBLE_NAME.fullmatch(words))


def subject_columns(columns: Mapping[str, np.ndarray], target: np.ndarray) -> dict[str, np.ndarray]:
    """Each row's number by each such column."""
    found = {}
    for name, values in columns.items():
        in_runs = values.dtype.kind in "fO" and _may_be_in_runs(values)
        is_label = values.dtype == object or (
            values.dtype.kind == "f" and not (values > np.floor(values)).any()
        )
        if (in_runs or may_name_subjects(name)) and is_label:
            codes = codes_of(values)
            others = (each for other, each in columns.items() if other != name)
            if _are_subjects(_words(name), codes, measurements(others), target):
                found[name] = codes
    return found


def has_own_offsets(X: Any, values: np.ndarray) -> bool:
    """Whether rows with the same value are alike in a way that rows with neighbouring values are not."""
    is_known = ~np.isnan(values)
    codes = codes_of(values[is_known])
    shares = [_own_offsets(codes, each[is_known]) for each in measurements(named_columns(X).values())]
    return bool(shares) and bool(np.quantile(shares, 0.75) > 0.15)


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def _may_be_in_runs(values: np.ndarray) -> bool:
    return bool(np.count_nonzero(np.diff(codes_of(values[:40]))) <= 24)


def _are_subjects(words: str, codes: np.ndarray, others: list[np.ndarray], target: np.ndarray) -> bool:
    count = int(codes.max()) + 1
    if not _FEWEST_SURE <= count < _MOST_PER_ROW * len(codes):
        return False
    if _SURE_NAME.fullmatch(words):  # A few values may also be kinds, as of customer.
        in_runs = int(np.count_nonzero(np.diff(codes))) < len(codes) / 4
        return (
            count >= _FEWEST_POSSIBLE or in_runs or any(_own_offsets(codes, each) > 0.02 for each in others)
        )
    in_blocks = np.count_nonzero(np.diff(codes)) < count
    if _POSSIBLE_NAME.fullmatch(words):
        evidence = others + [target] * bool(in_blocks)
        return count >= _FEWEST_POSSIBLE and any(_own_offsets(codes, each) > 0.2 for each in evidence)
    if not (in_blocks and others and _FEWEST_UNNAMED <= count <= len(codes) / 2):
        return False
    shares = [_own_offsets(codes, each) for each in others]
    is_inside = np.diff(codes) == 0
    has_trait = any(
        share > 0.3 and not np.diff(each)[is_inside].any() and len(np.unique(each)) > count / 2
        for share, each in zip(shares, others, strict=True)
    )
    return has_trait or bool(np.median(shares) > 0.4)


def _own_offsets(codes: np.ndarray, values: np.ndarray) -> float:
    """The share of a measurement's variance that is, beyond doubt, an offset of each code.

    Only the differences between successive codes count. So a measurement that varies smoothly with the column, as
    it would with another measurement, has none.
    """
    values, sizes = ranks(values), np.bincount(codes)
    means = np.bincount(codes, values) / sizes
    noise = np.square(values - means[codes]).sum() / (len(codes) - len(sizes)) * np.mean(1 / sizes)
    doubt = 4 * noise * np.sqrt(3 / len(sizes))
    return float((np.square(np.diff(means)).mean() / 2 - noise - doubt) / (values.var() or np.inf))
