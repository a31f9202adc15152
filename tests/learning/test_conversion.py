import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import metanneal as ma
from metanneal.learning.comparison.models import for_raw_features

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X, SPECIES = load_iris(return_X_y=True, as_frame=True)
TARGETS = {
    "three classes": ("classification", np.array(["a", "b", "c"])[SPECIES]),
    "two classes": ("classification", SPECIES == 1),
    "one output": ("regression", 100 + 30 * SPECIES.to_numpy(float)),
    "two outputs": ("regression", np.column_stack((SPECIES, -5.0 * SPECIES))),
}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", ["linear_model", "mlp", "mlp_lbfgs"])
@pytest.mark.parametrize("form", ["bare", "scaled", "as in compare"])
def test_a_saved_baseline_answers_as_scikit_learn_does(form, name, target, tmp_path):
    task, y = TARGETS[target]
    model, table = ma.use(name, task=task, random_state=0, max_iter=15), X
    if form == "scaled":
        model = make_pipeline(StandardScaler(), model)
    elif form == "as in compare":
        model, table = (
            for_raw_features(model, task),
            X.mask(X > 7).assign(site=np.resize(["n", "s", "w"], 150)),
        )
    ma.save(model.fit(table, y), tmp_path / "model.json")
    loaded, method = ma.load(tmp_path / "model.json"), "predict" if task == "regression" else "predict_proba"
    np.testing.assert_allclose(
        getattr(loaded, method)(table.iloc[:, ::-1]), getattr(model, method)(table), atol=1e-9
    )


def test_what_cannot_be_converted_is_refused(tmp_path):
    with pytest.raises(ma.MetannealError, match="Call its fit first"):
        ma.save(ma.use("mlp"), tmp_path / "model.json")
    for model in (
        ma.use("mlp", activation="logistic", max_iter=1),
        make_pipeline(MinMaxScaler(), ma.use("linear_model")),
    ):
        with pytest.raises(ma.MetannealError, match="only those can be saved"):
            ma.save(model.fit(X, SPECIES), tmp_path / "model.json")


def test_fit_saves_the_baseline_that_compare_advises(cli, tmp_path):
    assert (
        "Pick linear_model" in cli("compare", "wine", "--models", "linear_model,mlp_lbfgs", "--jobs", 1).out
    )
    assert cli("fit", "wine", "--model", "linear_model", "-o", tmp_path / "model.json").status == 0
    assert cli("export", tmp_path / "model.json", "--to", "c", "-o", tmp_path / "model.h").status == 0
    assert pd.Series(cli("predict", tmp_path / "model.json", "wine").out.split()[1:]).nunique() == 3


@pytest.mark.parametrize(
    ("y", "cause"), [(X.to_numpy() > 3, "is multilabel"), (np.zeros(150, int), "would answer differently")]
)
def test_an_mlp_that_does_not_choose_among_classes_is_refused(y, cause):
    with pytest.raises(ma.MetannealError, match=cause):
        ma.export(ma.use("mlp", max_iter=2).fit(X, y), "c")


def test_one_against_the_rest_is_not_taken_for_a_softmax():
    model = ma.use("linear_model").fit(X, SPECIES)
    model.predict_proba = model._predict_proba_lr  # What liblinear gives, in the versions that allow it.
    with pytest.raises(ma.MetannealError, match="would answer differently"):
        ma.export(model, "c")


def test_sparse_coefficients_are_converted(tmp_path):
    model = ma.use("linear_model").fit(X, SPECIES).sparsify()
    ma.save(model, tmp_path / "model.json")
    np.testing.assert_allclose(ma.load(tmp_path / "model.json").predict_proba(X), model.predict_proba(X))
