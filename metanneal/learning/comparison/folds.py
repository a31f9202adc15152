"""Fits and scores one model on one fold."""

import functools
import warnings
from contextlib import suppress
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.base import clone
from sklearn.exceptions import UndefinedMetricWarning

from metanneal.errors import InputError, MetannealError, default_float_errors, plural, suggest
from metanneal.learning.columns import is_frame
from metanneal.learning.comparison.models import fitted_on, groups_for, innermost
from metanneal.learning.comparison.sizes import bytes_of, size_of
from metanneal.learning.comparison.spending import fit_spending_seconds
from metanneal.learning.dependence import Dependence, Split
from metanneal.learning.estimators import NetworkEstimator, as_input_errors
from metanneal.learning.tasks import in_the_background
from metanneal.learning.training_set import TrainingSet
from metanneal.parts import clock

_CURVE_POINTS = 200
_WARM_UP_ROWS = 200
_MAX_CONFUSION_CLASSES = 30
_warmed_up: set[tuple[str, type]] = set()
"""The models that this process has warmed up."""


def is_metric(name: Any) -> bool:
    return isinstance(name, str) and name in metrics.get_scorer_names()


def checked_metric(metric: str | None, task: str) -> str:
    if metric is not None and not is_metric(metric):
        raise InputError(f"There is no metric {metric!r}. {suggest(metric, metrics.get_scorer_names())}")
    return metric or ("accuracy" if task == "classification" else "r2")


def rows_of(X: Any, rows: np.ndarray) -> Any:
    return X.iloc[rows] if is_frame(X) else X[rows]


def warm_up_all(models: dict[str, Any], X: Any, y: np.ndarray, n_jobs: int | None) -> None:
    """While this process compiles the first plugin's models, the workers on this machine compile the others."""
    ours = {label: model for label, model in models.items() if _anneals(model)}
    plugins = [type(model).__module__.partition(".")[0] for model in ours.values()]
    others = [
        functools.partial(warm_up, label, model, *_few_rows(X, y))
        for (label, model), plugin in zip(ours.items(), plugins, strict=True)
        if plugin != plugins[0]
    ]
    with in_the_background(others, n_jobs):
        for label, model in models.items():
            warm_up(label, model, X, y)


def sound_rows(table: TrainingSet) -> tuple[np.ndarray, np.ndarray]:
    """A regression's rows to learn from, whose target is no glitch; and to score on, which hold no glitch at all.

    One such row's squared error would outweigh all the others.
    """
    has_target = table.weights[table.origins] > 0
    return has_target, has_target & ~table.glitches[table.origins].any(axis=1)


def unscored_notes(table: TrainingSet) -> list[str]:
    count = 0 if table.classes is not None else int((~sound_rows(table)[1]).sum())
    return [f"The scores leave out {plural(count, 'row')} with a glitch."] if count else []


def warm_up(label: str, model: Any, X: Any, y: np.ndarray) -> None:
    """Run a tiny fit, so that compiling and importing are neither timed nor repeated by every worker."""
    _warmed_up.add((label, type(model)))
    if _anneals(model):
        with suppress(MetannealError), warnings.catch_warnings():  # The real fit reports any error.
            warnings.simplefilter("ignore")
            clone(model).set_params(steps=10).fit(*_few_rows(X, y))


def _anneals(model: Any) -> bool:
    return isinstance(model, NetworkEstimator) and "steps" in model.get_params()


def _few_rows(X: Any, y: np.ndarray) -> tuple[Any, np.ndarray]:
    rows = np.linspace(0, len(y) - 1, min(len(y), _WARM_UP_ROWS)).astype(int)
    rows = np.union1d(rows, np.unique(y, return_index=True)[1][:2]) if y.ndim == 1 else rows
    return rows_of(X, rows), y[rows]


@default_float_errors()
def run_fold(
    label: str,
    model: Any,
    X: Any,
    y: np.ndarray,
    split: Split,
    task: str,
    metric: str,
    spends_seconds: bool = False,
    dependence: Dependence | None = None,
) -> dict[str, Any]:
    training, test = ((rows_of(X, rows), y[rows]) for rows in split)
    if (label, type(model)) not in _warmed_up:
        warm_up(label, model, *training)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UndefinedMetricWarning)
        try:
            with as_input_errors():
                fit = functools.partial(
                    _timed_fit,
                    task=task,
                    training=training,
                    groups=groups_for(model, dependence, split[0]),
                )
                fitted, seconds = fit_spending_seconds(model, fit) if spends_seconds else fit(model)
                score_of = scorer(metric, y, task)
                score, train_score = float(score_of(fitted, *test)), float(score_of(fitted, *training))
        except InputError as error:
            raise InputError(f"{label}: {error}") from error
    result: Any = getattr(innermost(fitted), "result_", None)
    hidden_units, parameters = size_of(innermost(fitted))
    return {
        "score": score,
        "train_score": train_score,
        "hidden_units": hidden_units,
        "parameters": parameters,
        "bytes": bytes_of(innermost(fitted)),
        "fit_seconds": seconds,
        "steps": getattr(result, "steps", None),
        "compiled": getattr(result, "compiled", None),
        "curve": _curve(result.trace) if hasattr(result, "trace") else None,
        **(
            _by_class(test[1], fitted.predict(test[0]), y)
            if task == "classification"
            else {"confusion": None}
        ),
    }


def _timed_fit(model: Any, task: str, training: tuple[Any, np.ndarray], groups: Any) -> tuple[Any, float]:
    began = clock()
    return fitted_on(model, task, *training, groups), clock() - began


def scorer(metric: str, y: np.ndarray, task: str) -> Any:
    """Return a scorer. F1, precision, recall and Jaccard use the second of two classes, or the macro average."""
    if metric not in ("f1", "precision", "recall", "jaccard") or task != "classification":
        return metrics.get_scorer(metric)
    classes = np.unique(y)
    averaging = {"pos_label": classes[1]} if len(classes) == 2 else {"average": "macro", "pos_label": None}
    return metrics.make_scorer(getattr(metrics, f"{metric}_score"), **averaging)


def _curve(trace: Any) -> list[list[float]]:
    every = slice(None, None, len(trace) // _CURVE_POINTS + 1)
    return [each[every].tolist() for each in (trace.step, trace.cost)]


def _by_class(truth: np.ndarray, predicted: np.ndarray, y: np.ndarray) -> dict[str, Any]:
    """The confusion matrix, or where that is too large, just each class's rows and how many of them were found."""
    classes = np.unique(y)
    confusion = metrics.confusion_matrix(truth, predicted, labels=classes)
    if len(classes) <= _MAX_CONFUSION_CLASSES:
        return {"confusion": confusion}
    return {"confusion": None, "class_rows": confusion.sum(axis=1), "class_hits": confusion.diagonal()}
