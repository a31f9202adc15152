import pickle
import subprocess
import sys

import pytest

import metanneal as ma


def test_scikit_learn_is_imported_only_with_an_estimator():
    program = """
import sys, metanneal, metanneal_synaptic
metanneal.use("synaptic.one_weight")
assert "sklearn" not in sys.modules
metanneal_synaptic.SynapticAnnealingRegressor
assert "sklearn" in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    ("module", "class_name", "part"),
    [
        ("anisotropy", "ConstantPull", "constant_pull"),
        ("costs", "Metric", "metric"),
        ("costs", "WeightNorm", "weight_norm"),
        ("descent", "Descend", "descend"),
        ("hybrid", "HybridClassifier", "hybrid"),
        ("moves", "AllWeights", "all_weights"),
        ("visiting", "Steady", "steady"),
    ],
)
def test_the_class_paths_in_pickles_of_0_1_0_still_resolve(module, class_name, part):
    pickled_class = f"cmetanneal_synaptic.{module}\n{class_name}\n.".encode()
    assert pickle.loads(pickled_class) is type(ma.use(f"synaptic.{part}"))
