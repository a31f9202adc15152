"""Builds the estimators to compare, adds preprocessing to them, and measures their size."""

import warnings
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import has_fit_parameter

from metanneal.errors import InputError, InputTypeError
from metanneal.learning.conversion import Encoder, is_convertible
from metanneal.learning.estimators import NetworkEstimator
from metanneal.learning.explanation.footprint import footprint_of
from metanneal.learning.network import Network
from metanneal.registry.lookup import build, find, parameters_of

DEFAULT_MODELS = {
    "classification": (
        "synaptic.network",
        "synaptic.published",
        "constructive.network",
        "constructive.published",
        "mlp",
        "linear_model",
        "mlp_lbfgs",
    ),
    "regression": ("synaptic.network", "synaptic.published", "mlp", "linear_model", "mlp_lbfgs"),
}


def named_model(name: str, task: str, parameters: Mapping[str, Any]) -> Any:
    """Build a registered model, passing `task` if its factory has that parameter."""
    entry = find(name, "models")
    task_parameter = {"task": task} if any(each.name == "task" for each in parameters_of(entry)) else {}
    return checked_model(entry.name, build(entry, {**task_parameter, **parameters}), task)


def full_name(name: str) -> str:
    return find(name, "models").name


def checked_model(label: str, model: Any, task: str) -> Any:
    if isinstance(model, str):
        return named_model(model, task, {})
    if isinstance(model, type) or not all(hasattr(model, name) for name in ("fit", "predict", "get_params")):
        raise InputTypeError(f"The model {label} is {model!r:.60}. Pass a name or a scikit-learn estimator.")
    is_for_other_task = is_regressor if task == "classification" else is_classifier
    if hasattr(model, "__sklearn_tags__") and is_for_other_task(model):
        raise InputError(f"{label} does not support {task}. Choose another model, or set the task.")
    return model


def prepared(model: Any, **given: Any) -> Any:
    """Clone `model`, and set the given parameters wherever it or a nested estimator has them as None."""
    model = clone(model)
    unset = {name: name.rpartition("__")[2] for name, value in model.get_params().items() if value is None}
    return model.set_params(**{name: given[key] for name, key in unset.items() if key in given})


def for_raw_features(model: Any, task: str) -> Any:
    """Add encoding and scaling to `model`. Our networks and pipelines are assumed to do their own."""
    if isinstance(model, NetworkEstimator | Pipeline):
        return model
    if task == "regression":
        model = TransformedTargetRegressor(model, transformer=StandardScaler(), check_inverse=False)
    return make_pipeline(Encoder(), model)


def innermost(fitted: Any) -> Any:
    while isinstance(fitted, Pipeline | TransformedTargetRegressor):
        fitted = fitted[-1] if isinstance(fitted, Pipeline) else fitted.regressor_
    return fitted


def size_of(fitted: Any) -> tuple[int | None, int | None]:
    """Return the numbers of hidden units and parameters, or None if unknown. A tree's parameters are its nodes."""
    if hasattr(fitted, "n_parameters_"):
        return getattr(fitted, "n_hidden_units_", None), int(fitted.n_parameters_)
    if hasattr(fitted, "coefs_"):
        return sum(map(len, fitted.intercepts_[:-1])), sum(
            map(np.count_nonzero, fitted.coefs_ + fitted.intercepts_)
        )
    if hasattr(fitted, "support_vectors_"):
        return None, fitted.support_vectors_.size + fitted.dual_coef_.size + fitted.intercept_.size
    if hasattr(fitted, "coef_"):
        return 0, int(np.count_nonzero(fitted.coef_) + np.count_nonzero(getattr(fitted, "intercept_", 0)))
    trees = np.ravel(np.array(getattr(fitted, "estimators_", [fitted]), dtype=object))
    return None, sum(tree.tree_.node_count for tree in trees) if all(
        hasattr(tree, "tree_") for tree in trees
    ) else None


def bytes_of(fitted: Any) -> int | None:
    """The size of a model's constants on a device, or None if unknown."""
    if isinstance(network := getattr(fitted, "network_", None), Network):
        return footprint_of(network).bytes
    return getattr(fitted, "n_bytes_", None)


def can_be_saved(model: Any) -> bool:
    return isinstance(model, NetworkEstimator) or is_convertible(model)


def fitted_on(model: Any, task: str, X: Any, y: Any, groups: np.ndarray | None) -> Any:
    """Fit on raw features, and pass the groups on if the model takes them."""
    whole, given = for_raw_features(model, task), {}
    if groups is not None and has_fit_parameter(model, "groups"):
        given = {"groups" if whole is model else f"{whole.steps[-1][0]}__groups": groups}
    with config_context(enable_metadata_routing=False) if given else nullcontext(), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return whole.fit(X, y, **given)
