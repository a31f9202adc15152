"""Each task can run on some of the machines, at different speeds. Late jobs cost in proportion to their weight."""

import numpy as np

from metanneal_modeling import Model

jobs, stages, machines, rng = 12, 4, 5, np.random.default_rng(0)
tasks = np.arange(jobs * stages).reshape(jobs, stages)
time_on = rng.integers(2, 20, (tasks.size, machines))
can_run = rng.permuted(np.tile(np.arange(machines) < 3, (tasks.size, 1)), axis=1)
due, weight = rng.integers(25, 70, jobs), rng.integers(1, 4, jobs)

m = Model()
machine = m.choices(tasks.size, machines, allowed=can_run)
duration = m.constant(time_on)[tasks.ravel(), machine]
start = m.schedule(duration, np.column_stack([tasks[:, :-1].ravel(), tasks[:, 1:].ravel()]), machine)
late = np.maximum((start + duration)[tasks[:, -1]] - due, 0)
m.minimize(weight @ late)
solution = m.solve(seconds=2, seed=0)

print(solution)
for job, own in enumerate(tasks):
    print(
        f"Job {job}: machines {solution[machine][own]}, starts {solution[start][own]}, {solution[late][job]} late"
    )
solution.plot("flexible_job_shop.png")
