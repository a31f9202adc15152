import re
import runpy
import shlex
import sys
import types
from pathlib import Path

import pytest

from metanneal import cli

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]
RELEASED = sorted(ROOT.glob("tests/stored/*/manual/*.txt"))
"""The examples of each release's manual. They stand for users' programs, so they are never edited."""


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("metanneal.registry.plugins._registered", {})


def blocks_of(page, language):
    return tuple(re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE))


# A released page whose examples are still today's runs only once.
PROGRAMS = {blocks_of(page, "python"): page for page in RELEASED + PAGES if blocks_of(page, "python")}
COMMANDS = {
    tuple(shlex.split(command))
    for page in RELEASED + PAGES
    for block in blocks_of(page, "sh")
    for command in re.findall(r"(?:^|&& )metanneal (.*)", block.replace("\\\n", ""), re.MULTILINE)
}


@pytest.mark.parametrize("page", PROGRAMS.values(), ids=lambda page: page.name)
def test_a_pages_examples_run(page, monkeypatch):
    module = types.ModuleType("page")
    monkeypatch.setitem(sys.modules, "page", module)
    for block in blocks_of(page, "python"):
        exec(compile(block, page.name, "exec"), vars(module))


@pytest.mark.parametrize("words", sorted(COMMANDS), ids=" ".join)
def test_a_pages_command_line_is_accepted(words):
    for word in words:
        if re.fullmatch(r"\w+\.[a-z]+|G22", word):
            Path(word).touch()
    context = cli.metanneal.get_command(None, words[0]).make_context(words[0], list(words[1:]))
    assert not context.args


def anchors_in(text):
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    anchors = {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
    for name, members in re.findall(r"^::: (\S+)(?:\n.*members: \[(.*)\])?", text, re.MULTILINE):
        anchors |= {name, *(f"{name}.{member}" for member in members.split(", "))}
    return anchors


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        assert not anchor or anchor in anchors_in(linked.read_text()), f"{target}#{anchor}"


@pytest.mark.parametrize("example", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.name)
def test_an_example_runs(example, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [str(example)])
    runpy.run_path(str(example), run_name="__main__")
    assert capsys.readouterr().out
