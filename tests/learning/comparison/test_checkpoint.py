import hashlib
import inspect
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from sample_models import table, with_close_p_values
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import metanneal as ma
from metanneal.errors import InputError, MetannealWarning, UnwritableFileError
from metanneal.learning.comparison import folds
from metanneal.learning.comparison.checkpoint import digest_of
from metanneal_constructive import ConstructiveAnnealingClassifier as Constructive
from metanneal_synaptic import SynapticAnnealingClassifier as Synaptic

RELEASE = Path(__file__).parents[2] / "stored" / "0.1.0"
STORED_MODELS = with_close_p_values(json.loads((RELEASE / "expected.json").read_text())["compare"]["models"])
FRAME, LABELS, AMOUNTS = table()
ROWS = np.arange(len(FRAME))
SPLITS = [(ROWS[fold != ROWS % 2], ROWS[fold == ROWS % 2]) for fold in range(2)]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "folds.json"


@pytest.fixture
def released(path):
    return shutil.copy(RELEASE / "compare.json", path)


@pytest.fixture
def compare(path, monkeypatch):
    """Runs the stored comparison with changes, and returns the labels of the folds that had to run."""
    started, run_fold = [], folds.run_fold

    def quick_fold(label, model, *rest):
        started.append(label)
        return run_fold(label, DummyClassifier(), *rest)

    def run(models=None, X=None, y=LABELS, **options):
        started.clear()
        X = FRAME[["width", "depth"]].to_numpy() if X is None else X
        run.result = ma.compare(
            X, y, models or stored_models(), **{"cv": SPLITS, "checkpoint": path} | options
        )
        return started

    monkeypatch.setattr(folds, "run_fold", quick_fold)
    monkeypatch.setattr(folds, "warm_up", lambda *given: None)
    return run


def stored_models(**changes):
    synaptic = Synaptic(**{"hidden_layer_sizes": (3,), "steps": 2000} | changes)
    return {"synaptic": synaptic, "constructive": Constructive(max_units=4)}


def add_parameter(monkeypatch, estimator):
    """Gives the class itself the parameter `novelty=0.5`, as a later release might."""
    original, signature = estimator.__init__, inspect.signature(estimator.__init__)

    def __init__(self, *arguments, novelty=0.5, **parameters):
        original(self, *arguments, **parameters)
        self.novelty = novelty

    added = inspect.Parameter("novelty", inspect.Parameter.KEYWORD_ONLY, default=0.5)
    __init__.__signature__ = signature.replace(parameters=[*signature.parameters.values(), added])
    monkeypatch.setattr(estimator, "__init__", __init__)
    assert estimator().get_params()["novelty"] == 0.5


def write_format_1(path, identity, results):
    checksum = hashlib.sha256(json.dumps(results).encode()).hexdigest()
    content = {"identity": identity, "results": results, "checksum": checksum}
    path.write_text(json.dumps({"format": "metanneal finished work", "version": 1, **content}))


def test_a_released_file_keeps_its_folds_after_estimators_gain_a_parameter(compare, released, monkeypatch):
    add_parameter(monkeypatch, Synaptic)
    add_parameter(monkeypatch, Constructive)
    with pytest.raises(InputError, match="repeat the original call"):
        compare(stored_models(novelty=1))
    assert compare() == []
    assert compare.result.to_dict()["models"] == STORED_MODELS


def test_a_released_file_is_converted_and_then_takes_changed_models(compare, released):
    assert compare() == []
    assert json.loads(released.read_text())["version"] == 2
    assert compare(stored_models(steps=7)) == ["synaptic"] * 2
    assert compare() == []
    assert compare.result.to_dict()["models"] == STORED_MODELS


def test_an_unfinished_released_file_takes_an_added_model(compare, released):
    content = json.loads(released.read_text())
    write_format_1(released, content["identity"], {"synaptic 0": content["results"]["synaptic 0"]})
    assert compare(stored_models() | {"tree": "tree"}) == ["synaptic", *["constructive"] * 2, *["tree"] * 2]


@pytest.mark.parametrize(
    "change",
    [{"models": stored_models(steps=7)}, {"models": {"synaptic": stored_models()["synaptic"]}}, {"seed": 1}],
)
def test_a_released_file_that_cannot_be_confirmed_is_left_alone(compare, released, change):
    with pytest.raises(InputError, match=r"metanneal 0\.1 wrote it.*left as it is"):
        compare(**change)
    assert released.read_bytes() == (RELEASE / "compare.json").read_bytes()


