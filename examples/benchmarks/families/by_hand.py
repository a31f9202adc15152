"""Each family as a cost written by hand for numba, with a delta for one kind of change.

`evaluate` is what a user would write as a plain jitted cost. Broken constraints cost a fixed `penalty` for each unit.
"""

from typing import Any, NamedTuple

import attrs
import numpy as np
import scipy.sparse

import metanneal as ma
from metanneal.parts import Cost, unsigned

from .instances import Ward


class Qap(NamedTuple):
    flow: np.ndarray
    flow_in: np.ndarray
    distance: np.ndarray
    distance_in: np.ndarray
    running: np.ndarray

    def evaluate(self, place):
        total = 0
        for one in range(len(place)):
            for other in range(len(place)):
                total += self.flow[one, other] * self.distance[unsigned(place[one]), unsigned(place[other])]
        return total

    def delta_swap(self, place, change):
        (r, s), flow, distance = change, self.flow, self.distance
        at_r, at_s = place[r], place[s]
        total = (flow[r, r] - flow[s, s]) * (distance[at_s, at_s] - distance[at_r, at_r])
        total += (flow[r, s] - flow[s, r]) * (distance[at_s, at_r] - distance[at_r, at_s])
        for k in range(len(place)):
            if k != r and k != s:
                at = unsigned(place[k])
                self.running[0] = total  # A store keeps LLVM from using vector gathers, which are slower.
                total += (flow[r, k] - flow[s, k]) * (distance[at_s, at] - distance[at_r, at])
                total += (self.flow_in[r, k] - self.flow_in[s, k]) * (
                    self.distance_in[at_s, at] - self.distance_in[at_r, at]
                )
        return total


class Assignment(NamedTuple):
    cost: np.ndarray
    use: np.ndarray
    capacity: np.ndarray
    excess: np.ndarray
    scratch: np.ndarray
    penalty: int

    def total(self, agent, excess):
        excess[:], total = -self.capacity, 0
        for job in range(len(agent)):
            total += self.cost[agent[job], job]
            excess[agent[job]] += self.use[agent[job], job]
        for each in excess:
            total += self.penalty * max(each, 0)
        return total

    def evaluate(self, agent):
        return self.total(agent, self.scratch)

    def refresh(self, agent):
        return self.total(agent, self.excess)

    def delta_assign(self, agent, change):
        (job, new), old, excess = change, agent[change[0]], self.excess
        broken = max(excess[old] - self.use[old, job], 0) + max(excess[new] + self.use[new, job], 0)
        broken -= max(excess[old], 0) + max(excess[new], 0)
        return self.cost[new, job] - self.cost[old, job] + self.penalty * broken

    def commit_assign(self, agent, change):
        (job, new), old = change, agent[change[0]]
        self.excess[old] -= self.use[old, job]
        self.excess[new] += self.use[new, job]


class Linear(NamedTuple):
    """Knapsack and set cover: minimise `cost @ x` where `matrix @ x <= limit`. The matrix is stored by columns."""

    cost: np.ndarray
    starts: np.ndarray
    rows: np.ndarray
    entries: np.ndarray
    limit: np.ndarray
    excess: np.ndarray
    scratch: np.ndarray
    penalty: int

    def total(self, taken, excess):
        excess[:], total = -self.limit, 0
        for item in range(len(taken)):
            if taken[item]:
                total += self.cost[item]
                for at in range(self.starts[item], self.starts[item + 1]):
                    excess[unsigned(self.rows[at])] += self.entries[at]
        for each in excess:
            total += self.penalty * max(each, 0)
        return total

    def evaluate(self, taken):
        return self.total(taken, self.scratch)

    def refresh(self, taken):
        return self.total(taken, self.excess)

    def delta_flip(self, taken, item):
        sign, broken = 1 - 2 * taken[item], 0
        for at in range(self.starts[item], self.starts[item + 1]):
            excess = self.excess[unsigned(self.rows[unsigned(at)])]
            broken += max(excess + sign * self.entries[unsigned(at)], 0) - max(excess, 0)
        return sign * self.cost[item] + self.penalty * broken

    def commit_flip(self, taken, item):
        for at in range(self.starts[item], self.starts[item + 1]):
            self.excess[self.rows[at]] += (1 - 2 * taken[item]) * self.entries[at]


