"""The space of hidden layers for one table."""

import functools
import math
from typing import Any

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal.learning import Network, TrainingSet
from metanneal.parts import Space, resolve, whole
from metanneal_constructive.error_counting.bitset import compute_bits
from metanneal_constructive.error_counting.least_squares import Rows, rows_of
from metanneal_constructive.network import network_of
from metanneal_constructive.one_vs_one import choose_pairs, class_centres, pair_indices
from metanneal_constructive.outputs import Output
from metanneal_constructive.pool.candidates import Candidates, Pool
from metanneal_constructive.pool.matching import match_to_pool
from metanneal_constructive.state import layout
from metanneal_constructive.state.changes import Slots, slots_of
from metanneal_constructive.state.layout import EMPTY, PAIR, TYPE
from metanneal_constructive.state.validation import checked_state

MAX_UNITS = 6000
_SLOTS_WITHOUT_POOL = 500
_MAX_MEAN_WEIGHT = 1000


def _pool(given: Any) -> Pool | None:
    return None if given is None else resolve(given, "pools", Pool, prefer="constructive")


def _output(given: Any) -> Output:
    return resolve(given, "outputs", Output, prefer="constructive")


@attrs.frozen(eq=False, slots=False)
class HiddenLayer(Space):
    """A layer of first- and second-order threshold units that classifies a table.

    Args:
        X, y: Raw features and labels.
        pool: The candidate units. With None the layer starts empty, and only `refit` can fill it.
        output: What trains the output layer, in `network`.
        max_units: A hard cap on the number of units; by default there is room for the whole pool.
    """

    X: Any = attrs.field(repr=False)
    y: Any = attrs.field(repr=False)
    pool: Any = attrs.field(default="constructive.pool", converter=_pool)
    output: Any = attrs.field(default="constructive.softmax", converter=_output)
    max_units: int | None = attrs.field(default=None, validator=whole(1, MAX_UNITS, optional=True))
    sample_weight: Any = attrs.field(default=None, repr=False)
    categorical_features: Any = "from_dtype"
    data: TrainingSet = attrs.field(init=False, repr=False)

    def __attrs_post_init__(self) -> None:
        data = TrainingSet.from_table(
            self.X,
            self.y,
            sample_weight=self.sample_weight,
            categorical_features=self.categorical_features,
        )
        object.__setattr__(self, "data", data.counted(_MAX_MEAN_WEIGHT))

    @property
    def n_inputs(self) -> int:
        return self.data.inputs.shape[1]

    @property
    def n_classes(self) -> int:
        return int(self.data.targets.max()) + 1

    @functools.cached_property
    def centres(self) -> np.ndarray:
        return class_centres(self.data)

    @functools.cached_property
    def class_pairs(self) -> np.ndarray:
        return choose_pairs(self.centres)

    @functools.cached_property
    def candidates(self) -> Candidates:
        candidates: Candidates = self.pool.candidates(self.data)
        candidates.units[:, PAIR] = pair_indices(candidates.classes, self.class_pairs)
        return candidates

    @functools.cached_property
    def rows(self) -> Rows:
        return rows_of(self.data)

    @functools.cached_property
    def candidate_bits(self) -> np.ndarray:
        """Each candidate's outputs on the training rows."""
        pool = self.candidates.units if self.pool else ()
        bits = np.zeros((len(pool), self.rows.fixed_bits.shape[1]), np.uint32)
        for unit, words in zip(pool, bits, strict=True):
            compute_bits(unit, self.rows.columns, words)
        return bits

    @property
    def pool_units(self) -> np.ndarray:
        """The candidates, each a row as in a state."""
        if self.pool is None:
            raise InputError("This move needs candidate units. Pass pool='constructive.pool'.")
        return self.candidates.units

    @property
    def pool_outputs(self) -> np.ndarray:
        """Each candidate's output, -1.0 or 1.0, on each distinct training row."""
        words = self.candidate_bits[: len(self.pool_units)].astype("<u4").view(np.uint8)
        return 2.0 * np.unpackbits(words, axis=1, count=len(self.data.targets), bitorder="little") - 1

    @property
    def shape(self) -> tuple[int, int]:
        slots = self.max_units or (len(self.candidates.units) if self.pool else _SLOTS_WITHOUT_POOL)
        return slots, layout.unit_width(self.n_inputs)

    def start(self, rng: np.random.Generator) -> np.ndarray:
        """Return a layer with one random candidate of each type in the pool."""
        state = np.zeros(self.shape)
        if self.pool:
            pool = self.candidates.units
            for slot, unit_type in enumerate(np.unique(pool[:, TYPE])[: len(state)]):
                state[slot] = pool[rng.choice(np.flatnonzero(pool[:, TYPE] == unit_type))]
        return state

    def kernel(self, state: np.ndarray) -> Slots:
        return slots_of(state)

    def validate(self, state: Any) -> np.ndarray:
        layer = self._checked(state)
        match_to_pool(layer, self.candidates if self.pool else None)
        return layer

    def _checked(self, state: Any) -> np.ndarray:
        return checked_state(state, self.shape, self.n_inputs, len(self.class_pairs))

    def default_moves(self) -> list[str]:
        names = ("activate", "deactivate", "swap", "cross_point") if self.pool else ("refit",)
        return [f"constructive.{name}" for name in names]

    def unit_types(self, state: Any) -> tuple[str, ...]:
        """Each unit's type, "hp", "fe" or "se", in the order of the network's hidden layer."""
        return tuple(layout.TYPES[int(each) - 1] for each in self._checked(state)[:, TYPE] if each)

    def network(self, state: Any) -> Network:
        """The network with this hidden layer, and an output layer trained for it."""
        return self.network_by(math.inf, state)

    def network_by(self, deadline: float, state: Any) -> Network:
        layer = self._checked(state)
        return network_of(layer[layer[:, TYPE] != EMPTY], self.data, self.output, deadline)
