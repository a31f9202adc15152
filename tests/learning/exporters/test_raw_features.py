"""Markers, limits, units and guesses, in every kind of export and on an AVR."""

import re
import shutil
import subprocess

import attrs
import numpy as np
import pandas as pd
import pytest

import metanneal as ma
from metanneal.errors import InputError
from metanneal.learning import Encoding, Layer, Network, Numeric, TrainingSet
from metanneal.learning.fixed_point.conversion import to_fixed_point

pytestmark = pytest.mark.usefixtures("compiler")
KINDS = ["integer", "float", "fixed", "packed"]
STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic", "-Wconversion", "-Wshadow"]
needs_avr = pytest.mark.skipif(
    not (shutil.which("avr-gcc") and shutil.which("simavr")), reason="there is no AVR"
)


@pytest.fixture(scope="module")
def log():
    rng, rows = np.random.default_rng(0), np.arange(300)
    counts = rng.normal([900, 0, 50], [100, 300, 9], (300, 3)).round()
    frame = pd.DataFrame(counts, columns=["gas", "tilt", "humidity"])
    frame.loc[rows % 9 == 0, "gas"], frame.loc[rows % 7 == 0, "humidity"] = -200, -200
    frame.loc[5, "humidity"], frame.loc[6:8, "tilt"] = 23456, -200
    frame.attrs = {"markers": {"gas": (-200,), "humidity": (-200, -999)}, "units": {"humidity": "%"}}
    return frame.assign(
        mode=rng.choice(list("abc"), 300), door=np.where(rows % 5, rng.choice(list("xy"), 300), None)
    )


@pytest.fixture(scope="module")
def network(log, build):
    rng, table = np.random.default_rng(0), TrainingSet.from_table(log, log.tilt * 1.0, task="regression")
    assert table.encoding.columns[2].limit < 200
    return table.network([build.layer(rng, 7, 6, "relu", "int8"), build.layer(rng, 6, 1, grid="int8")])


def exported(network, kind, **settings):
    if kind == "packed":
        return to_fixed_point(network), ma.use("c", **settings)
    return network, ma.use("c", arithmetic=kind, **settings)


def odd_features(network, values):
    """Ordinary rows, each with one odd cell. Those at and beside a guess's bounds are among them."""
    rows = []
    for at, column in enumerate(network.encoding.columns):
        bounds = column.seen.bounds() if isinstance(column, Numeric) else np.float32([0, 2])
        for value in [*values, *bounds, *np.nextafter(bounds, np.float32([-np.inf, np.inf]))]:
            rows.append(np.where(np.arange(5) == at, value, [900, 0, 50, 1, 1]))
    return np.array(rows, np.float32)


def test_a_marker_is_missing_only_in_its_own_columns(network, log):
    gaps = log.assign(gas=log.gas.replace(-200, np.nan), humidity=log.humidity.replace(-200, np.nan))
    np.testing.assert_array_equal(network.predict(log), network.predict(gaps))
    assert network.predict(log.replace(-200, np.nan))[6] != network.predict(log)[6]


@pytest.mark.parametrize("inputs", ["float", "int16"])
@pytest.mark.parametrize("kind", KINDS)
def test_markers_and_limits_are_in_the_header(network, log, kind, inputs):
    assert ma.verify(*exported(network, kind, inputs=inputs), log)


@pytest.mark.parametrize("kind", ["float", "packed"])
def test_markers_and_limits_are_in_onnx(network, log, kind):
    assert ma.verify(exported(network, kind)[0], "onnx", log)


@pytest.mark.parametrize("count", [3, 40])
def test_each_column_may_have_its_own_markers(count):
    choices = [(), (-999.9,), (-999.9, 0.0), (-999.9,), (1e30,)]
    columns = tuple(Numeric(f"x{at}", 1.0, markers=choices[at % 5]) for at in range(count))
    network = Network(
        Encoding(columns), (Layer(np.eye(count), np.zeros(count)),), None, (Numeric("y"),) * count
    )
    X = np.repeat([[-999.9], [-0.0], [0.0], [3.0], [1e30]], count, axis=1)
    assert network.predict(X)[:2, :3].tolist() == [[-999.9, 1, 1], [0, 0, 1]]
    assert ma.verify(network, "c", X)


