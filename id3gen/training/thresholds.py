"""Fitting a tree or an ensemble to a --metric, with a cross-validated decision threshold."""

from functools import partial

import numpy as np

from id3gen.data import splits
from id3gen.data.dataset import Dataset
from id3gen.learn.fit import fit
from id3gen.learn.options import LearnOptions
from id3gen.learn.to_model.offsets import decision_scores, with_offsets
from id3gen.model.model import Model
from id3gen.training.class_metrics import ClassMetric

FOLDS = 5


def fit_to_metric(rows: Dataset, options: LearnOptions, metric: ClassMetric | None) -> Model:
    if metric is None:
        return fit(rows, options)
    learner = partial(fit, options=metric.weighted(options))
    folds = splits.folds(rows, FOLDS, options.seed)
    if not folds:
        return learner(rows)
    scores = [decision_scores(learner(rows.take(train)), rows.X[test]) for train, test in folds]
    tested = np.concatenate([test for _, test in folds])
    offsets = metric.offsets(np.concatenate(scores), rows.y[tested], rows.row_weights[tested])
    return with_offsets(learner(rows), offsets)


def best_value(model: Model, test: Dataset, metric: ClassMetric) -> float:
    """The metric at the threshold that suits these rows, to compare settings by."""
    return metric.best_value(decision_scores(model, test.X), test.y, test.row_weights)
