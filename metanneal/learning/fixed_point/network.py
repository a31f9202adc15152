"""A `Network` that predicts in integers, and the proof that they cannot overflow."""

from collections.abc import Sequence
from typing import ClassVar, Self

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal.learning.encoding import Numeric
from metanneal.learning.fixed_point.inputs import (
    MAX_SHIFT,
    MULTIPLIER_BITS,
    NUMBER,
    SATURATION,
    FixedInputs,
    in_batches,
)
from metanneal.learning.fixed_point.layers import (
    FIXED_ACTIVATIONS,
    MAX_EXPONENT,
    MIN_EXPONENT,
    FixedLayer,
    FixedOutputs,
)
from metanneal.learning.fixed_point.packing import MAX_FIELD, Packed, write_constants
from metanneal.learning.fixed_point.real import real_layers, with_threshold_columns
from metanneal.learning.network import Network

INT32_MAX = 2**31 - 1


@attrs.frozen(eq=False, repr=False, kw_only=True)
class FixedPointNetwork(Network):
    """A network that predicts in 32-bit integers, exactly as its C export does. Build one with `of`.

    Its `encoding` and `layers` describe the same function in real numbers, without the rounding and clipping.
    """

    inputs: FixedInputs
    fixed_layers: tuple[FixedLayer, ...]
    fixed_outputs: FixedOutputs | None
    score_scale: float
    """A classifier's scores, which are log odds, are its last layer's integers times this."""

    is_plain: ClassVar[bool] = False

    @classmethod
    def of(
        cls,
        inputs: FixedInputs,
        layers: Sequence[FixedLayer],
        target: np.ndarray | FixedOutputs,
        score_scale: float = 1.0,
    ) -> Self:
        """`target` is the class labels, or a regression's scaling. Raise `InputError` if a sum could overflow.

        A classifier's log odds are its last layer's integers times `score_scale`.
        """
        scaling = target if isinstance(target, FixedOutputs) else None
        _check_inputs(inputs)
        _check_layers(inputs, layers, target)
        _check_sums(inputs, layers, scaling)
        outputs = [] if scaling is None else zip(scaling.centers, 2.0**scaling.exponents, strict=True)
        return cls(
            encoding=inputs.real_encoding(),
            layers=real_layers(inputs, layers, score_scale),
            classes=None if isinstance(target, FixedOutputs) else target,
            outputs=tuple(
                Numeric(f"y{at}", float(center * step), float(center * step), float(step))
                for at, (center, step) in enumerate(outputs)
            ),
            inputs=inputs,
            fixed_layers=tuple(layers),
            fixed_outputs=scaling,
            score_scale=float(score_scale),
        )

    def with_targets(self, targets: Sequence[Numeric]) -> Self:
        """Take over the unit of each of a regression's outputs, and what training saw of it."""
        pairs = zip(self.outputs, targets, strict=True)
        return attrs.evolve(
            self, outputs=tuple(attrs.evolve(own, unit=each.unit, seen=each.seen) for own, each in pairs)
        )

    def with_threshold_columns(self) -> Network:
        """The same function in real numbers, of the columns and of a further one for each threshold, -1 or 1."""
        encoding, layers = with_threshold_columns(self.inputs, self.fixed_layers, self.score_scale)
        return Network(encoding, layers, self.classes, self.outputs)

    @property
    def n_hidden_units(self) -> int:
        return sum(self._widths()[:-1])

    @property
    def n_parameters(self) -> int:
        constants = [each for layer in self.fixed_layers for each in (layer.weights, layer.biases)]
        return int(sum(map(np.count_nonzero, constants))) + len(self.inputs.thresholds)

    @property
    def n_bytes(self) -> int:
        """The size of all the constants in its C export."""
        return self.packed().n_bytes

    def packed(self, *, is_aligned: bool = False) -> Packed:
        result = Packed(is_aligned or self.is_plain, packs_ternary=not self.is_plain)
        write_constants(result, self.inputs, self.fixed_layers, self.fixed_outputs)
        return result

    def in_plain_arrays(self) -> "FixedPointNetwork":
        """The same network, whose C export keeps each constant in whole bytes: larger, and faster."""
        return PlainNetwork(**attrs.asdict(self, recurse=False))

    def integer_scores(self, codes: np.ndarray) -> np.ndarray:
        """The last layer's integers, for rows of `encoding.codes`."""
        widest = max(max(layer.weights.shape) for layer in self.fixed_layers)
        results = []
        for block in in_batches(codes, widest):
            values = self.inputs.terms(block)
            for layer in self.fixed_layers:
                values = layer.forward(values, self.inputs.one)
            results.append(values)
        return np.concatenate(results)

    def answers(self, codes: np.ndarray) -> np.ndarray:
        if self.fixed_outputs is None:
            return super().answers(codes)
        return self.fixed_outputs.predictions(self.integer_scores(codes))

    def _widths(self) -> list[int]:
        return [len(layer.biases) for layer in self.fixed_layers]

    def _last_layer(self, codes: np.ndarray) -> np.ndarray:
        return self.integer_scores(codes) * self.score_scale


