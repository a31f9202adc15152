import networkx as nx
import numpy as np
import pytest
from scipy import stats
from scipy.optimize import approx_fprime
from sklearn import metrics

import metanneal as ma
from metanneal.parts import Setup
from metanneal.testing import check_problem
from metanneal_synaptic.kernels.scores import SCORES

RNG = np.random.default_rng(0)
X = RNG.normal(size=(90, 4))
X[:, 3] = RNG.random(90) < 0.1
THREE = np.digitize(X[:, 0] + X[:, 1] ** 2, [0, 1.5])
TWO = THREE == 2
WEIGHTS = RNG.integers(1, 4, 90)
MASK = [RNG.random((4, 5)) < 0.6, RNG.random((5, 3)) < 0.7]
LOOPS = (RNG.random((10, 10)) < 0.5) * (np.arange(10) >= 4)
IN_TURN = ["synaptic.one_weight", ma.use("synaptic.extrapolate", every=20)]

SPACES = {
    "plain": {},
    "two classes": {"y": TWO},
    "published": {"output_activation": "tanh", "scaling": "range"},
    "no hidden layer": {"hidden_layer_sizes": ()},
    "deep": {"hidden_layer_sizes": (4, 3, 2), "activation": "relu"},
    "mask": {"mask": MASK},
    "ternary steps": {"weights": "ternary", "activation": "step"},
    "int8": {"weights": "int8"},
    "power series": {"activation": "power_series", "hidden_layer_sizes": (3, 2)},
    "graph": {"graph": LOOPS},
    "time series": {"graph": LOOPS, "time_series": True, "activation": "power_series"},
}

LOSSES = {
    "squared_error": lambda goals, outputs: (goals - outputs) ** 2,
    "margin": lambda goals, outputs: np.maximum(1 - goals * outputs, 0) ** 2,
    "smooth_margin": lambda goals, outputs: (1 - goals * outputs / 3) ** 6,
}


def space_of(name, **more):
    return ma.use(
        "synaptic.weights",
        **{"X": X, "y": THREE, "hidden_layer_sizes": 5, "sample_weight": WEIGHTS, **SPACES[name], **more},
    )


def random_state(space):
    return space.snap(np.random.default_rng(1).normal(0, 0.7, space.size))


def cost_of(space, cost, state, move="synaptic.one_weight"):
    return ma.anneal(ma.Problem(space=space, moves=move, cost=cost, start=state), steps=0, check=True).cost


@pytest.mark.parametrize("name", SPACES)
def test_costs_are_what_the_network_predicts(name):
    space, y = space_of(name), SPACES[name].get("y", THREE)
    state = random_state(space)
    network = space.network(state)
    outputs = network.forward(network.encoding.transform(X))
    is_class = y[:, None] == (np.arange(3) if outputs.shape[1] > 1 else True)
    goals = np.where(is_class, 1, 0 if name == "published" else -1)
    expected = {
        cost: loss(goals if cost == "squared_error" else np.where(is_class, 1, -1), outputs).sum(axis=1)
        for cost, loss in LOSSES.items()
    }
    expected["misclassified"] = network.predict(X) != y
    if name == "time series":  # These outputs feed themselves and run away, past a sixth power in float32.
        del expected["smooth_margin"]
    for cost, by_row in expected.items():
        assert cost_of(space, f"synaptic.{cost}", state) == pytest.approx(by_row @ WEIGHTS, rel=1e-4)


def test_a_state_is_the_network_that_numpy_would_compute():
    space = space_of("two classes", scaling="none", hidden_layer_sizes=2)
    state = random_state(space)
    first, second = state[:10].reshape(2, 5), state[10:]
    by_hand = np.tanh(X @ first[:, 1:].T + first[:, 0]) @ second[1:] + second[0]
    assert space.network(state).decision_function(X) == pytest.approx(by_hand)
    assert cost_of(space, "synaptic.weight_norm", state) == pytest.approx(
        state @ state - 0.99 * (state[[0, 5, 10]] ** 2).sum()
    )


def test_a_graph_of_layers_is_the_layered_network():
    layered = space_of("plain")
    graph = nx.DiGraph()
    graph.add_nodes_from([*"abcd", *range(5), *"xyz"])
    graph.add_edges_from(
        [(source, unit) for source in "abcd" for unit in range(5)]
        + [(unit, out) for unit in range(5) for out in "xyz"]
    )
    state = random_state(layered)
    as_graph = space_of("plain", graph=graph).network(state)
    assert as_graph.decision_function(X) == pytest.approx(layered.network(state).decision_function(X))
    assert as_graph.n_parameters == 43


