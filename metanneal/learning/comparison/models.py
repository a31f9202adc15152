"""Builds the estimators to compare, and fits them with any preprocessing that they need."""

import warnings
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

from sklearn import config_context
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import has_fit_parameter

from metanneal.errors import InputError, InputTypeError
from metanneal.learning.conversion import Encoder, is_convertible
from metanneal.learning.dependence import Dependence
from metanneal.learning.estimators import NetworkEstimator
from metanneal.learning.sized_baselines import SizedBaseline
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


def built_models(listed: Any, task: str, settings: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """Return estimators by label. `listed` is one model, a list of them, or a dict from label to model."""
    if not isinstance(listed, Mapping):
        listed = listed if isinstance(listed, list | tuple) else [listed]
        pairs = [(each if isinstance(each, str) else type(each).__name__, each) for each in listed]
        if len(dict(pairs)) < len(pairs):
            raise InputError(
                "Two models have the same name. Leave one out, or pass a dict from label to model."
            )
        listed = dict(pairs)
    if not listed:
        raise InputError("There are no models to compare. Name some, or omit models to use the defaults.")
    parameters: dict[str, dict[str, Any]] = {label: {} for label in listed}
    names = {label: _full_name(model) for label, model in listed.items() if isinstance(model, str)}
    for given, values in settings.items():
        labels = (
            [given]
            if given in names
            else [label for label, name in names.items() if name == _full_name(given)]
        )
        if not labels:
            raise InputError(
                f"There are settings for {given!r}, which is not among the models: {', '.join(listed)}. "
                "Add that model, or remove its settings."
            )
        for label in labels:
            parameters[label].update(values)
    return {
        str(label): named_model(model, task, parameters[label])
        if label in names
        else _checked_model(label, model, task)
        for label, model in listed.items()
    }


def named_model(name: str, task: str, parameters: Mapping[str, Any]) -> Any:
    """Build a registered model, passing `task` if its factory has that parameter."""
    entry = find(name, "models")
    task_parameter = {"task": task} if any(each.name == "task" for each in parameters_of(entry)) else {}
    return _checked_model(entry.name, build(entry, {**task_parameter, **parameters}), task)


def _full_name(name: str) -> str:
    return find(name, "models").name


def _checked_model(label: str, model: Any, task: str) -> Any:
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


def takes_windows(model: Any) -> bool:
    return getattr(model, "_takes_windows", False)


def can_be_saved(model: Any) -> bool:
    return isinstance(model, NetworkEstimator) or is_convertible(model)


def groups_for(model: Any, dependence: Dependence | None, rows: Any) -> Any:
    """What `model` should hold out together among `rows`. Without a `dependence`, our models look for themselves."""
    if dependence is None:
        return None
    groups = dependence.inner_groups
    if groups is None and not isinstance(model, NetworkEstimator):  # Our networks merge copies.
        groups = dependence.copies
    if groups is None:
        return False if isinstance(model, NetworkEstimator | SizedBaseline) else None
    return groups[rows]


def fitted_on(model: Any, task: str, X: Any, y: Any, groups: Any) -> Any:
    """Fit on raw features, and pass the groups on if the model takes them."""
    whole, given = for_raw_features(model, task), {}
    if groups is not None and has_fit_parameter(model, "groups"):
        given = {"groups" if whole is model else f"{whole.steps[-1][0]}__groups": groups}
    with config_context(enable_metadata_routing=False) if given else nullcontext(), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return whole.fit(X, y, **given)
