import json
import math
import re
import shutil
import subprocess
from fractions import Fraction
from pathlib import Path

import attrs
import numpy as np
import pandas as pd
import pytest
from cortex_m0 import Firmware

import metanneal as ma
from metanneal.errors import InputError
from metanneal.learning import (
    Encoding,
    FixedInputs,
    FixedLayer,
    FixedPointNetwork,
    Layer,
    Network,
    Numeric,
    TrainingSet,
    Windows,
)

STORED = Path(__file__).parents[1] / "model_files" / "version_2"
ONE_INPUT = FixedInputs(
    encoding=Encoding((Numeric("x"),)),
    indices=[0],
    shifts=[0],
    offsets=[0],
    unit_bits=7,
    offset_shift=0,
    range_bits=10,
)


def as_float32(features):
    with np.errstate(over="ignore"):
        return features.astype(np.float32)


def as_counts(features):
    return features.clip(-32767, 32767).round()


def run(network, features, to="c", **options):
    exporter = ma.use(to, **options)
    answers = exporter.run(ma.export(network, exporter), network, "model", as_float32(features))
    return answers.reshape(len(features), -1)


def by_the_manual(network, row):
    """docs/model-files.md, in Python's exact integers."""
    inputs, values = network.inputs, []
    owners = [(at, name) for at, column in enumerate(network.encoding.columns) for name in column.input_names]
    for at, index in enumerate(inputs.indices):
        position, name = owners[index]
        column, feature = network.encoding.columns[position], float(row[position])
        if math.isnan(feature):
            values.append(0)
        elif isinstance(column, Numeric):
            whole = math.trunc(
                Fraction(max(min(feature, 1e39), -1e39)) * Fraction(2) ** int(inputs.shifts[at])
            )
            value = max(min(whole - int(inputs.offsets[at]) * 64, 1023), -1024)
            values.append(
                value if inputs.multipliers is None else value * int(inputs.multipliers[at]) // 8192
            )
        else:
            is_other = len(column.categories) == 2 and abs(feature) < 1 / 256
            code = column.categories.index(name.partition("=")[2])
            values.append(128 * (abs(feature - code) < 1 / 256) - 128 * is_other)
    values += [values[a] * values[b] // 256 for a, b in inputs.pairs]
    for layer in network.fixed_layers:
        sums = [
            (sum(map(math.prod, zip(values, weights, strict=True))) + bias * 2**layer.bias_shift)
            // 2**layer.shift
            for weights, bias in zip(layer.weights.T.tolist(), layer.biases.tolist(), strict=True)
        ]
        activate = {"relu": lambda x: max(x, 0), "step": lambda x: 128 if x >= 0 else -128, "identity": int}
        values = list(map(activate[layer.activation], sums))
    return values


@pytest.mark.parametrize("seed", range(20))
def test_python_c_and_onnx_compute_the_manuals_integers(random_fixed, features, compiler, monkeypatch, seed):
    network = random_fixed(seed)
    expected = [by_the_manual(network, row) for row in as_float32(features)]
    assert network.integer_scores(features).tolist() == expected
    monkeypatch.setenv(
        "CC", f"{compiler} -Wconversion -Wshadow -fsanitize=undefined -fsanitize-undefined-trap-on-error"
    )
    np.testing.assert_array_equal(run(network, features), network.answers(features))
    # Random centres and scales are not those of counts, but the arithmetic must hold for them too.
    monkeypatch.setattr("metanneal.learning.exporters.c._check_fits_int16", lambda network: None)
    counts = as_counts(features)
    np.testing.assert_array_equal(run(network, counts, inputs="int16"), network.answers(counts))
    np.testing.assert_allclose(run(network, features, "onnx"), network.answers(features), rtol=2e-7)


@pytest.mark.parametrize("seed", range(12))
def test_the_size_is_that_of_the_headers_arrays(random_fixed, seed):
    network = random_fixed(seed)
    declared = sum(map(int, re.findall(r"static const u?int8_t \w+\[(\d+)\]", ma.export(network, "c"))))
    explanation = ma.explain(network)
    assert (
        declared
        == network.n_bytes
        == explanation.bytes
        == math.ceil(sum(explanation.bytes_by_purpose.values()))
    )
    assert f"takes {explanation.multiplications} multiplications" in " ".join(str(explanation).split())


@pytest.mark.parametrize("seed", range(12))
def test_a_model_file_restores_every_integer(random_fixed, features, tmp_path, seed):
    network = random_fixed(seed)
    ma.save(network, tmp_path / "model.json")
    loaded = ma.load(tmp_path / "model.json").network_
    np.testing.assert_array_equal(loaded.answers(features), network.answers(features))
    assert ma.export(loaded, "c") == ma.export(network, "c")


@pytest.mark.parametrize("name", ["classifier", "regressor"])
def test_a_stored_file_of_version_2_predicts_the_same(name):
    rows = pd.read_csv(STORED / "rows.csv")
    expected = rows[name].tolist() if name == "classifier" else pytest.approx(rows[name].tolist(), rel=1e-12)
    assert ma.load(STORED / f"{name}.json").predict(rows).tolist() == expected


def test_the_real_layers_are_the_same_function_but_for_rounding(random_fixed, features):
    network = random_fixed(13)
    inputs = attrs.evolve(network.inputs, shifts=network.inputs.shifts * 0 + 5, pairs=[[0, 1], [1, 1]])
    rng = np.random.default_rng(0)
    hidden = FixedLayer(
        rng.integers(-8, 8, (len(inputs.bounds()), 4)), [5, -3, 0, 9], "relu", bias_shift=6, shift=1
    )
    network = FixedPointNetwork.of(
        inputs, [hidden, FixedLayer([[3], [-2], [1], [4]], [7], bias_shift=8)], np.arange(2), 0.1
    )
    exact = network.integer_scores(features[:100]) * 0.1
    assert np.abs(network.forward(network.encoding.inputs(features[:100])) - exact).max() < 0.03 * exact.std()


@pytest.mark.parametrize(
    ("layers", "message"),
    [
        ([FixedLayer([[1]], [0], "tanh"), FixedLayer([[1]], [0])], "layer 1 is not identity, relu or step"),
        ([FixedLayer([[1], [2]], [0])], r"shape \(1, 1\)"),
        ([FixedLayer([[1]], [0], "relu")], "end with an identity layer"),
        ([FixedLayer([[1, 2, 3]], [0, 0, 0])], "a unit for each class"),
        ([FixedLayer([[1]], [0], shift=32)], "shift out of range"),
    ],
)
def test_layers_that_do_not_fit_together_are_refused(layers, message):
    with pytest.raises(InputError, match=message):
        FixedPointNetwork.of(ONE_INPUT, layers, np.arange(2))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"indices": [-1]}, "lacks an input"),
        ({"pairs": [[0, -1]]}, "no such input"),
        ({"thresholds": [[1, 0]]}, "no such input"),
        ({"thresholds": [[0, 2**24]]}, "level is too large"),
    ],
)
def test_inputs_that_c_could_not_read_are_refused(fields, message):
    inputs = attrs.evolve(ONE_INPUT, **fields)
    with pytest.raises(InputError, match=message):
        FixedPointNetwork.of(inputs, [FixedLayer(np.ones((inputs.term_count, 1)), [0])], np.arange(2))


