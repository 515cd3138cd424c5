"""`train --task anomaly`, on tables and on windows."""

import numpy as np
import pandas as pd
import pytest

import id3gen
from id3gen import InputError
from id3gen.data.dataset import Dataset
from id3gen.device.toolchain import footprint
from id3gen.learn.anomaly.drift import expected_drift
from id3gen.model.schema import Feature, Schema
from id3gen.training.anomalies.thresholds import threshold_for
from tests.device.bench import need_board
from tests.support import HOST_DATA

PENGUINS = HOST_DATA / "penguins.csv"


def machine(rows, seed=0):
    """Two states, in each of which the current follows the speed."""
    rng = np.random.default_rng(seed)
    is_running = rng.random(rows) < 0.5
    speed = np.where(is_running, rng.normal(1500, 100, rows), rng.normal(300, 20, rows))
    return pd.DataFrame(
        {
            "speed": speed.round().astype(int),
            "amps": speed / 500 + rng.normal(0, 0.05, rows),
            "mode": np.where(is_running, "run", "idle"),
            "humidity": np.where(rng.random(rows) < 0.2, np.nan, rng.normal(40, 5, rows)),
            "volts": 230,
        }
    )


def hum(recordings, pitch=0.6, level=0, seed=0):
    rng, time = np.random.default_rng(seed), np.arange(256)
    phases = rng.uniform(0, 6, (recordings, 1))
    wave = 100 * np.sin(pitch * time + phases) + rng.normal(level, 8, (recordings, 256))
    return wave.round()[:, :, None]


@pytest.fixture(scope="module")
def model():
    return id3gen.train(machine(1500), task="anomaly", false_alarms=0.05)


def test_about_the_share_asked_for_of_new_normal_rows_is_flagged(model):
    rows = machine(4000, seed=1)
    is_flagged = model.predict(rows) == "anomaly"
    assert 0.03 < is_flagged.mean() < 0.07
    assert np.array_equal(is_flagged, model.anomaly_score(rows) > model.threshold)
    assert is_flagged[rows.humidity.isna()].mean() < 0.07
    assert 0.03 < model.about["holdout"]["false_alarms"] < 0.07


@pytest.mark.parametrize(
    ("change", "furthest"),
    [
        ({}, None),
        ({"humidity": None}, None),  # Training saw it missing.
        ({"amps": None}, {"amps"}),
        ({"amps": 1e30}, {"amps"}),
        ({"volts": 231}, {"volts"}),  # It never changed in training.
        ({"mode": "reverse"}, {"mode"}),
        ({"mode": None}, {"mode"}),
        ({"amps": 0.6}, {"amps", "speed"}),  # usual, but not at this speed
        ({"mode": "idle"}, {"mode", "amps", "speed"}),
    ],
)
def test_a_strange_reading_is_flagged_and_named(model, change, furthest):
    row = {"speed": 1500, "amps": 3.0, "mode": "run", "humidity": 40.0, "volts": 230} | change
    assert model.predict(row)[0] == ("anomaly" if furthest else "normal")
    assert not furthest or model.furthest_input(row)[0] in furthest


def test_the_same_rows_and_seed_give_the_same_model(model):
    again = id3gen.train(machine(1500), task="anomaly", false_alarms=0.05, jobs=1)
    assert again.fingerprint == model.fingerprint


def test_rows_that_are_not_normal_only_test_the_model():
    normal, faults = machine(300), machine(40, seed=1).assign(amps=9.0)
    rows = pd.concat([normal.assign(state="ok"), faults.assign(state="stalled")])
    labelled = id3gen.train(rows, task="anomaly", normal="ok")
    assert labelled.about["holdout"]["caught"] == labelled.about["holdout"]["auc"] == 1
    assert labelled.threshold == id3gen.train(normal, task="anomaly").threshold
    assert id3gen.evaluate(labelled, rows).strange_rows == 40
    assert id3gen.evaluate(labelled, rows, normal="ok,stalled").false_alarms >= 40 / 340


