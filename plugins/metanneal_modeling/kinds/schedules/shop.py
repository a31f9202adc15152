"""The constant data of a schedule, and the decoders that are made from it."""

import functools
import math

import attrs
import numpy as np

from metanneal_modeling.expressions.tables import read_only, with_read_only_arrays
from metanneal_modeling.kinds.schedules.calendars import Calendars
from metanneal_modeling.kinds.schedules.decoder import END_EVENT, Choices, Decoder
from metanneal_modeling.kinds.schedules.lags import arcs_of
from metanneal_modeling.kinds.schedules.precedences import Precedences
from metanneal_modeling.kinds.schedules.resources import Capacities, new_profile, packing_for
from metanneal_modeling.kinds.schedules.setups import Setups
from metanneal_modeling.kinds.schedules.timetables import Timetables

_LARGEST_COPIED_SETUPS = 4_000_000


@attrs.frozen(eq=False, kw_only=True)
class Shop:
    precedences: Precedences
    lags: np.ndarray
    max_lags: np.ndarray
    release: np.ndarray
    machine_count: int
    has_machines: bool
    setups: Setups
    calendars: Calendars
    pausable: np.ndarray
    capacities: Capacities
    needs_are_whole: bool
    needs_vary: bool
    is_sure: np.ndarray
    """Whether each task is always present."""

    @property
    def size(self) -> int:
        return len(self.release)

    @property
    def has_resources(self) -> bool:
        return self.capacities.levels.size > 0

    @property
    def has_max_lags(self) -> bool:
        return bool(np.isfinite(self.max_lags).any())

    @property
    def has_only_machines(self) -> bool:
        """Whether nothing but releases, precedences and turns on machines delay a task."""
        delays = self.has_resources, self.has_max_lags, self.lags.any(), self.calendars.closed_count
        return self.has_machines and not any(delays)

    @property
    def is_plain(self) -> bool:
        """Whether it is a job shop, flexible or not, for which a simpler kernel does."""
        tables, families = self.setups
        is_by_task = len(tables) == 1 and np.array_equal(families, np.arange(self.size))
        return self.has_only_machines and is_by_task and bool(self.is_sure.all())

    def mirrored(self) -> "Shop":
        """Roughly the same with time running backwards. What is tied to the clock is left out."""
        pairs, predecessors, successors = self.precedences
        count, levels = self.machine_count, self.capacities.levels
        return attrs.evolve(
            self,
            precedences=Precedences(pairs[:, ::-1], successors, predecessors),
            lags=np.maximum(self.lags, 0),
            max_lags=np.full(len(pairs), math.inf),
            release=np.zeros(self.size),
            setups=self.setups._replace(tables=self.setups.tables.transpose(0, 2, 1)),
            calendars=Calendars(np.arange(count + 1), np.full((count, 2), math.inf)),
            pausable=np.zeros(self.size, bool),
            capacities=Capacities(np.zeros(1), levels.max(axis=0, keepdims=True)),
        )

    def decoder(
        self,
        choices: Choices,
        tables: Timetables,
        horizon: float = 2.0**53,
        longest_wait: float = math.inf,
        *,
        has_pins: bool = False,
    ) -> Decoder:
        size, closed, (setups, families) = self.size, self.calendars.closed_count, self.setups
        packing, words = packing_for(self.capacities, self.needs_are_whole)
        times, words, guards = map(read_only, (self.capacities.times, words, packing.guards))
        profile = new_profile(times, words, guards, size, closed * bool(self.pausable.any()))
        # As reals, they need no decoder compiled for them.
        setups = np.ascontiguousarray(setups, float if setups.size <= _LARGEST_COPIED_SETUPS else None)
        zeros = functools.partial(np.zeros, dtype=np.int64)
        return Decoder(
            choices=choices,
            release=read_only(self.release),
            pausable=read_only(self.pausable),
            arcs=with_read_only_arrays(arcs_of(self.precedences.pairs, self.lags, self.max_lags, size)),
            calendars=with_read_only_arrays(self.calendars),
            setups=with_read_only_arrays(Setups(setups, families)),
            packing=with_read_only_arrays(packing),
            profile=profile,
            horizon=float(horizon),
            longest_wait=float(longest_wait),
            has_machines=self.has_machines,
            has_calendars=closed > 0,
            has_resources=self.has_resources,
            has_max_lags=self.has_max_lags,
            has_pins=has_pins,
            needs_vary=self.needs_vary,
            # It takes time, and with set-ups the best schedule may leave a gap empty that a task would fit into.
            fills_gaps=bool(self.has_resources or self.has_max_lags or (self.lags < 0).any())
            and not setups.size,
            is_packed=np.zeros(1, bool),
            tables=tables,
            misfits=np.zeros(size),
            floors=np.zeros(size),
            next_on_machine=np.full(size + 1 + self.machine_count, size),
            last_on_machine=zeros(self.machine_count),
            placings=zeros((size + 1, END_EVENT + 1)),
            ending_at=zeros(len(profile.times)),
        )
