import sys
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from metanneal.cli import options
from metanneal.files import check_output

_MAX_ANSWER_LENGTH = 2000


@click.command(short_help="Anneal a problem from a file.")
@click.argument("file", type=options.INPUT_FILE)
@click.option(
    "--as",
    "reader",
    metavar="READER",
    help="Such as graphs.max_cut. By default the suffix decides, and for .txt the content.",
)
@click.option(
    "--rounding",
    metavar="HOW",
    help="Of distances between coordinates: none, nearest, up, or for vehicles also down, tenths or thousandths.",
)
@click.option("--seconds", type=float, metavar="S", help="The time for each chain.")
@click.option(
    "--steps", type=float, metavar="N", help="The proposals for each chain; by default to suit the size."
)
@click.option("--target", type=float, metavar="COST", help="Stop at a cost this low.")
@click.option("--chains", type=int, default=1, metavar="K", help="Run this many chains, and keep the best.")
@click.option("--tempering", is_flag=True, help="Run the chains as parallel tempering.")
@click.option("--plot", type=options.OUTPUT_FILE, help="Draw the answer and the run as PNG, SVG or PDF.")
@options.checkpoint("the run")
@options.seed(None)
@options.jobs
@options.scheduler
@options.as_json
def solve(
    file: Path,
    reader: str | None,
    rounding: str | None,
    plot: Path | None,
    jobs: int,
    scheduler: str | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Minimise the problem in FILE.

    It may be TSPLIB, Gset, VRPLIB, Solomon, Li and Lim, a job shop, a project, QAPLIB, a DIMACS graph to colour,
    TOML that names its parts, or what a plugin reads. The exit status is 1 if the answer breaks a constraint.
    """
    import metanneal as ma
    from metanneal.problem_files import read_instance

    options.check_not_an_input(plot, file, given["checkpoint"])
    if plot:
        from metanneal.engine.plots import format_of

        format_of(plot)
        check_output(plot, "a plot")
    recognised, problem = read_instance(file, reader, rounding)
    options.print_notes([f"Reading {file.name} as {recognised}."] * bool(recognised))
    try:
        with options.cluster(scheduler):
            result = ma.anneal(problem, n_jobs=jobs, progress=True, **given)
    except KeyboardInterrupt as interruption:
        if hasattr(interruption, "result"):
            _print_result(interruption.result, as_json)
        raise
    _print_result(result, as_json)
    if plot:
        result.plot(plot)
        options.print_notes([f"Wrote {plot}."])
    if not result.feasible:
        options.print_notes(["No feasible answer was found. Allow more time, or check the constraints."])
        click.get_current_context().exit(1)


def _print_result(result: Any, as_json: bool) -> None:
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
    answer = _format_answer(result.answer)
    if len(answer) > _MAX_ANSWER_LENGTH and sys.stdout.isatty():
        answer = answer[:_MAX_ANSWER_LENGTH] + " ... (all of it is printed with --json, or into a file)"
    click.echo(f"{result.summary()}\n{answer}")


def _format_answer(answer: Any) -> str:
    """Format a dict with one line per key, or grouped by value if values repeat, as the sides of a cut do."""
    if not isinstance(answer, Mapping):
        return str(answer.tolist() if hasattr(answer, "tolist") else answer)
    keys_by_value: dict[str, list[str]] = {}
    for key, value in answer.items():
        keys_by_value.setdefault(str(value), []).append(str(key))
    if all(isinstance(value, int | str) for value in answer.values()) and len(keys_by_value) < len(answer):
        groups = sorted(keys_by_value.items(), key=lambda group: (len(group[0]), group[0]))
        lines = [f"{value} ({len(keys):,} of {len(answer):,}): {', '.join(keys)}" for value, keys in groups]
    else:
        lines = [line for key, value in answer.items() for line in _format_entry(key, value)]
    wrapper = textwrap.TextWrapper(
        100, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(map(wrapper.fill, lines))


def _format_entry(key: Any, value: Any) -> list[str]:
    """A list of lists, such as routes, gets a numbered line for each."""
    if not isinstance(value, list):
        return [f"{key}: {value}"]
    if not value or not all(isinstance(row, list) for row in value):
        return [f"{key}: {', '.join(map(str, value))}"]
    return [f"{key}:", *(f"  {number}: {', '.join(map(str, row))}" for number, row in enumerate(value, 1))]
