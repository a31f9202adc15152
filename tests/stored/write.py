"""Stores the files that the installed release writes, in a folder named after its version.

Run it once for each release: PYTHONPATH=tests/support python tests/stored/write.py
The files stand for users' own, so they are never written again.
"""

import json
import pickle
import re
from importlib.metadata import version
from pathlib import Path

from sample_models import (
    REPRODUCE,
    comparison,
    data_for,
    estimators,
    estimators_since_0_2,
    estimators_since_0_3,
    ranking,
)
from sample_problems import PROBLEMS, PROBLEMS_SINCE_0_2, start_of_run, stored_settings
from sklearn.base import is_classifier

import metanneal as ma
import metanneal.cli

folder = Path(__file__).with_name(version("metanneal"))
folder.mkdir()
for build in PROBLEMS + PROBLEMS_SINCE_0_2:
    start_of_run(build, folder / f"{build.__name__}.npz", **stored_settings(build))

expected = {}
for name, estimator in (estimators() | estimators_since_0_2() | estimators_since_0_3()).items():
    X, labels, amounts = data_for(name)
    estimator.fit(X, labels if is_classifier(estimator) else amounts)
    ma.save(estimator, folder / f"{name}.model.json")
    (folder / f"{name}.pickle").write_bytes(pickle.dumps(estimator))
    expected[name] = estimator.predict(X).tolist()
expected["compare"] = comparison(folder / "compare.json").to_dict()
expected["study"] = ranking(folder / "study.json").runs.to_dict("list")
metanneal.cli.run([*REPRODUCE, "--checkpoint", str(folder / "reproduce.json")])
(folder / "expected.json").write_text(json.dumps(expected))

root = Path(__file__).parents[2]
(folder / "manual").mkdir()
for page in (root / "README.md", *root.glob("docs/**/*.md")):
    if examples := re.findall(r"^```(?:python|sh)\n.*?^```", page.read_text(), re.DOTALL | re.MULTILINE):
        (folder / "manual" / f"{page.stem.lower()}.txt").write_text("\n\n".join(examples) + "\n")
