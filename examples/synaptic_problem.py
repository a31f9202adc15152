"""A network's weights as an ordinary problem, built from names alone and annealed with two different moves."""

from sklearn.datasets import load_wine
from sklearn.model_selection import train_test_split

import metanneal as ma

X, new_X, y, new_y = train_test_split(*load_wine(return_X_y=True), random_state=0)
space = ma.use("synaptic.weights", X=X, y=y, hidden_layer_sizes=(8,))

for move in ("synaptic.one_weight", "synaptic.all_weights"):
    problem = ma.Problem(space=space, moves=[move], cost={"synaptic.margin": 1, "synaptic.weight_norm": 1})
    result = ma.anneal(problem, steps=50_000, seed=0)
    accuracy = (space.network(result.state).predict(new_X) == new_y).mean()
    print(f"{move}: cost {result.cost:.1f} in {result.seconds:.2f} s, accuracy {accuracy:.3f} on new rows")
    assert accuracy > 0.9
