"""Build a constructive network as an ordinary problem, from plugin names alone, and try other moves on it."""

import numpy as np

import metanneal as ma

rng = np.random.default_rng(0)
points = rng.uniform(-2, 2, (900, 2))
in_ring = np.abs(np.hypot(*points.T) - 1.2) < 0.4
X, y, X_test, y_test = points[:400], in_ring[:400], points[400:], in_ring[400:]

space = ma.use("constructive.hidden_layer", X=X, y=y, output="constructive.pocket")
cost = ma.use("constructive.errors_and_units", unit_costs=(3, 3.5, 4))

for last_move in ("constructive.swap", "constructive.cross_point"):
    moves = ["constructive.activate", "constructive.deactivate", last_move]
    result = ma.anneal(ma.Problem(space=space, moves=moves, cost=cost), seed=0)
    network = space.network(result.state)
    accuracy = np.mean(network.predict(X_test) == y_test)
    print(f"With {last_move}: units {space.unit_types(result.state)}, {accuracy:.1%} right on new points.")
