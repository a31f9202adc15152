"""Four weeks on a ward of twelve nurses, with no plugin."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from metanneal_modeling import Model

staff = ["Ada", "Bo", "Cyd", "Dev", "Eli", "Fay", "Gus", "Hana", "Ivo", "Jo", "Kit", "Lea"]
starts, ends = np.array([[np.inf, 6, 13.5, 21], [-np.inf, 14, 21.5, 30.5]])  # Off, early, late and night
hours, is_weekend = np.maximum(ends - starts, 0), np.arange(28) % 7 >= 5
needed = np.where(is_weekend[:, None], [0, 2, 2, 2], [0, 3, 2, 2])
owed = 4 * np.array([40] * 10 + [24] * 2)

m = Model()
shift = m.choices((12, 28), options=4)
m.fix(shift[0, 7:14], 0)  # On leave
m.fix(shift[6, 4:7], 0)
m.require((shift[..., None] == np.arange(4)).sum(axis=0) >= needed, name="cover")
m.require(m.constant(24 + starts - ends[:, None] >= 11)[shift[:, :-1], shift[:, 1:]], name="rest")
m.require(sliding_window_view(shift > 0, 6, axis=1).sum(axis=-1) <= 5, name="days off")
m.minimize(((m.constant(hours)[shift] @ np.where(is_weekend, 1.5, 1) - owed) ** 2).sum())
solution = m.solve(seconds=2, seed=0)

for person, row in zip(staff, solution[shift], strict=True):
    print(f"{person:5}", *(".ELN"[each] for each in row))
print(solution)
