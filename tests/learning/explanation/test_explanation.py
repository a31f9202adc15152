import json
import re

import numpy as np
import pytest
from matplotlib import pyplot

import metanneal as ma
from metanneal.errors import InputError
from metanneal.learning import Categorical, Encoding, GraphLayer, Layer, Network, Numeric
from metanneal.learning.layers import activate


def evaluated(explanation, table):
    """Every unit's value, from nothing but the JSON and the raw table."""
    explanation, values = json.loads(json.dumps(explanation.to_dict())), {}

    def factor(column=None, origin=None, category=None, unit=None):
        if unit:
            return values[unit]
        if category is not None:
            return (table[column] == category).to_numpy(float)
        return table[column].fillna(explanation["fills"][column]).to_numpy() - origin

    for unit in explanation["units"] + explanation["outputs"]:
        total = np.full(len(table), unit["formula"]["constant"])
        for term in unit["formula"]["terms"]:
            total += term["weight"] * np.prod([factor(**each) for each in term["factors"]], axis=0)
        is_step = unit["activation"] == "step"
        value = total >= 0 if is_step else activate(total, unit["activation"], np.array(unit.get("series")))
        values[unit["name"]] = value * unit.get("scale", 1.0) + unit.get("center", 0.0)
    return np.column_stack([values[unit["name"]] for unit in explanation["outputs"]])


def evaluate_inequality(text, table, fills):
    """What a printed inequality says about each row."""
    code = re.sub(r"\[(\w+) = (\w+)\]", r"(\1 == '\2')", text).replace("^", "**")
    return np.asarray(eval(code, dict(table.fillna(fills).items())))


def plane(*layers, classes=("no", "yes"), second=None):
    columns = Numeric("x", 1, 1, 2), second or Numeric("y", 0, 10, 5)
    return Network(
        Encoding(columns), layers, classes and np.array(classes), () if classes else (Numeric("z"),)
    )


@pytest.mark.parametrize("seed", range(60))
def test_the_formulas_compute_what_the_network_does(build, table, seed):
    network = build.random(seed)
    expected = (
        network.predict(table).reshape(len(table), -1)
        if network.classes is None
        else network.forward(network.encoding.transform(table))
    )
    explanation = ma.explain(network, table)
    np.testing.assert_allclose(evaluated(explanation, table), expected, rtol=1e-7, atol=1e-7)
    assert f"{network.n_parameters} parameter" in str(explanation)


def test_the_printed_inequalities_put_every_given_row_on_its_side(build, table):
    network = build.named("products")
    sums = network.layers[0].sums(network.encoding.transform(table))
    network.layers[0].biases[:] += 1e-9 - sums[0]  # The first row is within a hair of every boundary.
    explanation = ma.explain(network, table)
    fired = network.layers[0].forward(network.encoding.transform(table)) > 0
    for unit, expected in zip(explanation.units, fired.T, strict=True):
        text = unit.formula.as_inequality()
        np.testing.assert_array_equal(
            evaluate_inequality(text, table, explanation.to_dict()["fills"]), expected
        )
        assert unit.share == expected.mean()


def test_units_read_in_the_columns_own_units():
    pairs, squares = np.array([[0, 0], [1, 1]]), np.array([[0, 0, -4.0], [0, 0, -25.0]])
    hidden = Layer([[-1, 2, 0], [0, 10, 0]], [0.5, 0, 9], "step", pairs, squares)
    explanation = ma.explain(plane(hidden, Layer([[1], [1], [1]], [0])))
    assert list(map(str, explanation.units)) == [
        "u1: x <= 2",
        "u2: y + 0.5*x >= 10.5",
        "u3: y^2 + x^2 - 20*y - 2*x <= -92",
    ]
    assert str(explanation.outputs[0]) == "score('yes') = -3 + 2*u1 + 2*u2 + 2*u3"
    assert set(explanation.rules["yes"].split(" or ")) == {"(u1 and u2)", "(u1 and u3)", "(u2 and u3)"}


def test_a_unit_on_one_column_of_categories_reads_as_a_list():
    hidden = Layer([[0, 0], [1, -1], [0, 0], [1, 0]], [-0.5, 0.5], "step")
    network = plane(
        hidden, Layer([[1], [1]], [0]), second=Categorical("home town", ("Ayr", "Ely", "St Ives"))
    )
    assert list(map(str, ma.explain(network).units)) == [
        "u1: 'home town' is Ayr or 'St Ives'",
        "u2: 'home town' is anything but Ayr",
    ]


