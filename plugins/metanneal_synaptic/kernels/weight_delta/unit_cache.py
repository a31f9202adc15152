"""Caches each row's loss as a function of one unit's value, for a unit in the last hidden layer.

While only that unit's incoming weights change, the loss depends on nothing else. The function is computed once,
when the unit is selected. The outputs are then neither read nor written until `flush`.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from metanneal.parts import compiled, simd, unsigned
from metanneal_synaptic.kernels.activations import TANH, tanh
from metanneal_synaptic.kernels.losses import HINGE, SIXTH, SQUARE, THIRD, Loss, at_least
from metanneal_synaptic.kernels.weight_delta.network_cache import NetworkCache

_NO_UNIT = -1
_CURRENT, _TRIAL = range(2)
_DEGREE = 6


class UnitCache(NamedTuple):
    cache: NetworkCache
    loss: Loss
    min_residual: float
    """Residuals are clipped to this from below: 0 for the hinge loss, otherwise minus infinity."""
    is_polynomial: int
    """Whether the outputs' losses add up to one polynomial in the change of the unit's value.

    If so, the lines of `terms` are its coefficients, and a delta takes the same time for any number of outputs.
    Otherwise each output's residual is linear in the unit's value, and takes two lines of `terms`.
    """
    terms: np.ndarray
    row_losses: np.ndarray
    """Each row's loss, up to a constant: in the current state, and after the last proposal."""
    sqrt_row_weights: np.ndarray
    output_weights: np.ndarray
    """The weights from the selected unit to the outputs."""
    unit: np.ndarray
    """One element: the selected unit, or `_NO_UNIT`."""

    def discard(self) -> None:
        """Deselect the unit without updating the network cache."""
        self.unit[0] = _NO_UNIT

    def select_unit(self, unit: int) -> None:
        if self.unit[0] != unit:
            self.flush()
            self.prepare(unit)

    @compiled
    def prepare(self, unit: int) -> None:
        cache = self.cache
        self.unit[0] = unit
        self.output_weights[:] = 0
        for synapse in cache.synapses_from(unit):
            output = cache.wiring.targets[synapse] - self.loss.first_output
            self.output_weights[unsigned(output)] = cache.weights[synapse]
        for at in range(0, self.row_losses.shape[1], simd.WIDTH):
            if self.is_polynomial:
                self.expand_polynomial(at)
            else:
                self.linearise_residuals(unit, at)

    def expand_polynomial(self, at: int) -> None:
        """Compute one block's coefficients by the binomial theorem, leaving out the constant term."""
        loss = self.loss
        first = second = third = fourth = fifth = sixth = simd.filled(0.0)
        for output in range(len(self.output_weights)):
            target, result = (
                simd.load(loss.targets, output, at),
                simd.load(self.cache.values, loss.first_output + output, at),
            )
            if loss.kind == SIXTH:
                residual, slope = target - THIRD * result, self.output_weights[output] * np.float32(-THIRD)
                square, squared_slope = residual * residual, slope * slope
                first = first + square * square * residual * slope
                second = second + square * square * squared_slope
                third = third + square * residual * (squared_slope * slope)
                fourth = fourth + square * (squared_slope * squared_slope)
                fifth = fifth + residual * (squared_slope * squared_slope * slope)
                sixth = sixth + squared_slope * squared_slope * squared_slope
            else:
                first = first + (result - target) * self.output_weights[output]
                second = second + self.output_weights[output] * self.output_weights[output]
        weights = simd.load(loss.row_weights, 0, at)
        simd.store(self.terms, 0, at, first * weights * (6 if loss.kind == SIXTH else 2))
        simd.store(self.terms, 1, at, second * weights * (15 if loss.kind == SIXTH else 1))
        simd.store(self.terms, 2, at, third * weights * 20)
        simd.store(self.terms, 3, at, fourth * weights * 15)
        simd.store(self.terms, 4, at, fifth * weights * 6)
        simd.store(self.terms, 5, at, sixth * weights)
        simd.store(self.row_losses, _CURRENT, at, simd.filled(0.0))

    def linearise_residuals(self, unit: int, at: int) -> None:
        """Write each output's weighted residual on one block as `intercept - slope * value`."""
        loss, values = self.loss, self.cache.values
        sqrt_weight, value = simd.load(self.sqrt_row_weights, 0, at), simd.load(values, unit, at)
        for output in range(len(self.output_weights)):
            target, slope = simd.load(loss.targets, output, at), self.output_weights[output]
            without_unit = simd.load(values, loss.first_output + output, at) - slope * value
            factor = target * sqrt_weight if loss.kind == HINGE else sqrt_weight
            simd.store(self.terms, 2 * output, at, factor * (target - without_unit))
            simd.store(self.terms, 2 * output + 1, at, factor * slope)
        simd.store(self.row_losses, _CURRENT, at, _any_loss(self, unit, at, value))

    def loss_delta(self, source: int, unit: int, step: simd.Vector) -> float:
        """The change in the loss if the weight from `source` to `unit` increases by `step`."""
        # Each pair of functions is compiled into its own loop, so the most common cases have no branch.
        if self.cache.wiring.hidden_kind == TANH:
            if self.is_polynomial:
                return self.sum_delta(source, unit, step, _tanh_unit, _polynomial_loss)
            if len(self.output_weights) == 1:
                return self.sum_delta(source, unit, step, _tanh_unit, _single_output_loss)
        return self.sum_delta(source, unit, step, _any_unit, _any_loss)

    def sum_delta(self, source: int, unit: int, step: simd.Vector, fire: Any, loss_at: Any) -> float:
        cache, delta = self.cache, simd.filled(0.0)
        for at in cache.blocks(source):
            moved = simd.load(cache.sums, unit, at) + step * simd.load(cache.values, source, at)
            loss = loss_at(self, unit, at, fire(cache, unit, moved))
            simd.store(self.row_losses, _TRIAL, at, loss)
            delta = delta + (loss - simd.load(self.row_losses, _CURRENT, at))
        return simd.total(delta)

    def commit(self, source: int, unit: int, step: simd.Vector) -> None:
        sums, values = self.cache.sums, self.cache.values
        for at in self.cache.blocks(source):
            simd.store(sums, unit, at, simd.load(sums, unit, at) + step * simd.load(values, source, at))
            simd.store(self.row_losses, _CURRENT, at, simd.load(self.row_losses, _TRIAL, at))

    def flush(self) -> None:
        """Update the network cache, and deselect the unit."""
        if self.unit[0] != _NO_UNIT:
            self.write_back(int(self.unit[0]))
            self.discard()

    @compiled
    def write_back(self, unit: int) -> None:
        """Update the values of the unit and of the outputs in the network cache."""
        cache, values = self.cache, self.cache.values
        for at in range(0, values.shape[1], simd.WIDTH):
            fired = _any_unit(cache, unit, simd.load(cache.sums, unit, at))
            change = fired - simd.load(values, unit, at)
            simd.store(values, unit, at, fired)
            for output in range(len(self.output_weights)):
                node = self.loss.first_output + output
                simd.store(
                    values, node, at, simd.load(values, node, at) + self.output_weights[output] * change
                )


