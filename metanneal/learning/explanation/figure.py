"""The figure of an explanation: the network, and beside it the decision boundary if there is one."""

from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from metanneal.learning.explanation.boundary_plot import draw_boundary, plane_of
from metanneal.learning.explanation.network_plot import draw_graph
from metanneal.learning.explanation.wiring import Wiring


def figure_of(
    wiring: Wiring, whole: Wiring, codes: np.ndarray | None, targets: np.ndarray | None, new: Any = Figure
) -> Any:
    """`whole` is of the network itself, where `wiring` shows its thresholds as columns."""
    tallest = max(int(each.sum()) for each in (wiring.used, *wiring.live))
    panels = 2 if plane_of(whole) else 1
    inches = (2 + 5 * panels, float(np.clip(1 + 0.25 * tallest, 4.2, 7)))
    with matplotlib.rc_context({"text.parse_math": False, "font.size": 9}):
        figure = new(figsize=inches, layout="constrained")
        draw_graph(figure.add_subplot(1, panels, 1), wiring.graph())
        if panels == 2:
            draw_boundary(figure.add_subplot(1, 2, 2), whole, codes, targets)
    return figure
