"""Simplifies a network for C export, to minimise what a device must store and compute."""

from itertools import pairwise

import attrs
import numpy as np

from metanneal.learning.encoding import Encoding, Numeric
from metanneal.learning.exporters.compatibility import dense_layers
from metanneal.learning.layers import Layer, activate
from metanneal.learning.network import Network


@attrs.frozen
class Input:
    """A "number" is (feature - anchor) * gain, clipped to within `limit` of 0, and 0 when it is missing.

    A "flag" is 1 when the feature equals `code`, and else 0. A "sign" is a flag that is -1 when the
    feature is 0.
    """

    kind: str
    position: int
    code: int = 1
    anchor: float = 0.0
    gain: float = 1.0
    limit: float = np.inf

    @property
    def rank(self) -> int:
        """Inputs that the header treats alike stand together."""
        return ("number", "sign", "flag").index(self.kind) - (self.limit < np.inf)


@attrs.define(eq=False)
class Stage:
    """A layer: activation(gain * (terms @ weights + biases)). Terms are the inputs, then the pairs' products."""

    grid: str
    weights: np.ndarray
    biases: np.ndarray
    pairs: np.ndarray
    activation: str
    series: np.ndarray | None
    gain: float

    @property
    def inputs(self) -> int:
        return len(self.weights) - len(self.pairs)

    @property
    def units(self) -> int:
        return len(self.biases)

    def keep_units(self, kept: np.ndarray) -> None:
        self.weights, self.biases = self.weights[:, kept], self.biases[kept]
        self.series = None if self.series is None else self.series[:, kept]

    def drop_unused_terms(self, ranks: np.ndarray | None = None) -> np.ndarray:
        """Drop the terms whose weights are all 0, and return the remaining inputs, sorted by `ranks`.

        One input is always kept, because C has no empty arrays.
        """
        linear, quadratic = np.split(self.weights, [self.inputs])
        is_used = quadratic.any(axis=1)
        kept = np.union1d(np.flatnonzero(linear.any(axis=1)), self.pairs[is_used])
        kept = kept if len(kept) else np.zeros(1, np.int64)
        kept = kept if ranks is None else kept[np.argsort(ranks[kept], kind="stable")]
        places = np.zeros(len(linear), np.int64)
        places[kept] = np.arange(len(kept))
        self.weights, self.pairs = np.vstack((linear[kept], quadratic[is_used])), places[self.pairs[is_used]]
        return kept

    def offset_inputs(self, offsets: np.ndarray) -> None:
        """Adjust the weights and biases for inputs that will have `offsets` subtracted."""
        linear, quadratic = np.split(self.weights, [self.inputs])
        first, second = self.pairs.T
        self.biases = self.biases + offsets @ linear + (offsets[first] * offsets[second]) @ quadratic
        np.add.at(linear, first, offsets[second, None] * quadratic)
        np.add.at(linear, second, offsets[first, None] * quadratic)


@attrs.frozen
class Program:
    inputs: list[Input]
    stages: list[Stage]
    gain: float
    """The factor that turns the last stage's values into the network's outputs."""


def program_of(network: Network) -> Program:
    stages, gain = [], 1.0
    for layer in dense_layers(network, "C"):
        stages.append(_stage(layer, gain))
        # A step ignores a gain, and identity and relu pass it on, so integer sums need no multiplication.
        gain = stages[-1].gain if layer.activation in ("identity", "relu") else 1.0
    inputs, offsets = _inputs(network.encoding)
    stages[0].offset_inputs(offsets)
    for stage, following in pairwise(stages):
        _fold_constant_units(stage, following)
    for stage, following in reversed(list(pairwise(stages))):
        stage.keep_units(following.drop_unused_terms())
    kept = stages[0].drop_unused_terms(np.array([each.rank for each in inputs]))
    return Program([inputs[at] for at in kept], stages, gain)


def _stage(layer: Layer, input_gain: float) -> Stage:
    grid, pairs, gain = "float", np.zeros((0, 2), np.int64), 1.0
    weights = layer.weights * input_gain
    if layer.pairs is not None and layer.pair_weights is not None:
        pairs = layer.pairs.astype(np.int64)
        weights = np.vstack((weights, layer.pair_weights * input_gain**2))
    elif layer.grid != "float":
        grid, weights, gain = layer.grid, np.round(layer.weights / layer.scale), layer.scale * input_gain
    return Stage(grid, weights, layer.biases / gain, pairs, layer.activation, layer.series, gain)


def _inputs(encoding: Encoding) -> tuple[list[Input], np.ndarray]:
    """Return the inputs, and their offsets from the network's inputs.

    A number is measured from its fill value instead of its centre, which saves one constant.
    """
    inputs, offsets = [], []
    for position, column in enumerate(encoding.columns):
        if isinstance(column, Numeric):
            anchor = float(np.float32(np.clip(column.fill, -1e38, 1e38)))
            gain = min(1 / column.scale, 1e38)
            inputs.append(
                Input("number", position, anchor=anchor, gain=gain, limit=column.limit / column.scale)
            )
            offsets.append((anchor - column.center) / column.scale)
        elif len(column.categories) == 2:
            inputs.append(Input("sign", position))
        else:
            inputs += [Input("flag", position, code) for code in range(len(column.categories))]
        offsets += [0.0] * (len(inputs) - len(offsets))
    return inputs, np.array(offsets)


def _fold_constant_units(stage: Stage, following: Stage) -> None:
    constant = np.count_nonzero(stage.weights, axis=0) == 0
    gain = stage.gain if stage.activation in ("tanh", "power_series") else 1.0
    following.offset_inputs(constant * activate(gain * stage.biases, stage.activation, stage.series))
    following.weights[np.append(constant, constant[following.pairs].any(axis=1))] = 0
