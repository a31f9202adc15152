"""A table prepared for training: validated, encoded and in a canonical order."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from metanneal.errors import InputError, default_float_errors, suggest
from metanneal.learning.columns import Columns, is_missing
from metanneal.learning.encoding import Encoding, Numeric
from metanneal.learning.layers import GraphLayer, Layer
from metanneal.learning.limits import MAX_CLASSES, MAX_ROWS, check_limit
from metanneal.learning.network import Network
from metanneal.learning.outliers.evidence import Evidence
from metanneal.learning.outliers.features import robustly_scaled
from metanneal.learning.outliers.targets import scaled_targets

TASKS = ("classification", "regression")
_LEAST_CLASS_SHARE = 0.2
"""Of a sample, a rare class gets this much of an even share, if it has the rows."""


@attrs.frozen(eq=False)
class TrainingSet:
    """Encoded training data. Rows of weight 0 are dropped, duplicates merged, and the rest sorted by hash.

    A search that is sensitive to row order therefore gives the same network for any order of the rows, and
    whether a row is repeated or weighted. The order is pseudo-random, so the first rows are a random sample.
    """

    encoding: Encoding
    inputs: np.ndarray
    """float64, one row for each training row."""
    targets: np.ndarray
    """Each row's index in `classes`, or a row of scaled outputs."""
    weights: np.ndarray
    classes: np.ndarray | None
    outputs: tuple[Numeric, ...]
    """How each output of a regression was scaled."""
    origins: np.ndarray
    """For each original row of non-zero weight, the index of its training row."""
    glitches: np.ndarray
    """(rows, raw columns): the cells that `inputs` treats as missing. A row whose target is a glitch weighs 0."""

    @classmethod
    @default_float_errors()
    def from_table(
        cls,
        X: Any,
        y: Any,
        *,
        task: str = "classification",
        sample_weight: Any = None,
        categorical_features: Any = "from_dtype",
        scaling: str = "standard",
        keep_order: bool = False,
    ) -> "TrainingSet":
        """Validate and encode a table.

        `scaling` is "standard", "range" or "none". `keep_order` keeps every row in place, for a time series.
        """
        if task not in TASKS:
            raise InputError(f"There is no task {task!r}. {suggest(task, TASKS)}")
        table = Columns(X)
        check_limit(table.rows, MAX_ROWS, "rows", "Use a sample of them.")
        weights = checked_weights(sample_weight, table.rows)
        kept = slice(None) if keep_order else weights > 0
        encoding = Encoding.unscaled(table, categorical_features, kept)
        codes, weights, y = encoding.codes(table)[kept], weights[kept], checked_targets(y, table.rows)[kept]
        classes, targets = class_indices(y) if task == "classification" else (None, _real_targets(y))
        rows, origins = (
            (np.arange(len(y)),) * 2 if keep_order else _unique_rows(np.column_stack((codes, targets)))
        )
        codes, targets, weights = codes[rows], targets[rows], np.bincount(origins, weights)
        outputs: tuple[Numeric, ...] = ()
        if classes is None:
            outputs, targets, weights = scaled_targets(encoding, codes, targets, weights, scaling)
        encoding, glitches = robustly_scaled(encoding, codes, targets, weights, scaling)
        inputs = encoding.inputs(np.where(glitches, np.nan, codes))
        if not inputs.shape[1]:
            raise InputError("Every feature column is empty. Pass at least one column that has values.")
        return cls(encoding, inputs, targets, weights, classes, outputs, origins, glitches)

    def needed_reach(self, fences: np.ndarray) -> np.ndarray:
        """For each input, how far from its fill value it bears on the target, or its fence if no further.

        Both are in the inputs' units. It is for a model that must clip its inputs.
        """
        values = self.inputs - self.encoding.inputs(np.full((1, len(self.encoding.columns)), np.nan))
        evidence, is_beyond = Evidence(values, fences, self.targets), (np.abs(values) > fences).any(axis=0)
        return np.array(
            [evidence.needed_reach(at) if is_beyond[at] else fences[at] for at in range(len(fences))]
        )

    def counted(self, most: float) -> "TrainingSet":
        """Return this set with its weights rescaled, if necessary, so that their mean is between 1 and `most`.

        Use it for a cost that trades a weighted count of rows against the network's size. With weights that
        sum to 1, no gain in accuracy would outweigh the size penalty.
        """
        shares = self.weights / self.weights.max()  # The weights' own sum may overflow.
        mean = shares.mean() * self.weights.max()
        if 1 <= mean <= most:
            return self
        return attrs.evolve(self, weights=shares / shares.mean() * np.clip(mean, 1, most))

    def with_sample_first(self, rows: int) -> "TrainingSet":
        """Return this set with its first `rows` a weighted sample that keeps heavy rows and rare classes.

        This is Duffield, Lund and Thorup's priority sampling, in which a row's place in the set is its random number.
        """
        if len(self.weights) <= rows:
            return self
        sizes = self.weights / self.weights.sum()
        if self.classes is not None:
            totals = np.bincount(self.targets, sizes)[self.targets]
            sizes = sizes * np.maximum(_LEAST_CLASS_SHARE / len(self.classes) / totals, 1)
        priorities = sizes / np.arange(1, len(sizes) + 1)
        ranked = np.argsort(-priorities, kind="stable")
        sample = np.sort(ranked[:rows])
        order = np.concatenate((sample, np.sort(ranked[rows:])))
        # A row that was unlikely to be drawn stands for those that were not.
        chances = np.minimum(sizes[sample] / (priorities[ranked[rows]] * len(sizes) or np.inf), 1)
        weights = self.weights[order]
        weights[:rows] /= np.where(chances > 0, chances, 1)
        weights[:rows] *= self.weights.mean() / weights[:rows].mean()
        return attrs.evolve(self.in_order(order), weights=weights)

    def in_order(self, order: np.ndarray) -> "TrainingSet":
        """Return this set with its rows permuted."""
        return attrs.evolve(
            self,
            inputs=self.inputs[order],
            targets=self.targets[order],
            weights=self.weights[order],
            origins=np.argsort(order)[self.origins],
            glitches=self.glitches[order],
        )

    def network(self, layers: Sequence[Layer | GraphLayer], sharpness: float = 1.0) -> Network:
        """Return a `Network` with these layers and this table's encoding and labels."""
        return Network(self.encoding, tuple(layers), self.classes, self.outputs, sharpness)


