"""Learning curves: training and validation errors that are recorded during a fit and do not affect it."""

from typing import Any, Self

import numpy as np

from metanneal.errors import InputError
from metanneal.learning.network import Network


class ErrorCurve:
    """The share of rows misclassified, or the mean squared error, on the training and validation rows."""

    def __init__(self, training: tuple[Any, Any], validation: Any) -> None:
        if not isinstance(validation, tuple | list) or len(validation) != 2:
            raise InputError("validation must be a pair (X, y).")
        if len(validation[0]) != len(validation[1]):
            raise InputError("validation needs one target for each row.")
        self._tables = {"training_error": training, "validation_error": validation}
        self._codes: dict[str, np.ndarray] = {}
        self.points: dict[int, list[float]] = {}

    def record(self, step: int, network: Network) -> None:
        self.points[step] = []
        for name, (X, y) in self._tables.items():
            if name not in self._codes:
                self._codes[name] = network.encoding.codes(X)
            predicted = network.predict_codes(self._codes[name])
            truth = np.asarray(y).reshape(predicted.shape)
            errors = (predicted - truth) ** 2 if network.classes is None else predicted != truth
            self.points[step].append(float(errors.mean()))

    def arrays(self) -> dict[str, np.ndarray]:
        errors = np.array(list(self.points.values())).reshape(-1, 2).T
        return {"step": np.array(list(self.points)), **dict(zip(self._tables, errors, strict=True))}


class TracesErrors:
    """A mixin that gives an estimator's `fit` the parameter `validation`."""

    curve_: dict[str, np.ndarray]
    """`step`, `training_error` and `validation_error`, after a fit with `validation`."""
    _curve: ErrorCurve | None = None
    """If it is not None, `_train` should call its `record(step, network)` at intervals."""

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, validation: Any = None, *, groups: Any = None
    ) -> Self:
        """Train on raw features. With `validation=(X, y)`, also record `curve_`, which does not affect training."""
        vars(self).pop("curve_", None)
        self._curve = curve = None if validation is None else ErrorCurve((X, y), validation)
        try:
            super().fit(X, y, sample_weight, groups=groups)  # type: ignore[misc]
        finally:
            del self._curve
        if curve:
            self.curve_ = curve.arrays()
        return self
