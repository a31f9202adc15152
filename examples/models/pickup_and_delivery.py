"""Couriers collect each parcel before they deliver it, and carry only so many at once."""

import numpy as np
from scipy.spatial.distance import cdist

from metanneal_modeling import Model

parcels, rng = 25, np.random.default_rng(0)
points = np.vstack([[50, 50], rng.uniform(0, 100, (2 * parcels, 2))])  # The depot is number 0.
pickup, delivery = np.arange(1, parcels + 1), np.arange(parcels + 1, 2 * parcels + 1)
distance = cdist(points, points)

m = Model()
routes = m.lists(range(1, len(points)), 5)
change = m.constant(np.repeat([0, 1, -1], [1, parcels, parcels]))
on_board, _ = routes.scan(lambda load, a, b: load + change[b], start=0, depot=0)
length = routes.length(distance, depot=0)
m.minimize(length.sum())
m.require(routes.owner[pickup] == routes.owner[delivery], name="same courier")
m.require(routes.position[pickup] < routes.position[delivery], name="pick-up first")
m.require(on_board <= 4, name="capacity")
m.require(length <= 400, name="range")
solution = m.solve(seconds=2, seed=0)

print(solution)
for route in filter(len, solution[routes]):
    print(*(f"+{stop}" if stop <= parcels else f"-{stop - parcels}" for stop in route))
