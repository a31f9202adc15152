"""Writes the Python source of each stage. It holds no data, so that compiled code serves every instance."""

import functools
import re
import textwrap
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from metanneal.parts import not_inlined
from metanneal_modeling.program import memory, runtime
from metanneal_modeling.program.terms import Formula

_MOST_INLINED = 16
"""Calls of stages slow a step by a twentieth, but the time to compile one function grows faster than its size."""
# A stage gets only the names that it uses.
_NAMES = {
    **{name: f"memory.{name}" for name in ("links", "numbers", "real_numbers", "new", "new_reals")},
    "old": "memory.new if fresh else memory.old",
    "old_reals": "memory.new_reals if fresh else memory.old_reals",
    "size": "memory.links[u(at + SIZE)]",
    "rows": "kernel.rows",
}
_PASS = """\
begin, end, words, first_link, first_number = memory.pass_of(at, {number}, fresh)
for index in range(begin, end):
    cell = memory.dirty[u(index)]
    first_entry, last_entry = memory.entries_of(cell, words, fresh)
{once}
    for entry in range(first_entry, last_entry):
{each}"""

_INT_SUM = "if was != now:\n    new[u(target)] += now - was\n    count = memory.mark(target, count)"
_REAL_SUM = """\
if was != now:
    replace_real_term(memory, target, size, was, now)
    count = memory.mark(target, count)"""
_SCATTER = """\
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
for index in range(memory.ends[links[at + BLOCK]], count):
    target = memory.dirty[u(index)]
    runner_up = u(target + RUNNER_UP * size)
    if not fresh and old[runner_up] == LARGEST:
        old[runner_up] = new[runner_up] = NAME_scan(memory, at, target, old, memory.old_reals)[1]
    if fresh or not minimum_without_scan(memory, target, size):
        new[target], second = NAME_scan(memory, at, target, new, memory.new_reals)
        memory.write(target + RUNNER_UP * size, second)"""
_SCAN = """\
least = second = LARGEST
begin, end, first_link, first_number = memory.entries_of_target(at, {number}, target)
for entry in range(begin, end):
{loads}
    now = {value}
    least, second = min(least, now), min(second, max(least, now))
return least, second"""


class Effect(NamedTuple):
    """What a stage does with a term's value, which `was` in the current state and is `now` in the trial."""

    each: str
    before: str = ""
    after: str = ""