def test_the_header_names_units_and_markers(network):
    header = ma.export(attrs.evolve(network, outputs=(attrs.evolve(network.outputs[0], unit="*/kW"),)), "c")
    comment = header.partition("*/")[0]
    assert re.search(
        r'"humidity" in "%" \(45 for 45%\), trained on \d+ to \d+; -200 and -999 for missing', comment
    )
    assert "The prediction is in" in comment


@pytest.mark.parametrize("inputs", ["float", "int16"])
@pytest.mark.parametrize("kind", KINDS)
def test_c_and_python_call_the_same_rows_guesses(network, kind, inputs):
    model, exporter = exported(network, kind, inputs=inputs)
    features = odd_features(
        model, [np.nan, -np.nan, -0.0, -1, 0.5, 1.5, 1e-45, 3, -200, -999, 32767, np.inf, -3e38]
    )
    if inputs == "int16":
        features = np.vstack((np.floor(features), np.ceil(features))).clip(-32767, 32767)
    expected = model.unlike_training(features.astype(float)).any(axis=1)
    assert 0.2 < expected.mean() < 0.8
    np.testing.assert_array_equal(
        exporter.run_guesses(ma.export(model, exporter), model, "model", features), expected
    )


@pytest.mark.parametrize("optimisation", ["-O0", "-Os"])
@pytest.mark.parametrize("kind", KINDS)
def test_the_guess_function_costs_nothing_until_it_is_called(network, compiler, tmp_path, kind, optimisation):
    def compiled(model, call):
        source = ma.export(*exported(model, kind)) + f"float run(const float *x) {{ return {call}; }}\n"
        command = [compiler, "-std=c99", *STRICT, optimisation, "-xc", "-c", "-", "-o", tmp_path / "run.o"]
        subprocess.run(command, input=source, text=True, check=True)
        return (tmp_path / "run.o").read_bytes()

    columns = tuple(attrs.evolve(each, seen=None) for each in network.encoding.columns)
    without = compiled(attrs.evolve(network, encoding=Encoding(columns)), "model_predict(x)")
    assert compiled(network, "model_predict(x)") == without
    assert len(compiled(network, "model_is_guess(x) ? 0 : model_predict(x)")) > len(without)


def fitted_to(values, y=None, **options):
    table = TrainingSet.from_table(values[:, None], values if y is None else y, task="regression", **options)
    return table.network([Layer([[1.0]], [0.0], grid="int8", scale=0.5)])


@pytest.mark.parametrize("to", ["c", "onnx"])
def test_what_floats_cannot_resolve_is_refused(to):
    steps = np.arange(200.0)
    with pytest.raises(InputError, match=r"'x0' lies near 1.7e\+09.*Subtract an offset"):
        ma.export(fitted_to(1.7e9 + steps, steps), to)
    with pytest.raises(InputError, match=r"target lies near 1.7e\+09.*Subtract an offset"):
        ma.export(fitted_to(steps, 1.7e9 + steps), to)
    exact = 16_000_000 + steps
    assert ma.verify(fitted_to(exact, steps), to, exact[:, None])


@pytest.mark.parametrize("last", [0.25, 32768, -32768])
def test_one_real_value_that_is_no_int16_is_enough_to_refuse(last):
    values = np.append(np.arange(-20_000.0, 20_001, 500), last)
    with pytest.raises(InputError, match=r"takes whole numbers.*'x0'"):
        ma.export(fitted_to(values), ma.use("c", inputs="int16"))


def test_fixed_point_that_would_clip_training_values_is_refused():
    with pytest.raises(InputError, match="would clip 'x0'"):
        ma.export(fitted_to(np.arange(1000.0), scaling="none"), ma.use("c", arithmetic="fixed"))


