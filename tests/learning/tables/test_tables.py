import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import metanneal as ma
from metanneal.learning.encoding import Encoding, Numeric
from metanneal.learning.tables import Reading, read_dataset, read_features

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "größe": RNG.normal(2000, 900, 40).round(2),
        "count": RNG.integers(-5, 9, 40).astype(float),
        "town": RNG.choice(["Köln", "São Paulo", "Lyon, France"], 40),
        "kind": RNG.choice(["yes", "no"], 40),
    }
)
TABLE.loc[3, "count"] = np.nan
CLEAN = TABLE.to_csv(index=False)
GERMAN = TABLE.to_csv(index=False, sep=";", decimal=",")


def read(tmp_path, content, name="table.csv", **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    columns = {
        key: options.pop(key)
        for key in ("target", "task", "drop", "keep", "group", "time", "independent")
        if key in options
    }
    return read_dataset(str(tmp_path / name), Reading(**options), **columns)


def assert_is_the_table(dataset):
    assert dataset.y.tolist() == TABLE.kind.tolist()
    assert dataset.X.iloc[:, 2].tolist() == TABLE.town.tolist()
    np.testing.assert_array_equal(dataset.X.iloc[:, :2], TABLE.iloc[:, :2])


SAVES = {
    "clean": CLEAN,
    "tabs": TABLE.to_csv(index=False, sep="\t"),
    "semicolons and decimal commas": GERMAN,
    "quoted decimal commas": TABLE.to_csv(index=False, decimal=","),
    "runs of spaces": TABLE.to_csv(index=False, sep="\t", na_rep="?", quoting=2).replace("\t", "   "),
    "thousands": TABLE.assign(größe=TABLE.größe.map("{:,.2f}".format)).to_csv(index=False),
    "currency": TABLE.assign(größe=TABLE.größe.map("$ {:,.2f}".format)).to_csv(index=False),
    "trailing minus": CLEAN.replace(",-3.0,", ",3.0-,").replace(",-4.0,", ",(4.0),"),
    "Excel UTF-8": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "Excel UTF-16": TABLE.to_csv(index=False, sep="\t").encode("utf-16"),
    "Windows-1252": GERMAN.encode("cp1252"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "title": "Survey of 2024, final\n\n" + CLEAN,
    "padded title": "Survey;;;\n;;;\n" + GERMAN,
    "separator line": "sep=;\n" + GERMAN,
    "a block of facts above": "Device,XY12\nSerial,1234\nRate,100\n\n" + CLEAN,
    "a dated title": "Report,,,2024-01-01\n,,,\n" + CLEAN,
    "headings over the header": "Measures,,Info,\n" + CLEAN,
    "only the rows end in a separator": CLEAN.replace("\n", ",\n").replace("kind,", "kind", 1),
    "only the header does": CLEAN.replace("kind", "kind,", 1),
    "joined files": TABLE[:25].to_csv(index=False) + TABLE[25:].to_csv(index=False),
    "totals": CLEAN + f"{TABLE.größe.sum():.2f},{TABLE['count'].sum()},Total,\n",
    "totals without a label": CLEAN + f"{TABLE.größe.sum():.2f},{TABLE['count'].sum()},,\n",
    "means": CLEAN + f"{TABLE.größe.mean():.1f},{TABLE['count'].mean():.2f},Average,\n",
    "subtotals": TABLE[:9].to_csv(index=False)
    + f"{TABLE.größe[:9].sum():.2f},,Subtotal,\n{TABLE[9:].to_csv(index=False, header=False)}"
    + f"{TABLE.größe[9:].sum():.2f},,Subtotal,\n",
    "a unit": TABLE.assign(größe=TABLE.größe.map("{} m²".format)).to_csv(index=False),
    "rupees": TABLE.assign(größe=TABLE.größe.map("\u20b9{}".format)).to_csv(index=False),
    "francs": TABLE.assign(größe=TABLE.größe.map("CHF {:_.2f}".format).str.replace("_", "'")).to_csv(
        index=False
    ),
    "accounting": TABLE.assign(
        count=TABLE["count"].map("${:.0f}".format, "ignore").replace("$0", "$-")
    ).to_csv(index=False),
    "a spreadsheet's error": TABLE.to_csv(index=False, na_rep="#DIV/0!"),
    "empty rows": CLEAN.replace("no\n", "no\n\n,,,\n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "spaces around cells": GERMAN.replace(";", " ; "),
    "NA": TABLE.to_csv(index=False, na_rep="NA"),
    "no header": TABLE.to_csv(index=False, header=False),
    "numbered header": TABLE.to_csv(index=False, header=list("0123")),
    "pandas index": TABLE.to_csv(),
    "R row names": TABLE.to_csv(index_label=False),
    "decomposed accents": CLEAN.replace("Köln", "Ko\u0308ln", 1),
    "a stray capital": CLEAN.replace(",yes", ",YES", 1),
    "a backslash before quotes": CLEAN.replace("count", r'"the \"count\", rounded"', 1),
    "a title with a lone quote": '"Survey of 2024\n\n' + TABLE.to_csv(index=False, sep="\t"),
    "hexadecimal": TABLE.assign(count=TABLE["count"].map(lambda n: hex(int(n)), "ignore")).to_csv(
        index=False
    ),
    "padded with commas": GERMAN.replace("\n", ";,,\n").replace(",,", ",,,", 1),
    "a no-break space and a full stop": CLEAN.replace("o P", "o\xa0P", 1).replace(",yes", ",yes.", 1),
    "dates as a spreadsheet's days": TABLE.set_index(45_296 + np.arange(40) // 2).to_csv(index_label="Date"),
    "dates": TABLE.set_index(pd.date_range("2024-01-01", periods=40).strftime("%d/%m/%Y")).to_csv(
        index_label="day"
    ),
}


@pytest.mark.parametrize("name", SAVES)
def test_every_way_of_saving_reads_the_same(tmp_path, name):
    assert_is_the_table(read(tmp_path, SAVES[name]))


def test_workbooks_and_parquet(tmp_path):
    TABLE.to_excel(tmp_path / "one.xlsx", index=False, startrow=2, startcol=1)
    TABLE.to_parquet(tmp_path / "table.parquet")
    with pd.ExcelWriter(tmp_path / "two.xlsx") as book:
        TABLE.head(2).to_excel(book, sheet_name="draft")
        TABLE.to_excel(book, sheet_name="final", index=False)
    for name, sheet in (("one.xlsx", None), ("table.parquet", None), ("two.xlsx", "final")):
        assert_is_the_table(read_dataset(str(tmp_path / name), Reading(sheet=sheet)))
    with pytest.raises(ma.MetannealError, match="--sheet: draft, final"):
        read_dataset(str(tmp_path / "two.xlsx"), Reading())


def test_what_was_understood_is_said(tmp_path):
    table = TABLE.assign(id=RNG.permutation(900)[:40], remark=[f"row {at}" for at in range(40)])
    table.loc[[5, 7], "kind"] = None
    notes = " ".join(read(tmp_path, table.to_csv(index=False), target="KIND").notes)
    for fact in (
        "38 rows, 3 features",
        "classification, 2 classes",
        "Text: town",
        "UTF-8 (--encoding), with commas between cells (--separator)",
        "identifiers: id, remark",
        "2 rows with no target, at line 7, 9",
    ):
        assert fact in notes


def test_flags_overrule(tmp_path):
    dataset = read(
        tmp_path,
        TABLE.to_csv(index_label="id"),
        target="2",
        task="regression",
        keep=["id"],
        drop=["town"],
        text=("id",),
        missing=("no",),
    )
    assert (dataset.task, dataset.y.name, list(dataset.X)) == ("regression", "count", ["id", "größe", "kind"])
    assert dataset.X.id[0] == "0"
    assert set(dataset.X.kind.dropna()) == {"yes"}
    assert_is_the_table(read(tmp_path, CLEAN + "Total,2,,\n\nSource: a survey\n", footer=2))
    assert read(tmp_path, "a,price\n" + "".join(f"0.5,{at}\n" for at in range(15))).task == "regression"
    ambiguous = "a;b\n1,234;x\n2,500;y\n"
    assert read(tmp_path, ambiguous, decimal=",").X.a.tolist() == [1.234, 2.5]
    assert read(tmp_path, ambiguous, decimal=".").X.a.tolist() == [1234, 2500]


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("a\n1\n2\n", "--separator"),
        ("a;b\n1,234;x\n2,500;y\n", "line 2, '1,234'.*--decimal"),
        ("a;b\n950;x\n1.500;y\n", "line 3, '1.500'.*--decimal"),
        ("a,b\n0,x\n5%,x\n12.5,y\n", "line 4, '12.5'.*no % sign"),
        (CLEAN + "Total,2,,\n", "--footer 1"),
        (CLEAN + "<0.5,2,Köln,no\n", "line 42, '<0.5'.* is a limit"),
        (CLEAN.replace("\n", "\nmm,,,\n", 1), "line 2, 'mm'.* holds units"),
        (CLEAN.replace("größe,", "", 1), "Line 1 has 3 cells"),
        ("a,b\n" + "".join(f"{at}.5 {'kg' if at % 3 else 'g'},{at % 2}\n" for at in range(30)), "same unit"),
        ("a,b,c\n" + "1,2,3\n" * 2000 + "1,2\n3,1,2,3\n", "Line 2002 has 2 cells"),
        ("a,b,\n" + "1,2,\n" * 2000 + "1,2,3\n", "Line 2002 has a cell beside the table"),
        (CLEAN + "1,2\n", "Line 42 has 2 cells"),
        (CLEAN + "1,2,a,b,c\n", "Line 42 has 5 cells"),
        (CLEAN + "12o,2,Köln,no\n", "line 42, '12o' in the column 'größe'"),
        (CLEAN + "inf,2,Köln,no\n", "line 42.*infinite"),
        (CLEAN + '1,2,"Köln,no\n1,2,Köln,no\n', "Line 42"),
        (CLEAN.replace("count", "town", 1), "Two columns are named 'town'"),
        (CLEAN.replace("größe", "2024", 1), "--header or --no-header"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\x81\x8d", "not text"),
        (",".join("1" * 20_000), "the limit is 10,000"),
    ],
    ids=lambda value: repr(value)[-25:],
)
def test_what_is_ambiguous_or_broken_is_refused(tmp_path, content, complaint):
    with pytest.raises(ma.MetannealError, match=complaint):
        read(tmp_path, content)


def beside_others(cells, name="x"):
    """A column, then a measurement and a target."""
    rest = {"other": np.linspace(0.05, 9, len(cells)).round(2), "y": np.resize(["p", "q"], len(cells))}
    return pd.DataFrame({name: cells} | rest).to_csv(index=False)


@pytest.mark.parametrize(
    ("content", "options", "note"),
    [
        (SAVES["a stray capital"], {}, "'YES' as 'yes' (--text keeps them apart)"),
        (SAVES["totals"], {}, "1 row of totals or means (--footer 0 keeps them), at line 42"),
        (GERMAN, {}, "as decimal marks (--decimal"),
        (SAVES["title"], {}, "above line 3 as a title (--skip"),
        (SAVES["no header"], {}, "(--header)"),
        (SAVES["a unit"], {}, "without its unit, m² (--text"),
        (SAVES["a spreadsheet's error"], {}, "'#DIV/0!' in 'count' as missing"),
        (beside_others(["красный", "синий"] * 9).encode("cp1251"), {}, "which gives 'êðàñíûé' (--encoding)"),
        (
            beside_others(["1,234", "2,500"] * 9),
            {},
            "'1,234' in 'x' as 1234, like the other columns (--decimal)",
        ),
        (beside_others(np.repeat(range(8), 4), "Patient"), {}, "whole subjects are held out (--independent"),
        (beside_others(np.repeat(range(8), 4), "Patient"), {"group": "patient"}, "1 feature, target 'y'"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 70 else "",
)
def test_each_guess_is_named_with_its_flag(tmp_path, content, options, note):
    assert note in " ".join(read(tmp_path, content, **options).notes)


def test_the_flags_that_the_notes_name_do_overrule(tmp_path):
    assert len(read(tmp_path, SAVES["totals"].replace("Total,", "Total,no"), footer=0).y) == 41
    assert set(read(tmp_path, SAVES["a stray capital"], text=("kind",)).y) == {"yes", "YES", "no"}
    cyrillic = beside_others(["красный", "синий"] * 9).encode("cp1251")
    assert set(read(tmp_path, cyrillic, encoding="cp1251").X.x) == {"красный", "синий"}


@pytest.mark.parametrize(
    "values",
    [
        ["AA", "Aa", "aa"],
        ["mW", "MW", "kW"],
        ["1st", "2nd", "3rd"],
        ["Total", "Shell", "Esso"],
        ["2", "4", "5+"],
        ["Good", "Average", "Poor", "Average"] * 20,
        ["< 1 year", "1 year", *(f"{count} years" for count in range(2, 12))],
        [f"{month:02}/2024" for month in range(1, 13)],
    ],
)
def test_categories_stay_apart_and_keep_their_rows(tmp_path, values):
    assert read(tmp_path, beside_others(values * 10)).X.x.tolist() == values * 10


@pytest.mark.parametrize(
    "labels",
    ["001 002 010", "1 2- 3", "+1 -1", "TRUE FALSE", "1.0 0.0", "3 7", "1e3 1000", "5% 10%", "$1 $2"],
)
def test_labels_come_back_as_typed(tmp_path, labels):
    typed = labels.split() * 12
    dataset = read(tmp_path, beside_others(typed), target="x")
    assert (dataset.task, list(map(str, dataset.y))) == ("classification", typed)


@pytest.mark.parametrize(
    ("name", "is_identifier"),
    [
        *(
            (name, False)
            for name in ("Number of employees", "Price Index", "Reynolds number", "uric acid", "NO")
        ),
        *((name, True) for name in ("id", "PassengerId", "order_id", "ID number")),
    ],
)
def test_a_measurement_is_not_taken_for_an_identifier(tmp_path, name, is_identifier):
    values = np.random.default_rng(0).permutation(90_000)[:40] + 100
    assert (name not in read(tmp_path, beside_others(values, name)).X) == is_identifier


def test_a_point_groups_thousands_beside_decimal_commas(tmp_path):
    assert read(tmp_path, "a\tb\ty\n" + "2.016\t0,75\tp\n950\t1,5\tq\n" * 9).X.a[0] == 2016


def test_an_empty_column_between_tabs_keeps_the_header(tmp_path):
    assert list(read(tmp_path, TABLE.assign(town="").to_csv(index=False, sep="\t")).X) == ["größe", "count"]


def test_typed_cells_stay_typed(tmp_path):
    import openpyxl

    table = pd.DataFrame({"ph": [7.125, 6.375] * 9, "shifts": ["1", "1,2"] * 9, "zone": ["01", "02"] * 9})
    table.assign(y=["7", "007"] * 9).to_parquet(tmp_path / "table.parquet")
    table.assign(y=["7", "007"] * 9).to_excel(tmp_path / "table.xlsx", index=False)
    book = openpyxl.load_workbook(tmp_path / "table.xlsx")
    book.active["XFD1"].fill = openpyxl.styles.PatternFill("solid", fgColor="FFFF00")
    book.save(tmp_path / "table.xlsx")
    for name in ("table.xlsx", "table.parquet"):
        dataset = read_dataset(str(tmp_path / name), Reading())
        assert (dataset.X.ph[0], dataset.X.zone[0], list(dataset.y[:2])) == (7.125, "01", ["7", "007"])


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('ph,shifts\n7.125,1\n6.375,"1,2"\n', [7.125, 6.375]),
        ("ph;other\n7,125;1.5\n6,375;2.5\n", [7.125, 6.375]),
        ("ph;other\n7.125;1,5\n6.375;2,5\n", [7.125, 6.375]),
        ("PH,junk\n7.125,inf\n6.375,12o\n", [7.125, 6.375]),
        ("ph,temp\n7.125,20,\n6.375,21,\n", [7.125, 6.375]),
        ("7.125,acid\n6.375,base\n", [7.125, 6.375]),
        ("ph,x\nTRUE,1\nfalse,2\n", [1, 0]),
    ],
)
def test_a_models_column_is_read_whatever_stands_beside_it(tmp_path, content, expected):
    (tmp_path / "new.csv").write_text(content)
    encoding = Encoding((Numeric("ph", 7, 7, 1),), by_name=True)
    assert read_features(tmp_path / "new.csv", Reading(), encoding)[0].ph.tolist() == expected


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y %H:%M"])
def test_dates_give_the_order_in_time(tmp_path, spelling):
    order = np.random.default_rng(0).permutation(40)
    days = pd.date_range("2023-12-20", periods=40)[order].strftime(spelling)
    assert (read(tmp_path, beside_others(days), time="x").dependence.times == order + 1).all()


def test_dates_whose_order_is_in_doubt_are_refused(tmp_path):
    with pytest.raises(ma.MetannealError, match="the day or the month first"):
        read(tmp_path, beside_others(["01/02/2024", "03/01/2024", "02/01/2024"]), time="x")


@pytest.mark.parametrize("name", ["table.xlsx", "table.parquet"])
def test_a_damaged_binary_file_is_refused(tmp_path, name):
    with pytest.raises(ma.MetannealError, match="not a readable"):
        read(tmp_path, CLEAN, name)


@settings(max_examples=300)
@given(
    st.lists(
        st.sampled_from([*',;\t "\n\n\n.-e?%(', "1", "23", "1,234", "a", "NA", "inf", "1e999", "2024-01-02"]),
        max_size=30,
    )
)
def test_any_text_is_read_or_refused(tmp_path_factory, pieces):
    try:
        dataset = read(tmp_path_factory.getbasetemp(), "".join(pieces))
    except ma.MetannealError:
        return
    assert len(dataset.X) == len(dataset.y) > 0


def test_the_shared_tables_read_as_their_index_says(shared_data):
    folder = shared_data / "tabular"
    for entry in pd.read_csv(
        folder / "index.csv", dtype={"id_columns": str}, keep_default_na=False
    ).itertuples():
        dataset = read_dataset(str(folder / entry.file), Reading(), target=entry.target)
        identifiers = [name if entry.has_header else f"x{name}" for name in entry.id_columns.split()]
        assert (dataset.task, dataset.X.shape) == (
            entry.task,
            (entry.rows, entry.features - len(identifiers)),
        )
        assert not set(identifiers) & set(dataset.X)
        assert dataset.X.isna().any().any() == bool(entry.missing_marker)
