"""A finished model on rows that a user gives: an honest score, and what is amiss."""

import math
from typing import NamedTuple

import msgspec
import numpy as np

from id3gen.analysis import training_rows
from id3gen.analysis.drift import drift
from id3gen.analysis.findings import Finding, listed, percent
from id3gen.analysis.sensor_faults import sensor_faults
from id3gen.data.dataset import Dataset
from id3gen.model.extractors import Extracted
from id3gen.model.model import Model
from id3gen.model.table.table import counted
from id3gen.training.events.findings import event_findings
from id3gen.training.metrics import Scores, score, stored_scores

# Fewer new rows than this among training rows are a few edited cells, not a test set.
FEW_ROWS, NEARLY_ALL = 10, 0.9
# A score has fallen if it is worse by this much, and by more than chance explains.
ACCURACY_FALL, RECALL_FALL, RMSE_RISE = 0.05, 0.25, 1.25
STANDARD_ERRORS = 2.5
FLAGGED_RISE = 2  # times the share that was asked for


class Assessment(NamedTuple):
    scored: Dataset
    scores: Scores  # Its method is training, mostly training, new or given.
    findings: list[Finding]
    caveat: str  # What is not known about the rows, if anything.


def assess(model: Model, dataset: Dataset) -> Assessment:
    """Score the rows. Where training rows are mixed with new ones, only new ones count."""
    scored, method, caveat = _rows_to_score(model, dataset)
    scores = msgspec.structs.replace(score(model, scored), method=method)
    held_out = stored_scores(model)
    found = [_more_flagged(model, scores)]
    if scores.events:
        found = [_unseen_classes(dataset), *event_findings(scores.events), *drift(model, dataset.X)]
    elif not scores.is_of_anomalies:  # Accuracy says little of those, and drift is what they are.
        found += [
            _fallen(scores, held_out) if held_out else _no_better(scores),
            None if model.schema.novelty else _unseen_classes(dataset),
            _missed_classes(scores),
            *drift(model, dataset.X),
        ]
    findings = [finding for finding in found if finding]
    extracted = Extracted(dataset.X, dataset.samples, dataset.starts)
    findings += sensor_faults(model.extractor.fallbacks(model.schema, extracted))
    return Assessment(scored, scores, findings, caveat)


def _rows_to_score(model: Model, dataset: Dataset) -> tuple[Dataset, str, str]:
    if training_rows.is_training_table(model, dataset):
        return dataset, "training", ""
    shared = training_rows.overlap(model, dataset)
    if shared is None:
        if training_rows.can_recognise(model, dataset):
            return dataset, "given", ""
        reason = "keeps no record of its training rows"
        if "training_rows" in model.about:
            reason = "cannot tell whether so few rows are training rows"
        return dataset, "given", f"The model {reason}. Any among these raise the score."
    about = f"About {shared.share:.0%} of the {counted(len(dataset), 'row')} equal training rows"
    if shared.is_natural:
        return dataset, "given", f"{about}. So would new ones, as training rows repeat often."
    if dataset.events is not None:  # A stream is scored whole.
        return dataset, "training" if shared.share == 1 else "mostly training", f"{about}."
    new = shared.new if dataset.weights is None else shared.new[dataset.weights[shared.new] > 0]
    if not len(new) or (len(new) < FEW_ROWS and shared.share > NEARLY_ALL):
        return dataset, "training" if shared.share == 1 else "mostly training", ""
    return dataset.take(new), "new", f"{about}. Only {len(new):,} that are surely new are scored."


def _more_flagged(model: Model, scores: Scores) -> Finding | None:
    if "novelty" not in model.about or not scores.false_alarms:
        return None
    asked, rows = model.about["novelty"]["asked"], scores.rows - scores.strange_rows
    chance = STANDARD_ERRORS * math.sqrt(asked * (1 - asked) / rows) + 1 / rows
    if scores.false_alarms <= FLAGGED_RISE * asked + chance:
        return None
    return Finding(
        "more-flagged",
        f"The model answers {model.schema.answers[-1]} for {percent(scores.false_alarms)} of the "
        f"rows that it should know, where {percent(asked)} was asked.",
        "If the machine or its sensor has not changed, train again with rows like these.",
    )


