import json
import sys

import numpy as np
import onnx
import pytest

import metanneal as ma
from metanneal.learning.exporters import verify


def outputs_of(content, features):
    onnx.checker.check_model(onnx.load_from_string(content), full_check=True)
    onnxruntime = pytest.importorskip("onnxruntime")
    return onnxruntime.InferenceSession(content).run(None, {"features": features.astype(np.float32)})


@pytest.mark.parametrize("arithmetic", ["double", "float"])
def test_the_model_answers_as_python_does(layered, table, arithmetic):
    content = ma.export(layered, ma.use("onnx", arithmetic=arithmetic))
    first, *others = outputs_of(content, layered.encoding.codes(table))
    expected = layered.predict(table)
    if layered.classes is None:
        np.testing.assert_allclose(
            first.ravel(), expected.ravel(), atol=0.05 if arithmetic == "float" else 2e-4
        )
    else:
        assert list(first) == list(expected) == list(layered.classes[others[1]])
        np.testing.assert_allclose(others[0], layered.predict_proba(table), atol=1e-3)


@pytest.mark.parametrize("seed", range(40))
def test_any_mix_of_layers_agrees_with_python(build, table, seed):
    assert verify(build.random(seed), "onnx", table)


def test_awkward_text_stays_text(awkward):
    content = ma.export(awkward, "onnx")
    codes = np.random.default_rng(0).integers(-9, 9, (50, len(awkward.encoding.columns))).astype(float)
    expected = awkward.classes[awkward.forward(awkward.encoding.inputs(codes)).argmax(axis=1)]
    assert list(outputs_of(content, codes)[0]) == list(expected)
    columns = json.loads(onnx.load_from_string(content).metadata_props[0].value)
    assert [each["name"] for each in columns] == [each.name for each in awkward.encoding.columns]
    assert columns[-1]["categories"] == list(awkward.classes)


def test_without_the_extra_the_message_says_what_to_install(build, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ma.MetannealError, match="pip install onnx"):
        ma.export(build.named("float"), "onnx")
