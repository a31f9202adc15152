import importlib.util
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import metanneal as ma
from metanneal.learning import Categorical, Encoding, GraphLayer, Layer, Network, Numeric

COLUMNS = (
    Numeric("length", 4.5, 5.0, 2.0),
    Categorical("colour", ("blue", "green", "red")),
    Numeric("year", 2008.0, 2008.3, 0.8),
    Categorical("sex", ("f", "m")),
    Numeric("charge", -2e-9, -1e-9, 3e-9),
)
INPUTS = 7
AWKWARD = (
    'é "x" ü',
    "*/ int oops; /*",
    "/*/",
    "??/",
    "a???=b",
    "back\\",
    "new\nline\r\x1b[2J",
    "<script>alert(1)</script>",
    "=1+1 $x^$ %s",
    "_\u202e1",
)


def layer(rng, inputs, units, activation="identity", grid="float", products=0, density=1.0):
    def sparse(values):
        return values * (rng.random(values.shape) < density)

    largest = {"int8": 127, "ternary": 1}.get(grid)
    scale = 0.7 / largest if largest else 1.0
    shape = inputs, units
    return Layer(
        weights=sparse(
            rng.integers(-largest, largest + 1, shape) * scale if largest else rng.normal(size=shape)
        ),
        biases=rng.normal(size=units) / 4,
        activation=activation,
        pairs=rng.integers(inputs, size=(products, 2)) if products else None,
        pair_weights=sparse(rng.normal(size=(products, units))) if products else None,
        series=rng.normal(size=(4, units)) if activation == "power_series" else None,
        grid=grid,
        scale=scale,
    )


def network(*layers, classes=None):
    outputs = [] if classes is not None else range(layers[-1].width)
    return Network(
        Encoding(COLUMNS, by_name=True),
        layers,
        None if classes is None else np.array(classes),
        tuple(Numeric(f"y{at}", 0.0, 100.0 * (at + 1), 30.0) for at in outputs),
        1.0 if classes is None else 1.5,
    )


def random_network(seed):
    """Any mix of depth, activation, grid, products, sparsity and task."""
    rng = np.random.default_rng(seed)
    widths = [INPUTS, *rng.integers(1, 9, rng.integers(0, 4)), rng.integers(1, 5)]
    activations = ["identity", "tanh", "relu", "step", "power_series"]
    layers = [
        layer(
            rng,
            widths[depth],
            widths[depth + 1],
            str(rng.choice(activations, p=[0.6, *[0.1] * 4] if depth == len(widths) - 2 else None)),
            str(rng.choice(["float", "int8", "ternary"])),
            rng.choice([0, 0, 0, 5]),
            rng.choice([1, 1, 0.5, 0.15]),
        )
        for depth in range(len(widths) - 1)
    ]
    return network(*layers, classes=np.arange(max(widths[-1], 2)) if rng.random() < 0.6 else None)


def named_network(sort):
    rng = np.random.default_rng(1)
    kinds = ["cat", "dog", "emu"]
    match sort:
        case "float":
            return network(layer(rng, INPUTS, 6, "tanh"), layer(rng, 6, 3), classes=kinds)
        case "int8":
            return network(layer(rng, INPUTS, 6, "relu", sort), layer(rng, 6, 1, grid=sort), classes=[3, 7])
        case "ternary":
            return network(layer(rng, INPUTS, 9, "step", sort), layer(rng, 9, 3, grid=sort), classes=kinds)
        case "products":
            return network(
                layer(rng, INPUTS, 3, "step", products=12), layer(rng, 3, 1), classes=[False, True]
            )
        case "voting":
            hidden = layer(rng, INPUTS, 5, "step", products=3), layer(rng, 5, 6, "step")
            return network(*hidden, layer(rng, 6, 4, grid="ternary"), classes=[1.0, 2.0, 4.0, 8.0])
        case "regression":
            return network(layer(rng, INPUTS, 4, "power_series"), layer(rng, 4, 1))
        case "two outputs":
            return network(layer(rng, INPUTS, 4, "relu", "ternary"), layer(rng, 4, 2, grid="ternary"))
    arrays = rng.normal(size=(INPUTS, 5)), rng.normal(size=(5, 5)), rng.normal(size=5)
    return network(GraphLayer(*arrays, "tanh", "identity", 3, 2, sort == "time series"), classes=kinds)


@pytest.fixture(autouse=True)
def _skip_without_onnxruntime(monkeypatch):
    """It comes out for a new Python later than the rest."""
    if not importlib.util.find_spec("onnxruntime"):
        monkeypatch.setattr(type(ma.use("onnx")), "run", lambda *given: pytest.skip("onnxruntime is absent"))


@pytest.fixture(scope="session")
def build():
    """Ways to make a network that reads the `table`."""
    return SimpleNamespace(layer=layer, network=network, random=random_network, named=named_network)


@pytest.fixture(params=["float", "int8", "ternary", "products", "voting", "regression", "two outputs"])
def layered(request):
    return named_network(request.param)


@pytest.fixture(scope="session")
def table():
    """With missing values, and a category that the networks do not know."""
    rng, rows = np.random.default_rng(0), 400
    frame = pd.DataFrame(
        {
            "length": rng.normal(5, 2, rows).round(2),
            "colour": rng.choice(["blue", "green", "red", "mauve"], rows),
            "year": rng.integers(2007, 2010, rows).astype(float),
            "sex": rng.choice(["f", "m"], rows),
            "charge": rng.normal(-1e-9, 3e-9, rows),
        }
    )
    return frame.mask(rng.random(frame.shape) < 0.05)


@pytest.fixture(scope="session")
def awkward():
    """A network whose names, categories and labels are all awkward text."""
    rng = np.random.default_rng(0)
    columns = (*(Numeric(name) for name in AWKWARD[1:]), Categorical(AWKWARD[0], AWKWARD))
    layers = layer(rng, 2 * len(AWKWARD) - 1, 2, "step"), layer(rng, 2, len(AWKWARD))
    return Network(Encoding(columns, by_name=True), layers, np.array(AWKWARD, dtype=object))
