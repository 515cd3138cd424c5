"""`train --unknown`: a classifier that may answer none of its classes."""

import numpy as np
import pytest

import id3gen
from id3gen import InputError
from tests.device.bench import need_board

PLACES = {"a": (0, 0, 0), "b": (6, 0, 0), "c": (0, 6, 0), "new": (12, 0, 7)}


def blobs(count, classes="abc", seed=0):
    labels = np.repeat([*classes], count)
    noise = np.random.default_rng(seed).normal(size=(len(labels), 3))
    return np.array([PLACES[label] for label in labels]) + noise, labels


@pytest.mark.parametrize("options", [{"algorithm": "cart"}, {"algorithm": "forest", "trees": 9}])
def test_a_new_class_is_unknown_at_the_cost_asked_for(options, tmp_path):
    plain = id3gen.train(*blobs(200), **options)
    model = id3gen.train(*blobs(200), unknown=0.1, **options)
    X, y = blobs(600, [*"abc", "new"], seed=1)
    answers, scores = model.predict(X), id3gen.evaluate(model, X, y)
    is_answered = answers != "unknown"
    assert np.array_equal(answers[is_answered], plain.predict(X)[is_answered])
    assert np.array_equal(~is_answered, model.anomaly_score(X) > model.threshold)
    assert 0.06 < scores.false_alarms == (~is_answered)[y != "new"].mean() < 0.14
    assert scores.caught == 1
    assert scores.accuracy == np.mean(answers == np.where(y == "new", "unknown", y))
    assert model.predict_proba(X).shape == (len(X), 3)
    assert bool(model.centres.doubt_weight) == ("trees" in options)
    assert "Above" in id3gen.explain(model, X, row=len(X))
    assert "without" in id3gen.explain(model, *blobs(20), drop_each=True)
    id3gen.write_report(model, tmp_path / "report.html", *blobs(200), verify=False)
    id3gen.write_report(model, tmp_path / "report.html", X, y, verify=False)
    assert "other classes" in (tmp_path / "report.html").read_text()


def test_the_threshold_allows_for_new_subjects(caplog):
    def subjects(count, seed):
        X, y = blobs(20 * count, seed=seed)
        group = np.arange(len(y)) % count
        return X + np.random.default_rng(seed).normal(0, 1.5, (count, 3))[group], y, group

    X, y, group = subjects(9, seed=1)
    by_row = id3gen.train(X, y, unknown=0.1, algorithm="cart")
    by_subject = id3gen.train(X, y, unknown=0.1, algorithm="cart", group=group.tolist())
    assert by_subject.threshold > 1.2 * by_row.threshold
    assert "rests on only" not in caplog.text
    id3gen.train(X, y, unknown=0.1, algorithm="cart", group=(group % 2).tolist())
    assert "rests on only 2" in caplog.text


def test_the_centres_share_the_budget():
    need_board("microbit")
    model = id3gen.train(*blobs(60), unknown=0.05, flash=1024, holdout=0.3)
    verdict = id3gen.verify(model, blobs(5, ["a", "new"])[0], vectors=300)
    assert verdict.cost.flash == model.about["frontier"]["points"][0]["flash"] <= 1024
    with pytest.raises(InputError, match=r"--unknown takes about .* of --flash"):
        id3gen.train(*blobs(60), unknown=0.05, flash=300)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["a", "Unknown"] * 10, "already called 'unknown'"),
        (["a"] * 20, "use --task anomaly"),
        (np.linspace(0, 1, 20), "two classes or more"),
    ],
)
def test_labels_that_leave_no_room_for_unknown_are_refused(labels, message):
    with pytest.raises(InputError, match=message):
        id3gen.train(np.arange(20.0)[:, None] % 7, labels, unknown=0.1)


def test_two_unlike_subjects_still_leave_a_new_class_unknown():
    X, y = blobs(200)
    group = np.arange(len(y)) % 2
    offsets = np.random.default_rng(0).normal(0, 0.5, (2, 3))
    X = X / 30 + np.array([PLACES[label] for label in y]) + offsets[group]
    model = id3gen.train(X, y, unknown=0.1, algorithm="cart", group=group.tolist())
    assert model.predict(np.array([[3.0, 0, 3]])) == ["unknown"]
    assert model.predict(offsets.mean(axis=0)[None] + 0.2) == ["a"]