def test_a_real_network_of_windows_exports_only_by_conversion(compiler):
    X = np.random.default_rng(0).integers(-500, 500, (40, 16, 1))
    windows = Windows.of(X)
    table = TrainingSet.from_table(windows.table(X), X.mean(axis=(1, 2)), task="regression")
    network = attrs.evolve(
        table.network([Layer(np.ones((6, 1)) / 8, [0.0], grid="int8", scale=1 / 8)]),
        encoding=windows.encoding(table.encoding.columns),
    )
    assert ma.verify(network, ma.use("c", arithmetic="fixed"), X)
    with pytest.raises(InputError, match="only in fixed point"):
        ma.export(network, "c")


def test_a_network_that_could_overflow_is_refused(tmp_path):
    network = FixedPointNetwork.of(ONE_INPUT, [FixedLayer([[2**21 - 1]], [1023])], np.arange(2))
    with pytest.raises(InputError, match="could overflow 32 bits"):
        FixedPointNetwork.of(ONE_INPUT, [FixedLayer([[2**21 - 1]], [1024])], np.arange(2))
    ma.save(network, tmp_path / "model.json")
    document = json.loads((tmp_path / "model.json").read_text())
    document["fixed_layers"][0]["bias_shift"] = 1
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match=r"damaged.*could overflow 32 bits"):
        ma.load(tmp_path / "model.json")


