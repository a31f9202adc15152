"""What a study takes beyond its runs, on one core and on two, and how often it finds a difference that is not there."""

import time

import numpy as np

import metanneal as ma
from metanneal.learning.studies import Study
from metanneal_modeling import Model

SEEDS, STEPS, SIMULATIONS = 10, 400_000, 1000


def knapsack(rng):
    m, (values, weights) = Model(), rng.integers(1, 100, (2, 200))
    taken = m.bits(200)
    m.maximize(taken @ values)
    m.require(taken @ weights <= 3000)
    return m.problem()


def timed(call):
    began = time.perf_counter()
    return call(), time.perf_counter() - began


def overhead():
    problems = {at: knapsack(np.random.default_rng(at)) for at in range(6)}
    settings = {"default": {}, "fixed mix": {"adapt": False}, "linear": {"schedule": "linear"}}
    settings["cold"] = {"schedule": ma.use("constant", temperature=0)}
    ma.study({"first": problems[0]}, settings, 1, 100)  # Compiles.
    runs = [
        (problem, setting, seed)
        for problem in problems.values()
        for setting in settings.values()
        for seed in range(SEEDS)
    ]
    costs, alone = timed(
        lambda: [ma.anneal(each, STEPS, seed=seed, **setting).cost for each, setting, seed in runs]
    )
    one, on_one = timed(lambda: ma.study(problems, settings, SEEDS, STEPS))
    two, on_two = timed(lambda: ma.study(problems, settings, SEEDS, STEPS, n_jobs=2))
    assert costs == one.runs.cost.tolist() == two.runs.cost.tolist()
    print(f"The runs alone take {alone:.1f} s. The study takes {on_one / alone:.2f} times that.")
    print(f"On two cores it is {on_one / on_two:.2f} times as fast.")


def false_alarms():
    rng, alarms = np.random.default_rng(0), []
    for _ in range(SIMULATIONS):
        costs = rng.gamma(2, size=(6, 4, SEEDS)) * 10.0 ** np.arange(6)[:, None, None]
        study = Study(
            {key: {"cost": cost, "violation": 0, "error": ""} for key, cost in np.ndenumerate(costs)}
        )
        alarms.append([study.p_value < 0.05, study.pairs.p_value.min() < 0.05])
    print(
        "Of studies of equal settings, Friedman's test rejects {:.1%}, and some pair's {:.1%}.".format(
            *np.mean(alarms, 0)
        )
    )


if __name__ == "__main__":
    overhead()
    false_alarms()
