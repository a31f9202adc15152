"""A small problem on each shipped space. Stored checkpoints belong to them, so they must never change."""

import numpy as np
import pandas as pd

import metanneal as ma
from metanneal_graphs import coloring, max_cut, tsp
from metanneal_modeling import Model


def numbers(rows, columns):
    """From 0 to 10, and the same under any NumPy."""
    return np.arange(rows * columns).reshape(rows, columns) ** 3 % 101 % 11


def weights():
    X = numbers(40, 3)
    space = ma.use("synaptic.weights", X=X, y=X[:, 0] > X[:, 1], hidden_layer_sizes=3)
    return ma.Problem(space=space, cost={"synaptic.margin": 1, "synaptic.weight_norm": 0.1})


def hidden_layer():
    X = numbers(40, 3)
    space = ma.use("constructive.hidden_layer", X=X, y=X[:, 0] * X[:, 1] > 12, max_units=6)
    return ma.Problem(space=space, cost="constructive.description_length")


def box():
    space = ma.use("continuous.box", bounds=[(-3, 4)] * 3)
    return ma.Problem(space=space, cost=lambda state: (state**2).sum() + abs(state[0] - state[1]))


def tour():
    return tsp(points=numbers(30, 2) + np.arange(30)[:, None] / 8)


def graph():
    upper = np.triu(numbers(16, 16) // 4, 1)
    return upper + upper.T


def cut():
    return max_cut(graph())


def colors():
    return coloring(graph(), 3)


def bits():
    prices = np.arange(12) * 7 % 11 - 5
    constraints = {"few": lambda state: state.sum() - 3}
    return ma.Problem(
        space=ma.use("discrete.bits", size=12), cost=lambda state: state @ prices, constraints=constraints
    )


def words():
    return ma.Problem(
        start="annealing",
        moves=[lambda word, rng: "".join(rng.permutation(list(word)))],
        cost=lambda word: word.find("g"),
    )


def replicas():
    return max_cut(graph()[:6, :6])


def open_route():
    return tsp(distances=numbers(12, 12) + 1, start=3)


def assignment():
    m, cost = Model(), numbers(4, 12)
    agent = m.choices(12, 4)
    m.minimize(m.constant(cost)[agent, np.arange(12)].sum())
    m.require(np.bincount(agent, minlength=4) <= 12, name="load")
    return m.problem()


def routes():
    m = Model()
    lists = m.lists(range(1, 9), 3)
    m.minimize(lists.length(numbers(9, 9) + 1.0, depot=0).sum())
    m.require(lists.sum(np.arange(9)) <= 36, name="capacity")
    return m.problem()


def job_shop():
    m, (durations, machines) = Model(), numbers(2, 9)
    start = m.schedule(durations + 1, [[0, 1], [1, 2], [3, 4], [6, 8]], machines % 3)
    m.minimize((start + durations + 1).max())
    return m.problem()


def compact_network():
    X = numbers(40, 3)
    space = ma.use("compact.networks", X=X, y=X[:, 0] > X[:, 1], max_bytes=16, ridge=1)
    return ma.Problem(space=space, cost="compact.penalised_loss")


PROBLEMS = [bits, words, box, tour, cut, colors, weights, hidden_layer]
PROBLEMS_SINCE_0_2 = [replicas, open_route, assignment, routes, job_shop, compact_network]


def start_of_run(build, path, **more):
    return ma.anneal(build(), 120, seed=5, checkpoint=path, callback=lambda event: event.step >= 60, **more)


def stored_settings(build):
    return {"chains": 2, "tempering": True} if build is bits else {}


def labelled_day():
    """A model with one variable for each form of record in a plan."""
    m, places = Model(), pd.Index(["depot", "a", "b", "c"])
    shift = m.choices((places[1:], pd.date_range("2027-01-04", periods=2)), ["off", "on"], name="shift")
    routes = m.lists(places[1:], pd.Index(["red", "blue"]), reloads=["depot"], name="routes")
    hours = pd.Series(pd.to_timedelta([1, 2, 3], "h"), places[1:])
    tasks = m.schedule(hours, [("c", "a")], release=pd.Timestamp("2027-01-04 08:00"), name="tasks")
    distance = pd.DataFrame(np.arange(16).reshape(4, 4) ** 2 % 7, places, places)
    m.require(routes.peak(pd.Series(1, places[1:])) <= 1)
    m.prefer((shift == "on").sum(axis=0) == 2, name="cover")
    m.minimize(routes.length(distance, "depot").sum() + m.integers(2, 1, 5).sum(), then=tasks.end.max())
    return m