class Medians(NamedTuple):
    distance: np.ndarray
    nearest: np.ndarray
    second: np.ndarray

    def evaluate(self, medians):
        total = 0
        for client in range(len(self.distance)):
            least = 2**62
            for median in medians:
                least = min(least, self.distance[client, unsigned(median)])
            total += least
        return total

    def rescan(self, medians, client, place, new):
        least = second = 2**62
        for at in range(len(medians)):
            each = self.distance[client, new if at == place else medians[at]]
            least, second = min(least, each), min(second, max(least, each))
        self.nearest[client], self.second[client] = least, second

    def refresh(self, medians):
        for client in range(len(self.distance)):
            self.rescan(medians, client, -1, 0)
        return self.nearest.sum()

    def delta_assign(self, medians, change):
        closed, opened, total = self.distance[medians[change[0]]], self.distance[change[1]], 0
        for client in range(len(closed)):
            nearest = self.nearest[client]
            total += (
                min(opened[client], self.second[client] if closed[client] == nearest else nearest) - nearest
            )
        return total

    def commit_assign(self, medians, change):
        closed, opened = self.distance[medians[change[0]]], self.distance[change[1]]
        for client in range(len(closed)):
            if min(closed[client], opened[client]) <= self.second[client]:
                self.rescan(medians, client, change[0], change[1])


class Clashes(NamedTuple):
    edges: np.ndarray
    starts: np.ndarray
    neighbours: np.ndarray

    def evaluate(self, colour):
        total = 0
        for at in range(len(self.edges)):
            total += colour[unsigned(self.edges[at, 0])] == colour[unsigned(self.edges[at, 1])]
        return total

    def delta_assign(self, colour, change):
        (node, new), old, total = change, colour[change[0]], 0
        for at in range(self.starts[node], self.starts[node + 1]):
            other = colour[unsigned(self.neighbours[unsigned(at)])]
            total += int(other == new) - int(other == old)
        return total


class Roster(NamedTuple):
    ward: Ward
    broken: np.ndarray
    on_shift: np.ndarray
    scratch: np.ndarray
    counts: np.ndarray
    pending: np.ndarray
    penalty: int

    def rules_broken(self, state, person):
        ward, days, counts = self.ward, len(self.on_shift), self.counts
        shifts, counts[:] = state[person * days : (person + 1) * days], 0
        broken = minutes = weekends = stretch = 0
        for day in range(days):
            shift = shifts[day]
            counts[shift] += 1
            minutes += ward.minutes[shift]
            broken += shift > 0 and ward.on_leave[person, day]
            weekends += day % 7 == 6 and (shift > 0 or shifts[day - 1] > 0)
            if day:
                broken += ward.cannot_follow[shifts[day - 1], shift]
                if (shift > 0) != (shifts[day - 1] > 0):
                    shortest = ward.shortest_rest[person] if shift else ward.shortest_work[person]
                    broken += stretch < min(shortest, day)
                    stretch = 0
            stretch += 1
            broken += shift > 0 and stretch > ward.longest_work[person]
        for shift in range(1, len(counts)):
            broken += max(counts[shift] - ward.most_of_shift[person, shift], 0)
        hours = max(minutes - ward.most_minutes[person], ward.least_minutes[person] - minutes, 0) / 480
        return broken + max(weekends - ward.most_weekends[person], 0) + hours

    def cover(self, day, shift, present):
        missing = self.ward.needed[day, shift] - present
        return max(missing * self.ward.under_price[day, shift], -missing * self.ward.over_price[day, shift])

    def total(self, state, on_shift):
        on_shift[:], total, days = 0, 0.0, len(on_shift)
        for person in range(len(self.broken)):
            total += self.penalty * self.rules_broken(state, person)
            for day in range(days):
                on_shift[day, state[person * days + day]] += 1
                total += self.ward.dislike[person, day, state[person * days + day]]
        for day in range(days):
            for shift in range(on_shift.shape[1]):
                total += self.cover(day, shift, on_shift[day, shift])
        return total

    def evaluate(self, state):
        return self.total(state, self.scratch)

    def refresh(self, state):
        for person in range(len(self.broken)):
            self.broken[person] = self.rules_broken(state, person)
        return self.total(state, self.on_shift)

    def delta_assign(self, state, change):
        (cell, new), old = change, state[change[0]]
        person, day = divmod(cell, len(self.on_shift))
        state[cell] = new
        self.pending[0], state[cell] = self.rules_broken(state, person), old
        total = self.ward.dislike[person, day, new] - self.ward.dislike[person, day, old]
        for shift, more in ((old, -1), (new, 1)):
            present = self.on_shift[day, shift]
            total += self.cover(day, shift, present + more) - self.cover(day, shift, present)
        return total + self.penalty * (self.pending[0] - self.broken[person])

    def commit_assign(self, state, change):
        person, day = divmod(change[0], len(self.on_shift))
        self.on_shift[day, state[change[0]]] -= 1
        self.on_shift[day, change[1]] += 1
        self.broken[person] = self.pending[0]


