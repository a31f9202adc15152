import os
import stat

import pytest

from metanneal.errors import UnwritableFileError
from metanneal.files import write_atomically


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
