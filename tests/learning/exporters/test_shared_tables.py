import pandas as pd
import pytest

import metanneal as ma
from metanneal.learning.exporters import verify
from metanneal.learning.tables import Reading, read_dataset

MODELS = {
    "float": ("synaptic.network", {"steps": 20_000}),
    "int8": ("synaptic.network", {"steps": 20_000, "weights": "int8"}),
    "ternary": ("synaptic.ternary", {"steps": 20_000}),
    "constructive": ("constructive.network", {}),
}


@pytest.fixture(scope="module")
def datasets(shared_data):
    folder = shared_data / "tabular"
    index = pd.read_csv(folder / "index.csv", dtype=str)
    return {
        row.file: read_dataset(str(folder / row.file), Reading(), row.target, row.task)
        for row in index.itertuples()
    }


@pytest.mark.usefixtures("compiler")
@pytest.mark.parametrize("sort", MODELS)
def test_trained_models_agree_with_python_on_every_row_of_every_table(datasets, sort):
    name, parameters = MODELS[sort]
    first = list(MODELS).index(sort) % 2  # Two sorts meet each table.
    for file, dataset in list(datasets.items())[first::2]:
        if sort == "constructive" and dataset.task == "regression":
            continue
        task = {"task": "regression"} if dataset.task == "regression" else {}
        X = dataset.X.sample(200, random_state=0)
        model = ma.use(name, random_state=0, **task, **parameters).fit(X, dataset.y[X.index])
        for to in ("c", "onnx"):
            verdict = verify(model, to, dataset.X)
            assert verdict, f"{file}, {to}: {verdict}"
