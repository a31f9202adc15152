import os
import stat

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression

import metanneal as ma
from metanneal.engine.plots import picture
from metanneal.errors import InputError, UnwritableFileError
from metanneal.files import check_output, write_atomically
from metanneal.learning.pages import write_page

USERS_FILES = [
    b"a,b\n1,2\n",
    b"prediction,truth\n1,2\n",
    b"/* Written by hand. */\nint main(void) { return 0; }\n",
    b'{"format": "mine", "version": 1}',
    b"<!DOCTYPE html>\n<html><body>Mine</body></html>",
    b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
    b"%PDF-1.4\n%\xe2\xe3\xcf\xd3\n",
    b"PK\x03\x04",
]


def model(features):
    return LogisticRegression().fit(np.eye(features), np.arange(features) % 2)


def export_onnx(path, size):
    pytest.importorskip("onnx")
    ma.export(model(size), "onnx", path)


def plot_as(form):
    return lambda path, size: write_atomically(path, picture(Figure((size, 1)), form))


WRITERS = {
    "model": lambda path, size: ma.save(model(size), path),
    "c": lambda path, size: ma.export(model(size), "c", path, name=f"model{size}"),
    "onnx": export_onnx,
    "predictions": lambda path, size: write_atomically(path, f'prediction,"probability_a,{size}"\na,1\n'),
    "report": lambda path, size: write_page(path, str(size), []),
    "a plugin's": lambda path, size: write_atomically(path, f"layer ({size}, 1)\n" * size),
    **{form: plot_as(form) for form in ("png", "svg", "pdf")},
}


@pytest.mark.parametrize("name", WRITERS)
def test_an_output_replaces_only_its_own_kind(name, tmp_path):
    write, path, other = WRITERS[name], tmp_path / "output", tmp_path / "other"
    path.touch()
    write(path, 2)
    first = path.read_bytes()
    write(path, 10)
    assert path.read_bytes() not in (first, b"")
    WRITERS["c" if name == "model" else "model"](other, 2)
    for content in [*USERS_FILES, other.read_bytes()]:
        path.write_bytes(content)
        with pytest.raises(InputError, match="left as it is"):
            write(path, 2)
        assert path.read_bytes() == content


def test_the_refusal_can_come_before_the_work(tmp_path):
    check_output(tmp_path / "new", "a plot")
    ma.save(model(2), tmp_path / "new")
    check_output(tmp_path / "new", "a model file")
    with pytest.raises(InputError, match="is a model file, and is not a plot"):
        check_output(tmp_path / "new", "a plot")


@pytest.mark.skipif(os.name != "posix", reason="modes are POSIX's")
def test_a_private_file_stays_private(tmp_path):
    (tmp_path / "model").touch(mode=0o600)
    write_atomically(tmp_path / "model", "new")
    assert stat.S_IMODE((tmp_path / "model").stat().st_mode) == 0o600


def test_the_longest_name_can_be_written(tmp_path):
    write_atomically(tmp_path / ("模" * 85), "new")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["new"]


def test_a_folder_is_refused(tmp_path):
    for folder in (tmp_path, tmp_path.anchor):
        with pytest.raises(UnwritableFileError, match="folder"):
            write_atomically(folder, "new")
