"""Holdout validation and k-fold cross-validation."""

import logging
from collections.abc import Callable, Sequence

import msgspec
import numpy as np

from id3gen.analysis.held_out_answers import keep_answers
from id3gen.common.errors import InputError
from id3gen.common.progress import progress
from id3gen.data import splits
from id3gen.data.dataset import Dataset
from id3gen.model.about import About
from id3gen.model.model import Model
from id3gen.training import metrics
from id3gen.training.metrics import Answers, Scores
from id3gen.training.options import DEFAULT_HOLDOUT, ScoreOptions

Learner = Callable[[Dataset], Model]

GROUP_FOLDS = 5

log = logging.getLogger(__name__)


def choose_splits(
    dataset: Dataset, options: ScoreOptions, seed: int, group_folds: int = GROUP_FOLDS
) -> list[splits.Split]:
    """The splits that `options` ask for: none, one holdout, or folds.

    The default is the data's own test set, or else one holdout, or up to `group_folds` folds if
    there are few groups.
    """
    if options.folds and options.holdout:
        raise InputError("--folds and --holdout are two ways to score. Give one of them.")
    if options.folds:
        chosen = splits.folds(dataset, options.folds, seed)
    elif options.holdout == 0:
        return []
    elif options.holdout is None and (own := splits.own_split(dataset)):
        chosen = [own]
    elif options.holdout is None and splits.has_few_groups(dataset):
        chosen = splits.folds(dataset, group_folds, seed)
    else:
        chosen = [splits.holdout(dataset, options.holdout or DEFAULT_HOLDOUT, seed)]
    weights = np.ones(len(dataset), bool) if dataset.weights is None else dataset.weights
    chosen = [split for split in chosen if all(weights[rows].any() for rows in split)]
    if not chosen:
        log.warning("no score: there is no row to spare for testing. Add more rows.")
    return chosen


def held_out_scores(dataset: Dataset, learner: Learner, folds: Sequence[splits.Split]) -> Scores:
    """Run the whole learner on each fold, and score the pooled out-of-fold predictions."""
    return _held_out(dataset, learner, folds)[0]


def held_out_records(dataset: Dataset, learner: Learner, folds: Sequence[splits.Split]) -> About:
    """What a model keeps of that: the scores, and each row's answer for the report."""
    scores, rows, predicted = _held_out(dataset, learner, folds)
    return {"holdout": scores.to_dict(), "held_out_answers": keep_answers(dataset, rows, predicted)}


def _held_out(
    dataset: Dataset, learner: Learner, folds: Sequence[splits.Split]
) -> tuple[Scores, np.ndarray, np.ndarray]:
    answers, test_scores = [], []
    with progress("Scoring on held-out rows", len(folds)) as advance:
        for train_rows, test_rows in folds:
            model = learner(dataset.take(train_rows))
            test = dataset.take(test_rows).select_features(model.schema)
            answers.append(metrics.answer(model, test.X))
            test_scores.append(metrics.metric_of(test, answers[-1].predicted))
            advance(1)
    pooled = Answers.joined(answers)
    rows = np.concatenate([test_rows for _, test_rows in folds])
    several = len(folds) > 1
    scores = msgspec.structs.replace(
        metrics.score_answers(dataset.take(rows), pooled),
        method=splits.method(dataset),
        folds=len(folds) if several else None,
        spread=float(np.std(test_scores, ddof=1)) if several else None,
    )
    return scores, rows, pooled.predicted
