"""Options of training that were designed apart, used together."""

import re
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest

import id3gen
from id3gen.data.inherited_options import parse_with_like
from id3gen.data.options import ReadOptions, WindowOptions
from id3gen.device.options import FUNCTIONS
from id3gen.device.wcet import prove
from tests.data.tables import refused
from tests.device.bench import need_board

CLASSES = ["low", "high", "spare"]


def readings(seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(300, 2)), columns=["a", "b"])


def labelled():
    rows = readings()
    return rows.assign(label=np.where(rows.a > 0, "high", "low"))


@pytest.mark.parametrize("options", [{"task": "anomaly"}, {"unknown": 0.05, "algorithm": "cart"}])
def test_no_centre_is_one_training_row(options):
    rows = labelled() if "unknown" in options else readings()
    rows.loc[0, ["a", "b"]] = 9, -9
    model = id3gen.train(rows, **options)
    assert model.predict(rows[:1][["a", "b"]])[0] in ("anomaly", "unknown")


def test_a_model_that_needed_no_label_is_evaluated_without_one():
    model, later = id3gen.train(readings(), task="anomaly"), readings(1)
    later.loc[:29, "a"] = 50
    flagged = np.mean(model.predict(later) == "anomaly")
    assert id3gen.evaluate(model, later).false_alarms == pytest.approx(flagged)
    assert flagged >= 0.1


def test_a_folder_that_needed_no_label_is_evaluated_without_one(tmp_path):
    for seed, day in enumerate(["monday", "tuesday"]):
        readings(seed).to_csv(tmp_path / f"{day}.csv", index=False)
    model = id3gen.train(tmp_path, task="anomaly")
    scores = id3gen.evaluate(model, tmp_path)
    assert scores.rows == 600 and scores.false_alarms < 0.02


def test_too_small_a_budget_is_told_all_that_unknown_takes():
    with refused("--unknown takes about") as caught:
        id3gen.train(labelled(), unknown=0.05, flash=100)
    assert int(re.search(r"about (\d+)", str(caught.value))[1]) > 300


def test_hopeless_anomaly_models_are_not_proven(monkeypatch):
    need_board("microbit")
    proven, real = [], prove.prove
    monkeypatch.setattr(prove, "prove", lambda model, *rest: proven.append(1) or real(model, *rest))
    with refused("Use at least --cycles"):
        id3gen.train(readings(), task="anomaly", cycles=10)
    assert len(proven) <= 2


def test_a_reserved_class_is_no_finding_and_no_metric():
    model = id3gen.train(labelled(), classes=CLASSES, algorithm="cart")
    assert "never-predicted" not in [found.kind for found in id3gen.diagnose(model, labelled())]
    with refused("'spare'", "no row"):
        id3gen.train(labelled(), classes=CLASSES, metric="recall:spare@0.1")


def test_another_task_does_not_inherit_events():
    label = (["idle"] * 40 + ["tap"] * 8) * 4
    rows = pd.DataFrame({"x": [float(each == "tap") for each in label], "label": label})
    old = id3gen.train(rows, window=8, events=True, background="idle", algorithm="cart", holdout=0)
    _, windows = parse_with_like(rows, {"like": old, "task": "anomaly"}, ReadOptions, WindowOptions)
    assert (windows.window, windows.events) == (8, None)


@pytest.mark.parametrize("command", [id3gen.train, id3gen.tune])
def test_a_misspelt_call_is_refused_before_the_data_is_read(command):
    with refused("'probabilty'", "probabilities"):
        command("absent.csv", calls=["predict,probabilty"])


def test_calls_can_name_every_function_that_is_declared():
    templates = (files("id3gen.templates") / "c").iterdir()
    text = "".join(each.read_text() for each in templates if each.name.endswith(".j2"))
    declared = set(re.findall(r"\{\{ api \}\}.*?\{\{ p \}\}_(\w+)\(", text))
    assert {"predict", "push"} < declared <= set(FUNCTIONS)
