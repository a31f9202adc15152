"""A small table and estimators for it. Stored files belong to them, so they must never change."""

import numpy as np
import pandas as pd
import pytest
from sample_problems import cut, numbers

import metanneal as ma
from metanneal_compact import CompactClassifier, CompactRegressor
from metanneal_constructive import ConstructiveAnnealingClassifier
from metanneal_synaptic import SynapticAnnealingClassifier, SynapticAnnealingRegressor


def table():
    values = numbers(60, 3).astype(float)
    X = pd.DataFrame(
        {
            "width": values[:, 0],
            "depth": values[:, 1],
            "kind": np.array(["a", "b", "c"])[numbers(60, 3)[:, 2] % 3],
        }
    )
    X.loc[[4, 17], "depth"] = np.nan
    amounts = values[:, 0] * values[:, 1] + 10 * (X["kind"] == "b").to_numpy()
    return X, np.where(amounts > 20, "large", "small"), amounts


def estimators():
    synaptic = {"hidden_layer_sizes": (3,), "steps": 2000, "random_state": 0}
    return {
        "synaptic": SynapticAnnealingClassifier(**synaptic),
        "ternary": SynapticAnnealingClassifier(weights="ternary", activation="step", **synaptic),
        "synaptic_published": SynapticAnnealingClassifier.published(**synaptic),
        "regressor": SynapticAnnealingRegressor(**synaptic),
        "constructive": ConstructiveAnnealingClassifier(max_units=4, random_state=0),
        "constructive_published": ConstructiveAnnealingClassifier.published(steps=300, random_state=0),
    }


def estimators_since_0_2():
    return {
        "compact": CompactClassifier(max_bytes=24, steps=500, random_state=0),
        "compact_regressor": CompactRegressor(max_bytes=32, steps=500, random_state=0),
    }


def estimators_since_0_3():
    """One for each part of format 4."""
    quick = {"steps": 500, "ridge": 0.1, "random_state": 0}
    return {
        "thresholds": CompactRegressor(max_bytes=12, **quick),
        "plain": CompactClassifier(max_bytes=64, max_instructions=400, **quick),
        "windows": CompactClassifier(max_bytes=32, channel_names=["x", "y"], **quick),
    }


def data_for(name):
    """The features, labels and amounts of one of the estimators."""
    X, labels, amounts = table()
    if name == "windows":
        return (
            numbers(60 * 8, 2).reshape(60, 8, 2) * (1 + (labels == "large"))[:, None, None],
            labels,
            amounts,
        )
    return X, labels, 50.0 * (X["width"] > 4).to_numpy() if name == "thresholds" else amounts


def ranking(checkpoint):
    return ma.study({"cut": cut()}, {"long": {}, "short": {"steps": 10}}, 2, 100, checkpoint=checkpoint)


def comparison(checkpoint):
    X, labels, _ = table()
    models = {
        "synaptic": SynapticAnnealingClassifier(hidden_layer_sizes=(3,), steps=2000),
        "constructive": ConstructiveAnnealingClassifier(max_units=4),
    }
    rows = np.arange(len(X))
    splits = [(rows[rows % 2 != fold], rows[rows % 2 == fold]) for fold in range(2)]
    # Numbers only, since pandas has changed the type of text columns between its versions.
    return ma.compare(X[["width", "depth"]].to_numpy(), labels, models, cv=splits, checkpoint=checkpoint)


def with_close_p_values(models):
    """A p-value is computed when it is asked for, and its last digit depends on SciPy's version."""
    return [model | {"p_value": pytest.approx(model["p_value"], rel=1e-12)} for model in models]


REPRODUCE = ["reproduce", "synaptic.distributions", "--quick", "--json"]
