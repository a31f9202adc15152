from types import SimpleNamespace

import numpy as np
import pytest

import metanneal as ma

RNG = np.random.default_rng(0)
X = RNG.normal(size=(90, 4))
X[:, 3] = RNG.random(90) < 0.1
THREE = np.digitize(X[:, 0] + X[:, 1] ** 2, [0, 1.5])
TWO = THREE == 2
WEIGHTS = RNG.integers(1, 4, 90)
MASK = [RNG.random((4, 5)) < 0.6, RNG.random((5, 3)) < 0.7]
LOOPS = (RNG.random((10, 10)) < 0.5) * (np.arange(10) >= 4)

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


@pytest.fixture(params=SPACES)
def space_name(request):
    return request.param


@pytest.fixture(params=[name for name in SPACES if "graph" not in SPACES[name]])
def layered_space_name(request):
    return request.param


@pytest.fixture(scope="session")
def data():
    """The rows that `space_of` uses, with labels of two and of three classes, and sample weights."""
    return SimpleNamespace(X=X, two=TWO, three=THREE, weights=WEIGHTS)


@pytest.fixture(scope="session")
def space_of():
    """Builds one of `SPACES`."""

    def build(name, **more):
        options = {
            "X": X,
            "y": THREE,
            "hidden_layer_sizes": 5,
            "sample_weight": WEIGHTS,
            **SPACES[name],
            **more,
        }
        return ma.use("synaptic.weights", **options)

    return build


@pytest.fixture(scope="session")
def random_state():
    return lambda space: space.snap(np.random.default_rng(1).normal(0, 0.7, space.size))


@pytest.fixture(scope="session")
def cost_of():
    def evaluate(space, cost, state):
        problem = ma.Problem(space=space, moves="synaptic.one_weight", cost=cost, start=state)
        return ma.anneal(problem, steps=0, check=True).cost

    return evaluate


@pytest.fixture(scope="session")
def losses():
    """The losses by name, in NumPy."""
    return {
        "squared_error": lambda targets, outputs: (targets - outputs) ** 2,
        "margin": lambda targets, outputs: np.maximum(1 - targets * outputs, 0) ** 2,
        "smooth_margin": lambda targets, outputs: (1 - targets * outputs / 3) ** 6,
    }


@pytest.fixture(scope="session")
def noisy():
    """Draws rows, labels, and the true probability of each label being 1."""

    def draw(rows, seed, offset=0.0):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(rows, 4))
        chance = 1 / (1 + np.exp(-(2 * X[:, 0] - X[:, 1] + offset)))
        return X, (rng.random(rows) < chance) * 1, chance

    return draw
