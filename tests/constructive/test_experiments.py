import json
import math
import pickle

import numpy as np
import pytest
from matplotlib.figure import Figure as Canvas

import metanneal as ma
from metanneal.errors import InputError, MissingFileError
from metanneal.learning import Figure, Table
from metanneal_constructive.experiments.monk import monk_split
from metanneal_constructive.experiments.trials import trials


def findings(name):
    experiment = ma.use(f"constructive.{name}", quick=True)
    results = {key: pickle.loads(pickle.dumps(task))() for key, task in experiment.tasks().items()}
    found = experiment.findings(json.loads(json.dumps(results)))
    for table in (each for each in found if isinstance(each, Table)):
        assert {len(row) for row in table.rows} == {len(table.header)}
    return found


def test_monk_sets_the_papers_figures_beside_ours():
    note, table, *_ = findings("monk")
    assert "drawn afresh" in note
    assert [row[:2] for row in table.rows[2:4]] == [["1-1-1", "paper"], ["1-1-1", "ours"]]
    assert table.rows[2][8] == "73.93"
    assert float(table.rows[3][5]) > 85


def test_circles_draws_the_boundaries():
    found, canvas = findings("circles"), Canvas()
    assert found[1].rows[0][:3] == ["second order", "5", "100.00"]
    assert found[1].rows[0][6] == "100.00"
    next(each for each in found if isinstance(each, Figure)).draw(canvas)
    assert len(canvas.axes) == 3


def test_fresh_training_rows_have_the_original_counts_and_noise():
    for problem, rows, flipped in ((1, 124, 0), (2, 169, 0), (3, 122, 6)):
        X, y, robots, labels = monk_split(problem, None)
        truth = dict(zip(map(tuple, robots), labels, strict=True))
        assert len(np.unique(X, axis=0)) == rows
        assert sum(truth[tuple(row)] != label for row, label in zip(X, y, strict=True)) == flipped


def test_files_are_read_as_windows_saves_them_or_else_named(tmp_path):
    with pytest.raises(MissingFileError, match=r"monks-2\.train"):
        monk_split(2, tmp_path)
    path = tmp_path / "monks-2.train"
    path.write_bytes(b"\xef\xbb\xbf 0 1 1 1 1 2 2 data_4\r\n\r\n 1\t1 1 2 2 4 2 data_7\r\n")
    assert monk_split(2, tmp_path).X.tolist() == [[1, 1, 1, 1, 2, 2], [1, 1, 2, 2, 4, 2]]
    for text in ("0,1,1,1,1,2,2", "2 1 1 1 1 2 2"):
        path.write_text(text)
        with pytest.raises(InputError, match="not an original MONK file"):
            monk_split(2, tmp_path)


def test_the_generated_concepts_are_the_original_test_sets(shared_data):
    for problem in (1, 2, 3):
        original = np.loadtxt(shared_data / "monk" / f"monks-{problem}.test", usecols=range(7))
        split = monk_split(problem, shared_data)
        np.testing.assert_array_equal(np.column_stack((split.y_test, split.X_test)), original)


@pytest.mark.parametrize(
    ("costs", "units", "accuracy"),
    [((1, 1, 1), 11.4, 73.93), ((3, 3.5, 4), 2.2, 73.20), ((1, math.inf, math.inf), 10.4, 75.92)],
)
def test_table_1_is_reproduced(shared_data, costs, units, accuracy):
    ours = trials("constructive.published", {"unit_costs": costs}, monk_split(2, shared_data), range(20))
    assert np.mean(ours["test"]) >= accuracy - 2.5
    assert np.mean(ours["units"]) <= units + 1


@pytest.mark.parametrize(("problem", "accuracy"), [(1, 99), (2, 99), (3, 97)])
def test_the_default_solves_the_monk_problems(shared_data, problem, accuracy):
    ours = trials("constructive.network", {}, monk_split(problem, shared_data), range(10))
    assert np.mean(ours["test"]) >= accuracy
    assert np.mean(ours["units"]) <= 3
