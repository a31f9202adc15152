import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import metanneal as ma
from metanneal.learning import Layer, TrainingSet, load_dataset

FRAME = pd.DataFrame(
    {"x": [1.0, 2, np.nan, 7, 2], "c": ["b", "a", None, "c", "a"], "two": [True, False, True, True, False]}
)
LABELS = np.array([0, 1, 0, 1, 1])


def test_other_spellings_of_a_category_are_that_category():
    encoding = TrainingSet.from_table(
        pd.DataFrame({"c": ["Süd", "Nord", "a", "NORD"]}), [0, 1, 0, 1]
    ).encoding
    seen = encoding.columns[0].categories
    codes = encoding.codes(pd.DataFrame({"c": ["SÜD", "su\u0308d ", "Nord", "NORD", "A", "West"]}))[:, 0]
    np.testing.assert_array_equal(codes, [*map(seen.index, ["Süd", "Süd", "Nord", "NORD"]), np.nan, np.nan])


def test_the_encoding_by_hand():
    encoding = TrainingSet.from_table(FRAME, LABELS).encoding
    filled = np.array([1, 2, 2, 7, 2])
    assert encoding.input_names == ["x", "c=a", "c=b", "c=c", "two=True"]
    assert encoding.transform(FRAME)[:, 0] == pytest.approx((filled - filled.mean()) / filled.std())
    assert encoding.transform(FRAME)[:3, 1:].tolist() == [[0, 1, 0, 1], [1, 0, 0, -1], [0, 0, 0, 1]]
    np.testing.assert_array_equal(
        encoding.transform(FRAME[["two", "x", "c"]].assign(more=1)), encoding.transform(FRAME)
    )
    with pytest.raises(ma.MetannealError, match="no column 'c'"):
        encoding.transform(FRAME[["x", "two"]])


@pytest.mark.parametrize("chosen", [["x", "c"], [0, 1], [True, True, False]])
def test_categorical_features_by_name_position_or_mask(chosen):
    encoding = TrainingSet.from_table(FRAME, LABELS, categorical_features=chosen).encoding
    assert encoding.input_names == ["x=1", "x=2", "x=7", "c=a", "c=b", "c=c", "two"]


@pytest.mark.parametrize("scale", [1e-300, 1, 1e300])
def test_scaling_at_any_magnitude(scale):
    X = np.array([[1.0], [2], [6]]) * scale
    assert TrainingSet.from_table(X, [0, 1, 0], scaling="range").encoding.transform(
        X
    ).ravel() == pytest.approx([-2 / 3, -1 / 3, 1])


@given(st.lists(st.integers(0, 3), min_size=3, max_size=3), st.randoms(use_true_random=False))
def test_weights_are_repeated_rows_in_any_order(counts, random):
    counts = [1, 2, *counts]
    rows = np.repeat(np.arange(5), counts).tolist()
    random.shuffle(rows)
    weighted, repeated = (
        TrainingSet.from_table(FRAME, LABELS, sample_weight=counts),
        TrainingSet.from_table(FRAME.iloc[rows], LABELS[rows]),
    )
    assert weighted.encoding == repeated.encoding
    for name in ("inputs", "targets", "weights"):
        np.testing.assert_array_equal(getattr(weighted, name), getattr(repeated, name))


@pytest.mark.parametrize(
    ("X", "y", "complaint"),
    [
        (np.zeros((2, 10_001)), [0, 1], "10,001 columns"),
        (np.zeros((1001, 1)), range(1001), "1,001 classes"),
        (
            pd.DataFrame({"name": map(str, range(5001))}),
            np.arange(5001) % 2,
            "5,001 categories in the column 'name'",
        ),
        (np.broadcast_to(0.0, (10_000_001, 1)), [0], "10,000,001 rows"),
        (pd.DataFrame({"day": pd.date_range("2024-01-01", periods=2)}), [0, 1], "plain numbers"),
    ],
)
def test_limits(X, y, complaint):
    with pytest.raises(ma.MetannealError, match=complaint):
        TrainingSet.from_table(X, y)


@pytest.mark.parametrize("number", [1, 2, 3])
def test_the_monk_concepts_are_the_original_ones(shared_data, number):
    original = np.loadtxt(shared_data / "monk" / f"monks-{number}.test", usecols=range(7))
    X, y = load_dataset(f"monk{number}")
    np.testing.assert_array_equal(np.column_stack((y, X)), original)


def test_backprop_takes_the_steps_that_numpy_would():
    X, y = map(np.asarray, load_dataset("wine"))
    start, model = (
        ma.use("backprop", steps=steps, decay_every=20, learning_rate=0.1, random_state=0).fit(X, y)
        for steps in (0, 30)
    )
    inputs, goals = start.network_.encoding.transform(X), y[:, None] == start.classes_
    weights = [array for layer in start.network_.layers for array in (layer.weights, layer.biases)]
    velocities = [0] * 4
    for epoch in range(30):
        hidden = np.tanh(inputs @ weights[0] + weights[1])
        outputs = np.tanh(hidden @ weights[2] + weights[3])
        late = (outputs - goals) * (1 - outputs**2) / len(y)
        early = late @ weights[2].T * (1 - hidden**2)
        for at, gradient in enumerate(
            (inputs.T @ early, early.sum(axis=0), hidden.T @ late, late.sum(axis=0))
        ):
            velocities[at] = 0.9 * velocities[at] - (0.1 if epoch < 20 else 0.01) * gradient
            weights[at] = weights[at] + velocities[at]
    assert model.network_.layers[0].weights == pytest.approx(weights[0], abs=1e-4)
    assert model.network_.layers[1].biases == pytest.approx(weights[3], abs=1e-4)


@pytest.mark.parametrize(("scale", "mean"), [(1e-300, 1), (0.1, 1), (1, 2), (4, 8), (1e300, 10)])
def test_counted_weights_keep_their_proportions(scale, mean):
    table = TrainingSet.from_table([[0], [1]], [0, 1], sample_weight=np.array([1, 3]) * scale, scaling="none")
    assert sorted(table.counted(10).weights) == pytest.approx([mean / 2, mean * 1.5])


def test_a_wide_network_predicts_in_little_memory():
    rows, units = np.linspace(-1, 1, 400)[:, None], 100_000
    table = TrainingSet.from_table(rows, rows[:, 0] > 0)
    network = table.network([Layer(np.ones((1, units)), np.zeros(units)), Layer(np.ones((units, 1)), [0])])
    tracemalloc.start()
    predicted = network.predict(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (predicted == (rows[:, 0] > 0)).all()
    assert peak < len(rows) * units * 8 / 3


def test_a_sample_keeps_rare_classes_and_heavy_rows_at_their_share_of_the_weight():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(50_000, 1)), np.append([2] * 5, rng.integers(2, size=49_995))
    weights = np.where(np.arange(50_000) == 9, 10_000, 1)
    table = TrainingSet.from_table(X, y, sample_weight=weights).with_sample_first(1000)
    assert table.origins[[0, 1, 2, 3, 4, 9]].max() < 1000
    assert (table.targets[table.origins] == y).all()
    shares = np.bincount(table.targets[:1000], table.weights[:1000]) / table.weights[:1000].sum()
    np.testing.assert_allclose(shares, np.bincount(y, weights) / weights.sum(), rtol=0.1)