@pytest.mark.parametrize("seed", range(10))
def test_the_rules_give_the_predicted_label(build, table, seed):
    rng = np.random.default_rng(seed)
    network = build.network(build.layer(rng, 7, 3, "step"), build.layer(rng, 3, 3), classes=["a", "b", "c"])
    rules = ma.explain(network).rules
    fired = network.layers[0].forward(network.encoding.transform(table)) > 0
    for row, label in zip(fired[:60], network.predict(table), strict=False):
        units = {"always": True} | {f"u{at + 1}": value for at, value in enumerate(row)}
        assert [name for name, rule in rules.items() if eval(rule, units)] == [label]


def test_a_feature_counts_only_if_it_has_a_path_to_an_output(build):
    weights = np.zeros((7, 3))
    weights[0, 0] = weights[2, 0] = weights[4, 1] = 1
    network = build.network(Layer(weights, [0, 0, 1], "tanh"), Layer([[1], [0], [1]], [0]))
    explanation = ma.explain(network)
    assert (explanation.features, explanation.unused_features) == (
        ["length", "colour"],
        ["year", "sex", "charge"],
    )
    assert "3 hidden units (2 idle)" in str(explanation)
    names = {(source[1], unit[1]) for source, unit in explanation.graph().edges}
    assert names == {("length", "u1"), ("colour", "u1"), ("u1", "prediction")}


@pytest.mark.parametrize(("ticks", "features"), [(1, []), (2, ["y"]), (3, ["x", "y"])])
def test_in_a_graph_a_path_must_fit_in_the_ticks(ticks, features):
    chain = GraphLayer(
        [[1, 0, 0], [0, 1, 0]], np.eye(3, k=1), np.zeros(3), "tanh", "identity", 1, ticks, False
    )
    explanation = ma.explain(plane(chain))
    assert (explanation.features, explanation.bytes) == (features, None)


def test_the_bytes_are_those_of_the_headers_constants(layered):
    arrays = re.findall(r"static const (\w+) \w+\[(\d+)\]", ma.export(layered, "c"))
    assert ma.explain(layered).bytes == sum(
        (4 if sort == "float" else 1) * int(size) for sort, size in arrays
    )


def test_units_do_not_take_a_columns_name():
    network = plane(Layer([[1], [1]], [0], "step"), Layer([[1]], [0]), second=Numeric("u1"))
    assert ma.explain(network).units[0].name == "uu1"


def test_the_boundary_shows_what_is_predicted():
    network = plane(Layer([[-1], [0]], [0.5], "step"), Layer([[1]], [0]))
    figure = ma.explain(network, [[0, 0], [8, 5]], ["yes", "no"]).plot()
    axes = figure.axes[1]
    image, (left, right, _, _) = axes.images[0].get_array(), axes.images[0].get_extent()
    colours = {each.get_label().strip(): each.get_facecolor() for each in axes.get_legend().legend_handles}
    is_yes = np.isclose(image[0], colours["yes"]).all(axis=1)
    np.testing.assert_array_equal(is_yes, np.linspace(left, right, len(is_yes)) <= 2)
    assert (axes.get_xlabel(), axes.get_ylabel(), len(axes.collections[0].get_offsets())) == ("x", "y", 2)
    pyplot.close(figure)


def test_every_sort_of_network_draws(build, tmp_path):
    networks = [build.named(sort) for sort in ("voting", "two outputs", "time series")]
    networks.append(plane(Layer(np.zeros((2, 1)), [1.0]), classes=None))
    networks.append(plane(Layer(np.ones((4, 1)), [1.0]), second=Categorical("$^$", ("$^$", "b", "c"))))
    for network in networks:
        ma.explain(network).plot(tmp_path / "picture.SVG")
        assert "<svg" in (tmp_path / "picture.SVG").read_text(encoding="utf-8")
    with pytest.raises(InputError, match=r"\.png, \.svg or \.pdf"):
        ma.explain(network).plot(tmp_path / "picture.doc")


def test_awkward_text_stays_text(awkward):
    explanation = ma.explain(awkward)
    assert all(repr(label) in str(explanation) for label in awkward.classes)
    assert "\x1b" not in str(explanation)
    page = explanation._repr_html_()
    assert "<script" not in page
    assert "&lt;script&gt;alert(1)" in page
    assert "data:image/png;base64," in page


def test_a_target_that_is_not_the_models_is_refused(build, table):
    network = build.named("int8")
    with pytest.raises(InputError, match="'5', which is not one of the model's classes"):
        ma.explain(network, table, np.full(len(table), 5))
