"""The page of a study: for each problem, a table and two plots."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from metanneal.learning.experiments import Figure, Table
from metanneal.learning.pages import Section

_LINE_STYLES = ("-", "--", ":", "-.")
_MEDIANS = ("cost", "seconds", "test_score", "hidden_units", "parameters", "bytes")


def sections(runs: pd.DataFrame, curves: Sequence[np.ndarray], findings: Sequence[Any]) -> list[Section]:
    found = [Section("Ranks", findings)]
    for problem, own in runs.groupby("problem", sort=False):
        by_setting, shown = own.groupby("setting", sort=False), own.dropna(axis=1, how="all")
        columns = [each for each in _MEDIANS if each in shown]
        rows = [
            [name, f"{each.feasible.sum()} of {len(each)}", *map("{:.6g}".format, each[columns].median())]
            for name, each in by_setting
        ]
        header = ["setting", "feasible", *(each.replace("_", " ") for each in columns)]
        items: list[Any] = [Table("Medians over the seeds.", header, rows)]
        if finals := [curves[at][-1, 1] for at in own.index if len(curves[at])]:
            target = float(np.quantile(finals, 0.5, method="higher"))
            caption = (
                "Left: the median of the best feasible cost, in a band between the quartiles. Right: the share of "
                f"runs that have reached {target:.6g}, the median final cost of all settings."
            )
            grouped = {name: [curves[at] for at in each.index] for name, each in by_setting}
            items.append(
                Figure(caption, functools.partial(_draw, grouped, target, own.seconds.max()), (9, 4))
            )
        found.append(Section(problem, items))
    return found


def _draw(curves: dict[str, list[np.ndarray]], target: float, longest: float, figure: Any) -> None:
    costs, shares = figure.subplots(1, 2)
    times, lines, late = np.linspace(0, longest, 201)[1:], [], []
    for at, own in enumerate(curves.values()):
        best = np.array(
            [np.append(np.inf, each[:, 1])[each[:, 0].searchsorted(times, "right")] for each in own]
        )
        quartiles = np.quantile(best, [0.25, 0.5, 0.75], axis=0, method="nearest")
        low, median, high = np.where(np.isfinite(quartiles), quartiles, np.nan)
        style = {"color": f"C{at % 10}", "linestyle": _LINE_STYLES[at // 10 % len(_LINE_STYLES)]}
        lines += costs.plot(times, median, **style)
        costs.fill_between(times, low, high, color=style["color"], alpha=0.2, linewidth=0)
        shares.plot(times, (best <= target).mean(axis=0), **style)
        late += [each for each in quartiles[:, len(times) // 10 :].flat if np.isfinite(each)]
    if late and (span := np.ptp(late)):  # The first moments would flatten all the rest.
        costs.set_ylim(min(late) - 0.05 * span, max(late) + 0.2 * span)
    costs.set(xlabel="seconds", ylabel="cost")
    shares.set(xlabel="seconds", ylabel="share at the target", ylim=(-0.02, 1.02))
    # matplotlib would drop a label that begins with an underscore.
    figure.legend(
        lines, [f" {name:.60}" for name in curves], loc="outside upper center", ncols=2, frameon=False
    )
