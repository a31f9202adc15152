"""The model that files of vehicle routing share."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from metanneal import Problem
from metanneal.errors import InputError
from metanneal_modeling.kinds.lists.lists import Lists
from metanneal_modeling.model import Model
from metanneal_modeling.readers.distances import AS_GIVEN, Rounding

MAX_NODES = 20_000
_LEAST_PRICE_OF_A_VEHICLE = 1e6


@attrs.frozen(eq=False, kw_only=True)
class Fleet:
    """Each field is one value for all vehicles, or has one for each. Places are rows of the instance's tables."""

    size: int | None
    capacity: Any
    depot: Any = 0
    fixed_cost: Any = 0
    rate: Any = 1
    longest_shift: Any = None
    """With service and waiting."""
    longest_route: Any = None
    reloads: Sequence[int] = ()
    may_serve: np.ndarray | None = None
    """Nodes by vehicles."""
    comes_first: bool = False
    """Whether fewer vehicles are better whatever the distance."""

    @property
    def is_uniform(self) -> bool:
        fields = self.capacity, self.depot, self.fixed_cost, self.rate, self.longest_shift, self.longest_route
        return not any(map(np.ndim, fields)) and self.may_serve is None


@attrs.frozen(eq=False, kw_only=True)
class Instance:
    """Each table has a row for each node, with the depots first."""

    labels: np.ndarray
    """The file's own numbers."""
    fleet: Fleet
    demand: np.ndarray
    points: np.ndarray | None
    service: Any
    windows: np.ndarray | None
    depots: int = 1
    release: np.ndarray | None = None
    pickups: np.ndarray | None = None
    pickups_come_last: bool = False
    pairs: np.ndarray | None = None
    """Rows of a pick-up and its delivery, which `pickups` has as a negative amount."""
    prizes: np.ndarray | None = None
    groups: np.ndarray | None = None
    """For each node, the group of which just one is visited, or -1."""
    longest_work: float | None = None
    """Distance and service times together."""

    @property
    def is_optional(self) -> np.ndarray:
        is_optional = np.zeros(len(self.labels), bool) if self.prizes is None else self.prizes > 0
        return is_optional if self.groups is None else is_optional | (self.groups >= 0)

    @property
    def is_timed(self) -> bool:
        return any(each is not None for each in (self.windows, self.release, self.fleet.longest_shift))

    def check(self, source: Any) -> None:
        def refuse(message: str) -> None:
            raise InputError(f"{source}: {message}")

        labels, fleet, most = self.labels, self.fleet, np.max(self.fleet.capacity)
        if self.depots == len(labels):
            refuse("every node is a depot. Add customers, or correct the depots.")
        for loads in [self.demand] if self.pickups is None else [self.demand, self.pickups]:
            for node in np.flatnonzero(loads[: self.depots]):
                refuse(
                    f"the depot, node {labels[node]}, has a demand of {loads[node]:g}. Make it 0, or correct the depot."
                )
            for node in np.flatnonzero((loads > most) & ~self.is_optional):
                refuse(
                    f"node {labels[node]} needs {loads[node]:g}, but a vehicle holds {most:g}. Split that visit."
                )
            total = loads[~self.is_optional].sum()
            if fleet.size and not fleet.reloads and total > np.mean(fleet.capacity) * fleet.size * (1 + 1e-9):
                refuse(
                    f"{fleet.size} vehicles of {np.mean(fleet.capacity):g} cannot carry {total:g}. Allow more vehicles."
                )
        if self.windows is not None:
            for node in np.flatnonzero(np.greater(*self.windows.T)):
                refuse(
                    f"the time window of node {labels[node]} ends before it begins. Give the earliest time first."
                )
        if fleet.may_serve is not None:
            for node in np.flatnonzero(~(fleet.may_serve.any(axis=1) | self.is_optional)[self.depots :]):
                refuse(f"no vehicle may serve node {labels[self.depots + node]}. Allow one to.")


def routing_problem(instance: Instance, distance: np.ndarray, rounding: Rounding) -> Problem:
    fleet, customers, units = instance.fleet, np.arange(instance.depots, len(instance.labels)), rounding.units
    m, count = Model(), fleet.size or _enough_vehicles(instance, distance, rounding)
    routes = m.lists(
        customers,
        min(count, len(customers)) if fleet.is_uniform else count,
        bool(instance.is_optional.any()),
        name="routes",
        points=instance.points,
        reloads=fleet.reloads,
    )
    if instance.pickups_come_last:
        distance, is_pickup = distance.astype(float), np.asarray(instance.pickups) > 0
        distance[: instance.depots, is_pickup] = distance[np.ix_(is_pickup, instance.demand > 0)] = math.inf
    lengths = routes.length(distance, depot=fleet.depot)
    m.minimize(_cost(instance, routes, lengths, distance, units))
    _require_loads(m, instance, routes)
    _require_times(m, instance, routes, lengths, distance, units)
    if fleet.may_serve is not None:
        may_serve = np.pad(fleet.may_serve, ((0, 0), (0, 1)), constant_values=True)
        m.require(m.constant(may_serve)[customers, routes.owner[customers]], name="allowed clients")
    if instance.is_optional.any() and len(required := customers[~instance.is_optional[customers]]):
        m.require(routes.present[required], name="required visits")
    if instance.groups is not None:
        members = np.flatnonzero(instance.groups >= 0)
        m.require(np.bincount(instance.groups[members], routes.present[members]) == 1, name="groups")
    return m.problem(functools.partial(_answer, instance, rounding.description))