class WithoutDeltas(NamedTuple):
    evaluate: Any


@attrs.frozen(eq=False)
class Prebuilt(Cost):
    """For one chain at a time."""

    built: Any

    def kernel(self, setup):
        return self.built


def _linear(cost, matrix, limit, penalty):

    columns = scipy.sparse.csc_array(matrix)
    caches = np.zeros((2, len(limit)), np.int64)
    kernel = Linear(cost, columns.indptr, columns.indices, columns.data, limit, *caches, penalty)
    return ma.use("discrete.bits", size=len(cost)), "discrete.flip", kernel


def _choices(size, options, kernel):
    return ma.use("discrete.choices", size=size, options=options), "discrete.reassign", kernel


def qap(flow, distance):
    kernel = Qap(flow, flow.T.copy(), distance, distance.T.copy(), np.zeros(1, np.int64))
    return ma.use("discrete.permutation", size=len(flow)), "discrete.swap", kernel


def gap(cost, use, capacity):
    caches = np.zeros((2, len(capacity)), np.int64)
    return _choices(cost.shape[1], len(cost), Assignment(cost, use, capacity, *caches, 3))


def mkp(profit, use, capacity):
    return _linear(-profit, use, capacity, 1)


def setcover(cost, covers):
    return _linear(cost, -covers, np.full(covers.shape[0], -1), 3)


def facility(distance, count):
    return _choices(count, len(distance), Medians(distance, *np.zeros((2, len(distance)), np.int64)))


def colouring(edges, colours):
    ends, others = np.concatenate([edges, edges[:, ::-1]]).T
    starts = np.concatenate([[0], np.cumsum(np.bincount(ends))])
    return _choices(len(starts) - 1, colours, Clashes(edges, starts, others[np.argsort(ends)]))


def rostering(ward):
    staff, days, kinds = ward.dislike.shape
    on_shift = np.zeros((2, days, kinds), np.int64)
    kernel = Roster(ward, np.zeros(staff), *on_shift, np.zeros(kinds, np.int64), np.zeros(1), 200)
    return _choices(staff * days, kinds, kernel)


def problems(family, arguments):
    """With the deltas, and with a full evaluation for each step."""
    space, move, kernel = globals()[family](*arguments)
    costs = Prebuilt(kernel), Prebuilt(WithoutDeltas(kernel.evaluate))
    return [ma.Problem(space=space, moves=[move], cost=cost) for cost in costs]
