import networkx as nx
import numpy as np
import pytest

import metanneal as ma


def test_a_state_is_the_network_that_numpy_would_compute(data, space_of, random_state, cost_of):
    space = space_of("two classes", scaling="none", hidden_layer_sizes=2)
    state = random_state(space)
    first, second = state[:10].reshape(2, 5), state[10:]
    by_hand = np.tanh(data.X @ first[:, 1:].T + first[:, 0]) @ second[1:] + second[0]
    assert space.network(state).decision_function(data.X) == pytest.approx(by_hand)
    assert cost_of(space, "synaptic.weight_norm", state) == pytest.approx(
        state @ state - 0.99 * (state[[0, 5, 10]] ** 2).sum()
    )


def test_a_graph_of_layers_is_the_layered_network(data, space_of, random_state):
    layered = space_of("plain")
    graph = nx.DiGraph()
    graph.add_nodes_from([*"abcd", *range(5), *"xyz"])
    graph.add_edges_from(
        [(source, unit) for source in "abcd" for unit in range(5)]
        + [(unit, out) for unit in range(5) for out in "xyz"]
    )
    state = random_state(layered)
    as_graph = space_of("plain", graph=graph).network(state)
    assert as_graph.decision_function(data.X) == pytest.approx(
        layered.network(state).decision_function(data.X)
    )
    assert as_graph.n_parameters == 43


@pytest.mark.parametrize("weights", ["int8", "ternary"])
@pytest.mark.parametrize("direction", [-np.inf, np.inf])
def test_a_state_stays_valid_if_the_grid_is_rounded_differently(weights, direction, space_of, random_state):
    """A checkpoint may come from a processor that computed the grid steps with other last bits."""
    space = space_of("plain", weights=weights)
    state = random_state(space)
    stored = np.where((space.grid_steps > 0) & (state != 0), np.nextafter(state, direction), state)
    assert (stored != state).any()
    np.testing.assert_array_equal(space.validate(stored), state)
    with pytest.raises(ma.MetannealError, match=f"not on the {weights} grid"):
        space.validate(state + 0.3 * space.grid_steps)
