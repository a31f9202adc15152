"""A workshop's week, in minutes: which orders to accept, on which machines, and when."""

import numpy as np

from metanneal_modeling import Model

HOUR, DAY = 60, 24 * 60
orders, rng = 16, np.random.default_rng(0)
cut, weld, paint = steps = np.arange(3 * orders).reshape(orders, 3).T
order, stage = np.divmod(np.arange(steps.size), 3)

# Machines 0 and 1 saw, 2 and 3 weld, and 4 is the paint booth. All work from 8 to 16, from Monday to Friday.
can_run = stage[:, None] == [0, 0, 1, 1, 2]
time_on = 10 * rng.integers(6, 25, can_run.shape)
nights = [(0, 8 * HOUR), *((day * DAY + 16 * HOUR, (day + 1) * DAY + 8 * HOUR) for day in range(5))]
closed = [(machine, *night) for machine in range(5) for night in nights] + [(2, DAY, DAY + 12 * HOUR)]

# Welding takes two people, and the rest one. One of the four leaves at noon on Wednesday.
people = np.where(stage == 1, 2, 1)
crew = np.where(np.arange(5 * DAY) < 2 * DAY + 12 * HOUR, 4, 3)

# Only the booth needs a set-up, between two of the three colours.
colour, setups = rng.integers(0, 3, orders), np.zeros((5, 3, 3), int)
setups[4] = 30 * (1 - np.eye(3))
price, due = rng.integers(300, 900, orders), DAY * rng.integers(1, 5, orders) + 16 * HOUR

m = Model()
accepted, machine = m.bits(orders), m.choices(steps.size, 5, allowed=can_run)
tasks = m.schedule(
    m.constant(time_on)[np.arange(steps.size), machine],
    np.vstack([np.column_stack([cut, weld]), np.column_stack([weld, paint])]),
    machine,
    needs=people,
    capacity=crew,
    lags=np.repeat([0, HOUR], orders),  # A weld cools for an hour,
    max_lags=np.repeat([np.inf, DAY], orders),  # and is painted within a day, before it rusts.
    closed=closed,
    pausable=stage < 2,
    setups=setups,
    families=colour[order],
    present=accepted[order],
)
m.fix(accepted[0], 1)
m.fix(tasks.start[cut[0]], 9 * HOUR)  # That customer comes to watch.
m.require(tasks.end[paint] <= 4 * DAY + 16 * HOUR, name="within the week")
hours_late = (tasks.end[paint] - due) / HOUR
m.maximize(accepted @ (price - np.maximum(10 * hours_late, -hours_late)))  # Storage costs 1 an hour.
solution = m.solve(seconds=3, seed=0)

print(solution)
for each in np.flatnonzero(solution[accepted]):
    day, minute = divmod(solution[tasks.end][paint[each]], DAY)
    print(f"Order {each} is done on day {day + 1} at {minute // HOUR}:{minute % HOUR:02}.")
solution.plot("workshop.png")
