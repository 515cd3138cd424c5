"""Fitting a tree or an ensemble to a --metric, with a cross-validated decision threshold."""

from functools import partial

import numpy as np
from msgspec import structs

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
    options = metric.weighted(options)
    model, folds = fit(rows, options), splits.folds(rows, FOLDS, options.seed)
    if not folds:
        return model
    learner = partial(fit, options=_as_chosen(options, model))
    scores = [decision_scores(learner(rows.take(train)), rows.X[test]) for train, test in folds]
    tested = np.concatenate([test for _, test in folds])
    offsets = metric.offsets(np.concatenate(scores), rows.y[tested], rows.row_weights[tested])
    return with_offsets(model, offsets)


def _as_chosen(options: LearnOptions, model: Model) -> LearnOptions:
    """With the algorithm and the pruning that cross-validation chose, which no fold need repeat."""
    if "auto" in model.about:
        options = structs.replace(options, algorithm=model.about["algorithm"])
    return structs.replace(options, alpha=model.about.get("pruning", {}).get("alpha"))


def best_value(model: Model, test: Dataset, metric: ClassMetric) -> float:
    """The metric at the threshold that suits these rows, to compare settings by."""
    return metric.best_value(decision_scores(model, test.X), test.y, test.row_weights)
