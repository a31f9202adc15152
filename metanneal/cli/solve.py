import sys
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from metanneal.cli import options
from metanneal.errors import InputError

_LONGEST_ANSWER = 2000


@click.command(short_help="Anneal a problem from a file.")
@click.argument("file", type=options.OLD_FILE)
@click.option(
    "--as", "reader", metavar="READER", help="By default the file's suffix decides. Gset: graphs.max_cut."
)
@click.option("--seconds", type=float, metavar="S", help="The time for each chain.")
@click.option(
    "--steps", type=float, metavar="N", help="The proposals for each chain; by default to suit the size."
)
@click.option("--target", type=float, metavar="COST", help="Stop at a cost this low.")
@click.option("--chains", type=int, default=1, metavar="K", help="Run this many chains, and keep the best.")
@click.option("--tempering", is_flag=True, help="Let the chains trade temperatures.")
@click.option("--plot", type=options.NEW_FILE, help="Draw the answer and the run as PNG, SVG or PDF.")
@options.checkpoint("the run")
@options.seed(None)
@options.jobs
@options.scheduler
@options.as_json
def solve(
    file: Path,
    reader: str | None,
    plot: Path | None,
    jobs: int,
    scheduler: str | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Minimise the problem in FILE: TSPLIB, Gset, TOML that names its parts, or what a plugin reads."""
    import metanneal as ma
    from metanneal.registry.lookup import build

    options.spare(plot, file, given["checkpoint"])
    if plot:
        from metanneal.engine.plots import format_of

        format_of(plot)
    problem = build(_reader(file, reader), {"source": file})
    try:
        with options.cluster(scheduler):
            result = ma.anneal(problem, n_jobs=jobs, progress=True, **given)
    except KeyboardInterrupt as interruption:
        if hasattr(interruption, "result"):
            _show(interruption.result, as_json)
        raise
    _show(result, as_json)
    if plot:
        result.plot(plot)
        options.say([f"Wrote {plot}."])


def _reader(file: Path, name: str | None) -> Any:
    from metanneal.registry.lookup import entries_of_kind, find

    if name is not None:
        return find(name, "readers")
    readers = list(entries_of_kind("readers"))
    fitting = [each for each in readers if file.suffix.lower() in getattr(each.factory, "suffixes", ())]
    if len(fitting) != 1:
        names = ", ".join(each.name for each in fitting or readers)
        raise InputError(
            f"The name {file.name!r} does not tell how to read it. Pass --as with one of: {names}."
        )
    return fitting[0]


def _show(result: Any, as_json: bool) -> None:
    if as_json:
        keys = (
            "cost",
            "state",
            "answer",
            "feasible",
            "violations",
            "steps",
            "seconds",
            "stop_reason",
            "compiled",
            "seed",
        )
        content = {key: getattr(result, key) for key in keys}
        return options.print_json({**content, "chain_costs": [chain.cost for chain in result.chains]})
    answer = _readable(result.answer)
    if len(answer) > _LONGEST_ANSWER and sys.stdout.isatty():
        answer = answer[:_LONGEST_ANSWER] + " ... (all of it is printed with --json, or into a file)"
    click.echo(f"{result.summary()}\n{answer}")


def _readable(answer: Any) -> str:
    """A dict has a line for each key, or for each value where values recur, as a cut's sides do."""
    if not isinstance(answer, Mapping):
        return str(answer.tolist() if hasattr(answer, "tolist") else answer)
    keys_by_value: dict[str, list[str]] = {}
    for key, value in answer.items():
        keys_by_value.setdefault(str(value), []).append(str(key))
    if all(isinstance(value, int | str) for value in answer.values()) and len(keys_by_value) < len(answer):
        groups = sorted(keys_by_value.items(), key=lambda group: (len(group[0]), group[0]))
        lines = [f"{value} ({len(keys):,} of {len(answer):,}): {', '.join(keys)}" for value, keys in groups]
    else:
        lines = [f"{key}: {_listed(value)}" for key, value in answer.items()]
    wrapper = textwrap.TextWrapper(
        100, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(map(wrapper.fill, lines))


def _listed(value: Any) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)
