"""A network's units as formulas, with the scaling and the category codes undone."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np

from metanneal.learning.encoding import Categorical, Numeric
from metanneal.learning.explanation.formulas import Factor, Formula, Polynomial, multiplied, number
from metanneal.learning.explanation.wiring import Wiring
from metanneal.learning.layers import Layer, activate

_FAR_FROM_ZERO = 30
"""A column whose centre is more than this many scales from 0 is printed relative to a nearby round number."""


@attrs.frozen
class Unit:
    """A unit whose value is activation(formula) * scale + center. Here a step is 1 for sums >= 0, else 0."""

    name: str
    activation: str
    formula: Formula
    series: tuple[float, ...] = ()
    scale: float = 1.0
    center: float = 0.0
    share: float | None = None
    """For a hidden step unit, the fraction of the given rows on which it is 1."""

    def __str__(self) -> str:
        if self.activation == "step" and (self.scale, self.center) == (1, 0):
            rate = "" if self.share is None else f"  (on {self.share:.1%} of the rows)"
            return f"{self.name}: {self.formula.as_inequality()}{rate}"
        value = self.formula.as_sum()
        if self.activation == "step":
            value = f"[{self.formula.as_inequality()}]"
        elif self.activation == "power_series":
            terms = (f"{number(each, 4)}*t^{power}" for power, each in enumerate(self.series))
            value = " + ".join(terms).replace("+ -", "- ") + f", where t = tanh({value})"
        elif self.activation != "identity":
            value = f"{self.activation}({value})"
        if (self.scale, self.center) != (1, 0):
            value = f"{number(self.center, 6)} + {number(self.scale, 6)}*{value}"
        return f"{self.name} = {value}"

    def to_dict(self) -> dict[str, Any]:
        fields = attrs.asdict(self, recurse=False, filter=lambda field, value: value != field.default)
        return {**fields, "formula": self.formula.to_dict(), "text": str(self)}


def units_of(wiring: Wiring, codes: np.ndarray | None) -> list[Unit]:
    """Return the units that reach an output, with the outputs last, or [] if there is a `GraphLayer`."""
    network, units = wiring.network, []
    layers = [layer for layer in network.layers if isinstance(layer, Layer)]
    if len(layers) < len(network.layers):
        return []
    inputs = [each for column in network.encoding.columns for each in _inputs(column)]
    for layer, names, live in zip(layers, wiring.names, wiring.live, strict=True):
        for place in np.flatnonzero(live).tolist():
            series = () if layer.series is None else tuple(layer.series[:, place].tolist())
            units.append(Unit(names[place], layer.activation, _formula(layer, place, inputs), series))
        constant_outputs = activate(layer.biases, layer.activation, layer.series)
        inputs = [
            _output(name, layer.activation) if is_live else {(): value}
            for name, is_live, value in zip(names, live, constant_outputs, strict=True)
        ]
    hidden, outputs = units[: -layers[-1].units], units[-layers[-1].units :]
    scalings = network.outputs or [Numeric("")] * len(outputs)
    if codes is not None:
        hidden = _with_row_statistics(hidden, wiring, codes)
    return hidden + [_scaled(unit, scaling) for unit, scaling in zip(outputs, scalings, strict=True)]


def _inputs(column: Numeric | Categorical) -> list[Polynomial]:
    if isinstance(column, Categorical):
        flags = [(Factor("category", column.name, each),) for each in column.categories]
        return [{flags[1]: 1.0, flags[0]: -1.0}] if len(flags) == 2 else [{flag: 1.0} for flag in flags]
    is_far = abs(column.center) > _FAR_FROM_ZERO * column.scale
    origin = round(float(column.center), -math.floor(math.log10(column.scale))) if is_far else 0.0
    factor = Factor("number", column.name, "", origin, column.scale, abs(column.center - origin))
    return [{(factor,): 1 / column.scale, (): (origin - column.center) / column.scale}]


def _output(name: str, activation: str) -> Polynomial:
    factor = (Factor("unit", name),)
    return {factor: 2.0, (): -1.0} if activation == "step" else {factor: 1.0}


def _weighted_terms(layer: Layer, unit: int, inputs: list[Polynomial]) -> Iterator[tuple[float, Polynomial]]:
    yield layer.biases[unit], {(): 1.0}
    for place in np.flatnonzero(layer.weights[:, unit]):
        yield layer.weights[place, unit], inputs[place]
    if layer.pairs is not None and layer.pair_weights is not None:
        for place in np.flatnonzero(layer.pair_weights[:, unit]):
            yield layer.pair_weights[place, unit], multiplied(*(inputs[each] for each in layer.pairs[place]))


def _formula(layer: Layer, unit: int, inputs: list[Polynomial]) -> Formula:
    total: Polynomial = defaultdict(float)
    for weight, polynomial in _weighted_terms(layer, unit, inputs):
        for product, share in polynomial.items():
            total[product] += float(weight) * float(share)
    return Formula.of(total)


def _scaled(unit: Unit, scaling: Numeric) -> Unit:
    """Rescale an output unit to the target's original scale."""
    scale, center = float(scaling.scale), float(scaling.center)
    if unit.activation == "step":
        return attrs.evolve(unit, scale=2 * scale, center=center - scale)
    if unit.activation == "power_series":
        constant, *others = (scale * each for each in unit.series)
        return attrs.evolve(unit, series=(constant + center, *others))
    if unit.activation != "identity":
        return attrs.evolve(unit, scale=scale, center=center)
    terms = {product: weight * scale for weight, product in unit.formula.terms}
    return attrs.evolve(unit, formula=Formula.of({**terms, (): unit.formula.constant * scale + center}))


def _with_row_statistics(hidden: list[Unit], wiring: Wiring, codes: np.ndarray) -> list[Unit]:
    encoding = wiring.network.encoding
    values: dict[Factor, np.ndarray] = {}
    for column, own in zip(encoding.columns, codes.T, strict=True):
        if isinstance(column, Categorical):
            flags = enumerate(column.categories)
            values |= {Factor("category", column.name, each): own == code for code, each in flags}
        else:
            ((factor,), _) = _inputs(column)[0]
            values[factor] = column.filled(own) - factor.origin
    outputs = encoding.inputs(codes)
    for layer, names in zip(wiring.network.layers, wiring.names, strict=True):
        outputs = layer.forward(outputs)
        for name, own in zip(names, outputs.T, strict=True):
            values[Factor("unit", name)] = own > 0 if layer.activation == "step" else own

    def with_statistics(unit: Unit) -> Unit:
        share = float(values[Factor("unit", unit.name)].mean())
        return attrs.evolve(unit, formula=unit.formula.with_digits_for(values), share=share)

    return [with_statistics(unit) if unit.activation == "step" else unit for unit in hidden]
