"""The files of the modeling plugin's readers."""

import functools
import sys
from pathlib import Path

from mutations import spoilt_text

import metanneal as ma

sys.path.append(str(Path(__file__).parents[1] / "support"))
import sample_instances as samples

KEYWORDS = [
    b"LOWER_ROW",
    b"EXACT_2D",
    b"DISTANCE: 30",
    b"SERVICE_TIME: 1",
    b"VEHICLES: 1",
    b"DEPOT_SECTION",
    b"p",
    b"PRIZE_SECTION",
    b"VEHICLES_DEPOT_SECTION",
    b"UPPER_DIAG_COL",
    b"EDGE_WEIGHT_SECTION",
]


def feed(reader, texts, rng, path):
    content = rng.choice(texts).encode()
    path.write_bytes(spoilt_text(content, rng, KEYWORDS) if rng.random() < 0.9 else content)
    assert ma.anneal(ma.use(f"modeling.{reader}", source=path), 10, seed=0).answer


vrplib = functools.partial(feed, "vrplib", [samples.VRPLIB, samples.VRPLIB_MATRIX])
solomon = functools.partial(feed, "solomon", [samples.SOLOMON])
li_lim = functools.partial(feed, "li_lim", [samples.LI_LIM])
job_shop = functools.partial(feed, "job_shop", [samples.JOB_SHOP])
qaplib = functools.partial(feed, "qaplib", [samples.QAPLIB])
dimacs = functools.partial(feed, "dimacs", [samples.DIMACS])
