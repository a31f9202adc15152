"""Base classes and helpers for scikit-learn estimators that train a `Network`."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from metanneal.errors import InputError, InputTypeError, MetannealError, default_float_errors, suggest
from metanneal.learning.columns import as_pandas, is_frame
from metanneal.learning.dependence import dependence_of
from metanneal.learning.encoding import Numeric
from metanneal.learning.layers import Layer
from metanneal.learning.markers import declared_markers, marker_notes
from metanneal.learning.network import Network
from metanneal.learning.targets import check_no_markers
from metanneal.learning.training_set import (
    TrainingSet,
    checked_targets,
    checked_weights,
    class_indices,
)
from metanneal.learning.windows.encoding import has_windows
from metanneal.learning.windows.overlaps import dependence_of_windows, overlaps_of

_NEVER = -1000.0
"""The score of a class whose probability is 0."""


@contextmanager
def as_input_errors() -> Iterator[None]:
    """Re-raise scikit-learn's ValueError and TypeError as InputError and InputTypeError."""
    try:
        yield
    except MetannealError:
        raise
    except ValueError as error:
        raise InputError(str(error)) from None
    except TypeError as error:
        raise InputTypeError(str(error)) from None


def notes_on_values(X: Any, network: Network) -> list[str]:
    """Sentences on the markers that were found in `X`, and on its glitches."""
    columns = network.encoding.columns if declared_markers(X) is None else ()
    markers = {column.name: column.markers for column in columns if isinstance(column, Numeric)}
    return marker_notes(markers, "X.attrs['markers'] overrules that") + network.glitch_notes()


def configured(estimator: Any, parameters: Mapping[str, Any]) -> Any:
    """Call `set_params`. For an unknown parameter, raise an error that suggests the nearest names."""
    known = estimator.get_params()
    for name in parameters:
        if name not in known:
            raise InputTypeError(
                f"{type(estimator).__name__} has no parameter {name!r}. {suggest(name, known)}"
            )
    return estimator.set_params(**parameters)


def model_factory(
    summary: str, classifier: Callable[[], Any], regressor: Callable[[], Any] | None = None
) -> Callable[..., Any]:
    """A factory for `metanneal_models` that takes a `task` and any of the estimator's parameters."""

    def model(task: str = "classification", **parameters: Any) -> Any:
        build = {"classification": classifier, "regression": regressor}.get(task)
        if build is None:
            name = type(classifier()).__name__
            raise InputError(f"{name} does not support {task}. Choose another model.")
        return configured(build(), parameters)

    model.__doc__ = summary
    return model