@pytest.mark.parametrize(
    ("extra", "options", "message"),
    [
        ({"label": ["a", "b"] * 20}, {}, "may say which rows are normal"),
        ({"state": ["ok", "worn"] * 20}, {}, "--normal ok"),
        (
            {"state": ["ok", "worn"] * 20},
            {"normal": "good"},
            "holds 'ok' and 'worn'|holds 'ok', 'worn'",
        ),
        ({"state": ["ok"] * 5 + ["worn"] * 35}, {"normal": "ok"}, "5 normal rows"),
        ({}, {"trees": 5}, "--trees does not apply"),
        ({}, {"min_score": 0.9}, "--min-score does not apply"),
        ({}, {"unknown": 0.1}, "--unknown is for classifiers"),
        ({}, {"task": None, "false_alarms": 0.1}, "--false-alarms is for --task anomaly"),
        ({}, {"task": None, "normal": "ok"}, "--normal is for --task anomaly"),
    ],
)
def test_what_is_unclear_is_refused(extra, options, message):
    with pytest.raises(InputError, match=message):
        id3gen.train(machine(40).assign(**extra), **{"task": "anomaly"} | options)


def test_labels_that_training_never_saw_are_not_guessed(model):
    with pytest.raises(InputError, match="Name them with --normal"):
        id3gen.evaluate(model, machine(20).assign(label=[0, 1] * 10))
    with pytest.raises(InputError, match="no settings to tune"):
        id3gen.tune(machine(40), task="anomaly")
    with pytest.raises(InputError, match="no class probabilities"):
        model.predict_proba(machine(2))


def test_a_log_over_time_is_held_out_in_stretches():
    walk, later = np.split(np.random.default_rng(0).normal(size=(1200, 3)).cumsum(axis=0), 2)
    in_order = id3gen.train(walk, task="anomaly")
    shuffled = id3gen.train(np.random.default_rng(0).permutation(walk), task="anomaly")
    assert (in_order.about["holdout"]["method"], shuffled.about["holdout"]["method"]) == (
        "block",
        "random",
    )
    assert (in_order.predict(later) == "anomaly").mean() < 0.05
    assert (shuffled.predict(later) == "anomaly").mean() > 0.5


@pytest.mark.parametrize(("count", "share"), [(20, 0.01), (99, 0.01), (300, 0.01), (50, 0.2)])
def test_the_threshold_is_unbiased_even_for_few_rows(count, share):
    scores = np.random.default_rng(0).exponential(1_000, (600, count)).astype(int)
    exceeded = np.mean([np.exp(-threshold_for(each, share) / 1_000) for each in scores])
    assert 0.7 * share < exceeded < 1.6 * share


def test_flash_and_time_are_met_and_a_budget_too_small_is_refused():
    need_board("uno")
    rows = machine(400)
    small = id3gen.train(rows, task="anomaly", board="uno", flash=1200, cycles=3000)
    verdict = id3gen.verify(small, rows[:20], worst_case=True, vectors=200)
    assert verdict.cost.flash <= 1200
    assert verdict.cost.worst <= verdict.bound.time <= 3000
    assert len(small.centres) > 1
    with pytest.raises(InputError, match=r"Use at least --flash \d+"):
        id3gen.train(rows[["amps"]], task="anomaly", flash=40)


def test_windows_need_no_label_and_keep_to_the_budget():
    need_board("microbit")
    model = id3gen.train(hum(30), task="anomaly", window=64, flash=2048, ram=300, smooth=3)
    size = footprint.measure(model, "microbit")
    assert size.flash <= 2048 and size.ram <= 300
    assert model.about["holdout"]["method"] == "group"
    assert (model.predict(hum(30, seed=1)) == "anomaly").mean() < 0.05
    assert set(model.predict(hum(3, pitch=1.4))) == {"anomaly"}
    assert {name.rpartition("_")[2] for name in model.furthest_input(hum(3, level=60))} == {"mean"}
    assert id3gen.verify(model, hum(1, pitch=0.65)[0], vectors=200).ok


