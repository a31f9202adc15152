"""Model files: loaded, and then used in every way."""

import json
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from mutations import spoil_document, spoilt_text

import metanneal as ma

STORED = sorted((Path(__file__).parents[1] / "learning" / "model_files").glob("version_*/*.json"))
NAMES = ["identity", "tanh", "relu", "step", "power_series", "float", "int8", "ternary", "dense", "graph"]
NAMES += ["text", "integer", "boolean", "width", "left", "\ud800"]


def rows_for(document):
    numbers = [0, -3.5, 10, np.nan, 1e30]
    columns = {
        each["name"]: [*each["categories"], *[None] * 5][:5] if "categories" in each else numbers
        for each in document["columns"]
    }
    frame = pd.DataFrame(np.array(list(columns.values()), object).T, dtype=object)
    frame.columns = pd.Index(columns, object)  # Arrow's strings cannot hold a lone surrogate.
    return frame if document["by_name"] else frame.to_numpy()


def explain(model, X):
    for account in (ma.explain(model), ma.explain(model, X)):
        assert str(account)
        json.dumps(account.to_dict())


def model(rng, path):
    content = rng.choice(STORED).read_bytes()
    if rng.random() < 0.25:
        content = spoilt_text(content, rng, [each.encode() for each in NAMES[:-1]])
    else:
        document = json.loads(content)
        for _ in range(rng.choice([1, 1, 2, 3])):
            spoil_document(document, rng, NAMES)
        content = json.dumps(document).encode()
    path.write_bytes(content)
    loaded, X = ma.load(path), rows_for(json.loads(content))
    assert len(loaded.predict(X)) == len(X)
    explain(loaded, X)
    for use in (
        lambda: loaded.network_.predict_proba(X),
        lambda: ma.export(loaded, ma.use("c", arithmetic=rng.choice(["integer", "float"]))),
        lambda: ma.export(loaded, "onnx"),
    ):
        with suppress(ma.MetannealError):
            use()
    ma.save(loaded, path.with_name("again"))
    assert ma.load(path.with_name("again")).n_parameters_ == loaded.n_parameters_
