import errno
import logging
import os
import subprocess
import sys
import time
import uuid

import pytest

from metanneal.compiler import notice
from metanneal.compiler.backend import cache_file
from metanneal.parts import compiled

posix = pytest.mark.skipif(os.name == "nt", reason="it needs POSIX modes")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "chosen"))
    for name in ("HOME", "XDG_CACHE_HOME", "LOCALAPPDATA"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    return tmp_path / "chosen" / "metanneal"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have other conventions")
def test_the_default_is_the_users_cache_folder(folder, tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR")
    assert cache_file.writable_folder() == tmp_path / "home" / "metanneal"
    monkeypatch.delenv("XDG_CACHE_HOME")
    assert cache_file.writable_folder() == tmp_path / "home" / ".cache" / "metanneal"


def test_a_read_only_folder_is_read_and_what_it_lacks_goes_to_the_users(folder, tmp_path, monkeypatch):
    cache_file.save("old", b"1")
    before = list(folder.iterdir())
    monkeypatch.setattr(os, "access", lambda path, mode: path != folder)  # Modes do not stop root.
    cache_file.save("new", b"2")
    assert (cache_file.load("old"), cache_file.load("new")) == (b"1", b"2")
    assert list(folder.iterdir()) == before


def test_it_compiles_where_no_folder_can_be_made(folder, tmp_path):
    (tmp_path / "chosen").touch()
    (tmp_path / "home").touch()
    never_cached = time.time()
    assert compiled(lambda scale: scale * never_cached)(2.0) == 2 * never_cached


def test_a_full_disk_costs_only_the_cache(folder, monkeypatch):
    def no_room(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", no_room)
    never_cached = time.time()
    assert compiled(lambda scale: scale * never_cached)(2.0) == 2 * never_cached
    assert not list(folder.iterdir())


def test_a_damaged_or_renamed_entry_is_not_loaded(folder):
    cache_file.save("one", bytes(range(200)))
    (path,) = folder.iterdir()
    whole = path.read_bytes()
    for damaged in (b"", whole[:100], whole[:50] + bytes(50) + whole[100:]):
        path.write_bytes(damaged)
        assert cache_file.load("one") is None
    cache_file.save("one", b"afresh")
    assert cache_file.load("one") == b"afresh"
    path.rename(path.with_name(path.name.replace("one", "two")))
    assert cache_file.load("two") is None


@posix
@pytest.mark.parametrize("mode", [0o775, 0o757, 0o1777])
def test_what_others_can_write_to_is_not_loaded(folder, mode):
    cache_file.save("one", b"1")
    for path in (folder, *folder.iterdir()):
        path.chmod(mode)
        assert cache_file.load("one") is None
        path.chmod(0o755)
        assert cache_file.load("one") == b"1"


@posix
def test_another_users_entries_are_not_loaded_but_roots_are(folder, monkeypatch):
    cache_file.save("one", b"1")
    was_root = os.geteuid() == 0
    monkeypatch.setattr(os, "geteuid", lambda: 54321)
    if was_root:
        assert cache_file.load("one") == b"1"
        os.chown(next(folder.iterdir()), 12345, -1)
    assert cache_file.load("one") is None


@posix
def test_a_generous_umask_does_not_spoil_the_cache(folder):
    before = os.umask(0)
    try:
        cache_file.save("one", b"1")
    finally:
        os.umask(before)
    assert cache_file.load("one") == b"1"


def test_the_least_recently_used_go_first(folder, monkeypatch):
    monkeypatch.setattr(cache_file, "MAX_BYTES", 3500)
    for age, name in enumerate("cba"):
        cache_file.save(name, bytes(1000))
        os.utime(next(folder.glob(f"{name}.*")), (1000 - age,) * 2)
    (folder / "notes.txt").write_bytes(bytes(9000))
    cache_file.load("a")
    cache_file.save("d", bytes(1000))
    assert sorted(path.name.split(".")[0] for path in folder.iterdir()) == ["a", "c", "d", "notes"]


@pytest.mark.parametrize("setting", ["CPU_NAME", "CPU_FEATURES"])
def test_code_for_another_processor_is_not_loaded(folder, monkeypatch, setting):
    cache_file.save("one", b"1")
    monkeypatch.setattr(f"numba.config.{setting}", "another")
    assert cache_file.load("one") is None


WAITS = """
import time
from metanneal.compiler import notice
notice.LONG_SECONDS = 0
for _ in range(2):
    with notice.compiling(is_kept=True):
        time.sleep(0.2)
"""


@pytest.mark.parametrize(
    ("setting", "notices"), [("", 1), ("logging.getLogger('metanneal').setLevel('ERROR')", 0)]
)
def test_a_long_wait_is_announced_once_unless_logging_is_told_otherwise(setting, notices):
    done = subprocess.run([sys.executable, "-c", f"import logging\n{setting}{WAITS}"], capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"")
    assert done.stderr.count(b"Compiling") == len(done.stderr.splitlines()) == notices


@pytest.mark.parametrize(("long", "notices"), [(0, 1), (3600, 0)])
def test_only_a_long_compilation_is_announced(folder, monkeypatch, caplog, long, notices):
    monkeypatch.setattr(notice, "LONG_SECONDS", long)
    monkeypatch.setattr(notice._Wait, "was_announced", False)
    never_cached = uuid.uuid4().int % 2**50
    with caplog.at_level(logging.WARNING):
        compiled(lambda scale: scale * never_cached)(2.0)
    assert len(caplog.records) == notices
