import numpy as np
import pytest
from scipy.optimize import approx_fprime

import metanneal as ma
from metanneal.parts import Setup


@pytest.mark.parametrize(
    ("name", "cost"), [("published", "squared_error"), ("deep", "margin"), ("mask", "smooth_margin")]
)
def test_descent_follows_the_true_gradient(name, cost, data, space_of, random_state, losses):
    space = space_of(name)
    state = random_state(space)
    targets = np.where(data.three[:, None] == np.arange(3), 1, -(cost != "squared_error"))

    def loss(weights):
        network = space.network(weights)
        return (
            losses[cost](targets, network.forward(network.encoding.transform(data.X))).sum(axis=1)
            @ data.weights
        )

    kernel = ma.use("synaptic.descend", cost=cost).kernel(Setup(space, None, state))
    kernel.compute_gradient(state)
    assert kernel.gradient == pytest.approx(approx_fprime(state, loss, 1e-7), rel=1e-3, abs=1e-2)
    assert loss(kernel.propose(state, None, None)) < 0.8 * loss(state)
