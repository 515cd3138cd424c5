"""Why a model is good or bad, in plain words, each with what to do next."""

import math
from typing import Any

import msgspec
import numpy as np

from id3gen.analysis.drift import known_classes
from id3gen.analysis.findings import Finding, listed, percent
from id3gen.common.files import StrPath
from id3gen.common.options import parse_options
from id3gen.data.dataset import Dataset
from id3gen.data.loading import load_labelled
from id3gen.data.options import ReadOptions
from id3gen.model.load import as_model
from id3gen.model.model import LEAF, Model
from id3gen.model.schema import Label
from id3gen.report.diagnosis import table_checks
from id3gen.report.diagnosis.anomaly_checks import anomaly_findings
from id3gen.report.diagnosis.time_order import time_order
from id3gen.report.metrics import missed_text
from id3gen.training.events.findings import event_findings
from id3gen.training.metrics import Scores, stored_scores

OVERFIT_GAP = 0.2
FEW_ROWS = 30
ROWS_PER_CLASS = 200


def diagnose(
    model: Model | StrPath, data: Any = None, y: Any = None, **options: Any
) -> list[Finding]:
    """Check a model and the table that it was trained on. The gravest findings come first.

    Without the table, gives what was found in training, or else what the model alone shows.
    Keywords say how the table is read.
    """
    model, dataset = as_model(model), data
    (reading,) = parse_options(options, ReadOptions)
    if data is None and "diagnosis" in model.about:
        return msgspec.convert(model.about["diagnosis"], list[Finding])
    if model.schema.novelty == "anomaly":
        return anomaly_findings(model, stored_scores(model))
    if data is not None and not isinstance(data, Dataset):
        dataset = load_labelled(data, y, model.schema, reading)
    dataset, scores = dataset and known_classes(dataset), stored_scores(model)
    if scores and scores.events:
        return event_findings(scores.events)
    # Checks of the table's columns do not apply to derived features.
    columns = None if model.extractor.is_streaming else dataset
    unanswered = _unanswered_classes(model, dataset)
    no_better = scores and _no_better(model, scores)
    found = [
        columns and table_checks.leak(model, columns),
        no_better,
        _never_predicted(model, unanswered),
        scores and not no_better and _missed_class(model, scores, unanswered),
        scores and _overfit(model, scores),
        dataset and time_order(model, dataset, scores),
        columns and table_checks.conflicts(model, columns),
        columns and table_checks.correlated(model, columns),
    ]
    return [finding for finding in found if isinstance(finding, Finding)]


def _overfit(model: Model, scores: Scores) -> Finding | None:
    is_constant = model.is_single_tree and not len(model.used_features)
    if scores.training is None or not scores.baseline or is_constant:
        return None
    if scores.accuracy is None:
        gap = (scores.metric_value**2 - scores.training**2) / scores.baseline**2  # in R2
        text = f"RMSE is {scores.training:.4g} on training rows but {scores.rmse:.4g}"
    else:
        gap = scores.training - scores.accuracy
        text = f"accuracy is {percent(scores.training)} on training rows "
        text += f"but {percent(scores.accuracy)}"
    if round(gap, 9) <= OVERFIT_GAP:
        return None
    claim, remedy = "memorises its rows", "More rows would narrow the gap."
    if scores.method == "time":
        claim, remedy = "does worse on later rows", "Train on a longer stretch of time."
    elif scores.method == "block":
        claim, remedy = "does worse on held-out stretches", "Add more subjects or recordings."
    elif scores.method != "random":
        claim, remedy = "does worse on new groups", "Add more subjects or recordings."
    if model.origin == "trained" and model.is_single_tree and "pruning" not in model.about:
        remedy += " The tree is not pruned: try --prune reduced-error."
    return Finding(
        "overfit",
        f"The model {claim}: {text} on {scores.rows:,} held-out rows.",
        f"Expect the held-out figure. {remedy}" + _caution(model, scores),
    )


def _no_better(model: Model, scores: Scores) -> Finding | None:
    """Whether the score is within one standard error of the baseline, or below it."""
    if scores.baseline is None:
        return None
    if scores.accuracy is None:
        lead = scores.baseline - scores.metric_value
        error = scores.metric_value / math.sqrt(2 * scores.rows)
        figures = f"the mean: RMSE {scores.rmse:.4g} against {scores.baseline:.4g}"
    else:
        if scores.baseline == 1 or _finds_rare_classes(scores):
            return None
        score, baseline = scores.accuracy, scores.baseline
        lead, error = score - baseline, math.sqrt(max(score * (1 - score), 0) / scores.rows)
        figures = f"the majority class: accuracy {percent(score)} against {percent(baseline)}"
    if lead > error or not scores.baseline:
        return None
    chance = ", a lead that chance explains" if lead > 0 else ""
    return Finding(
        "no-better",
        f"On held-out rows, training does no better than always answering {figures}{chance}.",
        "Check --label, or add rows or features that bear on it." + _caution(model, scores),
    )


