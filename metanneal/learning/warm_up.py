"""Tiny fits that compile a model's code."""

import numpy as np

from metanneal.registry import use


def warm_up_model(name: str, regression: bool = True) -> None:
    """For `metanneal_warm_ups`: fit the model `name` for a few `steps` on two classes, on three, and on numbers."""
    X = np.random.default_rng(0).normal(size=(90, 4))
    for y in (X[:, 0] > 0, X[:, :3].argmax(axis=1)):
        use(name, steps=10).fit(X, y)
    if regression:
        use(name, task="regression", steps=10).fit(X, X[:, 0] * X[:, 1])
