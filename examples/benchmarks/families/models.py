"""Each family as a model. A function states its problem on `m`, and returns the variable."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def qap(m, flow, distance):
    place = m.permutation(len(flow))
    m.minimize((flow * m.constant(distance)[place[:, None], place]).sum())
    return place


def gap(m, cost, use, capacity):
    agents, jobs = cost.shape
    agent = m.choices(jobs, agents)
    chosen = agent, np.arange(jobs)
    m.minimize(m.constant(cost)[chosen].sum())
    m.require(np.bincount(agent, m.constant(use)[chosen], minlength=agents) <= capacity, name="capacity")
    return agent


def mkp(m, profit, use, capacity):
    taken = m.bits(len(profit))
    m.maximize(profit @ taken)
    m.require(use @ taken <= capacity, name="capacity")
    return taken


def setcover(m, cost, covers):
    taken = m.bits(len(cost))
    m.minimize(cost @ taken)
    m.require(m.constant(covers) @ taken >= 1, name="covered")
    return taken


def facility(m, distance, count):
    medians = m.subset(len(distance), count)
    m.minimize(m.constant(distance)[:, medians].min(axis=1).sum())
    return medians


def binpacking(m, sizes, capacity, bins):
    bin_of = m.choices(len(sizes), bins)
    m.require(np.bincount(bin_of, sizes, minlength=bins) <= capacity, name="capacity")
    return bin_of


def colouring(m, edges, colours):
    colour = m.choices(edges.max() + 1, colours)
    m.require(colour[edges[:, 0]] != colour[edges[:, 1]], name="edges")
    return colour


def rostering(m, ward):
    *shape, kinds = ward.dislike.shape
    shift = m.choices(shape, kinds, allowed=~ward.on_leave[..., None] | (np.arange(kinds) == 0))
    has, at_work = shift[..., None] == np.arange(kinds), shift > 0
    missing = ward.needed - has.sum(axis=0)
    cover = ward.under_price * np.maximum(missing, 0) + ward.over_price * np.maximum(-missing, 0)
    m.minimize((ward.dislike * has).sum() + cover.sum())
    m.require(~m.constant(ward.cannot_follow)[shift[:, :-1], shift[:, 1:]], name="succession")
    m.require(has.sum(axis=1)[:, 1:] <= ward.most_of_shift[:, 1:], name="shifts")
    minutes = m.constant(ward.minutes)[shift].sum(axis=1)
    m.require((minutes >= ward.least_minutes) & (minutes <= ward.most_minutes), name="minutes")
    m.require((at_work[:, 5::7] | at_work[:, 6::7]).sum(axis=1) <= ward.most_weekends, name="weekends")
    for days in np.unique(ward.longest_work):
        stretches = sliding_window_view(at_work[ward.longest_work == days], days + 1, axis=1)
        m.require(stretches.sum(axis=-1) <= days, name="long stretches")
    for inside, shortest in ((at_work, ward.shortest_work), (~at_work, ward.shortest_rest)):
        for days in range(1, shortest.max()):
            window = sliding_window_view(inside[shortest > days], days + 2, axis=1)
            is_short = window[..., 1:-1].all(axis=-1) & ~window[..., 0] & ~window[..., -1]
            m.require(~is_short, name="short stretches")
    return shift


def cvrp(m, distance, demand, capacity, vehicles):
    routes = m.lists(range(1, len(demand)), vehicles)
    m.minimize(routes.length(distance, depot=0).sum())
    m.require(routes.sum(demand) <= capacity, name="capacity")
    return routes


def vrptw(m, distance, demand, capacity, vehicles, ready, due, service):
    routes = cvrp(m, distance, demand, capacity, vehicles)
    earliest, leg = m.constant(ready), m.constant(distance + service[:, None])
    served, back = routes.scan(lambda time, a, b: np.maximum(time + leg[a, b], earliest[b]), start=0, depot=0)
    m.require(served <= due, name="windows")
    m.require(back <= due[0], name="return")
    return routes


def jobshop(m, machine, duration):
    tasks = np.arange(duration.size).reshape(duration.shape)
    pairs = np.column_stack([tasks[:, :-1].ravel(), tasks[:, 1:].ravel()])
    start = m.schedule(duration.ravel(), pairs, machine.ravel())
    m.minimize((start + duration.ravel()).max())
    return start
