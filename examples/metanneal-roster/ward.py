"""Four weeks on a ward of twelve nurses, with this plugin's variable, operation and move."""

import numpy as np

from metanneal_modeling import Model

staff = ["Ada", "Bo", "Cyd", "Dev", "Eli", "Fay", "Gus", "Hana", "Ivo", "Jo", "Kit", "Lea"]
starts, ends = np.array([[np.inf, 6, 13.5, 21], [-np.inf, 14, 21.5, 30.5]])  # Off, early, late and night
hours, is_weekend = np.maximum(ends - starts, 0), np.arange(28) % 7 >= 5
owed = 4 * np.array([40] * 10 + [24] * 2)

m = Model()
shift = m.variable("roster.shifts", people=12, needed=np.where(is_weekend[:, None], 2, [3, 2, 2]))
m.require(shift[0, 7:14] == 0, name="leave")
m.require(m.constant(24 + starts - ends[:, None] >= 11)[shift[:, :-1], shift[:, 1:]], name="rest")
m.require(m.operation("roster.longest_run", shift > 0) <= 5, name="days off")
m.minimize(((m.constant(hours)[shift] @ np.where(is_weekend, 1.5, 1) - owed) ** 2).sum())
solution = m.solve(seconds=2, seed=0)

for person, row in zip(staff, solution[shift], strict=True):
    print(f"{person:5}", *(".ELN"[each] for each in row))
print(solution)
