"""Temporal leakage: whether a random split overrates a model because rows are in time order."""

import math
from dataclasses import replace

import numpy as np

from id3gen.analysis.findings import Finding, percent
from id3gen.common.progress import progress
from id3gen.data import splits
from id3gen.data.dataset import Dataset
from id3gen.model.model import Model
from id3gen.model.tasks import Task
from id3gen.report.diagnosis.refitting import has_own_learner, learner_for, without_unknown
from id3gen.report.diagnosis.table_checks import leading_features, ranks_of
from id3gen.report.importance import importance
from id3gen.training.metrics import Scores, metric_value
from id3gen.training.options import DEFAULT_HOLDOUT

MIN_ROWS = 100
SAMPLED_PAIRS = 5_000
SAMPLED_ROWS = 25_000
MIN_AUTOCORRELATION = 0.8  # at lag 1, from which rows count as a time series


def time_order(model: Model, dataset: Dataset, scores: Scores | None) -> Finding | None:
    """Refits only a time series: on a subsample, then on all rows if the score fell."""
    if not scores or scores.method != "random":
        return None
    if dataset.copies:  # Copies side by side would pass for a slow signal.
        dataset = dataset.take(dataset.original_rows)
    if dataset.weights is not None:
        dataset = dataset.take(np.flatnonzero(dataset.weights))
    if len(dataset) < MIN_ROWS or not _is_time_series(model, dataset):
        return None
    random, task = scores.metric_value, model.schema.task
    if not has_own_learner(model):  # The default learner stands in, on both sides.
        random = _refitted_score(model, dataset, splits.holdout(dataset, DEFAULT_HOLDOUT, 0))
    for step in sorted({1, max(len(dataset) // SAMPLED_ROWS, 1)}, reverse=True):
        rows = dataset if step == 1 else dataset.take(np.arange(0, len(dataset), step))
        split, by_class = _earlier_and_later(rows)
        later = _refitted_score(model, rows, split)
        if not _is_significantly_worse(random, later, len(split[1]), task):
            return None
    figures = f"accuracy is {percent(later)} on later rows against {percent(random)}"
    if not task.has_classes:
        figures = f"RMSE is {later:.4g} on later rows against {random:.4g}"
    learner = "" if has_own_learner(model) else "for a default tree, "
    remedy = "--group on a column that names each recording" if by_class else "--split time"
    return Finding(
        "time-order",
        "The rows look to be in time order, so a random split flatters: "
        f"{learner}{figures} on random ones.",
        f"Expect the time-ordered score on the device, and train with {remedy}.",
    )


def _is_time_series(model: Model, dataset: Dataset) -> bool:
    return "time_column" in dataset.notes or _autocorrelation(model, dataset) >= MIN_AUTOCORRELATION


def _autocorrelation(model: Model, dataset: Dataset) -> float:
    """The lag-1 rank autocorrelation within classes, averaged over features by importance."""
    has_classes = model.schema.task.has_classes
    if not has_classes and _is_sorted(dataset.y):
        return 0.0
    first = np.random.default_rng(0).integers(len(dataset) - 1, size=SAMPLED_PAIRS)
    first = first[dataset.y[first] == dataset.y[first + 1]] if has_classes else first
    rows = np.concatenate([first, first + 1])
    classes = dataset.y[rows] if has_classes else np.zeros(len(rows), int)
    shares, total, weight = importance(model)[0], 0.0, 0.0
    for index in leading_features(model) if len(first) else ():
        column = dataset.X[:, index]
        if model.schema.features[index].is_categorical:
            continue
        ranks = ranks_of(column[rows])
        ranks -= (np.bincount(classes, ranks) / np.maximum(np.bincount(classes), 1))[classes]
        before, after = np.split(ranks, 2)
        # A sorted column is autocorrelated too, but says nothing of time.
        if ranks.var() > 1e-9 and not _is_sorted(column[np.sort(first)]):
            total += shares[index] * (1 - np.mean((after - before) ** 2) / (2 * ranks.var()))
            weight += shares[index]
    return total / max(weight, 0.5)


def _is_sorted(values: np.ndarray) -> bool:
    return not (values[1:] < values[:-1]).any() or not (values[1:] > values[:-1]).any()


def _earlier_and_later(rows: Dataset) -> tuple[splits.Split, bool]:
    """Hold out the end of the table, or the end of each class (True) if they come in blocks."""
    earlier, later = splits.holdout(replace(rows, split_by_time=True), DEFAULT_HOLDOUT, 0)
    if not rows.schema.task.has_classes:
        return (earlier, later), False
    sizes = np.bincount(rows.y)
    unlearned = np.bincount(rows.y[earlier], minlength=len(sizes)) < sizes / 10
    in_blocks = np.count_nonzero(np.diff(rows.y)) < np.count_nonzero(sizes)
    if not in_blocks and unlearned[rows.y[later]].mean() < 0.1:
        return (earlier, later), False
    position = np.empty(len(rows))
    starts = np.repeat(np.cumsum(sizes) - sizes, sizes)
    position[np.argsort(rows.y, kind="stable")] = np.arange(len(rows)) - starts
    late = position >= (1 - DEFAULT_HOLDOUT) * sizes[rows.y]
    return (np.flatnonzero(~late), np.flatnonzero(late)), True


def _refitted_score(model: Model, rows: Dataset, split: splits.Split) -> float:
    """The later rows' score, after training on the earlier ones with the model's own options."""
    earlier, later = map(without_unknown(rows).take, split)
    with progress("Scoring in time order"):
        return metric_value(learner_for(model)(earlier), later)


def _is_significantly_worse(random: float, later: float, rows: int, task: Task) -> bool:
    """Whether the later rows score worse by over two standard errors."""
    if not task.has_classes:
        return later - random > max(2 * later / math.sqrt(rows), 0.05 * random)
    error = math.sqrt((random * (1 - random) + later * (1 - later)) / rows)
    return random - later > max(2 * error, 0.005)
