"""No row, class or signal goes missing between a file and the table that is learnt from."""

import csv

import numpy as np
import pandas as pd
import pytest

import metanneal as ma
from metanneal.learning.encoding import Encoding, Numeric
from metanneal.learning.tables import Reading, read_dataset, read_features

RNG = np.random.default_rng(0)
NOISE, SIGNAL = RNG.normal(size=400).round(3), RNG.permutation(40_000)[:400]
IS_HIGH = np.where(SIGNAL > 20_000, "high", "low")


@pytest.fixture
def read(tmp_path):
    def read(table, saved=(), reading=(), **columns):
        path = tmp_path / "table.csv"
        if isinstance(table, str):
            path.write_text(table, encoding="utf-8")
        else:
            pd.DataFrame(table).to_csv(path, index=False, **dict(saved))
        return read_dataset(str(path), Reading(**dict(reading)), **columns)

    return read


@pytest.mark.parametrize(
    ("labels", "saved"),
    [
        (['"Mini"', 'hose, "Flex"', '5"', "a\nb"], {}),
        (
            ['"Mini"', 'hose, "Flex"', 'pipe,"A', "C:\\"],
            {"doublequote": False, "escapechar": "\\", "quoting": 1},
        ),
        (["C:\\", "a, b"], {"quoting": csv.QUOTE_ALL}),
    ],
)
def test_labels_with_quotes_come_back(read, labels, saved):
    assert (
        read({"x": NOISE, "y": np.resize(labels, 400)}, saved).y.tolist() == np.resize(labels, 400).tolist()
    )


def with_remarks(remarks, separator="\t"):
    rows = [
        ["remark", "x", "y"],
        *([remarks.get(at, "fine"), str(NOISE[at]), IS_HIGH[at]] for at in range(60)),
    ]
    return "\n".join(map(separator.join, rows))


@pytest.mark.parametrize("separator", "\t,;")
@pytest.mark.parametrize(
    "remarks", [{10: '"look', 40: '"look'}, {0: '"'}, {59: '"a'}, {9: '"Mini" hose', 20: '5"'}]
)
def test_stray_quotes_are_characters(read, remarks, separator):
    assert read(with_remarks(remarks, separator)).X.remark.tolist() == [
        remarks.get(at, "fine") for at in range(60)
    ]


@pytest.mark.parametrize(
    "remarks", [{10: '"look', 40: '5"'}, {10: '"', 11: '"'}, {5: '"quoted"', 10: '"look'}]
)
def test_quotes_that_could_mean_either_are_refused(read, remarks):
    with pytest.raises(ma.MetannealError, match=r"ine 12 .*--quotes"):
        read(with_remarks(remarks))
    assert len(read(with_remarks(remarks), reading={"quotes": "plain"}).y) == 60


@pytest.mark.parametrize("word", ["m²", "±5 µ°", "₹", "名前"])
def test_valid_utf_8_is_never_taken_for_another_encoding(read, word):
    assert set(read({"x": NOISE, "y": np.resize([word, "b"], 400)}).y) == {word, "b"}


@pytest.mark.parametrize("word", ["NA", "Na", "null", "N/A", "?", "nan"])
def test_a_class_spelt_like_a_missing_value_is_asked_about(read, word):
    table = {"x": NOISE, "y": np.resize([word, "LA", "HA", "LA"], 400)}
    with pytest.raises(ma.MetannealError, match=r"in 100 rows.*--text 'y'.*--missing"):
        read(table)
    assert read(table, reading={"text": ("y",)}).y.tolist() == table["y"].tolist()
    assert len(read(table, reading={"missing": (word,)}).y) == 300


def test_na_is_a_category_unless_the_file_uses_it_for_missing_numbers(read):
    table = pd.DataFrame({"x": NOISE, "region": np.resize(["NA", "EU", "AS"], 400), "y": IS_HIGH})
    assert read(table).X.region.tolist() == table.region.tolist()
    table.loc[[3, 4], ["x", "y"]] = None
    found = read(table, {"na_rep": "NA"})
    assert (len(found.y), set(found.X.region.dropna())) == (398, {"EU", "AS"})


