"""The baselines that fit a number of bytes: a pruned tree, an int8 linear model and an int8 MLP.

Each takes encoded, standardised inputs, chooses its shape by validation, and reports `n_bytes_`. The counts are
those of a tight layout, and leave out the stand-ins for missing values. docs/compact.md lists them.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, NamedTuple, Self

import attrs
import numpy as np
from sklearn import dummy, ensemble, linear_model, neural_network, tree
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.feature_selection import RFE
from sklearn.model_selection import KFold

from metanneal.learning.dependence import dependence_of, held_out_folds
from metanneal.learning.estimators import model_factory
from metanneal.parts import check_whole

_FOLDS = 3
_ROWS_FOR_ONE_FOLD = 1500
"""With more rows, one of the folds is enough to validate on."""
_WIDTHS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)
_MAX_SHAPES = 4
_BYTES_PER_INPUT = 3
"""A column's number, its shift and its offset. An input of two values needs only a number and a code."""


class Candidate(NamedTuple):
    """A fitted model, the inputs that it reads, and its size."""

    model: Any
    inputs: Any
    n_bytes: int


Candidates = Iterator[Callable[[], Candidate]]


@attrs.define(slots=False, eq=False, repr=False)
class SizedBaseline(BaseEstimator):
    """The best by validation of the models of one family whose constants fit in `max_bytes`."""

    max_bytes: int = 256
    random_state: Any = None

    _family: ClassVar["staticmethod[[SizedTable], Candidates]"]

    def fit(self, X: Any, y: Any, *, groups: Any = None) -> Self:
        X, y = np.asarray(X, np.float64), np.asarray(y)
        check_whole("max_bytes", self.max_bytes, 1)
        dependence = dependence_of(X, y, is_classifier(self), groups)
        groups = dependence.copies if dependence.inner_groups is None else dependence.inner_groups
        splits = _splits(X, groups)[: 1 if len(y) > _ROWS_FOR_ONE_FOLD else None]
        scores = np.mean([self._validate(X, y, *split) for split in splits], axis=0)
        self.validation_score_ = float(scores.max())
        self.model_, self.inputs_, self.n_bytes_ = self._candidates(X, y, slice(None))[scores.argmax()]()
        if is_classifier(self):
            self.classes_ = self.model_.classes_
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.model_.predict(np.asarray(X)[:, self.inputs_])

    def _validate(self, X: np.ndarray, y: np.ndarray, training: np.ndarray, test: np.ndarray) -> list[float]:
        fitted = [each() for each in self._candidates(X, y, training)]
        return [model.score(X[test][:, inputs], y[test]) for model, inputs, _ in fitted]

    def _candidates(self, X: np.ndarray, y: np.ndarray, rows: Any) -> list[Callable[[], Candidate]]:
        """Functions that each fit one shape to `rows`. The last is a constant, which fits any budget."""
        table = SizedTable.of(X, y, rows, is_classifier(self), int(self.max_bytes), self.random_state)
        return [*self._family(table), functools.partial(_constant, table)]


def _splits(X: np.ndarray, groups: Any) -> list[tuple[np.ndarray, np.ndarray]]:
    folds = [] if groups is None else held_out_folds(len(X), groups, _FOLDS)
    by_group = [(np.flatnonzero(~is_held), np.flatnonzero(is_held)) for is_held in folds]
    return by_group or list(KFold(_FOLDS, shuffle=True, random_state=0).split(X))


class SizedClassifier(ClassifierMixin, SizedBaseline):
    def predict_proba(self, X: Any) -> np.ndarray:
        return self.model_.predict_proba(np.asarray(X)[:, self.inputs_])


class SizedRegressor(RegressorMixin, SizedBaseline):
    pass


