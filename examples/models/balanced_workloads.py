"""Four technicians share the day's calls. The longest day is as short as it can be, and none has many more calls."""

import numpy as np
from scipy.spatial.distance import cdist

from metanneal_modeling import Model

rng = np.random.default_rng(0)
points = rng.uniform(0, 60, (44, 2))  # Numbers 0 to 3 are the technicians' homes.
travel, work = cdist(points, points), np.append(np.zeros(4), rng.integers(15, 50, 40))

m = Model()
routes = m.lists(range(4, 44), 4)
minutes = routes.length(travel, depot=np.arange(4)) + routes.sum(work)
m.minimize(minutes.max(), then=minutes.sum())
m.require(routes.sizes.max() - routes.sizes.min() <= 2, name="calls")
solution = m.solve(seconds=2, seed=0)

print(solution)
for route, day in zip(solution[routes], solution[minutes], strict=True):
    print(f"{day:.0f} minutes: {route.tolist()}")