def on_avr(header, rows, chip, folder, padding=0):
    """Each row's prediction and guess. `padding` tables of 30 KB push the model's own up in flash."""
    bits = ", ".join(f"{{{', '.join(f'{each}UL' for each in row)}}}" for row in rows.view(np.uint32))
    pads = "".join(f"const char pad{at}[30000] PROGMEM = {{1}};\n" for at in range(padding))
    (folder / "pads.c").write_text(f"#include <avr/pgmspace.h>\n{pads}")
    (folder / "main.c").write_text(
        f"""{header}
        #include <avr/interrupt.h>
        #include <avr/sleep.h>
        #include <string.h>
        static const uint32_t rows[][model_FEATURES] = {{{bits}}};
        static void put(int letter) {{ while (!(UCSR0A & 1 << UDRE0)) {{}} UDR0 = (uint8_t)letter; }}
        int main(void) {{
            UCSR0B = 1 << TXEN0;
            for (int row = 0; row < {len(rows)}; row++) {{
                float x[model_FEATURES], y;
                uint32_t answer;
                memcpy(x, rows[row], sizeof x);
                y = model_predict(x);
                memcpy(&answer, &y, 4);
                put('<');
                for (int at = 28; at >= 0; at -= 4) put("0123456789abcdef"[answer >> at & 15]);
                put('0' + model_is_guess(x));
                put('\\n');
            }}
            cli();
            sleep_mode();
        }}\n"""
    )
    flags = [f"-mmcu={chip}", "-Os", "-std=c99", *STRICT[:4]]
    subprocess.run(["avr-gcc", *flags, "pads.c", "main.c", "-o", "main.elf"], cwd=folder, check=True)
    command = ["simavr", "-m", chip, "-f", "16000000", folder / "main.elf"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=True)
    found = re.findall(r"<(\w{8})([01])", done.stdout + done.stderr)
    answers = np.array([int(each, 16) for each, _ in found], np.uint32).view(np.float32)
    return answers, [guess == "1" for _, guess in found]


@needs_avr
@pytest.mark.parametrize(("chip", "padding"), [("atmega328p", 0), ("atmega2560", 3)])
@pytest.mark.parametrize("kind", KINDS)
def test_an_avr_answers_as_a_computer_does_wherever_the_tables_lie(
    network, log, tmp_path, kind, chip, padding
):
    model, exporter = exported(network, kind)
    rows, header = (
        np.ascontiguousarray(model.encoding.features(log[:10]), np.float32),
        ma.export(model, exporter),
    )
    answers, guesses = on_avr(header, rows, chip, tmp_path, padding)
    np.testing.assert_allclose(
        answers, exporter.run(header, model, "model", rows), rtol=1e-5 * (kind == "float")
    )
    assert guesses == model.is_guess(log[:10]).tolist()


@needs_avr
def test_an_avr_reads_tables_past_64_kb(network, log, build, tmp_path):
    rng = np.random.default_rng(0)
    hidden = [build.layer(rng, inputs, 80, "relu") for inputs in (7, 80, 80, 80)]
    large = attrs.evolve(
        network, layers=(*hidden, build.layer(rng, 80, 2, "relu", "ternary"), Layer([[1], [-1]], [0]))
    )
    assert ma.explain(large).bytes > 2**16
    rows = np.ascontiguousarray(large.encoding.features(log[:3]), np.float32)
    answers, _ = on_avr(ma.export(large, "c"), rows, "atmega2560", tmp_path)
    np.testing.assert_allclose(answers, large.predict(log[:3]), rtol=1e-4)


@needs_avr
@pytest.mark.parametrize(("units", "cause"), [(100, "an AVR allows 32767"), (300, "bytes of stack")])
def test_what_an_avr_cannot_hold_stops_the_compiler(network, build, units, cause):
    rng, second = np.random.default_rng(0), 100 if units == 100 else 2
    layers = build.layer(rng, 7, units), build.layer(rng, units, second), build.layer(rng, second, 1)
    command = ["avr-gcc", "-mmcu=atmega328p", "-xc", "-fsyntax-only", "-"]
    header = ma.export(attrs.evolve(network, layers=layers), "c")
    done = subprocess.run(command, input=header, capture_output=True, text=True, check=False)
    assert done.returncode
    assert re.search(f"error: #error.*{cause}", done.stderr)
