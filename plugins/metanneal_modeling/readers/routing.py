"""The model that VRPLIB and Solomon files share: equal vehicles from one depot, and the least total distance."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from metanneal import Problem
from metanneal.errors import InputError
from metanneal_modeling.model import Model

MAX_NODES = 20_000
MAX_TIMED_NODES = 4_000
"""With time windows or a limit on a route's length."""


class Rounding(NamedTuple):
    description: str
    function: Callable[[np.ndarray], np.ndarray]
    units: int = 1
    """So many of the model's make one of the file's, which keeps tenths exact."""


NEAREST = Rounding("rounded to whole numbers", lambda distance: (distance + 0.5).astype(np.int64))
UP = Rounding("rounded up", lambda distance: np.ceil(distance).astype(np.int64))
DOWN = Rounding("rounded down", lambda distance: distance.astype(np.int64))
TENTHS = Rounding("cut off after one decimal", lambda distance: (10 * distance).astype(np.int64), 10)
EXACT = Rounding("not rounded", np.asarray)
AS_GIVEN = Rounding("as given", np.asarray)


def routing_problem(source: Any, fields: dict[str, Any], labels: np.ndarray, rounding: Rounding) -> Problem:
    """`fields` is what the vrplib library returns, with the depot first. `labels` has the file's node numbers."""
    _check(source, fields, labels)
    distance, units = _distances(fields, rounding), rounding.units
    m = Model()
    points = fields.get("display_data", fields.get("node_coord"))
    routes = m.lists(range(1, len(labels)), _vehicles(fields), name="routes", points=points)
    length = routes.length(distance, depot=0).sum()
    m.minimize(length if units == 1 else length / units)
    m.require(routes.sum(fields["demand"]) <= fields["capacity"], name="capacity")
    if _is_timed(fields):
        service = np.where(labels == labels[0], 0, fields.get("service_time", 0))
        leg = m.constant(distance + units * service[:, None])
    if "distance" in fields:
        _, total = routes.scan(lambda so_far, a, b: so_far + leg[a, b], start=0, depot=0)
        m.require(total <= units * fields["distance"], name="route length")
    if "time_window" in fields:
        ready, due = units * fields["time_window"].T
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


def _is_timed(fields: dict[str, Any]) -> bool:
    return "time_window" in fields or "distance" in fields


def _check(source: Any, fields: dict[str, Any], labels: np.ndarray) -> None:
    def refuse(message: str) -> None:
        raise InputError(f"{source}: {message}")

    demand, capacity = fields["demand"], fields["capacity"]
    if _is_timed(fields) and len(labels) > MAX_TIMED_NODES:
        refuse(f"with time windows or DISTANCE the limit is {MAX_TIMED_NODES:,} nodes. Split the problem.")
    if demand[0]:
        refuse(
            f"the depot, node {labels[0]}, has a demand of {demand[0]:g}. Make it 0, or correct the depot."
        )
    for node in np.flatnonzero(demand > capacity):
        refuse(
            f"node {labels[node]} needs {demand[node]:g}, but a vehicle holds {capacity:g}. Split that visit."
        )
    if demand.sum() > capacity * fields.get("vehicles", len(labels)) * (1 + 1e-9):
        refuse(
            f"{fields['vehicles']} vehicles of {capacity:g} cannot carry {demand.sum():g}. Allow more vehicles."
        )
    if "time_window" in fields:
        for node in np.flatnonzero(np.greater(*fields["time_window"].T)):
            refuse(
                f"the time window of node {labels[node]} ends before it begins. Give the earliest time first."
            )


def _vehicles(fields: dict[str, Any]) -> int:
    """Where capacity is the only rule, twice as many as the demand fills stand for an unlimited fleet."""
    customers = len(fields["demand"]) - 1
    enough = customers if _is_timed(fields) else int(2 * fields["demand"].sum() / fields["capacity"]) + 3
    return int(min(fields.get("vehicles", enough), customers))


def _distances(fields: dict[str, Any], rounding: Rounding) -> np.ndarray:
    if "edge_weight" in fields:
        return np.asarray(fields["edge_weight"])
    points = fields["node_coord"].astype(float)
    distance = np.empty((len(points),) * 2, rounding.function(points[0]).dtype)
    for row, point in zip(distance, points, strict=True):  # By rows, so that only one matrix is held.
        row[:] = rounding.function(np.sqrt(((points - point) ** 2).sum(axis=1)))
    return distance
