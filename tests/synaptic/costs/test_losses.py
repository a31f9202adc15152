import numpy as np
import pytest


def test_costs_are_what_the_network_predicts(space_name, data, space_of, random_state, cost_of, losses):
    space, y = space_of(space_name), data.two if space_name == "two classes" else data.three
    state = random_state(space)
    network = space.network(state)
    outputs = network.forward(network.encoding.transform(data.X))
    is_class = y[:, None] == (np.arange(3) if outputs.shape[1] > 1 else True)
    targets = np.where(is_class, 1, 0 if space_name == "published" else -1)
    expected = {
        cost: loss(targets if cost == "squared_error" else np.where(is_class, 1, -1), outputs).sum(axis=1)
        for cost, loss in losses.items()
    }
    expected["misclassified"] = network.predict(data.X) != y
    if (
        space_name == "time series"
    ):  # These outputs feed back and diverge: their sixth power overflows float32.
        del expected["smooth_margin"]
    for cost, by_row in expected.items():
        assert cost_of(space, f"synaptic.{cost}", state) == pytest.approx(by_row @ data.weights, rel=1e-4)
