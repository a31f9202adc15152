import numpy as np
import pytest
from scipy import stats

import metanneal as ma
from metanneal.parts import Setup
from metanneal.testing import check_problem

DEFAULT_MOVES = ["synaptic.one_weight", ma.use("synaptic.extrapolate", every=20)]


@pytest.mark.parametrize(
    ("name", "moves", "cost"),
    [
        ("two classes", DEFAULT_MOVES, {"synaptic.margin": 1, "synaptic.weight_norm": 2}),
        ("plain", DEFAULT_MOVES, {"synaptic.smooth_margin": 1, "synaptic.weight_norm": 2}),
        ("ternary steps", DEFAULT_MOVES, {"synaptic.margin": 1, "synaptic.weight_norm": 2}),
        ("published", "synaptic.all_weights", "synaptic.squared_error"),
        ("int8", "synaptic.all_weights", "synaptic.squared_error"),
        ("published", "synaptic.all_weights", "synaptic.misclassified"),
        ("deep", {"synaptic.all_weights": 9, "synaptic.descend": 1}, "synaptic.squared_error"),
    ],
)
def test_moves_and_costs_pass_check_problem(name, moves, cost, space_of):
    check_problem(ma.Problem(space=space_of(name), moves=moves, cost=cost), steps=200)


def test_the_thesis_temperature_and_step_size(data, space_of):
    model, seen = ma.use("synaptic.published"), {}
    space = space_of("published", hidden_layer_sizes=(), X=data.X[:8, :1], y=data.two[:8], sample_weight=None)
    kernel = ma.use("synaptic.all_weights", step_size=model.step_size).kernel(
        Setup(space, None, np.zeros(space.size))
    )

    class Watcher(ma.parts.Move):
        def kernel(self, setup):
            return self

        def propose(self, state, now, rng):
            seen[now.step] = now.temperature, kernel.size(now)
            return state

    ma.anneal(ma.Problem(start=0, moves=Watcher(), cost=abs), 100_001, schedule=model.schedule)
    assert [seen[1], seen[100_000], seen[100_001]] == [
        pytest.approx(each) for each in ((100, 0.01), (0.001, 0.01), (100, 0.001))
    ]
    assert (model.steps, model.visiting.q, model.visiting.limit, model.adapt) == (300_000, 2.6, 100, False)


def test_steady_jumps_are_uniform_around_1_and_minus_1():
    kernel, rng = ma.use("synaptic.steady").kernel(), np.random.default_rng(0)
    jumps = np.array([kernel.draw(None, rng) for _ in range(2000)])
    assert stats.kstest(np.abs(jumps), stats.uniform(0.85, 0.3).cdf).pvalue > 0.01
    assert stats.binomtest(int((jumps > 0).sum()), len(jumps)).pvalue > 0.01