@pytest.mark.parametrize(
    ("name", "spelt", "shift"), [("Id", int, -20_000), ("adc", "0x{:04X}".format, 0), ("bits", bin, 0)]
)
def test_a_signal_is_read(read, name, spelt, shift):
    found = read({name: list(map(spelt, SIGNAL + shift)), "x": NOISE, "y": IS_HIGH})
    assert found.X[name].tolist() == (SIGNAL + shift).tolist()


@pytest.mark.parametrize(
    ("cells", "header"),
    [
        (SIGNAL, True),
        (SIGNAL.argsort().argsort(), False),
        ([f"{each:04X}" for each in SIGNAL], True),
        ([f"{each // 600}:{each // 10 % 60:02}.{each % 10}" for each in SIGNAL], True),
    ],
)
def test_an_identifier_is_left_out_only_if_it_holds_no_signal(read, cells, header):
    table = pd.DataFrame({"Id": cells, "x": NOISE, "y": IS_HIGH})
    with pytest.raises(ma.MetannealError, match=r"predicts the target.*--drop"):
        read(table, {"header": header})
    assert read(table.assign(y=IS_HIGH[::-1]), {"header": header}).X.shape == (400, 1)


@pytest.mark.parametrize(
    "levels",
    [[str(2**60 + 1), str(2**60 + 2)], ["0x1A0", "0x2B0"], ["1.2.10", "1.3.10"], ["10-20-10", "20-10-10"]],
)
def test_codes_stay_categories(read, levels):
    assert read({"code": levels * 200, "x": NOISE, "y": IS_HIGH}).X.code.tolist() == levels * 200


def test_a_first_column_of_large_numbers_is_kept_if_it_holds_a_signal(read):
    table = pd.DataFrame({"pressure": 101_325 + SIGNAL, "x": NOISE, "y": IS_HIGH})
    assert read(table, {"header": False}).X.x0.tolist() == table.pressure.tolist()
    assert list(read(table.assign(y=IS_HIGH[::-1]), {"header": False}).X) == ["x1"]


def test_many_whole_numbers_are_classes_a_quantity_or_asked_about(read):
    numbers = np.arange(400) % 26
    gestures = pd.DataFrame(RNG.normal(size=(26, 4))[numbers] + NOISE[:, None] / 3).add_prefix("f")
    assert read(gestures.assign(gesture_id=numbers)).task == "classification"
    assert read({"size": numbers + 3 * NOISE, "x": NOISE, "age": numbers}).task == "regression"
    with pytest.raises(ma.MetannealError, match=r"26 whole numbers.*--task"):
        read(gestures.assign(y=numbers))
    with pytest.raises(ma.MetannealError, match="26 whole numbers"):
        ma.compare(gestures, numbers, ["linear_model"])


def test_markers_become_missing_and_their_rows_have_no_target(read):
    table = pd.DataFrame({"gas": 900 + SIGNAL / 100, "x": NOISE, "co": NOISE + 9})
    table.loc[:29, "gas"], table.loc[20:59, "co"] = -200, -200
    found = read(table)
    assert (len(found.y), found.X.gas.isna().sum(), found.y.min() > 0) == (360, 20, True)
    assert found.X.attrs["markers"] == {"gas": (-200,)}
    assert sum("-200" in note and "--keep" in note for note in found.notes) == 2
    kept = read(table, keep=["gas", "co"])
    assert (kept.X.gas.min(), kept.y.min(), kept.X.attrs["markers"]) == (-200, -200, {})


def test_a_percentage_is_read_as_the_model_knows_it(read, tmp_path):
    import openpyxl

    assert read({"wet": ["45%", "50.5%"] * 9, "y": ["a", "b"] * 9}).X.wet[0] == 45
    book = openpyxl.Workbook()
    for row in ["wet", "y"], [0.45, "a"]:
        book.active.append(row)
    book.active["A2"].number_format = "0%"
    book.save(tmp_path / "table.xlsx")
    for name in "table.csv", "table.xlsx":
        for unit, expected in ("%", 45), ("", 0.45):
            encoding = Encoding((Numeric("wet", unit=unit),), by_name=True)
            assert read_features(tmp_path / name, Reading(), encoding)[0].wet[0] == expected
    with pytest.raises(ma.MetannealError, match="is in %, but was in g"):
        read_features(tmp_path / "table.csv", Reading(), Encoding((Numeric("wet", unit="g"),), by_name=True))
