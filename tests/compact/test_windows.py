"""Windows: their features against plain Python, the header against Python, and logs from the command line."""

import json
import shutil
import subprocess

import attrs
import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier

import metanneal as ma
from metanneal.errors import InputError
from metanneal.learning import WindowFeature, Windows, load_dataset
from metanneal.learning.tables import Reading, read_dataset, read_features
from metanneal.learning.windows.features import STATISTICS, feature_values
from metanneal.learning.windows.overlaps import overlaps_of, without_overlaps
from metanneal_compact import CompactClassifier, CompactRegressor
from metanneal_compact.windows.screening import pool_of, screened

QUICK = {"ridge": 1, "steps": 20, "random_state": 0}
EXTREME = np.random.default_rng(0).choice([-32767, -1, 0, 5, 32767], (40, 40, 3))


def tones(count, seed=0):
    """The class is the pitch of the second channel, which no single sample shows."""
    rng, y = np.random.default_rng(seed), np.arange(count) % 2
    X = rng.normal(0, 0.2, (count, 32, 2))
    X[..., 1] += np.sin(np.outer(0.4 + y, np.arange(32)) + rng.uniform(0, 7, (count, 1)))
    return X, np.array(["low", "high */ note"])[y]


@pytest.fixture(scope="module")
def model():
    return CompactClassifier(48, channel_names=["hum", "mic 1"], **QUICK).fit(*tones(80))


def by_definition(feature, window):
    first, end = feature.start * len(window) // 32, feature.stop * len(window) // 32
    series, other = (window[first:end, each].tolist() for each in (feature.channel, feature.other))
    if feature.lag:
        series = [later - earlier for earlier, later in zip(series, series[feature.lag :], strict=False)]
    series = [
        sum(series[at : at + feature.width]) // feature.width for at in range(len(series) - feature.width + 1)
    ]
    count, mean = len(series), sum(series) // len(series)
    signs = [1 if each * count > sum(other[:count]) else -1 for each in other[:count]]
    return {
        "mean": 16 * sum(series) // count / 16,
        "spread": 16 * sum(abs(each - mean) for each in series) // count / 16,
        "least": min(series),
        "most": max(series),
        "crossings": sum((series[at] > mean) != (series[at - 1] > mean) for at in range(1, count)),
        "above": sum(each > mean for each in series),
        "peak": series.index(max(series)),
        "agreement": 16
        * sum(sign * (each - mean) for sign, each in zip(signs, series, strict=True))
        // count
        / 16,
    }[feature.statistic]


def test_every_feature_of_the_pool_is_what_the_manual_defines():
    pool = pool_of(Windows.of(EXTREME), None)
    assert {each.statistic for each in pool} == set(STATISTICS)
    expected = [[by_definition(each, window) for each in pool] for window in EXTREME[:2]]
    np.testing.assert_array_equal(feature_values(EXTREME[:2], pool), expected)