def checked_weights(sample_weight: Any, rows: int) -> np.ndarray:
    try:
        weights = np.array(1.0 if sample_weight is None else sample_weight, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError("sample_weight must hold numbers.") from None
    if weights.shape not in ((), (rows,)):
        raise InputError(f"sample_weight has shape {weights.shape}. Give one weight for each of {rows} rows.")
    if not (np.isfinite(weights).all() and weights.min() >= 0):
        raise InputError("sample_weight must be finite and not negative.")
    if not weights.any():
        raise InputError("Every sample weight is zero. Give at least one row a non-zero weight.")
    return np.broadcast_to(weights, rows)


def checked_targets(y: Any, rows: int) -> np.ndarray:
    targets = np.asarray(y)
    if targets.ndim not in (1, 2) or len(targets) != rows or not targets.size:
        raise InputError(f"y has shape {targets.shape}, but X has {rows} rows. Give one target for each row.")
    missing = is_missing(targets).reshape(rows, -1).any(axis=1)
    if missing.any():
        raise InputError(
            f"The target is missing (NaN) in {missing.sum():,} of the rows, first in data row "
            f"{missing.argmax() + 1}. Fill it in, or remove those rows."
        )
    return targets


def class_indices(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if y.size != len(y):
        raise InputError(f"y has shape {y.shape}. A classifier takes one label for each row.")
    if y.dtype.kind == "f" and not (np.isfinite(y) & (y == y.round())).all():
        raise InputError("The target holds continuous or infinite values, not classes. Use a regressor.")
    try:
        classes, indices = np.unique(y.ravel(), return_inverse=True)
    except TypeError:
        raise InputError("The labels mix text and numbers. Convert them all to one type.") from None
    if len(classes) < 2:
        raise InputError(
            f"The target holds only one class, {classes.tolist()[0]!r}, but a classifier needs two. "
            "Check that it is the right column."
        )
    check_limit(len(classes), MAX_CLASSES, "classes", "Check the target column, or treat it as a regression.")
    return classes, indices.astype(np.int64)


def _real_targets(y: np.ndarray) -> np.ndarray:
    try:
        targets = y.astype(np.float64).reshape(len(y), -1)
    except (TypeError, ValueError):
        raise InputError("A regression's target must hold numbers. Use a classifier for labels.") from None
    if not np.isfinite(targets).all():
        raise InputError("The target holds an infinite value. Replace it, or remove that row.")
    return targets


def _unique_rows(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of the unique rows, sorted by hash, and each row's position among them."""
    bits = np.where(np.isnan(table), np.nan, table + 0.0).view(np.uint64)  # Normalise NaN and -0.0.
    hashes = np.zeros(len(table), np.uint64)
    for column in bits.T:
        hashes += column
        for _ in range(2):
            hashes = (hashes ^ (hashes >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(1)
    order = np.argsort(hashes)
    is_new = np.append(True, (bits[order[1:]] != bits[order[:-1]]).any(axis=1))
    origins = np.empty(len(table), np.int64)
    origins[order] = np.cumsum(is_new) - 1
    return order[is_new], origins


def checked_groups(groups: Any, rows: int) -> np.ndarray:
    """Number the groups by their labels' order, so that the order of the rows does not matter."""
    labels = np.asarray(groups)
    if labels.shape not in ((rows,), (rows, 1)):
        raise InputError(f"groups has shape {labels.shape}. Give one group for each of {rows} rows.")
    if is_missing(labels).any():
        raise InputError(f"groups is missing in data row {is_missing(labels).argmax() + 1}. Fill it in.")
    return np.unique(
        labels.ravel().astype(str) if labels.dtype == object else labels.ravel(), return_inverse=True
    )[1]