@pytest.mark.parametrize("cost", ["margin", "smooth_margin", "squared_error", "misclassified"])
@pytest.mark.parametrize("name", [name for name in SPACES if "graph" not in SPACES[name]])
def test_every_delta_equals_two_full_evaluations(name, cost):
    space = space_of(name)
    state, rng = random_state(space), np.random.default_rng(2)
    kernel = ma.use(f"synaptic.{cost}").kernel(Setup(space, None, state))
    current = kernel.refresh(state)
    for position in [*rng.permutation(space.size).tolist(), *range(space.size), *range(space.size)]:
        moved = state.copy()
        moved[position] += rng.normal()
        moved = space.snap(moved)
        change, after = (position, float(moved[position])), kernel.evaluate(moved, np.inf)
        assert kernel.delta_weight(state, change) == pytest.approx(
            after - current, abs=2e-5 * max(current, after)
        )
        if rng.random() < 0.5:
            kernel.commit_weight(state, change)
            state, current = moved, after


@pytest.mark.parametrize(
    ("name", "moves", "cost"),
    [
        ("two classes", IN_TURN, {"synaptic.margin": 1, "synaptic.weight_norm": 2}),
        ("plain", IN_TURN, {"synaptic.smooth_margin": 1, "synaptic.weight_norm": 2}),
        ("ternary steps", IN_TURN, {"synaptic.margin": 1, "synaptic.weight_norm": 2}),
        ("published", "synaptic.all_weights", "synaptic.squared_error"),
        ("int8", "synaptic.all_weights", "synaptic.squared_error"),
        ("published", "synaptic.all_weights", "synaptic.misclassified"),
        ("deep", {"synaptic.all_weights": 9, "synaptic.descend": 1}, "synaptic.squared_error"),
    ],
)
def test_moves_and_costs_keep_their_word(name, moves, cost):
    check_problem(ma.Problem(space=space_of(name), moves=moves, cost=cost), steps=200)


@pytest.mark.parametrize("y", [TWO, THREE], ids=["two", "three"])
@pytest.mark.parametrize("name", SCORES)
def test_scores_are_scikit_learns(name, y):
    predicted = np.where(np.arange(90) % 4, y, np.roll(y, 1))
    matrix = metrics.confusion_matrix(y, predicted, sample_weight=WEIGHTS).astype(float)
    average = {"average": "binary" if y is TWO else "macro"}
    function, options = {
        "f1": (metrics.f1_score, average),
        "f1_macro": (metrics.f1_score, {"average": "macro"}),
        "f2": (metrics.fbeta_score, {"beta": 2, **average}),
        "jaccard": (metrics.jaccard_score, average),
        "matthews_corrcoef": (metrics.matthews_corrcoef, {}),
    }.get(name) or (getattr(metrics, f"{name}_score"), {})
    ours = SCORES[name](matrix.diagonal(), matrix.sum(axis=0), matrix.sum(axis=1))
    assert ours == pytest.approx(function(y, predicted, sample_weight=WEIGHTS, **options))


def test_metrics_as_names_matrices_and_functions():
    space, prices = space_of("plain"), np.array([[0, 1, 5], [2, 0, 1], [9, 3, 0]])
    state = random_state(space)
    predicted = space.network(state).predict(X)
    f1 = metrics.f1_score(THREE, predicted, average="macro", sample_weight=WEIGHTS)
    for metric, expected in (
        ("f1", WEIGHTS.sum() * (1 - f1)),
        (prices, prices[THREE, predicted] @ WEIGHTS),
        (lambda truth, guess: (truth - guess) @ np.arange(90), (THREE - predicted) @ np.arange(90)),
    ):
        assert cost_of(space, ma.use("synaptic.metric", metric=metric), state) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "cost"), [("published", "squared_error"), ("deep", "margin"), ("mask", "smooth_margin")]
)
def test_descent_follows_the_true_gradient(name, cost):
    space = space_of(name)
    state = random_state(space)
    goals = np.where(THREE[:, None] == np.arange(3), 1, -(cost != "squared_error"))

    def loss(weights):
        network = space.network(weights)
        return LOSSES[cost](goals, network.forward(network.encoding.transform(X))).sum(axis=1) @ WEIGHTS

    kernel = ma.use("synaptic.descend", cost=cost).kernel(Setup(space, None, state))
    kernel.compute_gradient(state)
    assert kernel.gradient == pytest.approx(approx_fprime(state, loss, 1e-7), rel=1e-3, abs=1e-2)
    assert loss(kernel.propose(state, None, None)) < 0.8 * loss(state)


def test_the_thesis_temperature_and_step_size():
    model, seen = ma.use("synaptic.published"), {}
    space = space_of("published", hidden_layer_sizes=(), X=X[:8, :1], y=TWO[:8], sample_weight=None)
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


def test_steady_jumps_are_even_about_1_and_minus_1():
    kernel, rng = ma.use("synaptic.steady").kernel(), np.random.default_rng(0)
    jumps = np.array([kernel.draw(None, rng) for _ in range(2000)])
    assert stats.kstest(np.abs(jumps), stats.uniform(0.85, 0.3).cdf).pvalue > 0.01
    assert stats.binomtest(int((jumps > 0).sum()), len(jumps)).pvalue > 0.01
