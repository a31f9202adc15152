"""Recognises the `compare` checkpoints of metanneal 0.1.

Their identity is one `joblib.hash` of the data, the settings and all models. That hashes a pickle, which holds
each estimator's module and `__dict__`. So the digest is recomputed here as that release would have computed it.
"""

import copy
import inspect
import pickle
from collections.abc import Mapping
from typing import Any

import numpy as np
from joblib.hashing import NumpyHasher

_SYNAPTIC = (
    "hidden_layer_sizes activation weights cost random_state ridge max_weights max_features steps seconds "
    "chains n_jobs categorical_features mask graph ticks time_series output_activation scaling initial_range "
    "moves visiting anisotropy step_size schedule acceptance adapt"
)
_RELEASED_PARAMETERS = {
    "metanneal_synaptic.estimators.SynapticAnnealingClassifier": f"{_SYNAPTIC} class_weight",
    "metanneal_synaptic.estimators.SynapticAnnealingRegressor": _SYNAPTIC,
    "metanneal_constructive.estimators.ConstructiveAnnealingClassifier": (
        "max_units size_penalty unit_costs complexity_limit overfit_penalty cost moves pool output schedule "
        "acceptance inner_loop steps seconds chains n_jobs categorical_features class_weight random_state"
    ),
    "metanneal.learning.backprop.Backprop": (
        "hidden_layer_sizes steps learning_rate decay_every momentum random_state"
    ),
}
"""The parameters that our estimators had in 0.1. This is a record, so do not add new parameters to it."""

_DEFAULT_PROTOCOLS = (4, 5)
"""joblib pickles a dtype with Python's default protocol, which is 4 up to Python 3.13 and 5 from 3.14."""


def folds_of(results: Mapping[str, Any]) -> dict[tuple[str, int], Any]:
    """Return the stored results by their model's label and their fold's number."""
    names = {name: name.rpartition(" ") for name in results}
    return {(label, int(number)): results[name] for name, (label, _, number) in names.items()}


def as_released(model: Any) -> Any:
    """In 0.1, `synaptic.ternary` had the default width, and no model had the width "auto"."""
    if not (isinstance(width := getattr(model, "hidden_layer_sizes", None), str) and width == "auto"):
        return model
    released = copy.copy(model)
    released.hidden_layer_sizes = inspect.signature(type(model)).parameters["hidden_layer_sizes"].default
    return released


def matches(
    identity: str,
    data: tuple[Any, ...],
    models: Mapping[str, Any],
    settings: tuple[Any, ...],
    started: set[str],
) -> bool:
    """Whether a file's identity is that of these data and settings, with these models or some of them.

    `started` are the labels that have folds in the file. Each other model was either waiting its turn or has
    been added since. Assuming that the added ones come after those that were waiting, every cut is tried.
    """
    if not started <= models.keys():
        return False
    others = [label for label in models if label not in started]
    for protocol in _DEFAULT_PROTOCOLS:
        for waiting in range(len(others), -1, -1):
            original = {label: models[label] for label in (*started, *others[:waiting])}
            try:
                if _ReleasedHasher(protocol).hash((*data, original, *settings)) == identity:
                    return True
            except (pickle.PicklingError, AttributeError):  # 0.1 could not checkpoint such a model either.
                continue
    return False


class _ReleasedHasher(NumpyHasher):
    """`joblib.hash`, without the parameters that our estimators have gained since 0.1 if they are at default."""

    def __init__(self, dtype_protocol: int) -> None:
        super().__init__()
        self._dtype_protocol = dtype_protocol

    def save(self, value: Any) -> None:
        if isinstance(value, np.dtype):
            self._hash.update(b"_HASHED_DTYPE" + pickle.dumps(value, self._dtype_protocol))
        else:
            super().save(value)

    def reducer_override(self, value: Any) -> Any:
        if not (added := _added_and_at_default(value)):
            return NotImplemented
        constructor, arguments, state, *rest = value.__reduce_ex__(self.proto)
        return (
            constructor,
            arguments,
            {name: each for name, each in state.items() if name not in added},
            *rest,
        )


def _added_and_at_default(value: Any) -> set[str]:
    for base in type(value).__mro__:
        if released := _RELEASED_PARAMETERS.get(f"{base.__module__}.{base.__qualname__}"):
            return {
                name
                for name, parameter in inspect.signature(base).parameters.items()
                if name not in released.split()
                and repr(getattr(value, name, None)) == repr(parameter.default)
            }
    return set()