@pytest.mark.usefixtures("compiler")
@pytest.mark.parametrize("max_instructions", [None, 70_000])
def test_a_regressions_header_agrees_in_every_bit_on_extreme_windows(max_instructions):
    features = [
        WindowFeature(name, at % 3, at, 32 - at % 2, other=2 * (name == "agreement"), **options)
        for at, name in enumerate(STATISTICS)
        for options in ({}, {"lag": 2, "width": 4})
    ]
    values = feature_values(EXTREME, features)
    y = (values / (1 + values.std(axis=0))).sum(axis=1)
    fitted = CompactRegressor(200, features=features, byte_cost=0, max_instructions=max_instructions, **QUICK)
    used = fitted.fit(EXTREME, y).network_.encoding.windows.features
    assert len({each.statistic for each in used}) >= 5
    verdict = ma.verify(
        fitted, "c", np.concatenate([EXTREME, -EXTREME - 1, EXTREME // 900, 0 * EXTREME + 32767])
    )
    assert verdict
    assert verdict.largest_error == 0


def test_the_search_finds_the_feature_and_the_model_is_kept_whole(model, tmp_path):
    X, y = tones(200, seed=1)
    assert model.score(X, y) > 0.97
    assert model.n_bytes_ == ma.explain(model).bytes <= 48
    assert any("mic 1" in name for name in ma.explain(model, X, y).features)
    ma.save(model, tmp_path / "tones.json")
    loaded = ma.load(tmp_path / "tones.json")
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert ma.export(loaded, "c") == ma.export(model, "c")
    assert not model.is_guess(X).all()
    with pytest.raises(InputError, match="Export the model to C"):
        ma.export(model, "onnx")


@pytest.mark.parametrize(
    "change", [{"stop": 0}, {"channel": 2}, {"lag": 3}, {"lag": 32}, {"statistic": "*/"}]
)
def test_a_damaged_feature_is_refused(model, tmp_path, change):
    ma.save(model, path := tmp_path / "tones.json")
    document = json.loads(path.read_text())
    document["windows"]["features"][0] |= change
    path.write_text(json.dumps(document))
    with pytest.raises(InputError, match="damaged"):
        ma.load(path)


@pytest.mark.parametrize("hop", [5, 40])
def test_samples_pushed_one_at_a_time_give_the_windows_predictions(model, compiler, tmp_path, hop):
    inputs, windows = model.network_.inputs, attrs.evolve(model.network_.encoding.windows, hop=hop)
    network = attrs.evolve(
        model.network_, encoding=windows.encoding(model.network_.encoding.columns), inputs=inputs
    )
    X = tones(12, seed=2)[0]
    windows.counts(X).tofile(tmp_path / "log")
    (tmp_path / "main.c").write_text(
        ma.export(network, "c")
        + """#include <stdio.h>
        int main(void) {
            model_buffer buffer;
            int16_t sample[model_CHANNEL_mic_1 + 1];
            buffer.filled = 0;
            while (fread(sample, sizeof sample, 1, stdin))
                if (model_push(&buffer, sample)) printf("%d", model_predict(buffer.window) == model_CLASS_high_note);
        }"""
    )
    subprocess.run([compiler, "-Wall", "-Werror", "main.c", "-o", "main"], cwd=tmp_path, check=True)
    printed = subprocess.check_output([tmp_path / "main"], input=(tmp_path / "log").read_bytes())
    log = X.reshape(-1, 2)
    expected = model.predict([log[at : at + 32] for at in range(0, len(log) - 31, hop)]) != "low"
    assert printed.decode() == "".join(map(str, expected.astype(int)))


@pytest.mark.skipif(not shutil.which("arm-none-eabi-gcc"), reason="there is no compiler for a Cortex-M0")
@pytest.mark.parametrize(("limit", "are_windows"), [(500, False), (2000, False), (3000, True)])
def test_the_emulator_never_exceeds_max_instructions(limit, are_windows, tmp_path):
    pytest.importorskip("unicorn")
    from cortex_m0 import Firmware

    X, y = tones(150) if are_windows else load_dataset("wine")
    fitted = CompactClassifier(200, max_instructions=limit, byte_cost=0, **QUICK).fit(X, y)
    firmware, encoding = Firmware(ma.export(fitted, "c"), tmp_path), fitted.network_.encoding
    answers, _ = firmware.run(encoding.windows.counts(X) if are_windows else encoding.features(X))
    assert firmware.most_instructions <= limit
    assert len(firmware.image) <= 200 + (850 if are_windows else 400)
    assert (fitted.classes_[answers] == fitted.predict(X)).all()
    if not are_windows:  # Clipped and missing values take other branches.
        firmware.run(np.outer([np.nan, -np.inf, -1e-30, -1e4, 1e4], np.ones(X.shape[1])))
    assert firmware.most_instructions <= fitted.n_instructions_ <= limit


def test_a_network_that_is_too_slow_when_packed_is_stored_plain(tmp_path):
    X, y = load_dataset("wine")
    fitted = CompactClassifier(100, max_instructions=500, **QUICK).fit(X, y)
    ma.save(fitted, tmp_path / "wine.json")
    assert "model_stream" not in ma.export(ma.load(tmp_path / "wine.json"), "c")
    assert fitted.n_bytes_ == ma.explain(fitted).bytes <= 100
    with pytest.raises(InputError, match=r"max_instructions=50\. The fastest takes 1\d\d,"):
        CompactClassifier(max_instructions=50, **QUICK).fit(X, y)


def test_a_plugin_adds_a_family_by_name(monkeypatch):
    class Echoes:
        def features(self, samples, channels):
            return [WindowFeature("spread", channels - 1, lag=2)]

    class Acme:
        @ma.hookimpl(optionalhook=True)
        def metanneal_window_features(self):
            return {"echoes": Echoes}

    monkeypatch.setattr("metanneal.registry.plugins._registered", {})
    ma.register("acme", Acme())
    fitted = CompactClassifier(features=["acme.echoes"], **QUICK).fit(*tones(40))
    assert ma.explain(fitted).features == ["spread(x1, lag 2)"]


def test_overlaps_are_found_in_any_order_and_kept_out_of_training():
    rng = np.random.default_rng(0)
    log, firsts = rng.integers(0, 99, (900, 2)), rng.permutation(np.arange(0, 880, 5))
    X = log[firsts[:, None] + np.arange(20)]
    gaps = np.abs(np.subtract.outer(firsts, firsts))
    np.testing.assert_array_equal(overlaps_of(X).toarray(), (gaps > 0) & (gaps < 20))
    ((training, test),) = without_overlaps(
        [(np.flatnonzero(firsts >= 300), np.flatnonzero(firsts < 300))], overlaps_of(X)
    )
    assert firsts[training].min() == firsts[test].max() + 20
    assert "stretches of time" in " ".join(ma.compare(X, firsts // 50 % 2, DummyClassifier(), 3).notes)


def test_overlaps_are_found_in_a_coarse_signal_and_not_imagined_in_coarse_noise():
    rng = np.random.default_rng(0)
    log = rng.integers(0, 3, (9000, 1))
    assert overlaps_of(log[np.arange(0, 8900, 32)[:, None] + np.arange(64)]).diagonal(1).all()
    assert overlaps_of(rng.integers(0, 8, (1000, 64, 1))).nnz < 30


def test_copies_of_a_window_overlap_but_silent_windows_do_not():
    X = tones(30)[0]
    first, second = overlaps_of(np.concatenate([X, X, 0 * X])).nonzero()
    assert np.abs(first - second).tolist() == [30] * 60


def test_a_saturated_sensors_counts_are_kept_as_they_are():
    X = (EXTREME - 1).astype(np.int16)
    np.testing.assert_array_equal(Windows.of(X).counts(X), X)


@pytest.mark.parametrize("spoilt", ["window", "target"])
def test_a_glitch_does_not_hide_the_useful_features(spoilt):
    X = np.random.default_rng(0).normal(size=(120, 16, 24))
    y = X[:, 4:6, 20].mean(axis=1)
    (X if spoilt == "window" else y)[5] *= 1e7
    assert "mean(x20[4:6])" in screened(X, y, True, np.arange(120), "level", None).names


def test_a_feature_takes_numpys_integers():
    assert repr(WindowFeature("mean", np.int64(1), lag=2 ** np.int32(2))) == repr(
        WindowFeature("mean", 1, lag=4)
    )


def test_weights_are_checked_before_the_screening():
    X, y = tones(8)
    with pytest.raises(InputError, match="one weight for each"):
        ma.use("compact.networks", X=X, y=y, sample_weight=[1, 2])


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.full((4, 8, 1), np.nan), "missing"),
        (np.zeros((4, 2, 99)), "transpose"),
        (np.full((4, 8, 1), "a"), "numbers"),
        ([np.zeros((8, 1)), np.zeros((9, 1))] * 2, "differ in length"),
    ],
)
def test_bad_windows_are_refused(X, message):
    with pytest.raises(InputError, match=message):
        CompactClassifier().fit(X, [0, 1, 0, 1])
    with pytest.raises(InputError, match=message):
        ma.compare(X, [0, 1, 0, 1])


def test_a_log_is_cut_at_recordings_gaps_and_classes(tmp_path):
    row = np.arange(100)
    log = pd.DataFrame(
        {"t": 0.1 * row + 9 * (row >= 20), "take": 1 + (row >= 45), "a": row % 7, "state": row >= 70}
    )
    log.assign(a=log.a.where(row != 85)).to_csv(tmp_path / "log.csv", index=False)
    table = read_dataset(str(tmp_path / "log.csv"), Reading(), window=10, hop=10)
    assert table.X.channels == ["a"]
    assert table.X.firsts.tolist() == [0, 10, 20, 30, 45, 55, 70, 86]


@pytest.mark.parametrize("spelling", ["%Y-%m-%d %H:%M:%S", "%d/%m/%Y %H:%M:%S", "%H:%M:%S", "coarse"])
def test_no_window_spans_a_jump_of_a_clock(tmp_path, spelling):
    row = np.arange(60)
    seconds = row + 99 * (row >= 23)
    times = pd.Timestamp("2024-03-14") + pd.to_timedelta(seconds, "s")
    clock = seconds // 4 if spelling == "coarse" else times.strftime(spelling)
    pd.DataFrame({"time": clock, "a": row % 7 + 0.5, "b": row % 3 + 0.1}).to_csv(
        tmp_path / "log.csv", index=False
    )
    table = read_dataset(str(tmp_path / "log.csv"), Reading(), task="regression", window=10, hop=10)
    assert (table.X.channels, table.X.firsts.tolist()) == (["a"], [0, 10, 23, 33, 43])


def pump_log():
    row, rng = np.arange(1200), np.random.default_rng(0)
    return pd.DataFrame(
        {
            "pump": np.array(list("ABCDEF"))[row // 200],
            "recording": row // 50,
            "a": rng.normal(row // 50 % 5),
            "verdict": np.where(row // 200 % 3, "good", "bad"),
        }
    )


@pytest.mark.parametrize("is_numbered", [False, True])
def test_the_coarsest_blocks_are_held_out_whatever_their_name(is_numbered, tmp_path):
    log = pump_log()
    log.assign(pump=log.pump.map(ord) if is_numbered else log.pump).to_csv(tmp_path / "log.csv", index=False)
    table = read_dataset(str(tmp_path / "log.csv"), Reading(), window=10)
    np.testing.assert_array_equal(table.dependence.groups, table.X.firsts // 200)
    # Each fold's training rows have the other class as often as not.
    assert ma.compare(table.X, table.y, DummyClassifier(), 2, groups=table.dependence).baseline.score > 0.66


def test_prediction_cuts_a_log_as_a_device_would(model, tmp_path):
    row = np.arange(400)
    log = pd.DataFrame({each.name: row % 7 for each in model.network_.encoding.windows.channels}).assign(
        truth=model.classes_[(row > 50) * 1],
        battery=100 - row // 45,
        led=np.where(row // 20 % 2, "on", "off"),
        unit_tested=np.where(row < 250, "first", "second"),
    )
    log.to_csv(tmp_path / "log.csv", index=False)
    X, _ = read_features(tmp_path / "log.csv", Reading(), model.network_.encoding, model.classes_)
    assert X.firsts.tolist() == [*range(0, 219, 32), *range(250, 369, 32)]


@pytest.mark.usefixtures("compiler")
def test_from_a_log_to_a_header_on_the_command_line(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = tones(48)
    log = pd.DataFrame(X.reshape(-1, 2), columns=["hum", "mic"])
    log.assign(subject=np.arange(len(log)) // 256, note=y.repeat(32)).to_csv("log.csv", index=False)
    settings = "--set", "ridge=1", "--set", "steps=20", "--max-instructions", 9000, "--folds", 2, "--jobs", 1
    fitted = cli("fit", "log.csv", "--window", 32, "--hop", 32, *settings, "-o", "m.json", "--json")
    assert json.loads(fitted.out)["tested_on"] == "new groups"
    assert json.loads(fitted.out)["score"] > 0.9
    assert json.loads(fitted.out)["instructions"] <= 9000
    predicted = json.loads(cli("predict", "m.json", "log.csv", "--target", "note", "--json").out)
    assert (predicted["last_row"][:2], predicted["score"]) == ([32, 64], 1)
    assert "all 48 rows" in cli("export", "m.json", "--to", "c", "--verify", "log.csv", "-o", "m.h").out
    assert "mic" in cli("explain", "m.json", "--data", "log.csv", "--target", "note").out