@pytest.mark.parametrize(
    ("identity", "y", "models"),
    [
        (
            "fa31642a6311e52c36deef1b55f9b294",
            LABELS,
            "synaptic synaptic.published synaptic.ternary constructive constructive.published "
            "constructive.greedy backprop",
        ),
        ("a3a00193f5f99d1c9dc3fa2bfba472f9", AMOUNTS + 0.5, "synaptic synaptic.published"),
    ],
    ids=["classification", "regression"],
)
def test_every_named_model_still_has_its_released_digest(path, monkeypatch, identity, y, models):
    """0.1.0 wrote these identities. They include the modules and fields of the parts that the models hold."""

    def stop(*given):
        raise KeyboardInterrupt

    monkeypatch.setattr(folds, "warm_up", stop)
    write_format_1(path, identity, {})
    with pytest.raises(KeyboardInterrupt):
        ma.compare(FRAME, y, models.split(), cv=SPLITS, checkpoint=path)


def test_only_changed_and_added_models_run_and_no_fold_is_dropped(compare, monkeypatch):
    assert len(compare()) == 4
    assert compare(stored_models(steps=7) | {"tree": "tree"}) == ["synaptic"] * 2 + ["tree"] * 2
    assert compare({"tree": "tree"}) == []
    add_parameter(monkeypatch, Synaptic)
    assert compare() == []
    assert compare(stored_models(novelty=1)) == ["synaptic"] * 2
    monkeypatch.setattr("sklearn.__version__", "99.0")
    assert compare(stored_models() | {"tree": "tree"}) == ["tree"] * 2


@pytest.mark.parametrize(
    "change",
    [
        {"X": FRAME[["width", "depth"]] + 1},
        {"X": FRAME[["width", "depth"]].astype({"width": "category"})},
        {"y": LABELS[::-1]},
        {"cv": SPLITS[::-1]},
        {"repeats": 2},
        {"seed": 1},
        {"metric": "f1"},
        {"seconds": 1},
    ],
    ids=lambda change: next(iter(change)),
)
def test_other_data_or_settings_are_refused(compare, path, change):
    original = {"X": FRAME[["width", "depth"]]}
    compare(**original)
    content = path.read_bytes()
    with pytest.raises(InputError, match="other data or other settings"):
        compare(**original | change)
    assert path.read_bytes() == content


def test_models_that_differ_anywhere_have_different_digests():
    def models():
        return [
            Synaptic(),
            Synaptic(hidden_layer_sizes=(2, 1)),
            Synaptic(hidden_layer_sizes=(21,)),
            Synaptic(visiting=ma.use("tsallis", q=2)),
            Synaptic(visiting=ma.use("tsallis", q=2.2)),
            Synaptic(cost=np.eye(40)),
            Synaptic(cost=np.eye(40)[::-1]),
            Synaptic(cost=np.mean),
            Synaptic(cost=lambda truth, predicted: 0),
            Synaptic(cost=lambda truth, predicted: 1),
            Synaptic(random_state=np.random.RandomState(0)),
            Synaptic(random_state=np.random.RandomState(1)),
            make_pipeline(FunctionTransformer(np.sin), Synaptic()),
            make_pipeline(FunctionTransformer(np.sin), Synaptic(steps=1)),
            FrozenEstimator(DummyClassifier().fit([[0], [1]], [0, 1])),
            FrozenEstimator(DummyClassifier().fit([[0], [1]], [0, 2])),
        ]

    digests = list(map(digest_of, models()))
    assert len(set(digests)) == len(digests)
    assert list(map(digest_of, models())) == digests


def test_format_2_keeps_its_digests(compare, path):
    """Users' files hold these, so they must be the same in every release and with any library versions."""
    compare(stored_models(visiting=ma.use("tsallis", q=2)), FRAME)
    content = json.loads(path.read_text())
    assert [content["identity"], *list(content["results"])[::2]] == [
        "791ca6259ed92707808fb41c2a51711a",
        "synaptic 1081e7951505129769871ea8431739fa 0",
        "constructive b2a30711a4523f4dc8c1b8704dad74c2 0",
    ]


def test_a_newer_format_asks_for_an_upgrade(compare, path):
    path.write_text(json.dumps({"format": "metanneal finished work", "version": 3}))
    with pytest.raises(InputError, match=r"format 3.*Upgrade"):
        compare()


def test_a_full_disk_gives_one_warning_and_the_comparison_goes_on(compare, monkeypatch):
    def fail(*given):
        raise UnwritableFileError("The disk is full.")

    compare({"tree": "tree"})
    monkeypatch.setattr("metanneal.learning.tasks.write_atomically", fail)
    with pytest.warns(MetannealWarning, match="disk is full") as warned:
        assert len(compare()) == 4
    assert len(warned) == 1
