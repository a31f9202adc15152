from pathlib import Path

import click

from metanneal.cli import options
from metanneal.files import check_output


@click.command(short_help="Rank moves, schedules and other settings over problems and seeds.")
@click.argument("file", type=options.INPUT_FILE)
@click.option("--report", type=options.OUTPUT_FILE, help="Write an HTML page with the plots.")
@options.checkpoint("the finished runs")
@options.jobs
@options.scheduler
@options.as_json
def study(
    file: Path, report: Path | None, checkpoint: Path | None, jobs: int, scheduler: str | None, as_json: bool
) -> None:
    """Run the study in the TOML FILE, which has [problems] and [settings], and seeds and steps or seconds.

    The exit status is 1 if a run failed.
    """
    options.check_not_an_input(report, file, checkpoint)
    check_output(report, "a report")
    import metanneal as ma
    from metanneal.learning.studies.files import read_study

    arguments = read_study(file)
    with options.cluster(scheduler):
        found = ma.study(**arguments, n_jobs=jobs, checkpoint=checkpoint, progress=True)
    if as_json:
        tables = {name: getattr(found, name).to_dict("records") for name in ("pairs", "runs")}
        options.print_json({"ranks": found.ranks.to_dict(), "p_value": found.p_value, **tables})
    else:
        click.echo(found)
    if report:
        found.report(report)
        options.print_notes([f"Wrote {report}."])
    click.get_current_context().exit(int((found.runs.error != "").any()))
