import json
import threading
import time

from metanneal.files import write_atomically
from metanneal.learning import tasks


def stored(path):
    return json.loads(path.read_text())["results"]


def test_a_result_is_written_while_the_next_task_still_runs(tmp_path, monkeypatch):
    path, has_both = tmp_path / "work.json", threading.Event()

    def slow_write(*given):
        time.sleep(0.01)
        write_atomically(*given)
        if stored(path) == {"first": 1, "second": 2}:
            has_both.set()

    monkeypatch.setattr(tasks, "write_atomically", slow_write)
    monkeypatch.setattr(tasks, "_WRITING_SHARE", 0.1)
    work = {"first": lambda: 1, "second": lambda: 2, "long": lambda: has_both.wait(10)}
    tasks.run_tasks(work, tasks.Journal(path, "work"), 1, "Working", False)
    assert stored(path) == {"first": 1, "second": 2, "long": True}


def test_many_quick_results_take_few_writes(tmp_path, monkeypatch):
    journal, writes = tasks.Journal(tmp_path / "work.json", "work"), []
    monkeypatch.setattr(tasks, "write_atomically", lambda *given: writes.append(write_atomically(*given)))
    for number in range(200):
        journal.add(str(number), number)
    journal.flush()
    assert stored(journal.path) == {str(number): number for number in range(200)}
    assert len(writes) < 50