def test_every_view_and_output_takes_an_anomaly_model(model, tmp_path):
    rows = machine(30).assign(amps=9.0, label="anomaly")
    assert f"Above {model.threshold:,} the answer is anomaly" in id3gen.show(model)
    assert "centre 0" in id3gen.show(model, format="dot") + id3gen.show(model, format="rules")
    assert id3gen.explain(model, rows, row=1).splitlines()[5].split()[:2] == ["amps", "9"]
    for _ in range(2):  # Each knows its own file again, and so may replace it.
        id3gen.predict(model, rows, output=tmp_path / "out.csv")
        id3gen.show(model, output=tmp_path / "centres.txt")
    written = pd.read_csv(tmp_path / "out.csv")
    assert written.anomaly_score.tolist() == model.anomaly_score(rows).tolist()
    assert set(written.furthest_input) == {"amps"}
    for data in (None, rows, rows.drop(columns="label")):
        id3gen.write_report(model, tmp_path / "report.html", data, verify=False)
        assert "The share that each threshold would flag" in (tmp_path / "report.html").read_text()
    alarmed = id3gen.evaluate(model, rows.assign(label="normal"))
    assert (alarmed.false_alarms, alarmed.caught) == (1, None)


def test_a_label_with_one_class_points_to_anomalies(caplog):
    id3gen.train(machine(40).assign(label="normal"))
    assert "use --task anomaly" in caplog.text


def warming(seed):
    """A motor's log, in which only the temperature rises."""
    noise = np.random.default_rng(seed).normal(size=(1200, 4))
    noise[:, 0] += np.arange(1200) / 40
    return pd.DataFrame(noise, columns=["celsius", "amps", "volts", "flow"])


@pytest.mark.parametrize("has_clock", [False, True])
def test_a_column_that_only_rises_is_a_log_only_beside_a_clock(has_clock):
    table = warming(0).sort_values("celsius")
    if has_clock:
        table["timestamp"] = pd.date_range("2026-01-01", periods=len(table), freq="s").astype(str)
    method = id3gen.evaluate(id3gen.train(table, task="anomaly")).method
    assert method == ("block" if has_clock else "random")


def test_an_input_that_still_drifts_when_the_log_ends_gives_few_false_alarms(caplog):
    log = warming(0)
    model = id3gen.train(log[:500], task="anomaly")
    assert "never settles in 'celsius'," in caplog.text
    later = log[500:]
    assert (model.predict(later) == "anomaly").mean() < 0.05
    assert id3gen.evaluate(model).false_alarms < 0.02  # with the threshold that was saved
    assert (model.predict(later.assign(flow=later.flow + 8)) == "anomaly").mean() > 0.95
    assert (model.predict(later.assign(celsius=later.celsius + 200)) == "anomaly").all()


@pytest.mark.parametrize(
    "pattern",
    [
        lambda time, rng: 0,
        lambda time, rng: 20 * (time > rng.integers(100, 500)),
        lambda time, rng: 20 * (time > 300) + np.repeat(rng.normal(size=60), 10),
        lambda time, rng: 20 * (np.cumsum(rng.random(len(time)) < 0.03) % 2),
        lambda time, rng: 10 * np.sin(time / 25 + rng.uniform(0, 7)),
    ],
    ids=[
        "steady",
        "a change of state",
        "the same, with slow noise",
        "a duty cycle",
        "a daily cycle",
    ],
)
def test_states_and_cycles_are_not_taken_for_drift(pattern):
    rng, time = np.random.default_rng(0), np.arange(600)
    X = np.column_stack([pattern(time, rng) + rng.normal(size=600) for _ in range(40)])
    schema = Schema(tuple(Feature(f"x{n}", "float32") for n in range(40)), "y", ("a", "b"))
    assert np.quantile(expected_drift(Dataset(schema, X, np.zeros(600, int))), 0.8) < 1
