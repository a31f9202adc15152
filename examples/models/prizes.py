"""Three sellers cannot visit every shop in a day. Which visits pay for their travel?"""

import numpy as np
from scipy.spatial.distance import cdist

from metanneal_modeling import Model

rng = np.random.default_rng(0)
points = np.vstack([[50, 50], rng.uniform(0, 100, (80, 2))])  # The office is number 0.
distance, prize = cdist(points, points), np.append(0, rng.integers(5, 40, 80))

m = Model()
routes = m.lists(range(1, 81), 3, optional=True)
length = routes.length(distance, depot=0)
m.maximize(prize @ routes.present - length.sum())
m.require(length <= 150, name="working day")
solution = m.solve(seconds=2, seed=0)

print(solution)
print(f"{solution[routes.present].sum()} of 80 shops are visited:")
for route in solution[routes]:
    print(route.tolist())
