"""The built-in data sets: four from scikit-learn, the circles and the MONK problems."""

import itertools
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from metanneal.errors import InputError, suggest

_BUNDLED = {"wine": "load_wine", "iris": "load_iris", "cancer": "load_breast_cancer", "digits": "load_digits"}
_MONK_ATTRIBUTES = {
    "head_shape": 3,
    "body_shape": 3,
    "is_smiling": 2,
    "holding": 3,
    "jacket_color": 4,
    "has_tie": 2,
}
DATASETS = (*_BUNDLED, "circles", "monk1", "monk2", "monk3")


def is_built_in(source: str | Path) -> bool:
    """Whether `source` names a built-in data set. A file of the same name takes precedence."""
    return str(source).lower() in DATASETS and not Path(source).is_file()


def load_dataset(name: str) -> tuple[Any, Any]:
    """Return a built-in data set as a data frame and its labels.

    "circles" is 30 points on each of four circles, of radius 1 to 4, the middle two of class 1. A MONK problem
    is all 432 robots, with attributes numbered from 1 and no noise in the labels.
    """
    if name not in DATASETS:
        raise InputError(f"There is no data set {name!r}. {suggest(name, DATASETS)}")
    if name not in _BUNDLED:
        return _circles() if name == "circles" else _monk(name)
    from sklearn import datasets

    bunch = getattr(datasets, _BUNDLED[name])(as_frame=True)
    return bunch.data, pd.Series(bunch.target_names[bunch.target], name="class")


def _circles() -> tuple[Any, Any]:
    radius, angle = np.repeat(np.arange(1, 5), 30), np.tile(np.arange(30), 4) * 2 * np.pi / 30
    points = pd.DataFrame({"x": radius * np.cos(angle), "y": radius * np.sin(angle)})
    return points, pd.Series(np.isin(radius, (2, 3)).astype(int), name="class")


def _monk(problem: str) -> tuple[Any, Any]:
    values = itertools.product(*(range(1, count + 1) for count in _MONK_ATTRIBUTES.values()))
    robots = pd.DataFrame(values, columns=list(_MONK_ATTRIBUTES))
    colour = robots.jacket_color
    concepts = {
        "monk1": (robots.head_shape == robots.body_shape) | (colour == 1),
        "monk2": (robots == 1).sum(axis=1) == 2,
        "monk3": ((colour == 3) & (robots.holding == 1)) | ((colour != 4) & (robots.body_shape != 3)),
    }
    return robots, concepts[problem].astype(int).rename("class")
