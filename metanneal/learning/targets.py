"""Whether a target holds classes or a quantity, and whether some of its values are no answers at all."""

import re
from typing import Any

import numpy as np

from metanneal.errors import InputError
from metanneal.learning.columns import is_missing
from metanneal.learning.dependence import has_own_offsets
from metanneal.learning.limits import MAX_CLASSES
from metanneal.learning.markers import declared_markers, markers_in, spelt_markers

_SURELY_FEW = 20
_CLASS_NAME = re.compile(
    r"(?i:(^|[^a-z])(label|class|category|gesture|activity|letter|digit|type|kind|code|id)([ _]?(no|nr|number))?$)"
    r"|[a-z](Label|Class|Type|Code|Id|ID)$"
)


def task_of(X: Any, y: np.ndarray, name: object = None) -> str:
    """Text means classification, and so do integers that repeat, if there are up to 20 or `name` says so."""
    if y.dtype.kind not in "iuf":
        return "classification"
    values = np.unique(y[~is_missing(y)])
    if (
        len(values) > min(MAX_CLASSES, max(len(y) / 2, 2))
        or (values != values.round()).any()
        or y.size != len(y)
    ):
        return "regression"
    if len(values) <= _SURELY_FEW or _CLASS_NAME.search(str(name)):
        return "classification"
    if has_own_offsets(X, y.ravel()):
        raise InputError(
            f"The target holds {len(values):,} whole numbers, but rows with neighbouring numbers are not alike, "
            "so those may be classes and not a quantity. Pass --task classification or --task regression "
            "(task= in Python)."
        )
    return "regression"


def target_markers(y: np.ndarray, has_classes: bool) -> tuple[float, ...]:
    """Among classes, small or positive codes such as -1 and 99 are ordinary labels."""
    found = markers_in(y.astype(np.float64)) if y.dtype.kind in "iuf" else ()
    return tuple(each for each in found if each <= -99) if has_classes else found


def check_no_markers(X: Any, y: np.ndarray, has_classes: bool) -> None:
    """Refuse a marker in the target, as a NaN is refused."""
    for column in y.reshape(len(y), -1).T if declared_markers(X) is None else ():
        if markers := target_markers(column, has_classes):
            raise InputError(
                f"The target is {spelt_markers(markers)} in {np.isin(column, markers).sum():,} of the rows, which "
                "looks like a logger's marker for no reading. Remove those rows. If it is a reading, pass X as a "
                "pandas data frame with X.attrs['markers'] = {}."
            )
