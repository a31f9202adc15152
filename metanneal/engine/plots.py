"""Plots a run, and renders any figure as PNG, SVG or PDF."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from metanneal.errors import InputError, default_float_errors
from metanneal.files import write_atomically

FORMATS = ("png", "svg", "pdf")
_POINTS = 400


class Picture(Figure):
    """A figure that a notebook shows without pyplot."""

    def _repr_png_(self) -> bytes:
        return picture(self, "png")


@default_float_errors()
def picture(figure: Figure, form: str, dpi: int = 150) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format=form, dpi=dpi)
    return content.getvalue()


def format_of(path: Any) -> str:
    form = Path(path).suffix.lower().removeprefix(".")
    if form not in FORMATS:
        raise InputError(f"{path} has no known image format. End its name in .png, .svg or .pdf.")
    return form


@default_float_errors()
def plot(result: Any, drawing: Any, path: Any) -> Figure:
    figure = Picture((11, 5.5) if drawing else (7, 5.5), layout="constrained")
    grid = figure.add_gridspec(3, 2 if drawing else 1)
    if drawing:
        answer = figure.add_subplot(grid[:, 0])
        drawing(answer, result.state)
        answer.set_title(f"cost {result.cost:.10g}")
    cost = figure.add_subplot(grid[0, -1], ylabel="cost")
    temperature = figure.add_subplot(grid[1, -1], ylabel="temperature", sharex=cost)
    acceptance = figure.add_subplot(grid[2, -1], ylabel="acceptance", xlabel="step", sharex=cost)
    for chain in result.chains:
        trace = chain.trace
        every = slice(None, None, len(trace) // _POINTS + 1)
        steps = trace.step[every]
        accepted = np.cumsum(trace.acceptance * np.diff(trace.step, prepend=0))[every]
        cost.plot(steps, trace.cost[every], linewidth=0.8)
        temperature.plot(
            steps, np.where(trace.temperature > 0, trace.temperature, np.nan)[every], linewidth=0.8
        )
        acceptance.plot(steps, np.diff(accepted, prepend=0) / np.diff(steps, prepend=0), linewidth=0.8)
    cost.plot(result.trace.step, result.trace.best_cost, "k--", linewidth=1, label="best")
    cost.legend(frameon=False)
    if result.trace.temperature.any():
        temperature.set_yscale("log")
    acceptance.set_ylim(bottom=0)
    for axes in (cost, temperature):
        axes.tick_params(labelbottom=False)
    if path is not None:
        write_atomically(path, picture(figure, format_of(path)))
    return figure
