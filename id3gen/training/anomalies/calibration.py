"""Setting a model's threshold, and scoring it, by training again without each fold."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec
import numpy as np

from id3gen.analysis.held_out_answers import keep_answers
from id3gen.common.errors import InputError
from id3gen.data import splits
from id3gen.data.dataset import Dataset
from id3gen.model.model import Model
from id3gen.training import metrics
from id3gen.training.anomalies import thresholds
from id3gen.training.validation import Learner, cross_validate


def calibrated(
    model: Model,
    learner: Learner,
    dataset: Dataset,
    folds: Sequence[splits.Split],
    share: float,
    method: str,
) -> Model:
    """With the threshold that `share` of the held-out familiar rows exceed, and held-out scores.

    For those scores each fold has the threshold of the others, and its part of the strange rows.
    The `folds` hold only familiar ones, and `method` says how they were made.
    """
    novelty = model.schema.novelty
    option = "--unknown" if novelty == "unknown" else "--false-alarms"
    if not folds:
        raise InputError(f"{option} is set on held-out rows, and there is none to spare. Add more.")
    fitted = cross_validate(
        dataset, learner, folds, lambda *pair: pair, "Setting the threshold on held-out rows"
    )
    scores = [each.novelty(rows.X).scores for each, rows in fitted]
    weights = [rows.row_weights for _, rows in fitted]
    pooled = np.concatenate(scores)
    thresholds.warn_if_few(len(pooled), share, option)
    if method == "group" and dataset.groups is not None:
        held_out_rows = np.concatenate([rows for _, rows in folds])
        thresholds.warn_if_few_groups(len(np.unique(dataset.groups[held_out_rows])), option)
    model = replace(
        model, threshold=thresholds.threshold_for(pooled, share, np.concatenate(weights))
    )
    labelled = replace(dataset, schema=msgspec.structs.replace(dataset.schema, novelty=novelty))
    is_strange, tested, answers = metrics.is_strange(labelled), [], []
    for fold, threshold in enumerate(thresholds.crosswise(scores, weights, share)):
        each = replace(fitted[fold][0], threshold=threshold)
        tested.append(np.append(folds[fold][1], np.flatnonzero(is_strange)[fold :: len(folds)]))
        answers.append(
            metrics.answer(each, dataset.take(tested[-1]).select_features(each.schema).X)
        )
    rows, together = np.concatenate(tested), metrics.Answers.joined(answers)
    held_out = msgspec.structs.replace(
        metrics.score_answers(labelled.take(rows), together),
        method=method,
        folds=len(folds) if len(folds) > 1 else None,
    )
    assert together.anomaly_scores is not None
    model.about["held_out_answers"] = keep_answers(dataset, rows, together.predicted)
    model.about["holdout"] = held_out.to_dict()
    model.about["novelty"] = thresholds.record_of(
        share, pooled, together.anomaly_scores[is_strange[rows]]
    )
    return model
