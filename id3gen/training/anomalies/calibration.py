"""Setting a model's threshold, and scoring it, by training again without each fold."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import msgspec
import numpy as np

from id3gen.analysis.held_out_answers import keep_answers
from id3gen.common.errors import InputError
from id3gen.common.progress import progress
from id3gen.data import splits
from id3gen.data.dataset import Dataset
from id3gen.model.links import MAX_SCORE
from id3gen.model.model import Model
from id3gen.training import metrics
from id3gen.training.anomalies import thresholds


def calibrated(
    model: Model,
    held_out_answers: Callable[[Dataset, Dataset], metrics.Answers],
    dataset: Dataset,
    folds: Sequence[splits.Split],
    share: float,
    method: str,
    allowance: int = 0,
) -> Model:
    """With the threshold that `share` of the held-out familiar rows exceed, and held-out scores.

    `held_out_answers` learns from its first rows, and answers for its second without a threshold.
    For the scores each fold has the threshold of the others, and its part of the strange rows.
    The `folds` hold only familiar ones, and `method` says how they were made. Every threshold is
    raised by `allowance`.
    """
    novelty = model.schema.novelty
    option = "--unknown" if novelty == "unknown" else "--false-alarms"
    if not folds:
        raise InputError(f"{option} is set on held-out rows, and there is none to spare. Add more.")
    labelled = replace(dataset, schema=msgspec.structs.replace(dataset.schema, novelty=novelty))
    is_strange, strange_answer = metrics.is_strange(labelled), len(model.schema.answers) - 1
    tested, answers, scores = [], [], []
    with progress("Setting the threshold on held-out rows", len(folds)) as advance:
        for fold, (training, familiar) in enumerate(folds):
            tested.append(np.append(familiar, np.flatnonzero(is_strange)[fold :: len(folds)]))
            answers.append(held_out_answers(dataset.take(training), dataset.take(tested[-1])))
            scores.append(np.asarray(answers[-1].anomaly_scores)[: len(familiar)])
            advance(1)
    weights = [dataset.row_weights[familiar] for _, familiar in folds]
    pooled = np.concatenate(scores)
    thresholds.warn_if_few(len(pooled), share, option)
    if method == "group" and dataset.groups is not None:
        held_out_rows = np.concatenate([rows for _, rows in folds])
        thresholds.warn_if_few_groups(len(np.unique(dataset.groups[held_out_rows])), option)
    threshold = thresholds.threshold_for(pooled, share, np.concatenate(weights))
    model = replace(model, threshold=min(threshold + allowance, MAX_SCORE))
    rows, together = np.concatenate(tested), metrics.Answers.joined(answers)
    strangeness = np.asarray(together.anomaly_scores)
    limits = np.repeat(thresholds.crosswise(scores, weights, share), list(map(len, tested)))
    predicted = np.where(strangeness > limits + allowance, strange_answer, together.predicted)
    together = replace(together, predicted=predicted)
    held_out = msgspec.structs.replace(
        metrics.score_answers(labelled.take(rows), together),
        method=method,
        folds=len(folds) if len(folds) > 1 else None,
    )
    model.about["held_out_answers"] = keep_answers(dataset, rows, together.predicted)
    model.about["holdout"] = held_out.to_dict()
    model.about["novelty"] = thresholds.record_of(share, pooled, strangeness[is_strange[rows]])
    return model
