import re
import shutil
import subprocess

import attrs
import numpy as np
import pytest

import metanneal as ma
from metanneal.errors import InputError
from metanneal.learning import Categorical, Encoding, Layer, Network, Numeric
from metanneal.learning.exporters import verify

STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]

pytestmark = pytest.mark.usefixtures("compiler")


@pytest.fixture
def run_c(compiler, tmp_path):
    def run(main, *flags, **others):
        for name, text in {"main": main, **others}.items():
            (tmp_path / f"{name}.c").write_text(text, encoding="utf-8")
        sources = [f"{name}.c" for name in ("main", *others)]
        subprocess.run([compiler, *STRICT, *flags, *sources, "-o", "main"], cwd=tmp_path, check=True)
        return subprocess.run([tmp_path / "main"], capture_output=True, check=True).stdout

    return run


def one_column(*layers, column=None, classes=(0, 1)):
    outputs = () if classes else (Numeric("y"),)
    return Network(Encoding((column or Numeric("x"),)), layers, classes and np.array(classes), outputs)


def literals(row):
    return ", ".join("NAN" if np.isnan(value) else f"{value:.9e}f" for value in row)


@pytest.mark.parametrize("arithmetic", ["integer", "float"])
def test_the_header_answers_as_python_does(layered, table, run_c, arithmetic):
    rows = ",".join(f"{{{literals(row)}}}" for row in layered.encoding.codes(table))
    show = {
        0: 'printf("%d ", model_predict(rows[i]));',
        1: 'printf("%.9g ", model_predict(rows[i]));',
        2: '{ float y[model_OUTPUTS]; model_predict(rows[i], y); printf("%.9g %.9g ", y[0], y[1]); }',
    }[len(layered.outputs)]
    main = f"""{ma.export(layered, ma.use("c", arithmetic=arithmetic))}
        #include <math.h>
        #include <stdio.h>
        static const float rows[][model_FEATURES] = {{{rows}}};
        int main(void) {{ int i; for (i = 0; i < {len(table)}; i++) {show} return 0; }}\n"""
    answers = np.array(run_c(main, "-Wconversion", "-Wshadow").split(), dtype=float)
    expected = layered.predict(table)
    if layered.classes is None:
        np.testing.assert_allclose(answers, expected.ravel(), atol=2e-4)
    else:
        assert len(set(expected)) > 1
        assert list(layered.classes[answers.astype(int)]) == list(expected)


@pytest.mark.parametrize("seed", range(40))
def test_any_mix_of_layers_agrees_with_python(build, table, seed):
    assert verify(build.random(seed), "c", table)


def test_the_integer_arithmetic_is_as_exact_as_a_float_over_the_whole_range():
    sizes = 10.0 ** np.linspace(-30, 14, 2000)
    x = np.concatenate((sizes, -sizes, np.linspace(-12, 12, 2001))).astype(np.float32)[:, None]
    for activation, exact in (("identity", 3.0 * x.astype(float)), ("tanh", np.tanh(3.0 * x.astype(float)))):
        network, exporter = one_column(Layer([[3.0]], [0.0], activation), classes=None), ma.use("c")
        answers = exporter.run(ma.export(network, exporter), network, "model", x)
        np.testing.assert_allclose(answers, exact[:, 0], rtol=2.5e-7)


def test_rows_far_from_the_training_data_agree(build, table):
    far = table.assign(length=table["length"] * 1e9, charge=-table["charge"] * 1e9)
    for sort in ("float", "int8", "ternary", "products"):
        assert verify(build.named(sort), "c", far)


def test_a_sum_of_exactly_0_fires_and_the_first_of_equal_scores_wins():
    hidden = Layer([[0.1, -0.1]], [-0.2, 0.2], "step", grid="ternary", scale=0.1)
    network = one_column(hidden, Layer([[0, 1, 1], [0, 1, 1]], [0, 0, 0]), classes=(0, 1, 2))
    X = np.array([[1.0], [2.0], [3.0]])
    assert list(network.predict(X)) == [0, 1, 0]
    assert verify(network, "c", X)
    assert verify(network, "onnx", X)


@pytest.mark.parametrize("to", ["c", "onnx"])
def test_saturated_outputs_tie_as_they_do_in_python(to):
    network = one_column(Layer([[1.0, 1.1, 1.2]], [0, 0, 0], "tanh"), classes=(0, 1, 2))
    X = np.array([[-40.0], [-5.0], [5.0], [12.0], [18.0], [40.0]])
    assert list(network.predict(X)) == [0, 0, 2, 2, 1, 0]
    assert verify(network, to, X)


def test_a_code_that_names_no_category_counts_as_missing():
    for categories in ("ab", "abc"):
        weights = np.arange(1.0, 4)[: 1 if len(categories) == 2 else 3, None]
        network = one_column(Layer(weights, [0.0]), column=Categorical("x", tuple(categories)), classes=None)
        codes = np.array([[-1], [0.5], [3], [1e30], [np.inf], [np.nan], [1e-30], [-0.0], [1]], np.float32)
        answers = ma.use("c").run(ma.export(network, "c"), network, "model", codes)
        assert list(answers) == [0] * 7 + ([-1, 1] if len(categories) == 2 else [1, 2])


def test_a_large_centre_with_a_small_spread_loses_nothing_beyond_the_features_own_rounding():
    column = Numeric("x", 1_000_001.0, 1_000_000.3, 200.0)
    bowl = Layer([[0.0]], [-(10.1**2) / 200**2], "step", np.array([[0, 0]]), np.array([[1.0]]))
    X = np.arange(999_980, 1_000_020, 0.25)[:, None]
    assert 0 < one_column(bowl, column=column).predict(X).mean() < 1
    assert verify(one_column(bowl, column=column), "c", X)


