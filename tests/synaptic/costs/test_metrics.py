import numpy as np
import pytest
from sklearn import metrics

import metanneal as ma


def test_metrics_as_names_matrices_and_functions(data, space_of, random_state, cost_of):
    space, costs = space_of("plain"), np.array([[0, 1, 5], [2, 0, 1], [9, 3, 0]])
    state = random_state(space)
    predicted = space.network(state).predict(data.X)
    f1 = metrics.f1_score(data.three, predicted, average="macro", sample_weight=data.weights)
    for metric, expected in (
        ("f1", data.weights.sum() * (1 - f1)),
        (costs, costs[data.three, predicted] @ data.weights),
        (lambda truth, guess: (truth - guess) @ np.arange(90), (data.three - predicted) @ np.arange(90)),
    ):
        assert cost_of(space, ma.use("synaptic.metric", metric=metric), state) == pytest.approx(expected)