@attrs.frozen(eq=False)
class SizedTable:
    """Training rows, and the bytes that a model of them takes and may take."""

    X: np.ndarray
    y: np.ndarray
    has_classes: bool
    outputs: int
    input_bytes: np.ndarray
    max_bytes: int
    seed: Any

    @classmethod
    def of(
        cls, X: np.ndarray, y: np.ndarray, rows: Any, has_classes: bool, max_bytes: int, seed: Any
    ) -> Self:
        """Sizes are counted on the whole of `X` and `y`, so that the same shapes fit for any `rows`."""
        classes = len(np.unique(y))
        outputs = (classes if classes > 2 else 1) if has_classes else y.size // len(y)
        input_bytes = _BYTES_PER_INPUT - np.array([len(np.unique(each)) <= 2 for each in X.T])
        return cls(X[rows], y[rows], has_classes, outputs, input_bytes, max_bytes, seed)

    @property
    def has_one_class(self) -> bool:
        return self.has_classes and len(np.unique(self.y)) < 2

    def dense_bytes(self, inputs: np.ndarray, widths: list[int], bits: int = 8) -> int:
        """The weights, two bytes for each bias, one for each layer's scale, and the inputs' constants."""
        sizes = [len(inputs), *widths, self.outputs]
        weights = -(-bits * int(np.dot(sizes[:-1], sizes[1:])) // 8)
        in_order = len(inputs) * (len(inputs) == len(self.input_bytes))  # All columns need no numbers.
        scaling = int(self.input_bytes[inputs].sum()) - in_order + 4 * self.outputs * (not self.has_classes)
        return weights + 2 * sum(sizes[1:]) + len(sizes) - 1 + scaling

    def most_inputs(self, widths: list[int], bits: int = 8) -> int:
        """How many inputs fit beside these hidden layers, whichever are chosen."""
        costliest = np.argsort(-self.input_bytes)
        counts = range(min(len(costliest), self.max_bytes), 0, -1)
        return next((n for n in counts if self.dense_bytes(costliest[:n], widths, bits) <= self.max_bytes), 0)

    def widths(self, bits: int = 8) -> list[int]:
        """A few widths, from the widest that can read every input to the widest that fits at all."""
        counts = {width: self.most_inputs([width], bits) for width in _WIDTHS}
        fitting = [width for width, count in counts.items() if count >= min(2, len(self.input_bytes))]
        with_all = [width for width in fitting if counts[width] == len(self.input_bytes)]
        useful = fitting[max(len(with_all) - 2, 0) :]
        places = np.linspace(0, len(useful) - 1, min(len(useful), _MAX_SHAPES + 2)).round().astype(int)
        return [useful[at] for at in (places[1:-1] if len(places) > _MAX_SHAPES + 1 else places)]

    @functools.cached_property
    def ranking(self) -> np.ndarray:
        """The inputs, by their importance to a forest."""
        forest = ensemble.ExtraTreesClassifier if self.has_classes else ensemble.ExtraTreesRegressor
        fitted = forest(30, min_samples_leaf=3, random_state=self.seed).fit(self.X, self.y)
        return np.argsort(-fitted.feature_importances_, kind="stable")


def _constant(table: SizedTable) -> Candidate:
    model = dummy.DummyClassifier() if table.has_classes else dummy.DummyRegressor()
    return Candidate(model.fit(table.X, table.y), slice(None), 1 if table.has_classes else 2 * table.outputs)


def _trees(table: SizedTable) -> Candidates:
    def size(leaves: int) -> int:
        """A split is a column, a 16-bit threshold and a child's place. A leaf is a class, or 16-bit outputs."""
        split = 4 + (leaves > 128) + (len(table.input_bytes) > 255)
        return split * (leaves - 1) + leaves * (1 if table.has_classes else 2 * table.outputs)

    def fit(leaves: int) -> Candidate:
        kind = tree.DecisionTreeClassifier if table.has_classes else tree.DecisionTreeRegressor
        model = kind(max_leaf_nodes=leaves, random_state=table.seed).fit(table.X, table.y)
        return Candidate(model, slice(None), size(model.get_n_leaves()))

    most = next((n for n in range(min(table.max_bytes, 4096), 1, -1) if size(n) <= table.max_bytes), 0)
    for leaves in np.unique(np.geomspace(2, most, 8).round().astype(int)) if most else ():
        yield functools.partial(fit, int(leaves))


def _linear_models(table: SizedTable) -> Candidates:
    def new(ridge: float) -> Any:
        if table.has_classes:
            return linear_model.LogisticRegression(C=1 / ridge, max_iter=300)
        return linear_model.Ridge(ridge)

    @functools.cache
    def chosen() -> np.ndarray:
        if count == table.X.shape[1]:
            return np.arange(count)
        step = max((table.X.shape[1] - count) // 8, 1)
        return RFE(new(1.0), n_features_to_select=count, step=step).fit(table.X, table.y).get_support(True)

    def fit(ridge: float) -> Candidate:
        if table.has_one_class:
            return _constant(table)
        model = new(ridge).fit(table.X[:, chosen()], table.y)
        model.coef_ = _int8(model.coef_)
        return Candidate(model, chosen(), table.dense_bytes(chosen(), []))

    if count := table.most_inputs([]):
        yield from (functools.partial(fit, ridge) for ridge in (1.0, 10.0, 0.1))


def _mlps(table: SizedTable) -> Candidates:
    def fit(width: int) -> Candidate:
        inputs = table.ranking[: table.most_inputs([width])]
        kind = neural_network.MLPClassifier if table.has_classes else neural_network.MLPRegressor
        model = kind(
            hidden_layer_sizes=(width,), solver="lbfgs", alpha=1, max_iter=200, random_state=table.seed
        )
        model.fit(table.X[:, inputs], table.y)
        model.coefs_ = [_int8(weights) for weights in model.coefs_]
        return Candidate(model, inputs, table.dense_bytes(inputs, [width]))

    yield from (functools.partial(fit, width) for width in table.widths())


def _int8(weights: np.ndarray) -> np.ndarray:
    step = np.abs(weights).max() / 127 or 1.0
    return np.round(weights / step) * step


class TreeClassifier(SizedClassifier):
    _family = staticmethod(_trees)


class TreeRegressor(SizedRegressor):
    _family = staticmethod(_trees)


class LinearClassifier(SizedClassifier):
    _family = staticmethod(_linear_models)


class LinearRegressor(SizedRegressor):
    _family = staticmethod(_linear_models)


class MLPClassifier(SizedClassifier):
    _family = staticmethod(_mlps)


class MLPRegressor(SizedRegressor):
    _family = staticmethod(_mlps)


SIZED_BASELINES = {
    "pruned_tree": model_factory(
        "The best decision tree that fits in max_bytes.", TreeClassifier, TreeRegressor
    ),
    "int8_linear": model_factory(
        "Logistic or ridge regression with int8 weights, in max_bytes.", LinearClassifier, LinearRegressor
    ),
    "int8_mlp": model_factory(
        "The best MLP with int8 weights that fits in max_bytes.", MLPClassifier, MLPRegressor
    ),
}
