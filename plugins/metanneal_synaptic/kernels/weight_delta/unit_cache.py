"""While one hidden unit's weights are tried, each row's loss is a function of that unit's value alone.

A visit works that function out once. The outputs are then neither read nor written until it ends.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from metanneal.parts import compiled, unsigned
from metanneal_synaptic.kernels.activations import TANH, tanh
from metanneal_synaptic.kernels.losses import HINGE, SIXTH, SQUARE, THIRD, Loss, at_least
from metanneal_synaptic.kernels.weight_delta.network_cache import Cache
from metanneal_synaptic.lanes import WIDTH, Lanes, aligned_zeros, filled, load, store, total

_NOBODY = -1
_CURRENT, _TRIAL = range(2)
_TERMS = 6


class Visit(NamedTuple):
    cache: Cache
    loss: Loss
    floor: float
    """A gap counts as no less than this."""
    is_polynomial: int
    """Whether the outputs' losses add up to one polynomial in the change of the unit's value.

    Its coefficients are then the lines of `terms`, so a trial costs the same for any number of outputs.
    Otherwise each output's gap is a straight line in the value, which takes two lines of `terms`.
    """
    terms: np.ndarray
    by_row: np.ndarray
    """Each row's loss, up to a constant; and the same were the last change made."""
    root_weights: np.ndarray
    fan_out: np.ndarray
    unit: np.ndarray

    def forget(self) -> None:
        self.unit[0] = _NOBODY

    def turn_to(self, unit: int) -> None:
        if self.unit[0] != unit:
            self.end()
            self.begin(unit)

    @compiled
    def begin(self, unit: int) -> None:
        cache = self.cache
        self.unit[0] = unit
        self.fan_out[:] = 0
        for synapse in cache.synapses_from(unit):
            output = cache.wiring.targets[synapse] - self.loss.first_output
            self.fan_out[unsigned(output)] = cache.weights[synapse]
        for at in range(0, self.by_row.shape[1], WIDTH):
            if self.is_polynomial:
                self.expand(at)
            else:
                self.draw_lines(unit, at)

    def expand(self, at: int) -> None:
        """The binomial theorem, without the constant term."""
        loss = self.loss
        first = second = third = fourth = fifth = sixth = filled(0.0)
        for output in range(len(self.fan_out)):
            goal, result = (
                load(loss.goals, output, at),
                load(self.cache.values, loss.first_output + output, at),
            )
            if loss.shape == SIXTH:
                gap, rate = goal - THIRD * result, self.fan_out[output] * np.float32(-THIRD)
                square, squared_rate = gap * gap, rate * rate
                first = first + square * square * gap * rate
                second = second + square * square * squared_rate
                third = third + square * gap * (squared_rate * rate)
                fourth = fourth + square * (squared_rate * squared_rate)
                fifth = fifth + gap * (squared_rate * squared_rate * rate)
                sixth = sixth + squared_rate * squared_rate * squared_rate
            else:
                first = first + (result - goal) * self.fan_out[output]
                second = second + self.fan_out[output] * self.fan_out[output]
        weights = load(loss.row_weights, 0, at)
        store(self.terms, 0, at, first * weights * (6 if loss.shape == SIXTH else 2))
        store(self.terms, 1, at, second * weights * (15 if loss.shape == SIXTH else 1))
        store(self.terms, 2, at, third * weights * 20)
        store(self.terms, 3, at, fourth * weights * 15)
        store(self.terms, 4, at, fifth * weights * 6)
        store(self.terms, 5, at, sixth * weights)
        store(self.by_row, _CURRENT, at, filled(0.0))

    def draw_lines(self, unit: int, at: int) -> None:
        loss, values = self.loss, self.cache.values
        root, value = load(self.root_weights, 0, at), load(values, unit, at)
        for output in range(len(self.fan_out)):
            goal, rate = load(loss.goals, output, at), self.fan_out[output]
            without = load(values, loss.first_output + output, at) - rate * value
            sign = goal * root if loss.shape == HINGE else root
            store(self.terms, 2 * output, at, sign * (goal - without))
            store(self.terms, 2 * output + 1, at, sign * rate)
        store(self.by_row, _CURRENT, at, _any_loss(self, unit, at, value))

    def rise(self, source: int, unit: int, step: Lanes) -> float:
        """Of the loss, were the weight from `source` to grow by `step`."""
        # Each pair of functions gets a loop of its own, so the commonest cases run without a branch.
        if self.cache.wiring.hidden_kind == TANH:
            if self.is_polynomial:
                return self.pass_over_rows(source, unit, step, _tanh_unit, _polynomial)
            if len(self.fan_out) == 1:
                return self.pass_over_rows(source, unit, step, _tanh_unit, _one_gap)
        return self.pass_over_rows(source, unit, step, _any_unit, _any_loss)

    def pass_over_rows(self, source: int, unit: int, step: Lanes, fire: Any, loss_at: Any) -> float:
        cache, rise = self.cache, filled(0.0)
        for at in cache.blocks(source):
            moved = load(cache.sums, unit, at) + step * load(cache.values, source, at)
            loss = loss_at(self, unit, at, fire(cache, unit, moved))
            store(self.by_row, _TRIAL, at, loss)
            rise = rise + (loss - load(self.by_row, _CURRENT, at))
        return total(rise)

    def commit(self, source: int, unit: int, step: Lanes) -> None:
        sums, values = self.cache.sums, self.cache.values
        for at in self.cache.blocks(source):
            store(sums, unit, at, load(sums, unit, at) + step * load(values, source, at))
            store(self.by_row, _CURRENT, at, load(self.by_row, _TRIAL, at))

    def end(self) -> None:
        if self.unit[0] != _NOBODY:
            self.pass_on(int(self.unit[0]))
            self.forget()

    @compiled
    def pass_on(self, unit: int) -> None:
        """Bring the unit's value and the outputs up to date."""
        cache, values = self.cache, self.cache.values
        for at in range(0, values.shape[1], WIDTH):
            fired = _any_unit(cache, unit, load(cache.sums, unit, at))
            change = fired - load(values, unit, at)
            store(values, unit, at, fired)
            for output in range(len(self.fan_out)):
                node = self.loss.first_output + output
                store(values, node, at, load(values, node, at) + self.fan_out[output] * change)