def test_a_row_that_rounding_moves_over_a_boundary_is_blamed_on_that():
    network = one_column(Layer([[1.0]], [0.0]), column=Numeric("x", 1.0, 1.0, 1.0))
    verdict = verify(network, "c", [[0.5], [1 + 1e-9], [2.0]])
    assert (verdict.differing, verdict.lost_to_rounding) == ((1,), 1)
    assert "rounding of features" in str(verdict)


def test_two_models_link_into_one_program_from_two_files(build, run_c, tmp_path):
    ma.export(build.named("int8"), "c", tmp_path / "a.h", name="a")
    ma.export(build.named("ternary"), "c", tmp_path / "b.h", name="A")
    includes = '#include "a.h"\n#include "b.h"\n#include "a.h"\n'
    other = includes + "int other(const float *x) { return a_predict(x); }\n"
    main = f"""{includes}#include <stdio.h>
        int other(const float *x);
        int main(void) {{
            float x[a_FEATURES] = {{5, 1, 2008, 0, 0}};
            printf("%s %s %d", a_label(other(x)), A_label(A_predict(x)), !a_label(a_CLASSES));
            return 0;
        }}\n"""
    row = np.array([[5, "green", 2008, "f", 0]], dtype=object)
    first, second = (build.named(sort).predict(row)[0] for sort in ("int8", "ternary"))
    assert run_c(main, other=other).decode() == f"{first} {second} 1"


def test_two_models_of_one_name_do_not_compile(build, run_c):
    headers = ma.export(build.named("int8"), "c") + ma.export(build.named("float"), "c")
    with pytest.raises(subprocess.CalledProcessError):
        run_c(headers + "int main(void) { return 0; }\n")


def test_awkward_text_stays_text(awkward, run_c):
    header = ma.export(awkward, "c")
    main = f"""{header}#include <stdio.h>
        int oops = 0;
        int main(void) {{
            int i;
            for (i = 0; i < model_CLASSES; i++) printf("%s|", model_label(i));
            return oops;
        }}\n"""
    assert run_c(main).decode().split("|")[:-1] == list(awkward.classes)
    assert '"é \\"x\\" ü"' in header


def test_a_ternary_layer_neither_multiplies_nor_stores_more_than_two_bits_a_weight(build):
    network = build.named("ternary")
    header = ma.export(network, "c")
    function = re.search(r"void model_ternary_layer\(.*?\n}", header, re.DOTALL).group()
    assert "multiply" not in function
    assert " * " not in function
    assert "multiply" not in header[header.index("/* Layer 1") :]
    stored = sum(map(int, re.findall(r"uint8_t model_bits\d\[(\d+)\]", header)))
    assert 0 < stored <= sum(layer.weights.size for layer in network.layers) / 4 + 2
    assert "_weights" not in header


def test_only_what_matters_is_stored(build, table):
    rng = np.random.default_rng(0)
    hidden, last = build.layer(rng, 7, 60, "tanh", "int8", density=0.3), build.layer(rng, 60, 1, grid="int8")
    last.weights[40:] = 0
    hidden.weights[:, :5] = hidden.weights[0] = 0
    network = build.network(hidden, last, classes=[0, 1])
    header = ma.export(network, "c")
    assert f"int8_t model_weights1[{np.count_nonzero(hidden.weights[:, last.weights[:, 0] != 0])}]" in header
    assert '"length" (not used)' in header
    assert verify(network, "c", table)


def test_a_network_with_no_weights_at_all_compiles(build, table):
    layers = Layer(np.zeros((7, 2)), [1, -1], "step"), Layer(np.zeros((2, 3)), [0, 2, 1])
    assert verify(build.network(*layers, classes=[0, 1, 2]), "c", table)


@pytest.mark.skipif(not shutil.which("arm-none-eabi-gcc"), reason="there is no cross-compiler")
def test_on_a_cortex_m0_it_calls_no_library_and_keeps_nothing_in_ram(layered, tmp_path):
    call = "model_predict(x, y)" if len(layered.outputs) > 1 else "*(volatile TYPE *)y = model_predict(x)"
    source = ma.export(layered, "c") + f"void run(const float *x, void *y) {{ {call}; }}\n"
    flags = ["-mcpu=cortex-m0", "-mthumb", "-Os", "-ffreestanding", *STRICT]
    flags.append(f"-DTYPE={'float' if layered.outputs else 'int'}")
    command = ["arm-none-eabi-gcc", *flags, "-xc", "-c", "-", "-o", tmp_path / "run.o"]
    subprocess.run(command, input=source, text=True, check=True)
    symbols = subprocess.check_output(["arm-none-eabi-nm", "-P", tmp_path / "run.o"], text=True)
    assert {line.split()[1].lower() for line in symbols.splitlines()} == {"t", "r"}


def test_what_a_float_or_a_string_cannot_hold_is_refused(build):
    with pytest.raises(InputError, match="beyond a 32-bit float"):
        ma.export(one_column(Layer([[1e60]], [0.0])), "c")
    with pytest.raises(InputError, match="'x' are beyond the range"):
        ma.export(one_column(Layer([[1.0]], [0.0]), column=Numeric("x", 1e200, 1e200, 1e199)), "c")
    with pytest.raises(InputError, match="label of over"):
        ma.export(attrs.evolve(build.named("int8"), classes=np.array(["a", "b" * 5000])), "c")


def test_a_missing_compiler_is_named(build, table, monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")
    with pytest.raises(ma.MetannealError, match=r"no-such-compiler.*variable CC"):
        verify(build.named("float"), "c", table)
