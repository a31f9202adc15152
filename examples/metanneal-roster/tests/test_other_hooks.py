import numpy as np
from scipy import stats
from sklearn.datasets import load_wine
from sklearn.utils.estimator_checks import check_estimator

import metanneal as ma


def test_a_shipped_move_jumps_by_the_laplace_distribution():
    points = []
    problem = ma.Problem(
        space=ma.use("continuous.box", bounds=[(-1e6, 1e6)]),
        start=[0],
        moves=[ma.use("continuous.coordinate", visiting="roster.laplace", step=2)],
        cost=lambda x: points.append(x[0]) or 0,
    )
    ma.anneal(problem, 5000, adapt=False, seed=0)
    assert stats.kstest(np.diff(points[:-1]), stats.laplace(scale=2).cdf).pvalue > 0.001


def test_the_topology_move_is_scored_rightly_and_lowers_the_cost():
    X, y = load_wine(return_X_y=True)
    space = ma.use("constructive.hidden_layer", X=X[::5, :3], y=y[::5], max_units=3)
    problem = ma.Problem(space=space, moves=["roster.similar_unit"], cost="constructive.errors_and_units")
    settings = {"start": {"steps": 0}, "moved": {"steps": 60}}
    study = ma.study({"wine": problem}, {name: each | {"check": True} for name, each in settings.items()}, 2)
    assert not study.runs.error.any()
    assert study.ranks["moved"] < study.ranks["start"]


def test_the_model_is_a_scikit_learn_estimator():
    check_estimator(ma.use("roster.exemplars", steps=100), on_skip=None)


def test_the_model_can_be_compared_by_name():
    comparison = ma.compare(*load_wine(return_X_y=True), models=["roster.exemplars"], cv=3)
    assert comparison["roster.exemplars"].score > 0.85
