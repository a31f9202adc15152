"""Writes the Python source of each stage. It holds no data, so that compiled code serves every instance."""

import functools
import textwrap
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from metanneal_modeling.program import memory, runtime
from metanneal_modeling.program.terms import Formula

_ARRAYS = """\
memory = kernel.memory
links, numbers, real_numbers, dirty, ends = memory.links, memory.numbers, memory.real_numbers, memory.dirty, memory.ends
new, new_reals, old, old_reals = memory.new, memory.new_reals, memory.old, memory.old_reals
if fresh:
    old, old_reals = new, new_reals
size = int(links[at + SIZE])"""
_PASS_TABLES = """\
details = links[at + DETAILS] + {number} * PASS
starts, first_link, first_number = int(links[details + PASS_STARTS]), int(links[details + PASS_LINKS]), int(links[details + PASS_NUMBERS])"""
_PASS = """\
first, span = int(links[details + PASS_FIRST]), links[details + PASS_SPAN]
for index in range(ends[u(links[details + PASS_FROM])], ends[u(links[details + PASS_TO])]):
    cell = int(dirty[u(index)])
    if 0 <= cell - first < span and (new[u(cell)] != old[u(cell)] or {is_first_of_all}):
        begin, end = int(links[u(starts + cell - first)]), int(links[u(starts + cell - first + 1)])
        work += end - begin
{once}
        for entry in range(begin, end):
{each}"""

_INT_SUM = "if was != now:\n    new[u(target)] += now - was\n    count = memory.mark(target, count)"
_REAL_SUM = "if was != now:\n    replace_real_term(memory, target, size, was, now)\n    count = memory.mark(target, count)"
_BINCOUNT = """\
if was != now or was_bin != now_bin:
    {remove}
    {add}
    count = memory.mark(target + now_bin, memory.mark(target + was_bin, count))"""
_REAL_TOTAL = """\
if abs(was) + abs(now) < HUGE:
    high, low = with_term_replaced(high, low, was, now)
else:
    replace_real_term(memory, target, size, was, now)"""
_FINISH_REALS = "finish_real_sums(memory, at, count)"
_FINISH_MINIMA = """\
for index in range(ends[links[at + BLOCK]], count):
    target = int(dirty[u(index)])
    runner_up = target + RUNNER_UP * size
    if not fresh and old[u(runner_up)] == LARGEST:
        old[runner_up] = new[runner_up] = {name}_scan(memory, at, target, old, old_reals)[1]
    if fresh or not minimum_without_scan(memory, target, size):
        new[target], second = {name}_scan(memory, at, target, new, new_reals)
        memory.write(runner_up, second)"""
_SCAN = """\
def {name}_scan(memory, at, target, new, new_reals):
    links, numbers, real_numbers = memory.links, memory.numbers, memory.real_numbers
{tables}
    least = second = LARGEST
    starts += target - int(links[at + FIRST])
    memory.counts[WORK] += links[starts + 1] - links[starts]
    for entry in range(int(links[starts]), int(links[starts + 1])):
{loads}
        now = {value}
        least, second = min(least, now), min(second, max(least, now))
    return least, second
"""


class Effect(NamedTuple):
    """What a stage does with a term's value, which `was` in the current state and is `now` in the trial."""

    each: str
    before: str = ""
    after: str = ""


_EFFECTS = {
    "total i": Effect(
        "total += now - was",
        "target, total = int(links[at + FIRST]), 0",
        "new[u(target)] += total\ncount = memory.mark(target, count)",
    ),
    "total f": Effect(
        _REAL_TOTAL,
        "target, high, low = int(links[at + FIRST]), 0.0, 0.0",
        f"add_to_real_sum(memory, target, size, high, low)\ncount = memory.mark(target, count)\n{_FINISH_REALS}",
    ),
    "sum i": Effect(_INT_SUM),
    "sum f": Effect(_REAL_SUM, after=_FINISH_REALS),
    "bincount i": Effect(
        _BINCOUNT.format(remove="new[u(target + was_bin)] -= was", add="new[u(target + now_bin)] += now")
    ),
    "bincount f": Effect(
        _BINCOUNT.format(
            remove="replace_real_term(memory, target + was_bin, size, was, 0.0)",
            add="replace_real_term(memory, target + now_bin, size, 0.0, now)",
        ),
        after=_FINISH_REALS,
    ),
    **{
        f"copy {dtype}": Effect(
            f"{cells}[u(target)] = now\nif new[u(target)] != old[u(target)]:\n    count = memory.mark(target, count)"
        )
        for dtype, cells in (("b", "new"), ("i", "new"), ("f", "new_reals"))
    },
    "minimum i": Effect(
        "if min(was, now) <= old[u(target + RUNNER_UP * size)] and was != now and not fresh:\n"
        "    count = note_low_term(memory, target, size, was, now, count)",
        after=_FINISH_MINIMA,
    ),
    "rows i": Effect("rows.report(target, now, (was != now) | fresh)", "rows = kernel.rows"),
}


def passes_of(formula: Formula) -> list[int | None]:
    """With one or two cell leaves each has a pass, whose loop has that leaf's values at hand. More share one."""
    return list(range(len(formula.blocks))) if len(formula.blocks) <= 2 else [None]