class PlainNetwork(FixedPointNetwork):
    """What `in_plain_arrays` returns."""

    __slots__ = ()
    is_plain = True


def _check(holds: object, what: str) -> None:
    if not holds:
        raise InputError(f"This network does not fit fixed point: {what}.")


def _are_positions(positions: np.ndarray, count: int) -> bool:
    return bool(((positions >= 0) & (positions < count)).all())


def _check_inputs(inputs: FixedInputs) -> None:
    count, (tested, levels) = len(inputs.indices), inputs.thresholds.T
    _check(count and (np.diff(inputs.indices) > 0).all(), "its inputs are not in rising order")
    _check(_are_positions(inputs.indices, len(inputs.encoding.input_columns)), "its encoding lacks an input")
    _check(_are_positions(np.append(inputs.pairs, tested), count), "a product or threshold has no such input")
    is_number, (shifts, offsets) = inputs.kinds == NUMBER, inputs.scaling()
    _check(inputs.one < inputs.limit, "the limit of its inputs is not above 1")
    _check(np.abs(shifts).max() <= MAX_SHIFT, f"an input's shift is beyond {MAX_SHIFT}")
    is_stored = np.abs(inputs.offsets[is_number]).max(initial=0) <= MAX_FIELD
    _check(is_stored and np.abs(offsets).max() + inputs.limit <= SATURATION, "an input's offset is too large")
    _check(not len(inputs.pairs) or inputs.limit**2 <= INT32_MAX, "a product could overflow 32 bits")
    _check(is_number[tested].all(), "a threshold is on a category")
    _check(np.abs(levels).max(initial=0) <= MAX_FIELD, "a threshold's level is too large")
    if inputs.multipliers is not None:
        is_valid = 0 < inputs.multipliers.min() <= inputs.multipliers.max() <= 2**MULTIPLIER_BITS
        _check(is_valid and inputs.limit << MULTIPLIER_BITS <= INT32_MAX, "a multiplier is out of range")


def _check_layers(
    inputs: FixedInputs, layers: Sequence[FixedLayer], target: np.ndarray | FixedOutputs
) -> None:
    width = inputs.term_count
    for number, layer in enumerate(layers, 1):
        _check(layer.activation in FIXED_ACTIVATIONS, f"layer {number} is not identity, relu or step")
        _check(
            0 <= layer.shift <= 31 and 0 <= layer.bias_shift <= 30, f"layer {number} has a shift out of range"
        )
        shape = width, len(layer.biases)
        _check(layer.weights.shape == shape, f"the weights of layer {number} do not have the shape {shape}")
        width = len(layer.biases)
    _check(layers and layers[-1].activation == "identity", "it does not end with an identity layer")
    is_matched = (
        len(target.centers) == width if isinstance(target, FixedOutputs) else len(target) == max(width, 2)
    )
    _check(is_matched, "its last layer does not have a unit for each class or output")


def _check_sums(inputs: FixedInputs, layers: Sequence[FixedLayer], scaling: FixedOutputs | None) -> None:
    """Carry the largest possible magnitudes through the layers. The inputs are clipped, so these hold always."""
    bounds = inputs.bounds()
    for layer in layers:
        _check(
            max(np.abs(layer.weights).max(), np.abs(layer.biases).max()) <= MAX_FIELD, "a weight is too large"
        )
        _check(max(layer.sum_bounds(bounds)) <= INT32_MAX, "a sum could overflow 32 bits")
        bounds = layer.bounds(bounds, inputs.one)
    if scaling is not None:
        largest = int(np.abs(scaling.centers).max())
        _check(
            largest <= MAX_FIELD and max(bounds) + largest <= INT32_MAX, "an output could overflow 32 bits"
        )
        _check(
            MIN_EXPONENT <= scaling.exponents.min() <= scaling.exponents.max() <= MAX_EXPONENT,
            "its target is beyond the range of 32-bit floats. Change the target's unit, and fit again",
        )
