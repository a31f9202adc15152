"""A trained network, in the same form for every training method."""

from typing import Any

import attrs
import numpy as np

from metanneal.errors import InputError, default_float_errors, plural
from metanneal.learning.connections import live_parts
from metanneal.learning.encoding import Encoding, Numeric
from metanneal.learning.layers import GraphLayer, Layer

_MAX_BATCH_ROWS = 8192
_MAX_BATCH_VALUES = 2**22


@attrs.frozen(eq=False, repr=False)
class Network:
    """An encoding, layers and labels. It takes raw features, as they were at training.

    A classifier's last layer has a score for each class. The highest wins, and ties go to the first. For two
    classes it may have a single score, which predicts the second class when it is above 0.
    """

    encoding: Encoding
    layers: tuple[Layer | GraphLayer, ...]
    classes: np.ndarray | None
    """None for a regression."""
    outputs: tuple[Numeric, ...] = ()
    """A regression's prediction is its last layer times `scale`, plus `center`."""
    sharpness: float = 1.0
    """Probabilities are the softmax of this times the scores."""

    @property
    def n_hidden_units(self) -> int:
        return sum(layer.units for layer in self.layers) - self.layers[-1].width

    @property
    def n_parameters(self) -> int:
        """The number of non-zero weights and thresholds."""
        return sum(int(np.count_nonzero(each)) for layer in self.layers for each in layer.parameters())

    @property
    def used_columns(self) -> np.ndarray:
        """Whether each raw column has a path to an output."""
        positions = self.encoding.input_columns[live_parts(self.layers)[0]]
        return np.isin(np.arange(len(self.encoding.columns)), positions)

    @property
    def knows_training_data(self) -> bool:
        return all(column.seen is not None for column in self.encoding.columns)

    def is_guess(self, X: Any) -> np.ndarray:
        """For each row, whether it lies far outside the training data, or lacks a value that they never lacked."""
        return np.asarray(self.unlike_training(self.encoding.features(X)).any(axis=1))

    def unlike_training(self, features: np.ndarray) -> np.ndarray:
        """Mark the cells of `encoding.features(X)` that make a prediction a guess."""
        if not self.knows_training_data:
            raise InputError(
                "This model holds no record of its training data, so it cannot tell which rows are guesses. "
                "Fit it again with this version of metanneal."
            )
        marks = np.zeros(features.shape, bool)
        for at in np.flatnonzero(self.used_columns):
            marks[:, at] = self.encoding.columns[at].is_unlike_training(features[:, at])
        return marks

    def glitch_notes(self) -> list[str]:
        """Sentences on the values that training did not take as they were."""
        notes = []
        for column in self.encoding.columns:
            if isinstance(column, Numeric) and column.seen and column.seen.glitches:
                notes.append(
                    f"Training treated {plural(column.seen.glitches, 'value')} of {column.name!r} as missing: "
                    f"far outside {column.seen.least:.6g} to {column.seen.most:.6g}, with no effect on the target."
                )
        for seen in (output.seen for output in self.outputs):
            if seen and seen.glitches:
                notes.append(
                    f"Training left out {plural(seen.glitches, 'row')} with a target far outside "
                    f"{seen.least:.6g} to {seen.most:.6g} that no feature accounts for."
                )
        return notes

    def forward(self, inputs: np.ndarray) -> np.ndarray:
        """The last layer's values for inputs that are already encoded."""
        for layer in self.layers:
            inputs = layer.forward(inputs)
        return inputs

    @default_float_errors()
    def decision_function(self, X: Any) -> np.ndarray:
        """A score for each class; for two classes, the second's score minus the first's."""
        scores = self._scores(self.encoding.codes(X))
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict(self, X: Any) -> np.ndarray:
        """A label, or a regression's outputs, for each row of raw features."""
        return self.predict_codes(self.encoding.codes(X))

    def predict_codes(self, codes: np.ndarray) -> np.ndarray:
        """Like `predict`, but takes `encoding.codes(X)`."""
        answers = self.answers(codes)
        if self.classes is not None:
            return self.classes[answers[:, 0]]
        return answers[:, 0] if len(self.outputs) == 1 else answers

    @default_float_errors()
    def answers(self, codes: np.ndarray) -> np.ndarray:
        """Predictions in an exported model's form: for each row, the class's index or a regression's outputs."""
        if self.classes is not None:
            return self._scores(codes).argmax(axis=1, keepdims=True)
        values = self._last_layer(codes) * [each.scale for each in self.outputs]
        return values + np.array([each.center for each in self.outputs])

    @default_float_errors()
    def predict_proba(self, X: Any) -> np.ndarray:
        """Class probabilities, with a row for each row of `X` and a column for each of `classes`."""
        scores = self._scores(self.encoding.codes(X))
        odds = np.exp(self.sharpness * (scores - scores.max(axis=1, keepdims=True)))
        return odds / odds.sum(axis=1, keepdims=True)

    def _scores(self, codes: np.ndarray) -> np.ndarray:
        if self.classes is None:
            raise InputError("This network is a regression, so it has no classes to score. Use predict.")
        scores = self._last_layer(codes)
        return np.hstack((np.zeros_like(scores), scores)) if scores.shape[1] == 1 else scores

    def _last_layer(self, codes: np.ndarray) -> np.ndarray:
        is_series = any(getattr(layer, "remembers", False) for layer in self.layers)
        widest = max(max(each.shape) for layer in self.layers for each in layer.parameters())
        rows = min(_MAX_BATCH_VALUES // widest + 1, _MAX_BATCH_ROWS)
        blocks = np.array_split(codes, 1 if is_series else len(codes) // rows + 1)
        return np.concatenate([self.forward(self.encoding.inputs(block)) for block in blocks])

    def _widths(self) -> list[int]:
        return [layer.units for layer in self.layers]

    def __repr__(self) -> str:
        sizes = "-".join(map(str, [len(self.encoding.input_names), *self._widths()]))
        task = "regression" if self.classes is None else f"{len(self.classes)} classes"
        return f"Network({sizes}, {task}, {self.n_parameters:,} parameters)"
