import pickle
import subprocess
import sys

import numpy as np
import pytest

import metanneal as ma
from metanneal.errors import InputError, MetannealError
from metanneal_constructive.state.layout import CANDIDATE, HEADER, PAIR, PRIOR_STDS, SIZE, TYPE


@pytest.mark.parametrize("types", [("hp", "fe", "se"), ("hp",), ("fe", "se")])
def test_the_first_layer_has_one_unit_of_each_type(layer_of, types):
    space = layer_of(pool=ma.use("constructive.pool", types=types))
    starts = [space.start(np.random.default_rng(seed)) for seed in range(3)]
    assert all(space.unit_types(start) == types for start in starts)
    assert not np.array_equal(starts[0], starts[1])


@pytest.mark.parametrize("classes", [2, 4])
def test_the_network_has_the_states_units(layer_of, sums_of, classes):
    space = layer_of(classes=classes)
    state = space.start(np.random.default_rng(1))
    network = pickle.loads(pickle.dumps(space)).network(state)
    expected = np.column_stack([sums_of(unit, space.data.inputs) >= 0 for unit in state[:3]])
    np.testing.assert_array_equal(network.layers[0].forward(space.data.inputs) > 0, expected)
    assert network.predict_proba(space.X).shape == (90, classes)


def test_no_training_row_lies_on_a_boundary():
    X = np.indices((3, 3, 3)).reshape(3, -1).T
    space = ma.use("constructive.hidden_layer", X=X, y=X.sum(axis=1) % 2)
    for seed in range(5):
        hidden = space.network(space.start(np.random.default_rng(seed))).layers[0]
        sums = np.abs(hidden.sums(space.data.inputs))
        assert (sums.min(axis=0) > 1e-9 * sums.mean(axis=0)).all()


def test_an_empty_layer_predicts_the_commonest_class():
    space = ma.use("constructive.hidden_layer", X=[[1], [2], [3]], y=["a", "b", "b"], pool=None)
    network = space.network(space.start(np.random.default_rng(0)))
    assert network.n_hidden_units == 0
    assert network.predict([[1]]).tolist() == ["b"]


@pytest.mark.parametrize(
    ("place", "value"),
    [
        (TYPE, 7),
        (SIZE, 1e6),
        (SIZE, 1.5),
        (CANDIDATE, -1),
        (PAIR, 1),
        (PRIOR_STDS, 0),
        (HEADER, -1),
        (HEADER, 99),
    ],
)
def test_a_state_that_would_index_out_of_bounds_is_refused(layer_of, place, value):
    space = layer_of()
    state = space.start(np.random.default_rng(0))
    state[1, place] = value
    with pytest.raises(InputError, match="Row 1 of the state"):
        space.validate(state)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"y": [1, 1, 1]}, "one class"),
        ({"X": [[1], [np.inf], [2]]}, "infinite"),
        ({"output": "pockit"}, "constructive.pocket"),
        ({"output": 3}, "not one of the outputs"),
        ({"pool": "constructive.swap"}, "one of the moves"),
        ({"max_units": 0}, "at least 1"),
    ],
)
def test_bad_input_is_explained(settings, message):
    with pytest.raises(MetannealError, match=message):
        ma.use("constructive.hidden_layer", **{"X": [[1], [2], [3]], "y": [0, 1, 0], **settings})


def test_parts_that_do_not_fit_are_refused(layer_of):
    cost = "constructive.errors_and_units"
    with pytest.raises(InputError, match="needs candidate units"):
        ma.Problem(space=layer_of(pool=None), moves=["constructive.swap"], cost=cost)
    with pytest.raises(InputError, match="does not fit"):
        ma.Problem(space=ma.use("discrete.bits", size=3), moves=["constructive.refit"], cost=sum)


def test_looking_up_parts_loads_nothing_heavy():
    code = (
        "import sys, metanneal as ma\n"
        "for name in 'refit', 'pool', 'pocket', 'description_length': ma.use('constructive.' + name)\n"
        "print(*{'sklearn', 'pandas', 'numba', 'scipy.optimize'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
