"""Paragraphs, tables and figures as text for a terminal, or as one self-contained HTML page."""

import base64
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from metanneal.files import write_atomically
from metanneal.learning.experiments import Figure, Table

_STYLE: Any = {
    "text.parse_math": False,
    "axes.formatter.use_mathtext": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
}


class Section(NamedTuple):
    title: str
    items: Sequence[str | Table | Figure]


def is_numeric(table: Table, column: int) -> bool:
    """Whether a column holds numbers, which are aligned right. Words are aligned left."""
    return column > 0 and not any(re.match("[A-Za-z]{4}", str(row[column])) for row in table.rows)


def table_as_text(table: Table) -> str:
    lines = [list(map(str, row)) for row in (table.header, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    aligners = [str.rjust if is_numeric(table, at) else str.ljust for at in range(len(widths))]
    aligned = [
        [align(cell, width) for align, cell, width in zip(aligners, line, widths, strict=True)]
        for line in lines
    ]
    return "\n".join([table.caption, *("  ".join(cells).rstrip() for cells in aligned)])


def table_as_html(table: Table, paragraphs: Sequence[str]) -> str:
    return str(_template().module.show([table, *paragraphs]))


def write_page(path: Any, title: str, sections: Sequence[Section]) -> None:
    write_atomically(
        path, _template().render(title=title, sections=[each for each in sections if each.items])
    )


def _template() -> Any:
    import jinja2

    loader = jinja2.PackageLoader("metanneal.learning", ".")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.globals.update(is_numeric=is_numeric, as_image=_as_image)
    return environment.get_template("page.html")


def _as_image(figure: Figure) -> str:
    """Render a figure as a data URL. It is a PNG, so that its size does not grow with the data."""
    import matplotlib.figure

    from metanneal.engine.plots import picture

    with matplotlib.rc_context(_STYLE):
        canvas = matplotlib.figure.Figure(figure.inches, layout="constrained")
        figure.draw(canvas)
        for axis in canvas.findobj(
            matplotlib.axis.Axis
        ):  # Log axes default to mathtext labels, which are off.
            if axis.get_scale() != "linear":
                axis.set_major_formatter("{x:g}")
                axis.set_minor_formatter(matplotlib.ticker.LogFormatter(minor_thresholds=(1, 0.4)))
        content = picture(canvas, "png", dpi=170)
    return "data:image/png;base64," + base64.b64encode(content).decode()
