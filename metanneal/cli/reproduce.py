from pathlib import Path
from typing import Any

import click

from metanneal.checkpoint_file import claimed
from metanneal.cli import options
from metanneal.errors import InputError, suggest
from metanneal.files import check_output

_QUICK_NOTICE = "This is a quick run, with fewer steps, folds and seeds. It is not the published protocol."


@click.command(short_help="Regenerate the publications' tables and figures.")
@click.argument("experiment", required=False)
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder with the original MONK files.",
)
@click.option("--quick", is_flag=True, help="Run all in two minutes, with less than the published protocol.")
@click.option("--report", type=options.OUTPUT_FILE, help="Write an HTML page with the plots.")
@options.checkpoint("the finished runs")
@options.seed()
@options.jobs
@options.scheduler
@options.as_json
def reproduce(
    experiment: str | None,
    data: Path | None,
    quick: bool,
    report: Path | None,
    checkpoint: Path | None,
    seed: int,
    jobs: int,
    scheduler: str | None,
    as_json: bool,
) -> None:
    """Run EXPERIMENT, or "all", and print published and measured figures side by side.

    With no EXPERIMENT, list them; --quick or --report alone means all.
    """
    options.check_not_an_input(report, checkpoint)
    check_output(report, "a report")
    from metanneal.learning import Table
    from metanneal.learning.pages import Section, table_as_text, write_page
    from metanneal.learning.tasks import Journal, run_tasks
    from metanneal.registry.lookup import entries_of_kind

    known = {entry.name: entry.factory for entry in entries_of_kind("experiments")}
    titles = {
        name: (factory.__doc__ or name).partition("\n")[0].rstrip(".") for name, factory in known.items()
    }
    if experiment is None and not (quick or report):
        listing = Table(
            "Run one with: metanneal reproduce NAME, or all.", ["name", "what it shows"], list(titles.items())
        )
        return options.print_json({"experiments": titles}) if as_json else click.echo(table_as_text(listing))
    chosen = {
        name: known[name](quick=quick, data=data, seed=seed)
        for name in _matching_experiments(experiment or "all", known)
    }
    tasks = {name: each.tasks() for name, each in chosen.items()}
    every_task = {f"{name}: {key}": task for name in chosen for key, task in tasks[name].items()}
    with claimed(checkpoint), options.cluster(scheduler):
        journal = (
            Journal(checkpoint, repr((quick, data and str(data.resolve()), seed))) if checkpoint else None
        )
        done = run_tasks(every_task, journal, jobs, "Reproducing", progress=True)
    results = {name: {key: done[f"{name}: {key}"] for key in tasks[name]} for name in chosen}
    findings = {name: each.findings(results[name]) for name, each in chosen.items()}
    if as_json:
        described = [
            {"name": name, "title": titles[name], **_findings_as_dict(findings[name])} for name in chosen
        ]
        options.print_json({"quick": quick, "experiments": described})
    else:
        for name in chosen:
            click.secho(f"{name}: {titles[name]}\n", bold=True)
            for item in findings[name]:
                if isinstance(item, str | Table):
                    click.echo(
                        (click.wrap_text(item, 100) if isinstance(item, str) else table_as_text(item)) + "\n"
                    )
        click.echo(_QUICK_NOTICE * quick, nl=quick)
    if report:
        sections = [
            Section("", [_QUICK_NOTICE] * quick),
            *(Section(titles[name], findings[name]) for name in chosen),
        ]
        write_page(report, "The publications, reproduced", sections)
        options.print_notes([f"Wrote {report}."])


def _matching_experiments(wanted: str, known: dict[str, Any]) -> list[str]:
    """Match "all", a full name, the part after the dot, or a plugin's name for all of its experiments."""
    names = [name for name in known if wanted.lower() in ("all", name, *name.split("."))]
    if not names:
        raise InputError(f"There is no experiment {wanted!r}. {suggest(wanted, known)}")
    return names


def _findings_as_dict(findings: Any) -> dict[str, Any]:
    tables = [item for item in findings if hasattr(item, "rows")]
    return {
        "notes": [item for item in findings if isinstance(item, str)],
        "tables": [{"caption": each.caption, "header": each.header, "rows": each.rows} for each in tables],
    }
