"""Deliveries with vans and lorries, which differ in capacity, cost per kilometre and cost per day."""

import numpy as np
from scipy.spatial.distance import cdist

from metanneal_modeling import Model

rng = np.random.default_rng(0)
points = np.vstack([[50, 50], rng.uniform(0, 100, (60, 2))])  # The depot is number 0.
distance, demand = cdist(points, points), np.append(0, rng.integers(1, 10, 60))
kind = np.array(["van"] * 8 + ["lorry"] * 2)
capacity, per_kilometre, per_day = np.where(kind[:, None] == "van", [35, 1.0, 40], [110, 1.6, 120]).T

m = Model()
routes = m.lists(range(1, 61), len(kind), points=points)
m.minimize((per_kilometre * routes.length(distance, depot=0) + per_day * (routes.sizes > 0)).sum())
m.require(routes.sum(demand) <= capacity, name="capacity")
solution = m.solve(seconds=2, seed=0)

print(solution)
for vehicle, route, load in zip(kind, solution[routes], solution[routes.sum(demand)], strict=True):
    if len(route):
        print(f"{vehicle} with {load}: {route.tolist()}")
solution.plot("mixed_fleet.png")
