"""Trained networks as JSON files. docs/model-files.md describes the format."""

import os
from typing import Any

from metanneal.errors import InputError, InputTypeError, default_float_errors
from metanneal.files import write_atomically
from metanneal.learning.model_files.reading import read_network
from metanneal.learning.model_files.writing import file_content
from metanneal.learning.network import Network

__all__ = ["load", "network_of", "read_network", "save"]


@default_float_errors()
def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator's network, or a `Network`, to a JSON file."""
    write_atomically(path, file_content(network_of(model)))


@default_float_errors()
def load(path: str | os.PathLike[str]) -> Any:
    """Read a model file as a fitted scikit-learn estimator. No code runs, and no plugin is needed."""
    network = read_network(path)
    from metanneal.learning.model_files.loaded import LoadedClassifier, LoadedRegressor

    return LoadedRegressor(network) if network.classes is None else LoadedClassifier(network)


def network_of(model: Any) -> Network:
    """Return a fitted estimator's network, a converted linear model or MLP, or `model` if it is a `Network`."""
    network = getattr(model, "network_", model)
    if isinstance(network, Network):
        return network
    name = type(model).__name__
    if isinstance(model, str | os.PathLike):
        raise InputTypeError(f"A model is needed here, not {model!r:.80}. Read a file with metanneal.load.")
    if hasattr(model, "_train"):
        raise InputError(f"This {name} has no network yet. Call its fit first.")
    from metanneal.learning.conversion import converted, is_convertible

    if is_convertible(model):
        try:
            return converted(model)
        except AttributeError:
            raise InputError(f"This {name} has no weights yet. Call its fit first.") from None
    if hasattr(model, "best_estimator_"):
        raise InputTypeError(f"A {name} has no network of its own. Pass its best_estimator_.")
    if isinstance(steps := getattr(model, "steps", None), list) and hasattr(steps[-1][1], "_train"):
        raise InputTypeError(
            f"Only the last step of this {name} can be saved, explained or exported. It scales and encodes "
            "raw features by itself, so fit it alone; or pass pipeline[-1], and run the other steps yourself."
        )
    raise InputTypeError(
        f"A {name} holds no metanneal network, linear model or MLP, and only those can be saved or exported. "
        "Fit a model such as 'synaptic' or 'constructive', which takes raw features and needs no "
        "pipeline, or store this one with joblib.dump."
    )