def _tanh_unit(cache: Cache, unit: int, sums: Lanes) -> Lanes:
    return tanh(sums)


def _any_unit(cache: Cache, unit: int, sums: Lanes) -> Lanes:
    return cache.wiring.fire(unit, sums, cache.weights)


def _polynomial(visit: Visit, unit: int, at: int, value: Lanes) -> Lanes:
    change, loss = value - load(visit.cache.values, unit, at), load(visit.terms, _TERMS - 1, at)
    for term in range(_TERMS - 2, -1, -1):
        loss = loss * change + load(visit.terms, term, at)
    return loss * change


def _squared_gap(visit: Visit, output: int, at: int, value: Lanes) -> Lanes:
    gap = load(visit.terms, 2 * output, at) - load(visit.terms, 2 * output + 1, at) * value
    gap = at_least(visit.floor, gap)
    return gap * gap


def _one_gap(visit: Visit, unit: int, at: int, value: Lanes) -> Lanes:
    return _squared_gap(visit, 0, at, value)


def _any_loss(visit: Visit, unit: int, at: int, value: Lanes) -> Lanes:
    if visit.is_polynomial:
        return _polynomial(visit, unit, at, value)
    loss = _squared_gap(visit, 0, at, value)
    for output in range(1, len(visit.fan_out)):
        loss = loss + _squared_gap(visit, output, at, value)
    return loss


def new_visit(cache: Cache, loss: Loss) -> Visit:
    outputs, length = loss.goals.shape
    is_polynomial = loss.shape == SIXTH or (loss.shape == SQUARE and outputs > 1)
    root_weights = aligned_zeros(1, length)
    np.sqrt(loss.row_weights, out=root_weights)
    return Visit(
        cache=cache,
        loss=loss,
        floor=0.0 if loss.shape == HINGE else -math.inf,
        is_polynomial=int(is_polynomial),
        terms=aligned_zeros(_TERMS if is_polynomial else 2 * outputs, length),
        by_row=aligned_zeros(2, length),
        root_weights=root_weights,
        fan_out=np.zeros(outputs, np.float32),
        unit=np.array([_NOBODY]),
    )
