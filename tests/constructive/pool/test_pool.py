import numpy as np
import pytest

import metanneal as ma
from metanneal.errors import InputError
from metanneal.learning import TrainingSet
from metanneal_constructive.pool.dipoles import find_dipoles
from metanneal_constructive.state.layout import FE, HP, MAX_TERMS, SE, SIZE, TYPE, weights_of


def test_a_dipole_joins_a_row_to_its_nearest_of_another_class():
    data = TrainingSet.from_table([[0], [1], [3], [7], [8]], [0, 0, 1, 1, 0], scaling="none")
    found = data.inputs[find_dipoles(data, 100), 0]
    assert sorted(found.tolist()) == [[0, 3], [1, 3], [8, 7]]


def test_a_rare_class_gets_dipoles_when_they_are_sampled(blobs):
    X, y = blobs(400)
    y[:2] = 2
    data = TrainingSet.from_table(X, y)
    dipoles = find_dipoles(data, 9)
    assert len(dipoles) <= 9
    assert 2 in data.targets[dipoles]


@pytest.mark.parametrize(("inputs", "sizes"), [(1, (1, 2, 2)), (2, (2, 4, 5)), (6, (6, 12, 27))])
def test_groups_have_the_papers_sizes_and_are_the_nearest(layer_of, inputs, sizes):
    pool = layer_of(200, inputs).candidates
    middles = pool.ends.mean(axis=1)
    for unit, group in zip(pool.units, pool.groups, strict=True):
        members = group[group >= 0]
        assert len(members) == sizes[int(unit[TYPE]) - 1] == unit[SIZE] - 1
        distances = np.linalg.norm(middles - middles[members[0]], axis=1)
        assert distances[members].max() <= np.delete(distances, members).min()


def test_units_pass_through_their_cross_points(layer_of, sums_of):
    pool = layer_of(200, 2).candidates
    misses = {HP: [], FE: [], SE: []}
    for unit, group in zip(pool.units, pool.groups, strict=True):
        ends = pool.ends[group[group >= 0], :, 1:]
        rises = sums_of(unit, ends[:, 1]) - sums_of(unit, ends[:, 0])
        misses[unit[TYPE]].append(np.abs(sums_of(unit, ends.mean(axis=1))).max() / np.abs(rises).mean())
        assert rises.sum() > 0
    assert all(np.median(each) < 0.02 for each in misses.values())


def test_the_hyperplane_through_two_midpoints_worked_by_hand():
    X, y = np.array([[0, 0], [2, 0], [1, 10], [3, 10]]), [0, 1, 0, 1]
    space = ma.use("constructive.hidden_layer", X=X, y=y, pool=ma.use("constructive.pool", types="HP"))
    network = space.network(space.start(np.random.default_rng(0)))
    # The line through (1, 0) and (2, 10).
    assert network.predict([[1.45, 5], [1.55, 5], [2.9, 20], [3.1, 20]]).tolist() == [0, 1, 0, 1]


def test_singular_groups_and_equal_rows_give_finite_units():
    X = np.repeat(np.indices((2, 2, 3)).reshape(3, -1).T, 2, axis=0)
    for table in (X, np.ones_like(X)):
        pool = ma.use("constructive.hidden_layer", X=table, y=np.arange(24) % 3 == 0).candidates
        assert np.isfinite(pool.units).all()


def test_on_a_wide_table_units_take_the_inputs_that_dipoles_span(blobs):
    X, y = blobs(40, 200)
    X[:, :50] = 1
    pool = ma.use("constructive.hidden_layer", X=X, y=y).candidates
    assert pool.units[:, SIZE].max() == MAX_TERMS
    assert all(weights_of(unit).all() for unit in pool.units if unit[TYPE] != HP)


def test_an_unknown_type_is_named():
    with pytest.raises(InputError, match="no type of unit 'ellipse'"):
        ma.use("constructive.pool", types=["hp", "ellipse"])