def _tanh_unit(cache: NetworkCache, unit: int, sums: simd.Vector) -> simd.Vector:
    return tanh(sums)


def _any_unit(cache: NetworkCache, unit: int, sums: simd.Vector) -> simd.Vector:
    return cache.wiring.fire(unit, sums, cache.weights)


def _polynomial_loss(unit_cache: UnitCache, unit: int, at: int, value: simd.Vector) -> simd.Vector:
    change, loss = (
        value - simd.load(unit_cache.cache.values, unit, at),
        simd.load(unit_cache.terms, _DEGREE - 1, at),
    )
    for term in range(_DEGREE - 2, -1, -1):
        loss = loss * change + simd.load(unit_cache.terms, term, at)
    return loss * change


def _squared_residual(unit_cache: UnitCache, output: int, at: int, value: simd.Vector) -> simd.Vector:
    residual = (
        simd.load(unit_cache.terms, 2 * output, at) - simd.load(unit_cache.terms, 2 * output + 1, at) * value
    )
    residual = at_least(unit_cache.min_residual, residual)
    return residual * residual


def _single_output_loss(unit_cache: UnitCache, unit: int, at: int, value: simd.Vector) -> simd.Vector:
    return _squared_residual(unit_cache, 0, at, value)


def _any_loss(unit_cache: UnitCache, unit: int, at: int, value: simd.Vector) -> simd.Vector:
    if unit_cache.is_polynomial:
        return _polynomial_loss(unit_cache, unit, at, value)
    loss = _squared_residual(unit_cache, 0, at, value)
    for output in range(1, len(unit_cache.output_weights)):
        loss = loss + _squared_residual(unit_cache, output, at, value)
    return loss


def new_unit_cache(cache: NetworkCache, loss: Loss) -> UnitCache:
    outputs, length = loss.targets.shape
    is_polynomial = loss.kind == SIXTH or (loss.kind == SQUARE and outputs > 1)
    sqrt_row_weights = simd.aligned_zeros(1, length)
    np.sqrt(loss.row_weights, out=sqrt_row_weights)
    return UnitCache(
        cache=cache,
        loss=loss,
        min_residual=0.0 if loss.kind == HINGE else -math.inf,
        is_polynomial=int(is_polynomial),
        terms=simd.aligned_zeros(_DEGREE if is_polynomial else 2 * outputs, length),
        row_losses=simd.aligned_zeros(2, length),
        sqrt_row_weights=sqrt_row_weights,
        output_weights=np.zeros(outputs, np.float32),
        unit=np.array([_NO_UNIT]),
    )