_EFFECTS = {
    "total i": Effect(
        "total += now - was",
        "target = links[u(at + FIRST)]\ntotal = new[u(target)]",
        "new[u(target)] = total\ncount = memory.mark(target, count)",
    ),
    "total i afresh": Effect("total += now"),
    "total f": Effect(
        _REAL_TOTAL,
        "target, high, low = links[u(at + FIRST)], 0.0, 0.0",
        f"add_to_real_sum(memory, target, size, high, low)\ncount = memory.mark(target, count)\n{_FINISH_REALS}",
    ),
    "sum i": Effect(_INT_SUM),
    "sum f": Effect(_REAL_SUM, after=_FINISH_REALS),
    "scatter i": Effect(
        _SCATTER.format(remove="new[u(target + was_bin)] -= was", add="new[u(target + now_bin)] += now")
    ),
    "scatter f": Effect(
        _SCATTER.format(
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
    "rows i": Effect(
        "if rows.report(target, float(now)) and rows.reported_penalty() > kernel.allowance[0]:\n    return count"
    ),
}


def passes_of(formula: Formula) -> list[int | None]:
    """With one or two cell leaves each has a pass, whose loop has that leaf's values at hand. More share one."""
    return list(range(len(formula.blocks))) if len(formula.blocks) <= 2 else [None]


def _indented(lines: str | Sequence[str], depth: int) -> str:
    return textwrap.indent(lines if isinstance(lines, str) else "\n".join(lines), "    " * depth)


def _entry_loads(formula: Formula, leaves: Sequence[int], has_target: bool) -> list[str]:
    """An entry has the addresses of these cell leaves and its target in `links`, and its numbers in `numbers`."""
    names = [f"a{leaf}" for leaf in leaves] + ["target"] * has_target
    pools = ["real_numbers" if dtype == "f" else "numbers" for dtype in formula.number_dtypes]
    return [
        *(f"{name} = links[{_field('first_link', len(names), at)}]" for at, name in enumerate(names)),
        *(f"n{at} = {pool}[{_field('first_number', len(pools), at)}]" for at, pool in enumerate(pools)),
    ]


def _field(first: str, width: int, at: int) -> str:
    return f"u({first} + entry{f' * {width}' * (width > 1)}{f' + {at}' * (at > 0)})"


def _cell_load(formula: Formula, leaf: int, address: str, moment: str) -> str:
    cells = {"was": "old", "now": "new"}[moment] + "_reals" * (formula.cell_dtypes[leaf] == "f")
    return f"{moment}_c{leaf} = {cells}[u({address})]"


def _pass(effect_name: str, formula: Formula, number: int, own: int | None) -> str:
    # With two cells to a row, as in colouring, computing the old amount is quicker than looking it up.
    compares_rows = effect_name.startswith("rows") and len(formula.blocks) == 2
    moments = ["now"] if effect_name.startswith(("copy", "rows")) and not compares_rows else ["was", "now"]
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
    if effect_name.startswith(("total f", "sum", "scatter")):
        each.append(f"was = {'0.0' if effect_name.endswith('f') else '0'} if fresh else was")
    once = [] if own is None else [_cell_load(formula, own, "cell", moment) for moment in moments]
    if compares_rows:
        each.append("if was == now and not fresh:\n    continue")
    each.append(_EFFECTS[effect_name].each)
    return _PASS.format(number=number, once=_indented(once, 1), each=_indented(each, 2))


def _function(name: str, arguments: Sequence[str], formula: Formula, body: str) -> str:
    used = set(re.findall(r"(?<![.\w])\w+", body)) - set(arguments)
    lines = [f"{each} = {value}" for each, value in _NAMES.items() if each in used]
    lines += [f"p{at} = memory.parameter(at, {at})" for at in range(len(formula.parameters))]
    lines = ["memory = kernel.memory"] * ("kernel" in arguments) + lines
    return f"def {name}({', '.join(arguments)}):\n{_indented([*lines, body], 1)}\n"


def term_stage(effect_name: str, formula: Formula) -> str:
    """The source of a function named NAME. `fresh` makes it evaluate every term, into cleared cells."""
    effect, passes = _EFFECTS[effect_name], passes_of(formula)
    loops = [_pass(effect_name, formula, number, own) for number, own in enumerate(passes)]
    if effect_name == "total i":  # Its loops are so short that a test of `fresh` in them would show.
        afresh = _pass("total i afresh", formula, 0, passes[0])
        loops = ["if fresh:", _indented(afresh, 1), "else:", _indented(loops, 1)]
    body = "\n".join([effect.before, *loops, effect.after, "return count"])
    source = _function("NAME", ["kernel", "at", "count", "fresh"], formula, body)
    if effect_name.startswith("minimum"):
        leaves = range(len(formula.blocks))
        loads = _entry_loads(formula, leaves, False)
        loads += [_cell_load(formula, leaf, f"a{leaf}", "now") for leaf in leaves]
        value = formula.code[0].replace("@", "now_")
        scan = _SCAN.format(number=len(passes), loads=_indented(loads, 1), value=value)
        source += _function("NAME_scan", ["memory", "at", "target", "new", "new_reals"], formula, scan)
    return source


def apply_stage(function: int, dtype: str) -> str:
    cells = "kernel.memory.new_reals" if dtype == "f" else "kernel.memory.new"
    call = f"apply_function(kernel.memory, {cells}, kernel.calls[{function}], at, count)"
    return f"def NAME(kernel, at, count, fresh):\n    return {call}\n"


def procedure_stage(number: int) -> str:
    call = f"kernel.procedures[{number}].run(kernel.memory, count, fresh)"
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
    if len(stages) > _MOST_INLINED:
        functions += [
            f"stage{at} = not_inlined(stage{at})\n" for at, each in enumerate(stages) if "def " in each
        ]
    return "".join(
        [*functions, "def run_stage(code, kernel, at, count, fresh):\n", *calls, "    return count\n"]
    )


@functools.lru_cache(maxsize=256)
def function_in(source: str, name: str) -> Any:
    """The source is built from this package's own templates alone: no name or value of the user's is in it."""
    shared = {**vars(memory), **vars(runtime)}
    namespace = {name: value for name, value in shared.items() if name[0] != "_"}
    namespace |= {
        "__name__": __name__,
        "__source__": source,
        "not_inlined": not_inlined,
        "np": np,
        "u": np.uint64,
    }
    exec(compile(source, "<model stages>", "exec"), namespace)
    return namespace[name]
