"""Checks an answer in plain NumPy and Python, with no code of metanneal's or of a peer's."""

from itertools import pairwise

import numpy as np

from families import models


def objective_of(family, arguments, answer):
    """None if the answer breaks a constraint, and 0 if the family has no objective."""
    if family in ("cvrp", "vrptw"):
        return _route_length(answer, *arguments)
    if family == "jobshop":
        return _makespan(answer, *arguments)
    plain = _PlainModel(np.asarray(answer))
    getattr(models, family)(plain, *arguments)
    return plain.objective if plain.is_feasible else None


class _PlainModel:
    """Its one variable is the answer, so NumPy itself computes the model's expressions."""

    def __init__(self, answer):
        self.answer, self.objective, self.is_feasible = answer, 0, True

    def choices(self, shape, options, allowed=True):
        mask = np.broadcast_to(allowed, (*np.atleast_1d(shape), options))
        self.require(self.answer >= 0)
        self.require(np.take_along_axis(mask, self.answer[..., None], -1))
        return self.answer

    def bits(self, shape):
        return self.choices(shape, 2)

    def subset(self, size, count):
        self.require(len(set(self.answer)) == count)
        return self.choices(count, size)

    def permutation(self, size):
        return self.subset(size, size)

    def constant(self, array):
        return array

    def minimize(self, value):
        self.objective = value

    maximize = minimize

    def require(self, condition, name=None):
        self.is_feasible &= bool(np.all(condition))


def _route_length(routes, distance, demand, capacity, vehicles, ready=None, due=None, service=None):
    routes = [list(route) for route in routes if len(route)]
    if len(routes) > vehicles or sorted(np.concatenate(routes)) != list(range(1, len(demand))):
        return None
    length = 0
    for route in routes:
        time = 0
        for here, there in pairwise([0, *route, 0]):
            length += int(distance[here, there])
            if due is not None:
                time = max(time + service[here] + distance[here, there], ready[there])
                if time > due[there]:
                    return None
        if demand[route].sum() > capacity:
            return None
    return length


def _makespan(starts, machine, duration):
    starts = np.reshape(starts, duration.shape)
    ends = starts + duration
    if starts.min() < 0 or (ends[:, :-1] > starts[:, 1:]).any():
        return None
    for each in np.unique(machine):
        spans = sorted(zip(starts[machine == each], ends[machine == each], strict=True))
        if any(earlier[1] > later[0] for earlier, later in pairwise(spans)):
            return None
    return ends.max()
