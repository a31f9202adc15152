"""The model that VRPLIB and Solomon files share: equal vehicles from one depot, and the least total distance."""

import functools
from typing import Any

import attrs
import numpy as np

from metanneal import Problem
from metanneal.errors import InputError
from metanneal_modeling.model import Model
from metanneal_modeling.readers.distances import AS_GIVEN, Rounding

MAX_NODES = 20_000
MAX_TIMED_NODES = 4_000
"""With time windows or a limit on a route's length."""


@attrs.frozen(eq=False, kw_only=True)
class Instance:
    """Each table has a row for each node, with the depot first."""

    labels: np.ndarray
    """The file's own numbers."""
    demand: np.ndarray
    capacity: float
    vehicles: int | None
    points: np.ndarray | None
    service: Any
    windows: np.ndarray | None
    longest_shift: float | None = None
    """Distance and service times together."""
    longest_route: float | None = None

    @property
    def is_timed(self) -> bool:
        return self.windows is not None or self.longest_shift is not None

    def check(self, source: Any) -> None:
        def refuse(message: str) -> None:
            raise InputError(f"{source}: {message}")

        labels, demand, capacity = self.labels, self.demand, self.capacity
        if self.is_timed and len(labels) > MAX_TIMED_NODES:
            refuse(
                f"with time windows or DISTANCE the limit is {MAX_TIMED_NODES:,} nodes. Split the problem."
            )
        if demand[0]:
            refuse(
                f"the depot, node {labels[0]}, has a demand of {demand[0]:g}. Make it 0, or correct the depot."
            )
        for node in np.flatnonzero(demand > capacity):
            refuse(
                f"node {labels[node]} needs {demand[node]:g}, but a vehicle holds {capacity:g}. Split that visit."
            )
        if self.vehicles and demand.sum() > capacity * self.vehicles * (1 + 1e-9):
            refuse(
                f"{self.vehicles} vehicles of {capacity:g} cannot carry {demand.sum():g}. Allow more vehicles."
            )
        if self.windows is not None:
            for node in np.flatnonzero(np.greater(*self.windows.T)):
                refuse(
                    f"the time window of node {labels[node]} ends before it begins. Give the earliest time first."
                )


def routing_problem(instance: Instance, distance: np.ndarray, rounding: Rounding) -> Problem:
    labels, units = instance.labels, rounding.units
    m = Model()
    count = min(instance.vehicles or _enough_vehicles(instance, distance, rounding), len(labels) - 1)
    routes = m.lists(range(1, len(labels)), count, name="routes", points=instance.points)
    lengths = routes.length(distance, depot=0)
    m.minimize(lengths.sum() if units == 1 else lengths.sum() / units)
    m.require(routes.sum(instance.demand) <= instance.capacity, name="capacity")
    if instance.longest_route is not None:
        m.require(lengths <= units * instance.longest_route, name="route distance")
    if instance.is_timed:
        service = np.where(labels == labels[0], 0, instance.service)
        leg = m.constant(distance + units * service[:, None])
    if instance.longest_shift is not None:
        _, total = routes.scan(lambda so_far, a, b: so_far + leg[a, b], start=0, depot=0)
        m.require(total <= units * instance.longest_shift, name="route length")
    if instance.windows is not None:
        ready, due = units * instance.windows.T
        earliest = m.constant(ready)
        served, back = routes.scan(
            lambda time, a, b: np.maximum(time + leg[a, b], earliest[b]), ready[0], depot=0
        )
        m.require(served[1:] <= due[1:], name="time windows")
        m.require(back <= due[0], name="return to the depot")
    return m.problem(functools.partial(_answer, labels, rounding.description))


def _answer(labels: np.ndarray, distances: str, values: dict[str, Any]) -> dict[str, Any]:
    routes = [labels[route].tolist() for route in values["routes"] if len(route)]
    return {"routes": routes, "depot": int(labels[0]), "distances": distances}


def _enough_vehicles(instance: Instance, distance: np.ndarray, rounding: Rounding) -> int:
    """As many as some optimum needs, where the fleet is unlimited.

    Under twice as many as the demand fills can be more than half full. Two of the others can be joined at no
    cost, unless the way between their ends is shorter through the depot.
    """
    if instance.is_timed or instance.longest_route is not None:
        return len(distance)
    if rounding is AS_GIVEN:
        shortcuts = distance[1:, 1:] > distance[1:, :1] + distance[:1, 1:]
        # Each of n routes that cannot be joined has a shortcut to the other n - 1.
        counts = np.sort(shortcuts.sum(axis=1))[::-1]
        light = max(int((counts >= np.arange(len(counts))).sum()), 3)
    else:
        # In the plane only rounding makes shortcuts. They join up to 3 nodes pairwise, or 5 right beside the depot.
        light = 5 if distance[0, 1:].min() < 2 * rounding.units else 3
    return int(2 * instance.demand.sum() / instance.capacity) + light