def _cost(instance: Instance, routes: Lists, lengths: Any, distance: np.ndarray, units: int) -> Any:
    fleet, fixed_cost = instance.fleet, instance.fleet.fixed_cost
    cost = (lengths if np.all(fleet.rate == 1) else fleet.rate * lengths).sum()
    if fleet.comes_first:  # No plan is longer than a return trip to each customer.
        longest = max((distance[0] + distance[:, 0]).sum() / units + len(distance), _LEAST_PRICE_OF_A_VEHICLE)
        fixed_cost = 10 ** math.ceil(math.log10(longest))
    if np.any(fixed_cost):
        cost += (units * fixed_cost * (routes.sizes > 0)).sum()
    if instance.prizes is not None:
        cost += units * instance.prizes[instance.depots :].sum() - (units * instance.prizes) @ routes.present
    return cost if units == 1 else cost / units


def _require_loads(m: Model, instance: Instance, routes: Lists) -> None:
    capacity = instance.fleet.capacity
    if instance.pickups_come_last and not instance.fleet.reloads:
        for loads in (instance.demand, instance.pickups):
            m.require(routes.sum(loads) <= capacity, name="capacity")
    else:
        m.require(routes.peak(instance.demand, instance.pickups) <= capacity, name="capacity")
    if instance.pairs is not None:
        pickup, delivery = instance.pairs.T
        m.require(routes.owner[pickup] == routes.owner[delivery], name="same vehicle")
        m.require(routes.position[pickup] < routes.position[delivery], name="pick-up first")


def _require_times(
    m: Model, instance: Instance, routes: Lists, lengths: Any, distance: np.ndarray, units: int
) -> None:
    fleet = instance.fleet
    service = units * np.where(np.arange(len(distance)) < instance.depots, 0, instance.service)
    if fleet.longest_route is not None:
        m.require(lengths <= units * fleet.longest_route, name="route distance")
    if instance.longest_work is not None:
        if instance.is_timed:
            work = lengths + routes.sum(service)
        else:  # Insertion knows this form.
            work = routes.times(distance, fleet.depot, service=service).duration
        m.require(work <= units * instance.longest_work, name="route length")
    if instance.is_timed:
        opens, closes = (0, math.inf) if instance.windows is None else units * instance.windows.T
        release = None if instance.release is None else units * instance.release
        clock = routes.times(
            distance, fleet.depot, service=service, earliest=opens, latest=closes, release=release
        )
        if fleet.longest_shift is not None:
            m.require(clock.duration <= units * fleet.longest_shift, name="shift")


def _answer(instance: Instance, distances: str, values: dict[str, Any]) -> dict[str, Any]:
    labels, fleet, routes = instance.labels, instance.fleet, values["routes"]
    used = np.flatnonzero(list(map(len, routes)))
    answer = {"routes": [labels[routes[each]].tolist() for each in used]}
    if not fleet.is_uniform:
        answer["vehicles"] = (used + 1).tolist()
    if instance.prizes is not None:
        answer["unvisited"] = labels[
            np.setdiff1d(range(instance.depots, len(labels)), np.concatenate(routes))
        ].tolist()
    depot = labels[fleet.depot[used] if np.ndim(fleet.depot) else fleet.depot].tolist()
    return {**answer, "depots" if np.ndim(fleet.depot) else "depot": depot, "distances": distances}


def _enough_vehicles(instance: Instance, distance: np.ndarray, rounding: Rounding) -> int:
    """As many as some optimum needs, where the fleet is unlimited.

    Under twice as many as the demand fills can be more than half full. Two of the others can be joined at no
    cost, unless the way between their ends is shorter through the depot.
    """
    limits = instance.longest_work, instance.fleet.longest_route, instance.pickups
    if instance.is_timed or any(each is not None for each in limits):
        return len(distance)
    if rounding is AS_GIVEN:
        shortcuts = distance[1:, 1:] > distance[1:, :1] + distance[:1, 1:]
        # Each of n routes that cannot be joined has a shortcut to the other n - 1.
        counts = np.sort(shortcuts.sum(axis=1))[::-1]
        light = max(int((counts >= np.arange(len(counts))).sum()), 3)
    else:
        # In the plane only rounding makes shortcuts. They join up to 3 nodes pairwise, or 5 right beside the depot.
        light = 5 if distance[0, 1:].min() < 2 * rounding.units else 3
    return int(2 * instance.demand.sum() / instance.fleet.capacity) + light
