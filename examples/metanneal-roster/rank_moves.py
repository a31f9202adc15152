"""Does `roster.similar_unit` earn its place beside the paper's four moves? Each is left out in turn."""

import metanneal as ma
from metanneal.learning import load_dataset

problems = {}
for name in ("circles", "monk2", "wine"):
    X, y = load_dataset(name)
    space = ma.use("constructive.hidden_layer", X=X[::2], y=y[::2], max_units=12)
    problems[name] = ma.Problem(space=space, cost="constructive.errors_and_units"), X[1::2], y[1::2]

moves = [f"constructive.{name}" for name in ("activate", "deactivate", "swap", "cross_point")]
settings = {"all": {"moves": [*moves, "roster.similar_unit"]}}
print(ma.study(problems, settings, seeds=10, steps=5000, leave_out_moves=True, progress=True))
