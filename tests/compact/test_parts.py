import math

import numpy as np
import pandas as pd
import pytest
from scipy.special import log_softmax

import metanneal as ma
from metanneal.errors import InputError
from metanneal_compact.kernels import layout
from metanneal_compact.moves import moves_of
from metanneal_compact.problem_data import from_blocks
from metanneal_compact.validation import held_out

COST = "compact.penalised_loss"


def mixed_table(rows=300):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({f"x{at}": rng.normal(10.0**at, 3.0**at, rows) for at in range(-1, 4)})
    z = ((X - X.mean()) / X.std()).to_numpy()
    X["colour"], X["on"] = rng.choice(list("rgby"), rows), rng.random(rows) < 0.5
    signal = z[:, 0] * z[:, 1] + np.abs(z[:, 2]) + (X.colour == "g") - X.on * 1.0
    return X.assign(x0=X.x0.mask(rng.random(rows) < 0.05)), signal.to_numpy()


X, SIGNAL = mixed_table()
TARGETS = {
    "two classes": (SIGNAL > 0.5) * 1,
    "four classes": np.digitize(SIGNAL, [-0.3, 0.5, 1.3]),
    "regression": np.column_stack((1000 + 30 * SIGNAL, -1e-3 * SIGNAL**2)),
}


@pytest.fixture(scope="module", params=TARGETS)
def case(request):
    task = "regression" if request.param == "regression" else "classification"
    space = ma.use("compact.networks", X=X, y=TARGETS[request.param], max_bytes=120, task=task, ridge=2)
    return space, space.start(np.random.default_rng(0)), TARGETS[request.param]


def visited(space, start, search, steps):
    """The states of a hot chain, which accepts nearly every change."""
    moves, states = dict.fromkeys(moves_of(space, search), 1.0), []
    problem = ma.Problem(space=space, start=start, moves=moves, cost=COST)
    hot = ma.use("constant", temperature=1e6)
    result = ma.anneal(
        problem, steps, schedule=hot, adapt=False, seed=0, callback=lambda now: states.append(now.state)
    )
    assert result.compiled
    return states


def test_deltas_and_undoing_agree_with_a_full_evaluation(case):
    space, start, _ = case
    problem = ma.Problem(space=space, start=start, moves=["compact.weight"], cost=COST)
    result = ma.anneal(problem, 300, schedule=ma.use("constant", temperature=3), check=True, seed=0)
    assert result.moves[0].accepted > 30


def test_every_state_of_a_chain_is_a_valid_network_within_the_budget(case):
    space, start, _ = case
    states = visited(space, start, "both", 150)
    networks = [space.network(state) for state in states]
    counted = np.array([math.ceil(space.data.sizes.bits(state) / 8) for state in states])
    packed = np.array([network.n_bytes for network in networks])
    assert (packed <= counted).all()
    assert counted.max() <= 120
    for header in (layout.TERMS, layout.UNITS, layout.OUTPUT_BITS):
        assert len({state[layout.HEADER, header] for state in states}) > 1
    assert any(len(network.inputs.pairs) for network in networks)


def test_the_loss_is_that_of_the_integer_network(case):
    space, start, y = case
    network, kernel = space.network(start), space.cost_kernel(0.0, 1)
    if network.classes is None:
        residuals = (network.predict(X) - y) / 2.0**space.data.scaling.exponents
        expected = (residuals**2).sum() / 2 * space.data.loss.weights.max()
    else:
        scores = network.decision_function(X).reshape(len(y), -1)
        scores = np.hstack((0 * scores, scores)) if scores.shape[1] == 1 else scores
        expected = -log_softmax(scores, axis=1)[np.arange(len(y)), y].sum()
    assert kernel.evaluate(start) - kernel.penalty(start) == pytest.approx(expected, rel=2e-3)


def test_the_weight_search_keeps_the_structure_and_the_topology_search_keeps_hidden_weights():
    space = ma.use("compact.networks", X=X, y=TARGETS["two classes"], max_bytes=120, ridge=1)
    start = space.start(np.random.default_rng(0))
    assert layout.unit_count(start) > 2
    last = visited(space, start, "weights", 200)[-1]
    np.testing.assert_array_equal(last[: layout.OUTPUTS, :4], start[: layout.OUTPUTS, :4])
    assert (last[layout.OUTPUTS :] != start[layout.OUTPUTS :]).any()
    trial = start.copy()
    space.data.refit(space.ridge).run(trial, 20, 0.1, 20, 0, 1)
    np.testing.assert_array_equal(trial[layout.first_unit(start) :], start[layout.first_unit(start) :])
    assert len({layout.unit_count(state) for state in visited(space, start, "topology", 40)}) > 1


@pytest.mark.parametrize(
    ("row", "column", "value"),
    [
        (0, layout.TERMS, 500),
        (0, layout.UNITS, -1),
        (0, layout.OUTPUT_BITS, 9),
        (1, 1, 99),
        (3, 1, 0.001),
        (-1, -1, 0.5),
    ],
)
def test_a_state_from_outside_is_checked(case, row, column, value):
    space, state = case[0], case[1].copy()
    state[row, column] = value
    with pytest.raises(InputError, match="not a state of this space"):
        space.validate(state)


def test_added_rows_have_valid_categories_and_probabilities():
    data = ma.use("compact.networks", X=X[:60], y=TARGETS["four classes"][:60], max_bytes=120).data
    inputs, targets = (from_blocks(each, 8192) for each in (data.inputs, data.loss.targets))
    assert len(np.unique(inputs, axis=0)) > 8000
    assert (np.sort(inputs[:, 5:9]) == [0, 0, 0, 1]).all()
    assert set(inputs[:, 9]) == {-1, 1}
    assert targets.min() >= 0
    np.testing.assert_allclose(targets.sum(axis=1), 1, rtol=1e-5)
    np.testing.assert_array_equal(targets[:60].argmax(axis=1), data.table.targets)


def test_a_group_stays_in_one_fold():
    groups = np.random.default_rng(0).integers(12, size=200)
    folds = held_out(200, groups)
    assert (np.sum(folds, axis=0) == 1).all()
    assert not any(set(groups[held]) & set(groups[~held]) for held in folds)
    assert held_out(200, np.zeros(200)) == []