def _indented(lines: str | Sequence[str], depth: int) -> str:
    return textwrap.indent(lines if isinstance(lines, str) else "\n".join(lines), "    " * depth)


def _entry_loads(formula: Formula, leaves: Sequence[int], has_target: bool) -> list[str]:
    """An entry has the addresses of these cell leaves and its target in `links`, and its numbers in `numbers`."""
    names = [f"a{leaf}" for leaf in leaves] + ["target"] * has_target
    width = len(formula.number_dtypes)
    return [
        *(
            f"{name} = int(links[u(first_link + entry * {len(names)} + {at})])"
            for at, name in enumerate(names)
        ),
        *(
            f"n{at} = {'real_' * (dtype == 'f')}numbers[u(first_number + entry * {width} + {at})]"
            for at, dtype in enumerate(formula.number_dtypes)
        ),
    ]


def _cell_load(formula: Formula, leaf: int, address: str, moment: str) -> str:
    cells = {"was": "old", "now": "new"}[moment] + "_reals" * (formula.cell_dtypes[leaf] == "f")
    return f"{moment}_c{leaf} = {cells}[u({address})]"


def _pass(effect_name: str, formula: Formula, number: int, own: int | None) -> str:
    moments = ["now"] if effect_name.startswith("copy") else ["was", "now"]
    others = [leaf for leaf in range(len(formula.blocks)) if leaf != own]
    each = _entry_loads(formula, others, not effect_name.startswith("total"))
    # A term that reads several changed cells is visited only through the first of them.
    if own == 1:
        each.append("if new[u(a0)] != old[u(a0)]:\n    continue")
    elif own is None:
        changed = "".join(f"a{leaf} if new[u(a{leaf})] != old[u(a{leaf})] else " for leaf in others)
        each.append(f"if cell != ({changed}a0):\n    continue")
    each += [_cell_load(formula, leaf, f"a{leaf}", moment) for leaf in others for moment in moments]
    for moment in moments:
        for suffix, code in zip(("", "_bin"), formula.code, strict=False):
            each.append(f"{moment}{suffix} = {code.replace('@', f'{moment}_')}")
    if effect_name.startswith(("total", "sum", "bincount")):
        each.append(f"was = {'0.0' if effect_name.endswith('f') else '0'} if fresh else was")
    once = [] if own is None else [_cell_load(formula, own, "cell", moment) for moment in moments]
    loops = _PASS.format(
        is_first_of_all="fresh" if not own else "False",
        once=_indented(once, 2),
        each=_indented([*each, _EFFECTS[effect_name].each], 3),
    )
    return f"{_PASS_TABLES.format(number=number)}\n{loops}"


def term_stage(effect_name: str, formula: Formula) -> str:
    """The source of a function named NAME. `fresh` makes it evaluate every term, into cleared cells."""
    effect, passes = _EFFECTS[effect_name], passes_of(formula)
    parameters = [
        f"p{at} = int(links[links[at + PARAMETERS] + {at}])" for at in range(len(formula.parameters))
    ]
    body = [
        _ARRAYS,
        *parameters,
        "work = 0",
        effect.before,
        *(_pass(effect_name, formula, number, own) for number, own in enumerate(passes)),
        effect.after.format(name="NAME"),
        "memory.counts[WORK] += work",
        "return count",
    ]
    source = f"def NAME(kernel, at, count, fresh):\n{_indented(body, 1)}\n"
    if effect_name.startswith("minimum"):
        leaves = range(len(formula.blocks))
        loads = _entry_loads(formula, leaves, False) + [
            _cell_load(formula, leaf, f"a{leaf}", "now") for leaf in leaves
        ]
        source += _SCAN.format(
            name="NAME",
            tables=_indented([_PASS_TABLES.format(number=len(passes)), *parameters], 1),
            loads=_indented(loads, 2),
            value=formula.code[0].replace("@", "now_"),
        )
    return source


def apply_stage(function: int, dtype: str) -> str:
    cells = "kernel.memory.new_reals" if dtype == "f" else "kernel.memory.new"
    call = f"apply_function(kernel.memory, {cells}, kernel.calls[{function}], at, count)"
    return f"def NAME(kernel, at, count, fresh):\n    return {call}\n"


def fixed_stage(function: Callable[..., int]) -> str:
    return f"NAME = {function.__name__}\n"


def module_source(stages: Sequence[str]) -> str:
    """The stages, and `run_stage`, which calls one by its number."""
    calls = [
        f"    if code == {at}:\n        return stage{at}(kernel, at, count, fresh)\n"
        for at in range(len(stages))
    ]
    functions = [source.replace("NAME", f"stage{at}") for at, source in enumerate(stages)]
    return "".join(
        [*functions, "def run_stage(code, kernel, at, count, fresh):\n", *calls, "    return count\n"]
    )


@functools.lru_cache(maxsize=64)
def stage_runner(source: str) -> Any:
    """The source is built from this package's own templates alone: no name or value of the user's is in it."""
    shared = {**vars(memory), **vars(runtime)}
    namespace = {name: value for name, value in shared.items() if name[0] != "_"}
    namespace |= {"__name__": __name__, "np": np, "u": np.uint64}
    exec(compile(source, "<model stages>", "exec"), namespace)
    return namespace["run_stage"]
