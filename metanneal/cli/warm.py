import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from metanneal.cli import options
from metanneal.errors import InputError, MetannealError
from metanneal.registry.plugins import load_plugin, plugin_names


@click.command(short_help="Compile ahead of time, as in a container's build.")
@click.argument("names", metavar="[PLUGIN]...", nargs=-1)
@options.jobs
@options.as_json
def warm(names: tuple[str, ...], jobs: int, as_json: bool) -> None:
    """Fill the cache of compiled code with the usual loops of every plugin, or of each PLUGIN."""
    import joblib

    from metanneal.compiler.backend import cache_file
    from metanneal.engine.progress import progress_bar
    from metanneal.engine.settings import checked_jobs

    waiting: dict[str, Callable[[], Any]] = {}
    failures = []
    for name in names or plugin_names():
        try:
            waiting |= load_plugin(name).warm_ups()
        except MetannealError as error:
            if names:
                raise
            failures.append(str(error))
    folder = next(cache_file.folders())
    _check_can_be_filled(folder)
    seconds: dict[str, float] = {}
    parallel = joblib.Parallel(checked_jobs(jobs), return_as="generator_unordered", batch_size=1)
    with progress_bar("Compiling", True) as show:
        outcomes = parallel(joblib.delayed(_run)(*each) for each in waiting.items())
        for done, (name, outcome) in enumerate(outcomes, 1):
            if isinstance(outcome, str):
                failures.append(outcome)
            else:
                seconds[name] = outcome
            show(done / len(waiting), f"{done} of {len(waiting)}")
    if failures:
        raise MetannealError(
            "\n".join([*failures, "The rest is in the cache. Name only the plugins that you use."])
        )
    if as_json:
        return options.print_json({"folder": str(folder), "seconds": seconds})
    click.echo(f"The code for {len(seconds)} kinds of problem is in {folder}.")


def _check_can_be_filled(folder: Path) -> None:
    from metanneal.compiler import jit_is_disabled
    from metanneal.compiler.backend import cache_file

    if jit_is_disabled():
        raise InputError("Nothing is compiled while NUMBA_DISABLE_JIT is set. Unset it.")
    if cache_file.writable_folder() != folder:
        raise InputError(
            f"{folder} cannot hold the cache: it must be writable by you, and by no other user but root. "
            "Change its owner and mode, or set NUMBA_CACHE_DIR to another folder."
        )


def _run(name: str, warm_up: Callable[[], Any]) -> tuple[str, float | str]:
    """The seconds that it took, or why it failed. One plugin's fault must not stop the others."""
    began = time.perf_counter()
    try:
        warm_up()
    except Exception as error:
        return name, f"{name} failed: {type(error).__name__}: {error}"
    return name, round(time.perf_counter() - began, 2)