def _finds_rare_classes(scores: Scores) -> bool:
    """Whether mean recall is two standard errors above chance, whatever the accuracy."""
    entries = [entry for entry in scores.classes or () if entry.rows]
    recalls = np.array([entry.recall for entry in entries])
    weights = np.array([entry.rows for entry in entries])
    rows = weights / weights.sum() * scores.rows
    # Laplace's rule keeps a recall of 0 or 1 on a few rows from looking certain.
    smoothed = (recalls * rows + 1) / (rows + 2)
    return bool(recalls.sum() - 1 > 2 * np.sqrt((smoothed * (1 - smoothed) / rows).sum()))


def _caution(model: Model, scores: Scores) -> str:
    if scores.rows >= FEW_ROWS or scores.folds:
        return ""
    takes_folds = model.origin == "trained" and "tuning" not in model.about
    remedy = "; --folds 5, in place of a holdout, scores more" if takes_folds else ""
    return f" So few held-out rows are a rough guide{remedy}."


def _missed_class(model: Model, scores: Scores, unanswered: set[int]) -> Finding | None:
    reported = {model.schema.classes[number] for number in unanswered}
    if all(entry.label in reported for entry in scores.missed_classes):
        return None
    return Finding(
        "missed-class",
        f"On held-out rows, an accuracy of {percent(scores.metric_value)} hides that training "
        f"mostly misses {missed_text(scores)}.",
        _rare_class_advice(model, scores.missed_classes[0].label),
    )


def _never_predicted(model: Model, unanswered: set[int]) -> Finding | None:
    if not unanswered:
        return None
    labels = [model.schema.classes[number] for number in sorted(unanswered)]
    names = listed([repr(str(label)) for label in labels])
    subject = f"class {names} is" if len(labels) == 1 else f"classes {names} are"
    where = "" if model.is_single_tree else " for these rows"
    return Finding(
        "never-predicted",
        f"The {subject} never predicted{where}.",
        _rare_class_advice(model, labels[0]),
    )


def _rare_class_advice(model: Model, label: Label) -> str:
    advice = "Add such rows, or a feature that tells them from the others."
    scores, options = stored_scores(model), model.about.get("options", {})
    rows = {entry.label: entry.rows for entry in scores.classes or ()} if scores else {}
    is_rare = not rows or rows.get(label, 0) < max(rows.values()) / 2
    takes_metric = model.origin in ("trained", "budget") and not model.schema.novelty
    if takes_metric and is_rare and not (options.get("class_weight") or "metric" in model.about):
        advice += " --metric f1 or mean-recall may find more, at the price of false alarms."
    leaves = int(np.count_nonzero(model.feature == LEAF))
    if model.is_single_tree and max(leaves, _most_leaves(options)) < len(model.schema.classes):
        advice = "Raise --max-depth or --max-leaves: there are fewer leaves than classes."
    return advice


def _most_leaves(options: dict[str, Any]) -> float:
    """Of a binary tree within the user's limits."""
    return min(options.get("max_leaves", math.inf), 2 ** min(options.get("max_depth", 64), 64))


def _unanswered_classes(model: Model, dataset: Dataset | None) -> set[int]:
    """The classes of no leaf of a tree, or that another model predicts for none of the rows."""
    classes = set(range(len(model.schema.classes)))
    if classes and model.is_single_tree:
        if dataset and len(dataset) == model.about.get("rows"):  # Others are only reserved.
            classes = set(np.unique(dataset.y).tolist())
        leaves = np.unique(model.leaf[model.feature == LEAF])
        return classes - set((model.values[leaves] + model.bias).argmax(axis=1).tolist())
    return _absent_answers(model, dataset) if classes and dataset else set()


def _absent_answers(model: Model, dataset: Dataset) -> set[int]:
    """Classes predicted for no row. A subsample is tried first, as it usually rules all out."""
    absent = set(np.flatnonzero(np.bincount(dataset.y)).tolist())
    step = -(-len(dataset) // (ROWS_PER_CLASS * max(len(absent), 1)))
    absent -= set(model.answers(dataset.X[::step]).tolist())
    if absent and step > 1:
        absent -= set(model.answers(dataset.X[np.isin(dataset.y, list(absent))]).tolist())
    if absent and step > 1:
        absent -= set(np.unique(model.answers(dataset.X)).tolist())
    return absent
