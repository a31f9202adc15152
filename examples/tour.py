"""Plan a delivery round through 300 addresses, then polish it with a second run."""

import numpy as np

import metanneal as ma
import metanneal_graphs

addresses = np.random.default_rng(0).uniform(0, 10, (300, 2))  # In km.
problem = metanneal_graphs.tsp(points=addresses)

rough = ma.anneal(problem, steps=100_000, seed=0)
polished = ma.anneal(problem, start=rough.state, seed=0)

print(f"Rough: {rough.cost:.1f} km. Polished: {polished.cost:.1f} km.")
print("The first stops:", polished.answer[:10])
