"""Builds the candidate units: for each dipole, one of each type through the nearest cross points."""

from typing import NamedTuple

import attrs
import numpy as np

from metanneal.learning import TrainingSet
from metanneal.parts import whole
from metanneal_constructive.pool.dipoles import find_dipoles, solve_weights
from metanneal_constructive.state import layout
from metanneal_constructive.state.layout import TYPES, checked_types


class Candidates(NamedTuple):
    units: np.ndarray
    """One row for each candidate, laid out as in a state."""
    ends: np.ndarray
    """(dipoles, 2, columns): the two training rows of each dipole, after a constant 1."""
    groups: np.ndarray
    """For each candidate, the indices of its dipoles, padded with -1."""
    classes: np.ndarray
    """For each candidate the class on its negative side, and the one on its positive side."""


@attrs.frozen
class Pool:
    """Candidate HP, FE and SE units whose boundaries cross neighbouring dipoles at their midpoints."""

    types: tuple[str, ...] = attrs.field(default=TYPES, converter=checked_types)
    max_dipoles: int = attrs.field(default=500, validator=whole(1, 2000))

    def candidates(self, data: TrainingSet) -> Candidates:
        dipoles = find_dipoles(data, self.max_dipoles)
        ends, classes = np.insert(data.inputs[dipoles], 0, 1.0, axis=2), data.targets[dipoles]
        middles, spans = ends.mean(axis=1), np.abs(ends[:, 1] - ends[:, 0])
        count, inputs = len(self.types), data.inputs.shape[1]
        rows = np.zeros((len(dipoles) * count, layout.unit_width(inputs)))
        groups = np.full((len(rows), layout.term_capacity(rows[0])), -1)
        widest = {name: layout.max_inputs(number, inputs) for number, name in enumerate(TYPES, 1)}
        every_square = np.ones(inputs + 1, bool)
        for dipole, middle in enumerate(middles):
            (same_classes,) = np.nonzero((classes == classes[dipole]).all(axis=1))
            distances = np.where(
                same_classes == dipole, -1, ((middles[same_classes] - middle) ** 2).sum(axis=1)
            )
            nearest = same_classes[np.argsort(distances, kind="stable")]
            by_span = 1 + np.argsort(-spans[nearest[: groups.shape[1]], 1:].sum(axis=0), kind="stable")
            for place, name in enumerate(self.types, dipole * count):
                unit, unit_type = rows[place], TYPES.index(name) + 1
                chosen = np.sort(np.append(0, by_span[: widest[name]]))
                layout.set_terms(unit, unit_type, chosen, every_square)
                group = nearest[: int(unit[layout.SIZE]) - 1]
                groups[place, : len(group)] = group
                unit[layout.CANDIDATE], unit[layout.VOTE] = place + 1, layout.INITIAL_VOTE
                layout.positions_of(unit)[: len(group)] = 0.5
                solve_weights(unit, ends, groups[place])
        return Candidates(rows, ends, groups, np.repeat(classes, count, axis=0))
