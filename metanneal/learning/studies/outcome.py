"""A study's runs, and the ranks and tests that follow from them."""

import functools
import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from metanneal.errors import plural
from metanneal.learning.experiments import Table
from metanneal.learning.pages import table_as_text, write_page

_ALWAYS = ["cost", "feasible", "seconds", "steps", "violation"]
_OF_NETWORKS = ["test_score", "hidden_units", "parameters", "bytes"]
_DIGITS = 12
"""Costs that agree to this many digits are equal: sums in another order round differently."""


class Study:
    """What `study` found. Print it for the ranks."""

    runs: pd.DataFrame
    """A row for each problem, setting and seed. `error` is empty unless the run raised one."""

    def __init__(self, results: Mapping[tuple[str, str, int], Mapping[str, Any]]) -> None:
        figures = pd.DataFrame(list(results.values()))
        columns = [*_ALWAYS, *figures.columns.intersection(_OF_NETWORKS), "error"]
        labels = pd.DataFrame(list(results), columns=["problem", "setting", "seed"])
        self.runs = labels.join(figures.reindex(columns=columns))
        self._curves = [np.reshape(each.get("curve", ()), (-1, 2)) for each in results.values()]

    @functools.cached_property
    def _places(self) -> pd.DataFrame:
        """Each run's place among its problem's, with a column for each setting. Failed runs come last."""
        runs = self.runs
        keys = runs[["violation", "cost"]].fillna(np.inf).map(lambda each: float(f"{each:.{_DIGITS}g}"))
        places = keys.assign(failed=runs.error != "").groupby(["failed", "violation", "cost"]).ngroup()
        table = runs.assign(place=places).pivot(index=["problem", "seed"], columns="setting", values="place")
        return table[runs.setting.unique()]

    @property
    def ranks(self) -> pd.Series:
        """Each setting's mean rank over the problems and seeds, the best first. 1 is best."""
        return self._places.rank(axis=1).mean().sort_values(kind="stable").rename("mean rank")

    @property
    def p_value(self) -> float:
        """Of Friedman's test that all settings are alike. For two settings it is their pair's."""
        from scipy import stats

        places = self._places.to_numpy()
        if places.shape[1] == 2:
            return float(self.pairs.p_value.iloc[0])
        return float(stats.friedmanchisquare(*places.T).pvalue) if np.ptp(places, axis=1).any() else 1.0

    @functools.cached_property
    def pairs(self) -> pd.DataFrame:
        """For each two settings, the first's wins and losses, and Wilcoxon's p-value with Holm's correction."""
        from scipy import stats

        rows = []
        for pair in itertools.combinations(self.ranks.index, 2):
            # Ranks within a problem, so that none weighs more for the scale of its costs.
            ranks = self._places[list(pair)].stack().groupby("problem").rank().to_numpy().reshape(-1, 2)
            gaps = ranks[:, 1] - ranks[:, 0]
            method = "exact" if np.count_nonzero(gaps) < 20 else "approx"
            p_value = stats.wilcoxon(gaps[gaps != 0], method=method).pvalue if gaps.any() else 1.0
            rows.append((*pair, (gaps > 0).sum(), (gaps < 0).sum(), p_value))
        pairs = pd.DataFrame(rows, columns=["first", "second", "wins", "losses", "p_value"])
        ordered = pairs.p_value.astype(float).sort_values()
        return pairs.assign(p_value=(ordered * np.arange(len(pairs), 0, -1)).cummax().clip(upper=1))

    def _findings(self) -> list[str | Table]:
        runs, ranks = self.runs, [[name, f"{rank:.2f}"] for name, rank in self.ranks.items()]
        pairs = [[*map(str, each[:4]), f"{each[4]:.3g}"] for each in self.pairs.itertuples(index=False)]
        counts = [plural(runs[name].nunique(), name) for name in ("problem", "seed")]
        found: list[str | Table] = [
            Table(f"Mean ranks over {' and '.join(counts)}. 1 is best.", ["setting", "mean rank"], ranks)
        ]
        if len(ranks) > 2:
            found.append(f"Friedman's test that all settings are alike gives p = {self.p_value:.3g}.")
        if pairs:
            caption = (
                "Wilcoxon's signed-rank tests, with Holm's correction. They speak of these problems only."
            )
            found.append(Table(caption, ["setting", "against", "wins", "losses", "p"], pairs))
        failed = runs[runs.error != ""].groupby(["problem", "setting", "error"], sort=False).size()
        if len(failed):
            rows = [
                [problem, setting, str(count), error] for (problem, setting, error), count in failed.items()
            ]
            found.append(
                Table("Failed runs, which rank last.", ["problem", "setting", "runs", "error"], rows)
            )
        return found

    def report(self, path: Any) -> None:
        """Write an HTML page with the ranks and tests, cost against time, and the time to a target."""
        from metanneal.learning.studies.report import sections

        write_page(path, "A study of settings", sections(self.runs, self._curves, self._findings()))

    def __repr__(self) -> str:
        return "\n\n".join(
            each if isinstance(each, str) else table_as_text(each) for each in self._findings()
        )
