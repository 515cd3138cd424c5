"""Each diagnosis where it must fire, and where it must not."""

import re

import msgspec
import numpy as np
import pandas as pd
import pytest
from sklearn import datasets
from sklearn.ensemble import RandomForestClassifier

import id3gen
from id3gen.common.errors import InputError
from id3gen.report.diagnosis import time_order
from id3gen.report.diagnosis.diagnosis import diagnose
from id3gen.report.metrics import score_line
from id3gen.training.train import read_and_train
from tests.report.samples import PENGUINS, SHAPES

MEMORISING = {"algorithm": "cart", "prune": "none"}


def found(data, y=None, **options):
    findings = diagnose(*read_and_train(data, y, options))
    assert all(finding.advice for finding in findings)
    return {finding.kind: finding.text for finding in findings}


def table(rows=600, noise=0.2, regression=False):
    """An ordinary table: the label follows two of three independent readings."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["a", "b", "c"])
    value = (frame.a + frame.b + noise * rng.normal(size=rows)).to_numpy()
    return frame, value if regression else np.where(value > 0, "on", "off")


@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize("algorithm", ["auto", "forest", "boost"])
def test_an_ordinary_table_raises_nothing(algorithm, regression):
    assert found(*table(regression=regression), algorithm=algorithm) == {}


@pytest.mark.parametrize(
    ("load", "expected"),
    [
        (datasets.load_digits, set()),
        (datasets.load_iris, {"correlated"}),  # petal length and width
        (datasets.load_wine, set()),
    ],
)
def test_published_tables(load, expected):
    assert set(found(*load(return_X_y=True))) == expected


def test_the_example_table_raises_nothing():
    assert found(PENGUINS) == {}


@pytest.mark.parametrize("regression", [False, True])
def test_a_gap_between_training_and_held_out_scores(regression):
    noisy = table(noise=2, regression=regression)
    assert "memorises" in found(*noisy, **MEMORISING)["overfit"]
    assert "overfit" not in found(*noisy, max_depth=2)
    assert "overfit" not in found(*table(regression=regression), **MEMORISING)


@pytest.mark.parametrize(("held_out", "fires"), [(0.79, True), (0.8, False)])
def test_the_gap_must_be_over_twenty_points(held_out, fires):
    model = id3gen.train(*table())
    model.about["holdout"] |= {"training": 1.0, "accuracy": held_out}
    assert [finding.kind for finding in diagnose(model)] == ["overfit"] * fires


@pytest.mark.parametrize("regression", [False, True])
def test_no_better_than_the_majority_or_the_mean(regression):
    frame, y = table(regression=regression)
    assert "no better than always" in found(frame[["c"]], y)["no-better"]
    assert "no-better" not in found(frame[["a"]], y)


def test_class_weights_may_give_up_accuracy():
    frame, value = table(2_000, noise=1, regression=True)
    model, dataset = read_and_train(frame, value > 3, {"class_weight": "balanced", "max_depth": 2})
    assert model.about["holdout"]["accuracy"] < model.about["holdout"]["baseline"]
    assert "no-better" not in {finding.kind for finding in diagnose(model, dataset)}


@pytest.mark.parametrize("algorithm", ["cart", "forest"])
def test_a_class_that_is_never_predicted(algorithm):
    frame, y = table(3_000)
    y[frame.c.between(0, 0.005)] = "odd"
    assert "'odd' is never" in found(frame, y, algorithm=algorithm, max_depth=2)["never-predicted"]
    assert "never-predicted" not in found(frame, y, algorithm=algorithm, prune="none")


LEAKS = {
    "word": lambda y, rng: np.char.add("state ", y),
    "code": lambda y, rng: np.where(y == "on", 7, 3),
    "reading": lambda y, rng: (y == "on") + rng.random(len(y)) / 2,
    "gaps": lambda y, rng: np.where(y == "on", np.nan, rng.random(len(y))),
    "nearly": lambda y, rng: ((y == "on") ^ (np.arange(len(y)) < 3)) + rng.random(len(y)) / 2,
}


@pytest.mark.parametrize("leak", LEAKS)
def test_a_column_that_gives_the_label_away(leak):
    frame, y = table()
    frame["alarm"] = LEAKS[leak](y, np.random.default_rng(1))
    assert "'alarm' gives the label away" in found(frame, y)["leak"]


def test_a_leak_of_a_rare_class_or_of_a_quantity():
    frame, value = table(20_000, regression=True)
    assert "'alarm'" in found(frame.assign(alarm=value > 4), value > 4, max_depth=3)["leak"]
    assert "'twin'" in found(frame.assign(twin=np.exp(value)), value, max_depth=6)["leak"]


def test_a_strong_feature_or_a_rare_class_is_no_leak():
    frame, value = table(noise=0, regression=True)
    frame["strong"] = value + np.random.default_rng(1).normal(size=len(value)) / 5
    assert "leak" not in found(frame, value)
    assert "leak" not in found(frame, value > 0)
    assert "leak" not in found(frame, frame.c > frame.c.nlargest(4).min(), **MEMORISING)


@pytest.mark.parametrize("regression", [False, True])
def test_duplicate_rows_with_conflicting_labels(regression):
    frame, y = table(200, regression=regression)
    frame.iloc[:20, 2] = np.nan
    doubled = pd.concat([frame, frame[:40]])
    other = -y[:40] if regression else np.where(y[:40] == "on", "off", "on")
    text = found(doubled, np.concatenate([y, other]))["conflict"]
    assert text.startswith("80 rows have the same inputs as a row with another label")
    assert "rows 1 and 201" in text
    assert regression or "83.3% right" in text
    assert "conflict" not in found(doubled, np.concatenate([y, y[:40]]))


def test_correlated_features():
    frame, y = table()
    frame["twin"] = -2 * frame.a + np.random.default_rng(1).normal(size=len(y)) / 4
    text = found(frame, y, algorithm="forest")["correlated"]
    assert "'a'" in text
    assert "'twin'" in text
    assert "'b'" not in text


def test_categories_that_fix_each_other():
    frame, y = table()
    frame["a"] = pd.qcut(frame.a, 4, labels=list("pqrs")).astype(str)
    frame["twin"] = frame.a.map(dict(zip("pqrs", "xzwy", strict=True)))
    assert "'twin'" in found(frame, y)["correlated"]


def test_correlated_features_that_do_not_matter_or_only_share_gaps():
    frame, y = table()
    assert "correlated" not in found(frame.assign(twin=frame.c * 2), y)
    frame.loc[frame.c > -1, ["a", "b"]] = np.nan
    assert "correlated" not in found(frame, y, **MEMORISING)


def drifting_log(rows=3_000, regression=False):
    """Slow readings that say when a row was taken, and nothing about its label."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)).cumsum(axis=0), columns=["a", "b", "c"])
    value = np.repeat(rng.normal(size=30), rows // 30)
    return frame, value if regression else value > 0


@pytest.mark.parametrize("regression", [False, True])
def test_rows_in_time_order(regression):
    frame, y = drifting_log(regression=regression)
    later = id3gen.evaluate(id3gen.train(frame[:2_100], y[:2_100]), frame[2_100:], y[2_100:])
    figure = f"{later.rmse:.4g}" if regression else f"{100 * later.accuracy:.3g}%"
    assert f"is {figure} on later rows" in found(frame, y)["time-order"]
    assert "time-order" not in found(frame, y, split="time")
    shuffled = np.random.default_rng(0).permutation(len(y))
    assert "time-order" not in found(frame.iloc[shuffled], y[shuffled])


def test_classes_recorded_one_after_another_are_each_split_in_time():
    frame, _ = drifting_log()
    findings = diagnose(*read_and_train(frame.assign(c=0), np.arange(3_000) // 500, {}))
    assert "--group" in next(f.advice for f in findings if f.kind == "time-order")


def test_a_timestamp_is_a_sign_of_time_order():
    frame, y = table(1_000)
    frame.insert(0, "time", pd.date_range("2024-01-01", periods=len(y), freq="min").astype(str))
    assert "time-order" not in found(frame, y)
    y[750:] = np.where(y[750:] == "on", "off", "on")
    assert "time-order" in found(frame, y)


def test_a_long_log_is_refitted_whole_only_if_a_sample_leaves_doubt(monkeypatch):
    frame, y = drifting_log()
    whole = found(frame, y)["time-order"]
    sizes, refit = [], time_order._refitted_score
    monkeypatch.setattr(time_order, "SAMPLED_ROWS", 1_000)
    monkeypatch.setattr(
        time_order, "_refitted_score", lambda *given: sizes.append(len(given[1])) or refit(*given)
    )
    assert found(frame, y)["time-order"] == whole
    wave = np.sin(np.arange(3_000) / 20)
    assert "time-order" not in found(wave[:, None], wave > 0.5)
    assert sizes == [1_000, 3_000, 1_000]


@pytest.mark.parametrize("by", ["a", "label"])
@pytest.mark.parametrize("regression", [False, True])
def test_a_sorted_table_is_not_a_log(by, regression):
    frame, y = table(regression=regression)
    assert found(frame.assign(label=y).sort_values(by, kind="stable")) == {}


def test_an_imported_model_is_checked_against_a_table():
    frame, y = table()
    frame["alarm"] = y == "on"
    model = id3gen.convert(RandomForestClassifier(5, random_state=0).fit(frame, y), frame)
    y[:5] = "new"
    assert [f.kind for f in diagnose(model, frame, y)] == ["leak"]


def test_findings_stored_in_training_serve_without_the_table():
    model, dataset = read_and_train(PENGUINS, None, {"label": "year"})
    findings = diagnose(model, dataset)
    model.about["diagnosis"] = msgspec.to_builtins(findings)
    assert diagnose(model) == findings != []


@pytest.mark.parametrize("shape", SHAPES)
def test_a_model_alone_shows_only_its_missing_classes(shape):
    kinds = [finding.kind for finding in diagnose(SHAPES[shape]())]
    assert kinds == ["never-predicted"] * (shape == "one leaf")


def test_keywords_are_checked_without_a_table():
    with pytest.raises(InputError, match="misspelt"):
        diagnose(id3gen.train(*table()), misspelt=1)


def test_a_model_of_one_leaf_does_not_memorise():
    frame, y = table(80)
    model = id3gen.train(frame[["c"]] * 0, y)
    model.about["holdout"] |= {"training": 0.6, "accuracy": 0.3}
    assert "overfit" not in {finding.kind for finding in diagnose(model)}


def test_a_class_that_accuracy_hides_comes_first_and_the_advice_finds_it():
    frame, value = table(4_000, noise=0.9, regression=True)
    y = np.where(value > 2.4, "fault", "ok")
    model, dataset = read_and_train(frame, y, {"max_depth": 4})
    (finding,) = diagnose(model, dataset)
    assert finding.kind == "missed-class"
    assert "--metric f1 or mean-recall" in finding.advice
    assert score_line(id3gen.evaluate(model)).startswith("Mostly misses 'fault' (")
    assert found(frame, y, max_depth=4, metric="mean-recall") == {}


def test_advice_for_a_budget_model_names_no_option_that_it_refuses():
    frame, y = table(60)
    model = id3gen.train(frame[["c"]], y, **MEMORISING)
    assert "--prune" in str(diagnose(model))
    model.about["frontier"] = {}
    findings = diagnose(model)
    assert {"overfit", "no-better"} <= {finding.kind for finding in findings}
    assert set(re.findall(r"--[a-z-]+", str(findings))) == {"--label"}


def test_conflicts_that_explain_few_of_the_errors_are_not_blamed():
    frame, y = table(noise=2)
    flipped = np.where(y[:5] == "on", "off", "on")
    assert "conflict" not in found(pd.concat([frame, frame[:5]]), np.concatenate([y, flipped]))


def test_windows_that_share_the_kept_features_are_no_conflict():
    rng, recording = np.random.default_rng(0), np.arange(3_200) // 400
    x = rng.normal(size=3_200) * (1 + recording % 2 / 3)
    frame = pd.DataFrame({"recording": recording, "x": x, "label": recording % 2})
    assert "conflict" not in found(frame, window=20, algorithm="cart", max_depth=1)


def test_copies_side_by_side_are_neither_a_leak_nor_a_time_series():
    frame, y = table(300, noise=1)
    rows = np.repeat(np.arange(300), 8)
    assert found(frame.iloc[rows], y[rows], max_depth=3) == {}


def test_a_limit_is_blamed_only_if_it_leaves_too_few_leaves():
    frame, value = table(regression=True)
    three = np.digitize(value, [-0.6, 0.6])
    assert "--max-depth" in str(diagnose(id3gen.train(frame, three, max_depth=1)))
    one_leaf = diagnose(id3gen.train(frame * 0, three, max_depth=6))
    assert "never predicted" in str(one_leaf)
    assert "--max-depth" not in str(one_leaf)
