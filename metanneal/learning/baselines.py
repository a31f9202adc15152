"""The baseline models. `compare` encodes and standardises their inputs inside each fold."""

from typing import Any

from sklearn import ensemble, linear_model, neural_network, tree

from metanneal.learning.backprop import Backprop
from metanneal.learning.estimators import model_factory

BASELINES: dict[str, Any] = {
    "backprop": model_factory("Backpropagation with the thesis's settings.", Backprop),
    "mlp": model_factory(
        "scikit-learn's MLP: 20 units, trained by Adam.",
        lambda: neural_network.MLPClassifier(hidden_layer_sizes=(20,), max_iter=1000),
        lambda: neural_network.MLPRegressor(hidden_layer_sizes=(20,), max_iter=1000),
    ),
    "mlp_lbfgs": model_factory(
        "scikit-learn's MLP: 20 units, trained by L-BFGS with a ridge. On small tables it is the stronger one.",
        lambda: neural_network.MLPClassifier((20,), solver="lbfgs", alpha=1.0, max_iter=200),
        lambda: neural_network.MLPRegressor(
            hidden_layer_sizes=(20,), solver="lbfgs", alpha=1.0, max_iter=200
        ),
    ),
    "linear_model": model_factory(
        "Logistic or ridge regression.",
        lambda: linear_model.LogisticRegression(max_iter=1000),
        linear_model.Ridge,
    ),
    "tree": model_factory("One decision tree.", tree.DecisionTreeClassifier, tree.DecisionTreeRegressor),
    "forest": model_factory(
        "A random forest.", ensemble.RandomForestClassifier, ensemble.RandomForestRegressor
    ),
}
