"""Progress bars, on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Show = Callable[[float, str], None]


@contextmanager
def progress_bar(title: str, wanted: bool) -> Iterator[Show]:
    """Yield a function that takes the share done and a note to show beside it."""
    if not wanted:
        yield lambda share, note: None
        return
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    columns = (
        progress.TextColumn(title),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False),
    )
    with progress.Progress(
        *columns, console=console, redirect_stdout=False, transient=console.is_terminal
    ) as bar:
        task = bar.add_task("", total=1)
        yield lambda share, note: bar.update(task, completed=share, description=note)
