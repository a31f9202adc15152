import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import metanneal as ma
from metanneal.learning.tables import Reading, read_dataset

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
    columns = {key: options.pop(key) for key in ("target", "task", "drop", "keep") if key in options}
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
