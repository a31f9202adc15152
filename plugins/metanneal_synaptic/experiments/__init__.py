"""The thesis's tables and figures, and the studies that it proposes, for `metanneal reproduce`."""

from metanneal_synaptic.experiments.classification import Table4, Table5
from metanneal_synaptic.experiments.distributions import Distributions
from metanneal_synaptic.experiments.method_comparison import Methods
from metanneal_synaptic.experiments.recurrent import Recurrent
from metanneal_synaptic.experiments.regression import Regression
from metanneal_synaptic.experiments.traversal import Traversal
from metanneal_synaptic.experiments.variants import Extensions, Tails

EXPERIMENTS = {
    "distributions": Distributions,
    "traversal": Traversal,
    "table4": Table4,
    "table5": Table5,
    "tails": Tails,
    "regression": Regression,
    "extensions": Extensions,
    "recurrent": Recurrent,
    "methods": Methods,
}