@pytest.mark.parametrize("grid", ["int8", "ternary"])
@pytest.mark.parametrize("activation", ["relu", "step"])
@pytest.mark.parametrize("classes", [[0, 1, 2], None])
def test_an_int8_or_ternary_network_converts(build, table, compiler, monkeypatch, grid, activation, classes):
    rng = np.random.default_rng(0)
    layers = [build.layer(rng, 7, 8, activation, grid), build.layer(rng, 8, 3, grid=grid)]
    layers[1].weights[2] = 0
    monkeypatch.setenv("CC", f"{compiler} -Wconversion -Wshadow")
    network = build.network(*layers, classes=classes)
    verdict = ma.verify(network, ma.use("c", arithmetic="fixed"), table)
    assert len(verdict.differing) <= 0.02 * len(table)
    if classes is None and activation == "relu":
        assert verdict.largest_error < 0.01 * network.outputs[0].scale


def test_other_networks_are_refused_with_the_way_out(build):
    with pytest.raises(InputError, match=r"int8 or ternary weights.*weights='int8'"):
        ma.export(build.named("float"), ma.use("c", arithmetic="fixed"))


@pytest.mark.parametrize("arithmetic", ["integer", "float", "fixed"])
def test_int16_inputs_take_counts_and_refuse_fractions(build, compiler, arithmetic):
    rng = np.random.default_rng(0)
    encoding = Encoding((Numeric("x", 500, 480, 300), Numeric("y", -3, 0, 9000)))
    layers = build.layer(rng, 2, 4, "relu", "int8"), build.layer(rng, 4, 3, grid="int8")
    network, exporter = (
        Network(encoding, layers, np.arange(3)),
        ma.use("c", arithmetic=arithmetic, inputs="int16"),
    )
    X = rng.normal([500, 0], [300, 9000], (60, 2)).round()
    X[:10, 0] = np.nan
    assert len(set(network.predict(X))) > 1
    assert ma.verify(network, exporter, X)
    with pytest.raises(InputError, match=r"whole numbers.*'x' is 0.5 in data row 1"):
        ma.verify(network, exporter, [[0.5, 0]])


@pytest.mark.parametrize("arithmetic", ["integer", "float"])
def test_inputs_past_the_limit_are_clipped_as_in_python(compiler, arithmetic):
    network = Network(Encoding((Numeric("x"), Numeric("y"))), (Layer([[1.0], [-2.0]], [0.0]),), np.arange(2))
    X = [[1e30, 1e16], [-1e38, -1e15], [1.1e15, 5.2e14], [9e14, 4e14]]
    assert network.predict(X).tolist() == [0, 1, 0, 1]
    assert ma.verify(network, ma.use("c", arithmetic=arithmetic), X)