def _fallen(scores: Scores, held_out: Scores) -> Finding | None:
    places = []
    if scores.accuracy is None:
        now, before = scores.metric_value, held_out.metric_value
        error = math.sqrt(1 / (2 * scores.rows) + 1 / (2 * held_out.rows))  # of the log ratio
        if now > before * max(RMSE_RISE, math.exp(STANDARD_ERRORS * error)):
            places.append(f"RMSE rose from {before:.4g} to {now:.4g}")
    elif not scores.strange_rows and (  # The held-out rows had no class that the model lacks.
        fall := _fall(
            held_out.metric_value, held_out.rows, scores.accuracy, scores.rows, ACCURACY_FALL
        )
    ):
        places.append(f"accuracy {fall}")
    for old, new in zip(_recalls(held_out), _recalls(scores), strict=True):
        if old and new and (fall := _fall(*old[1:], *new[1:], RECALL_FALL)):
            places.append(f"recall of {new[0]!r} {fall}")
    if not places:
        return None
    return Finding(
        "score-fell",
        f"The model does worse here than on the rows held out in training: {listed(places)}.",
        "Check labels, units and sensors, or train again with rows like these.",
    )


def _recalls(scores: Scores) -> list[tuple[str, float, float] | None]:
    """Each class with its recall and its rows, whatever their weights sum to."""
    classes = scores.classes or []
    scale = (scores.rows - scores.unknown_labels) / (sum(entry.rows for entry in classes) or 1)
    return [
        None if entry.recall is None else (str(entry.label), entry.recall, entry.rows * scale)
        for entry in classes
    ]


def _fall(before: float, rows_before: float, now: float, rows_now: float, least: float) -> str:
    """Words for a fall that a two-proportion z-test finds real; else nothing."""
    pooled = (before * rows_before + now * rows_now) / (rows_before + rows_now)
    error = math.sqrt(max(pooled * (1 - pooled), 0) * (1 / rows_before + 1 / rows_now))
    is_real = before - now > max(least, STANDARD_ERRORS * error)
    return f"fell from {percent(before)} to {percent(now)}" if is_real else ""


def _no_better(scores: Scores) -> Finding | None:
    """The only yardstick for a model with no held-out score."""
    value, baseline = scores.metric_value, scores.baseline or 0
    if scores.accuracy is None and 0 < baseline <= value:
        figures = f"their mean: RMSE {value:.4g} against {baseline:.4g}"
    elif scores.accuracy is not None and value <= baseline and value < 1 - ACCURACY_FALL:
        figures = f"their commonest class: accuracy {percent(value)} against {percent(baseline)}"
    else:
        return None
    return Finding(
        "no-better",
        f"On these rows the model does no better than always answering {figures}.",
        "Check labels, units and sensors, or train again with rows like these.",
    )


def _missed_classes(scores: Scores) -> Finding | None:
    if not scores.missed_classes:
        return None
    return Finding(
        "missed-class",
        f"Most rows of {listed([repr(str(entry.label)) for entry in scores.missed_classes])} "
        "get another class here.",
        "Add such rows, or train with --class-weight balanced.",
    )


def _unseen_classes(dataset: Dataset) -> Finding | None:
    rows = int(np.count_nonzero(dataset.y < 0)) if dataset.schema.task.has_classes else 0
    if not rows:
        return None
    return Finding(
        "unseen-class",
        f"The model lacks the class of {rows:,} of {counted(len(dataset), 'row')}, "
        "so its answers there are wrong.",
        "Correct their spelling, or train again with them.",
    )
