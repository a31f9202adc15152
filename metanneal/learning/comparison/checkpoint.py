"""The checkpoint of `compare`, and the digests by which it recognises data and models.

The file's identity covers the data, the splits and the settings. Each fold's name includes its model's digest,
so a changed or added model reruns only its own folds, and the folds of its earlier form stay in the file.
"""

import hashlib
import inspect
import pickle
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs
import cloudpickle
import joblib
import numpy as np
import pandas as pd
import sklearn

from metanneal.digests import UserCode
from metanneal.learning.dependence import Split
from metanneal.learning.tasks import Journal


@attrs.frozen(eq=False)
class SharedInputs:
    """Everything that a fold's result depends on, apart from its model."""

    X: Any
    y: np.ndarray
    splits: Sequence[Split]
    task: str
    metric: str
    seed: int
    seconds: float | None
    spends_seconds: bool = False
    groups: np.ndarray | None = None

    def table_content(self) -> tuple[list[Any], np.ndarray]:
        """Return the columns' names and a hash of each row. Format 1 depends on exactly this value."""
        rows = pd.util.hash_pandas_object(pd.DataFrame(self.X), index=False)
        return list(getattr(self.X, "columns", ())), rows.to_numpy()

    def digest(self) -> str:
        # The rows' hashes are the same for numbers and for categories of those numbers.
        kinds = [dtype.kind for dtype in pd.DataFrame(self.X).dtypes]
        settings = self.task, self.metric, self.seed, self.seconds, *["spent"] * self.spends_seconds
        groups = () if self.groups is None else (self.groups,)
        return digest_of((self.table_content(), kinds, repr(self.y.tolist()), self.splits, settings, *groups))


class FoldJournal(Journal):
    """The finished folds of a comparison. A file of format 1 is converted when it is opened."""

    def __init__(self, path: Any, inputs: SharedInputs, models: Mapping[str, Any]) -> None:
        self._inputs, self._models = inputs, models
        self._digests = _digests_of(models)
        super().__init__(path, inputs.digest())

    def fold_name(self, label: str, number: int) -> str:
        return _fold_name(self._digests, label, number)

    def _resume(self, version: int, identity: str, results: dict[str, Any]) -> None:
        if version != 1:
            return super()._resume(version, identity, results)
        from metanneal.learning.comparison import checkpoint_format_1

        with self.reading():
            folds = checkpoint_format_1.folds_of(results)
        inputs = self._inputs
        before = inputs.table_content(), inputs.y.tolist(), inputs.splits
        after = inputs.seed, inputs.metric, inputs.seconds
        models = {label: checkpoint_format_1.as_released(each) for label, each in self._models.items()}
        if not checkpoint_format_1.matches(identity, before, models, after, {label for label, _ in folds}):
            raise self.error(
                "is a checkpoint of other data, settings, models or library versions. metanneal 0.1 wrote it "
                "with one digest for all of those, so repeat the original call once before changing a model"
            )
        digests = _digests_of(models)
        self.results = {_fold_name(digests, *fold): result for fold, result in folds.items()}
        with self.warning_if_unwritable():
            self._write()


def _digests_of(models: Mapping[str, Any]) -> dict[str, str]:
    """Of clones, because a model is compared unfitted, whatever state the caller's instance is in."""
    return {label: digest_of(sklearn.clone(model)) for label, model in models.items()}


def _fold_name(digests: Mapping[str, str], label: str, number: int) -> str:
    return f"{label} {digests[label]} {number}"


def digest_of(value: Any) -> str:
    """Return a digest of plain data, an estimator or a part.

    An estimator or a part counts by its class's name and its non-default parameters. So it keeps its digest
    when it gains a parameter, or moves to another module of its package.
    """
    digest = hashlib.sha256()
    for piece in _pieces(value):
        digest.update(piece if isinstance(piece, bytes) else f"{piece}\0".encode(errors="backslashreplace"))
    return digest.hexdigest()[:32]


def _pieces(value: Any) -> Iterator[str | bytes]:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str | bytes):
        yield repr(value)
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield f"array {value.dtype.str} {value.shape}"
        yield value.tobytes()
    elif type(value) in (list, tuple, dict):
        yield type(value).__name__
        yield from map(digest_of, value.items() if isinstance(value, dict) else value)
    elif (parameters := _non_default_parameters(value)) is not None:
        package = type(value).__module__.partition(".")[0]
        # Our defaults stay the same between releases, but scikit-learn's do not.
        yield f"{package} {type(value).__qualname__} {sklearn.__version__ if package == 'sklearn' else ''}"
        yield digest_of(sorted(parameters.items()))
    else:
        yield _pickled(value)


def _non_default_parameters(value: Any) -> dict[str, Any] | None:
    """Return None unless `value` is fully described by its parameters: an unfitted estimator or an attrs class."""
    if hasattr(type(value), "get_params"):
        if any(name.endswith("_") and not name.startswith("__") for name in getattr(value, "__dict__", ())):
            return None  # Fitted, as the estimator inside a FrozenEstimator is.
        parameters = value.get_params(deep=False)
        defaults = {
            name: each.default for name, each in inspect.signature(type(value).__init__).parameters.items()
        }
    elif attrs.has(type(value)):
        defaults = {field.name: field.default for field in attrs.fields(type(value))}
        parameters = {name: getattr(value, name, None) for name in defaults}
    else:
        return None
    return {
        name: given
        for name, given in parameters.items()
        if name not in defaults or digest_of(given) != digest_of(defaults[name])
    }


def _pickled(value: Any) -> str | bytes:
    """Identify any other object by its pickle, and a function also by its code and the data that it reads."""
    try:
        reached = UserCode(value).digests if callable(value) and not isinstance(value, type) else {}
        return joblib.hash((value, sorted(reached.items())) if reached else value)
    except (pickle.PicklingError, AttributeError):
        return cloudpickle.dumps(value)
