"""--metric, and class weights in forests."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, recall_score

import id3gen
from id3gen.common.errors import InputError
from id3gen.learn.to_model.offsets import decision_scores, with_offsets
from id3gen.report.overview import overview
from id3gen.training.class_metrics import MeanF1, MeanRecall, RecallAtFalseAlarms
from tests.support import HOST_DATA


def faults(seed, rows=3000):
    """One row in 25 is a fault, and lies within the tail of the others."""
    rng = np.random.default_rng(seed)
    is_fault = rng.random(rows) < 0.04
    X = rng.normal(size=(rows, 3)) + np.outer(is_fault, [1.3, 1.3, 0])
    return X, np.where(is_fault, "fault", "ok")


X, Y = faults(0)
NEW_X, NEW_Y = faults(1, 20_000)


def recall_and_false_alarms(model):
    is_flagged = model.predict(NEW_X) == "fault"
    return is_flagged[NEW_Y == "fault"].mean(), is_flagged[NEW_Y == "ok"].mean()


@pytest.mark.parametrize("seed", range(5))
def test_values_are_those_of_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    scores, y, weights = rng.random((200, 4)), rng.integers(4, size=200), rng.random(200)
    for kind, reference in ((MeanF1, f1_score), (MeanRecall, recall_score)):
        metric = kind("", tuple("abcd"), np.full(4, 0.25))
        expected = reference(y, scores.argmax(axis=1), average="macro", sample_weight=weights)
        assert metric.value(metric.confusion(scores, y, weights)) == pytest.approx(expected)


@pytest.mark.parametrize("algorithm", ["cart", "forest", "boost"])
@pytest.mark.parametrize("target", [0, 1])
def test_a_threshold_keeps_to_its_false_alarms_exactly_in_integers(algorithm, target):
    model = id3gen.train(X, Y, algorithm=algorithm, min_samples_leaf=20, prune="none", holdout=0)
    matrix, y = model.features_of(NEW_X), (NEW_Y == "ok").astype(int)
    metric = RecallAtFalseAlarms("", ("fault", "ok"), np.array([0.04, 0.96]), target, 0.2)
    scores = decision_scores(model, matrix)
    offsets = metric.offsets(scores, y, np.ones(len(y)))
    answers = with_offsets(model, offsets).answers(matrix)
    assert np.array_equal(answers, (scores + offsets).argmax(axis=1))
    assert (answers[y != target] == target).mean() <= 0.2


@pytest.mark.parametrize("algorithm", ["forest", "extra-trees"])
def test_balanced_weights_raise_a_forests_recall(algorithm):
    plain, balanced = (
        id3gen.train(X, Y, algorithm=algorithm, class_weight=weights, holdout=0)
        for weights in (None, "balanced")
    )
    assert recall_and_false_alarms(plain)[0] < 0.35
    assert recall_and_false_alarms(balanced)[0] > 0.65


def test_tuning_for_a_metric_finds_what_accuracy_gives_up():
    grid = {"max_depth": [2, 4]}
    plain, tuned = (id3gen.tune(X, Y, grid=grid, metric=name) for name in (None, "Mean recall"))
    assert recall_and_false_alarms(plain)[0] < 0.3
    assert recall_and_false_alarms(tuned)[0] > 0.6
    assert tuned.about["metric"]["held_out"] == pytest.approx(tuned.about["holdout"]["recall"])
    assert "Held-out mean recall: 0." in overview(tuned)
    with pytest.raises(id3gen.LowScoreError, match=r"mean recall is 0\.[67]"):
        id3gen.evaluate(tuned, NEW_X, NEW_Y, min_score=0.95)


@pytest.mark.parametrize("options", [{}, {"algorithm": "cart"}])
def test_a_budget_search_spends_the_false_alarms_that_it_is_given(options):
    model = id3gen.train(X, Y, flash=400, metric="recall:fault@5%", holdout=0, **options)
    recall, false_alarms = recall_and_false_alarms(model)
    assert recall > 0.35
    assert 0.02 < false_alarms < 0.075
    assert model.about["frontier"]["metric"] == "recall of fault at 5% false alarms"
    assert id3gen.verify(model).cost.flash <= 400


@pytest.mark.parametrize(
    ("labels", "metric", "message"),
    [
        (Y, "auc", "such as recall:fault@0.01"),
        (Y, "recall:fault", "such as recall:fault@0.01"),
        (Y, "recall:fault@5", "rate under 1"),
        (Y, "recall:broken@0.1", "'broken', which is not a class: fault, ok"),
        (X[:, 0], "f1", "does not apply to regression"),
    ],
)
def test_a_metric_that_cannot_apply_is_refused(labels, metric, message):
    with pytest.raises(InputError, match=message):
        id3gen.train(X[:, 1:], labels, metric=metric)


@pytest.mark.parametrize("seed", [15, 17, 26, 31])
def test_pure_leaves_just_over_the_rate_still_answer_the_class(seed):
    penguins = HOST_DATA / "penguins.csv"
    model = id3gen.train(penguins, metric="recall:Chinstrap@0.02", seed=seed, holdout=0)
    assert 55 < np.count_nonzero(model.predict(pd.read_csv(penguins)) == "Chinstrap") < 80  # of 68


def test_false_alarms_within_chance_of_the_rate_do_not_cost_the_class():
    options = {"metric": "recall:Chinstrap@0.02", "grid": {"max_depth": [2, 4]}}
    assert id3gen.tune(HOST_DATA / "penguins.csv", **options).about["metric"]["held_out"] > 0.85


def test_a_model_that_would_never_answer_the_class_is_refused():
    with pytest.raises(InputError, match="surest answers of 'fault' raise more than 1% false"):
        id3gen.train(X, Y, metric="recall:fault@0.01", algorithm="cart", prune="none")