class NetworkEstimator(BaseEstimator):
    """An estimator that takes raw features, also in `compare`. A subclass adds its parameters and `_train`."""

    network_: Network
    """The trained network, which can be saved, explained and exported."""
    result_: Any
    """The annealing's `Result`, or None."""
    notes_: tuple[str, ...]
    """Sentences on what `fit` found in the table and acted on, such as subjects or a logger's markers."""
    _holds_out_rows: ClassVar[bool] = True
    """Whether `_train` has any use for `_groups`."""
    _takes_windows: ClassVar[bool] = False
    """Whether `_train` also takes an array of (windows, samples, channels)."""
    _groups: np.ndarray | None
    """During `_train`, each row's group as a number from 0, or None."""

    def _train(self, X: Any, y: np.ndarray, sample_weight: np.ndarray) -> tuple[Network, Any]:
        """Return the trained network and the annealing's `Result`. Check the parameters here."""
        raise NotImplementedError

    def _remark(self) -> str | None:
        """Return a few words for the note column of `compare`'s table."""
        return None

    def _expected_seconds(self, rows: int, inputs: int, classes: int) -> float:
        """Estimate the time of one fit. `compare` uses it to leave slow published methods out of its defaults."""
        return 0.0

    def _targets_and_weights(self, y: Any, rows: int, sample_weight: Any) -> tuple[np.ndarray, np.ndarray]:
        return checked_targets(y, rows), checked_weights(sample_weight, rows)

    @default_float_errors()
    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Train on raw features: numbers of any scale, missing values and text columns.

        `groups` names each row's subject. Where the estimator holds out rows for a choice of its own, such as
        the ridge, it then holds out whole groups. By default it looks for a column of subjects, or for a log, whose
        groups are stretches of time. False says that the rows are independent.
        """
        are_windows = self._takes_windows and has_windows(X)
        with as_input_errors():
            X = X if are_windows else self._check_table(X, reset=True, y=y)
            y, weights = self._targets_and_weights(y, len(X), sample_weight)
        check_no_markers(X, y[weights > 0], is_classifier(self))
        groups = False if groups is None and not self._holds_out_rows else groups
        if are_windows:
            for name in vars(self).keys() & {"n_features_in_", "feature_names_in_"}:
                delattr(self, name)
            dependence = dependence_of_windows(overlaps_of(X) if groups is None else None, y, groups)
        else:  # Training merges copies.
            dependence = dependence_of(X, y, is_classifier(self), groups, with_copies=False)
        self._groups = dependence.inner_groups
        try:
            self._fit(X, y, weights)
        finally:
            del self._groups
        self.notes_ = (*dependence.notes, *notes_on_values(X, self.network_))
        return self

    def _fit(self, X: Any, y: np.ndarray, sample_weight: np.ndarray) -> None:
        self.network_, self.result_ = self._train(X, y, sample_weight)

    @default_float_errors()
    def predict(self, X: Any) -> np.ndarray:
        """A label, or a regression's outputs, for each row."""
        X = self._ready(X)
        return self.network_.predict(X)

    @default_float_errors()
    def is_guess(self, X: Any) -> np.ndarray:
        """For each row, whether it lies far outside the training data, or lacks a value that they never lacked."""
        X = self._ready(X)
        return self.network_.is_guess(X)

    @property
    def n_hidden_units_(self) -> int:
        """The number of hidden units."""
        return self.network_.n_hidden_units

    @property
    def n_parameters_(self) -> int:
        """The number of non-zero weights and thresholds, not counting the encoding."""
        return self.network_.n_parameters

    def _ready(self, X: Any) -> Any:
        check_is_fitted(self, "network_")
        if self.network_.encoding.windows:
            return X
        with as_input_errors():
            return self._check_table(X, reset=False)

    def _check_table(self, X: Any, **options: Any) -> Any:
        X = as_pandas(X)
        # scikit-learn's checks take as long as a small prediction, so clearly valid input skips them.
        is_valid = is_frame(X) or (
            type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "biuf"
        )
        table = X if is_valid else check_array(X, dtype=None, ensure_all_finite=False, estimator=self)
        validate_data(self, table, skip_check_array=True, **options)
        return table

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class NetworkClassifier(ClassifierMixin, NetworkEstimator):
    """A base for estimators that train a `Network` on raw features. A subclass adds parameters and `_train`.

    A parameter named `class_weight` is multiplied into the sample weights that `_train` gets.
    """

    @property
    def classes_(self) -> Any:
        """The labels, sorted. Those whose rows all weigh 0 are among them, but not in `network_`."""
        labels = self.__dict__.get("_labels")
        return self.network_.classes if labels is None else labels

    def _fit(self, X: Any, y: np.ndarray, sample_weight: np.ndarray) -> None:
        self._labels = None
        if sample_weight.all():
            return super()._fit(X, y, sample_weight)
        labels, weighted = np.unique(y), np.unique(y[sample_weight > 0])
        if len(weighted) == len(labels):
            return super()._fit(X, y, sample_weight)
        self._labels = labels
        if len(weighted) > 1:
            return super()._fit(X, y, sample_weight)
        if has_windows(X):
            raise InputError("Only one class has any weight. Give windows of another class some too.")
        table = TrainingSet.from_table(
            X, y, categorical_features=getattr(self, "categorical_features", "from_dtype")
        )
        constant = Layer(
            np.zeros((table.inputs.shape[1], len(labels))), np.where(labels == weighted, 0, _NEVER)
        )
        self.network_, self.result_ = table.network([constant]), None

    def _with_weightless_classes(self, by_class: np.ndarray, value: float) -> np.ndarray:
        widened = np.full((len(by_class), len(self.classes_)), value)
        widened[:, np.isin(self.classes_, self.network_.classes)] = by_class  # type: ignore[arg-type]
        return widened

    @default_float_errors()
    def predict_proba(self, X: Any) -> np.ndarray:
        """Class probabilities, with a row for each row of `X` and a column for each of `classes_`."""
        X = self._ready(X)
        shares = self.network_.predict_proba(X)
        return shares if shares.shape[1] == len(self.classes_) else self._with_weightless_classes(shares, 0.0)

    @default_float_errors()
    def decision_function(self, X: Any) -> np.ndarray:
        """A score for each class; for two classes a single one, above 0 for the second."""
        X = self._ready(X)
        scores = self.network_.decision_function(X)
        if len(self.classes_) == len(self.network_.classes):  # type: ignore[arg-type]
            return scores
        scores = np.column_stack((0 * scores, scores)) if scores.ndim == 1 else scores
        return self._with_weightless_classes(scores, scores.min() + _NEVER)

    def _targets_and_weights(self, y: Any, rows: int, sample_weight: Any) -> tuple[np.ndarray, np.ndarray]:
        y, weights = super()._targets_and_weights(y, rows, sample_weight)
        is_valid = y.ndim == 1 and y.dtype.kind in "biufU"
        y = y if is_valid else column_or_1d(y, warn=True)
        classes, indices = class_indices(y)
        if not is_valid:
            type_of_target(classes, input_name="y", raise_unknown=True)
        class_weight = getattr(self, "class_weight", None)
        if class_weight is None:
            return y, weights
        if isinstance(class_weight, str) and class_weight == "balanced":
            totals = np.bincount(indices, weights)
            factors = totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, 1)
        else:
            factors = compute_class_weight(class_weight, classes=classes, y=y)
        return y, weights * factors[indices]


class NetworkRegressor(RegressorMixin, NetworkEstimator):
    """A base for regressors that train a `Network` on raw features, with one output or several."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
