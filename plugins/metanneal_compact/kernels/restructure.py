"""The kernel of the structure moves: edit, spend or free the bytes that the edit leaves, and refit."""

from typing import Any, NamedTuple

import numpy as np

from metanneal.parts import copy_state, not_inlined
from metanneal_compact.kernels import layout
from metanneal_compact.kernels.edits import (
    INPUT,
    PRODUCT,
    THRESHOLD,
    UNIT,
    Editor,
    drop_term,
    make_linear,
    remove_term,
    remove_unit,
)
from metanneal_compact.kernels.layout import HEADER, HIDDEN_BITS, MAX_BITS, MIN_BITS, OUTPUT_BITS
from metanneal_compact.kernels.refit import Refit
from metanneal_compact.kernels.size import Sizes

ACTIVATE, DEACTIVATE, SWAP, BITS = range(4)
_ITERATIONS, _ROUNDING, _RATE = 40, 80, 0.04
REFIT_ITERATIONS = _ITERATIONS + _ROUNDING
_NEARLY_FULL = 0.85
_MAX_ADDITIONS = 12


class Restructure(NamedTuple):
    action: int
    keeps_hidden: int
    editor: Editor
    refit: Refit
    sizes: Sizes
    trial: np.ndarray

    @not_inlined
    def propose(self, state: np.ndarray, now: Any, rng: Any) -> np.ndarray:
        self.begin(state)
        before, part = self.sizes.bits(state), self.draw_part(rng)
        if self.action == BITS:
            self.change_bits(rng)
        elif self.action != ACTIVATE:
            self.remove(part, rng)
        has_added = (self.action == ACTIVATE or self.action == SWAP) and self.add(part, rng)
        self.shrink(has_added and part != UNIT, has_added and part == UNIT, rng)
        if self.action != DEACTIVATE or rng.uniform() < 0.5:
            self.grow(self.sizes.max_bits if before > _NEARLY_FULL * self.sizes.max_bits else before, rng)
        return self.finish(rng)

    def begin(self, state: np.ndarray) -> np.ndarray:
        """Return a copy of the state, to edit."""
        copy_state(state, self.trial)
        return self.trial

    def add_unit(self, rng: Any) -> bool:
        """Add a hidden unit to the copy. Return whether there was room."""
        return self.editor.add_unit(self.trial, rng)

    def add_term(self, is_product: bool, rng: Any) -> bool:
        """Add an input, or a product of two that are in use. Return whether one was found."""
        return self.editor.add_term(self.trial, PRODUCT if is_product else INPUT, rng)

    def finish(self, rng: Any) -> np.ndarray:
        """Remove weak parts until the copy fits, refit it, and return it."""
        self.shrink(False, False, rng)
        block = rng.below(len(self.refit.gradient.loss.weights))
        self.refit.run(self.trial, _ITERATIONS, _RATE, _ROUNDING, block, self.keeps_hidden)
        return self.trial

    def declines(self, trial: np.ndarray) -> bool:
        return self.sizes.bits(trial) > self.sizes.max_bits

    def draw_part(self, rng: Any) -> int:
        draw = rng.uniform()
        return UNIT if draw < 0.35 else INPUT if draw < 0.72 else PRODUCT if draw < 0.88 else THRESHOLD

    def change_bits(self, rng: Any) -> None:
        trial = self.trial
        field = HIDDEN_BITS if layout.unit_count(trial) and rng.uniform() < 0.6 else OUTPUT_BITS
        bits = trial[HEADER, field]
        trial[HEADER, field] += 1 if bits == MIN_BITS or (bits < MAX_BITS and rng.uniform() < 0.5) else -1

    def add(self, part: int, rng: Any) -> bool:
        return self.add_unit(rng) if part == UNIT else self.editor.add_term(self.trial, part, rng)

    def remove(self, part: int, rng: Any) -> None:
        trial, units = self.trial, layout.unit_count(self.trial)
        if part == UNIT and units:
            if rng.uniform() * units**2 < 1:
                make_linear(trial)
            else:
                remove_unit(trial, self.editor.weakest_unit(trial, units, rng))
            return
        term = self.editor.weakest_term(trial, layout.term_count(trial), rng)
        if term:
            remove_term(trial, term)

    @not_inlined
    def shrink(self, keeps_last_term: bool, keeps_last_unit: bool, rng: Any) -> None:
        """Remove weak terms, or weak units, until the network fits or nothing can go."""
        trial, prefers_units = self.trial, rng.uniform() < (0.15 if keeps_last_unit else 0.4)
        while self.sizes.bits(trial) > self.sizes.max_bits:
            term = self.editor.weakest_term(trial, layout.term_count(trial) - int(keeps_last_term), rng)
            unit = self.editor.weakest_unit(trial, layout.unit_count(trial) - int(keeps_last_unit), rng)
            if unit and (prefers_units or not term):
                remove_unit(trial, unit)
            elif term:
                remove_term(trial, term)
            else:
                return

    def grow(self, max_bits: int, rng: Any) -> None:
        """Add units or terms while they fit in `max_bits`."""
        trial, part = self.trial, self.draw_part(rng)
        for _ in range(_MAX_ADDITIONS):
            has_added = (part != UNIT or layout.unit_count(trial) > 0) and self.add(part, rng)
            if has_added and self.sizes.bits(trial) <= max_bits:
                continue
            if has_added and part == UNIT:
                remove_unit(trial, layout.unit_count(trial))
            elif has_added:
                drop_term(trial, layout.term_count(trial))
            if part == INPUT:
                return
            part = INPUT
