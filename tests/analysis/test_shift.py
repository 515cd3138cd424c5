"""Inputs that have shifted within their training range are named, and no others."""

import numpy as np
import pandas as pd
import pytest

import id3gen
from id3gen.analysis.shift import shifted_channels, shifted_inputs
from id3gen.data.loading import load_labelled
from tests.report import samples


def table(seed, rows=600):
    rng = np.random.default_rng(seed)
    label = rng.integers(3, size=rows)
    columns = {"level": label + rng.random(rows), "noise": rng.random(rows)}
    columns |= {"kind": rng.choice(list("abc"), rows), "count": rng.integers(4, size=rows)}
    return pd.DataFrame(columns | {"label": label})


@pytest.fixture(scope="module")
def model():
    return id3gen.train(table(0), algorithm="cart", holdout=0)


def shifted(model, rows, find=shifted_inputs):
    dataset = load_labelled(rows, None, model.schema)
    return find(model, dataset.X, dataset.y)


def test_rows_like_training_have_no_shift_whatever_their_number_and_classes(model):
    for seed in range(1, 40):
        rows = table(seed, rows=5 * seed)
        assert not shifted(model, rows if seed < 10 else rows[rows.label == seed % 3])


@pytest.mark.parametrize(
    ("name", "change", "condition"),
    [
        ("noise", lambda noise: 0.25 + noise / 4, "noise <= 0."),
        ("noise", lambda noise: noise.where(noise > 0.5), "noise is missing"),
        ("level", lambda level: (level + 1) % 3, "level "),  # only within each class
        ("kind", lambda kind: kind.replace("a", "b"), "kind "),
        ("count", lambda count: count.clip(2), "count > 1"),
    ],
)
def test_a_shift_within_the_range_is_named(model, name, change, condition):
    rows = table(1)
    found = shifted(model, rows.assign(**{name: change(rows[name])}))
    assert list(found) == [name] and found[name].condition.startswith(condition)


def test_a_model_that_is_often_wrong_sees_no_shift_in_rows_without_labels():
    X, y = samples.noisy(0, 2_000)
    model = id3gen.train(X, y ^ (X[:, 1] < 0.3), algorithm="cart", max_depth=1, holdout=0)
    assert not shifted_inputs(model, samples.noisy(1, 2_000)[0], None)
    assert list(shifted_inputs(model, X * [1, 1, 0.5], None)) == ["x2"]


def test_a_shift_in_a_signal_is_named_by_its_channel():
    model, new = samples.window_model(), samples.recordings(1)
    assert not shifted(model, new, shifted_channels)
    assert list(shifted(model, new.assign(tilt=new.tilt / 3), shifted_channels)) == ["tilt"]


def test_the_record_of_a_wide_table_is_small_and_has_the_tested_inputs():
    X = np.random.default_rng(0).random((60, 1_000))
    kept = id3gen.train(X, X[:, 900] > 0.5, algorithm="cart", holdout=0).about["histograms"]
    assert "x900" in kept and len(str(kept)) < 20_000


def test_an_anomaly_model_sees_a_shift_in_rows_without_labels():
    rows, later = (table(seed).drop(columns="label") for seed in (0, 1))
    model = id3gen.train(rows, task="anomaly")
    assert not shifted_inputs(model, model.features_of(later), None)
    moved = model.features_of(later.assign(noise=later.noise + 5))
    assert list(shifted_inputs(model, moved, None)) == ["noise"]


def test_the_cuts_do_not_list_a_small_tables_readings():
    rows = table(0, rows=15).assign(label=[0] * 14 + [1])
    model = id3gen.train(rows, algorithm="cart", holdout=0)
    assert len(model.about["histograms"]["noise"]["cuts"].split()) == 3