@pytest.mark.parametrize(
    ("sort", "arithmetic"), [("float", "integer"), ("tanh", "float"), ("int8", "integer"), ("int8", "fixed")]
)
def test_scores_give_the_probabilities(build, table, compiler, tmp_path, sort, arithmetic):
    last_tanh = build.network(build.layer(np.random.default_rng(0), 7, 3, "tanh"), classes=[0, 1, 2])
    network = last_tanh if sort == "tanh" else build.named(sort)
    main = """#include <stdio.h>
        int main(void) {
            float x[model_FEATURES]; model_score scores[model_CLASSES]; int i;
            while (fread(x, sizeof x, 1, stdin)) {
                model_scores(x, scores);
                for (i = 0; i < model_CLASSES; i++) printf("%g ", scores[i] * model_SCORE_SCALE);
            }
            return 0;
        }\n"""
    (tmp_path / "main.c").write_text(ma.export(network, ma.use("c", arithmetic=arithmetic)) + main)
    subprocess.run([compiler, "main.c", "-o", "main"], cwd=tmp_path, check=True)
    rows = as_float32(network.encoding.codes(table)).tobytes()
    printed = subprocess.run([tmp_path / "main"], input=rows, capture_output=True, check=True).stdout
    odds = np.exp(np.array(printed.split(), float).reshape(len(table), -1))
    np.testing.assert_allclose(
        odds / odds.sum(axis=1, keepdims=True), network.predict_proba(table), atol=2e-3
    )


@pytest.mark.skipif(not shutil.which("arm-none-eabi-gcc"), reason="there is no compiler for ARM")
@pytest.mark.parametrize("seed", [0, 1, 3, 5, 8, 9])
def test_an_emulated_cortex_m0_agrees(random_fixed, features, tmp_path, seed):
    pytest.importorskip("unicorn")
    network = random_fixed(seed)
    assert len(network.outputs) < 2
    answers, _ = Firmware(ma.export(network, "c"), tmp_path).run(features)
    np.testing.assert_array_equal(answers, network.answers(features)[:, 0])


@pytest.mark.skipif(not shutil.which("arm-none-eabi-gcc"), reason="there is no compiler for ARM")
def test_a_converted_network_runs_on_a_cortex_m0_as_on_the_host(build, table, compiler, tmp_path):
    pytest.importorskip("unicorn")
    network = build.named("int8")
    codes = network.encoding.codes(table)
    answers, _ = Firmware(ma.export(network, ma.use("c", arithmetic="fixed")), tmp_path).run(codes)
    np.testing.assert_array_equal(answers, run(network, codes, arithmetic="fixed")[:, 0])


AVR_MAIN = """
#include <avr/io.h>
#include <avr/sleep.h>
static const uint32_t rows[] PROGMEM = {%s};
static void put(int letter) { loop_until_bit_is_set(UCSR0A, UDRE0); UDR0 = (uint8_t)letter; }
int main(void) {
    float x[model_FEATURES];
    unsigned at;
    UCSR0B = _BV(TXEN0);
    for (at = 0; at < sizeof rows / 4; at += model_FEATURES) {
        memcpy_P(x, rows + at, sizeof x);
        put('A' + model_predict(x));
    }
    put(10);
    sleep_mode();
    return 0;
}
"""


@pytest.mark.skipif(
    not (shutil.which("avr-gcc") and shutil.which("simavr")), reason="there is no AVR toolchain"
)
@pytest.mark.parametrize("sort", [1, 9, 13, "ternary", "voting", "int8"])
def test_an_avr_reads_the_constants_from_flash(random_fixed, features, build, table, tmp_path, sort):
    network = build.named(sort) if isinstance(sort, str) else random_fixed(sort)
    rows = (network.encoding.codes(table) if isinstance(sort, str) else features)[::5]
    words = ",".join(f"{word}u" for word in as_float32(rows).ravel().view(np.uint32))
    exporter = ma.use("c", arithmetic="fixed" if sort == "int8" else "integer")
    (tmp_path / "main.c").write_text(ma.export(network, exporter) + AVR_MAIN % words)
    flags = ["-mmcu=atmega328p", "-Os", "-std=c99", "-Wall", "-Wextra", "-Werror"]
    subprocess.run(["avr-gcc", *flags, "main.c", "-o", "main"], cwd=tmp_path, check=True)
    sizes = subprocess.run(["avr-size", "main"], cwd=tmp_path, capture_output=True, check=True).stdout
    assert sizes.splitlines()[1].split()[1:3] == [b"0", b"0"]
    command = ["simavr", "-m", "atmega328p", "-f", "16000000", "main"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60, check=True)
    assert "".join(chr(65 + index) for index in network.answers(rows)[:, 0]) in done.stdout + done.stderr
