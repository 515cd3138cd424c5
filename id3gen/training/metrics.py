"""Classification and regression metrics, weighted by sample weight."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from id3gen.common import notebook
from id3gen.data.dataset import Dataset
from id3gen.model.about import ScoresRecord
from id3gen.model.links import float_probabilities
from id3gen.model.model import Model
from id3gen.model.schema import Label
from id3gen.model.tasks import TaskName
from id3gen.training.events.scoring import EventScores, event_scores

HIDDEN_GAP = 0.25  # between accuracy and the recall of a class
MIN_MISSED_ROWS = 3


class ClassScore(msgspec.Struct, frozen=True):
    """The metrics of one class against the rest."""

    label: Label
    rows: float  # the support: the total weight of the class's rows
    precision: float | None  # None if the class is never predicted
    recall: float | None  # None if no row has the class
    f1: float | None


class Scores(msgspec.Struct, frozen=True, omit_defaults=True):
    """A model's metrics on some rows. Those that do not apply to its task are None.

    `model.about["holdout"]` holds the same fields as a dict.
    """

    rows: int
    # Held out by random, group, block or time. Else given, training, mostly training or new.
    method: str = "given"
    folds: int | None = None
    spread: float | None = None  # standard deviation of the folds' accuracy or RMSE
    training: float | None = None  # the saved model's accuracy or RMSE on its training rows
    baseline: float | None = None  # accuracy of the majority class, or RMSE of the mean
    accuracy: float | None = None
    precision: float | None = None  # these three are macro averages over the classes that occur
    recall: float | None = None
    f1: float | None = None
    auc: float | None = None  # one-vs-rest ROC AUC, macro-averaged
    classes: list[ClassScore] | None = None
    confusion: list[list[float]] | None = None  # [true class][predicted class]
    unknown_labels: int = 0  # rows of a class that the model lacks; they count as wrong
    unknown_predictions: list[float] | None = None  # their line of the confusion matrix
    # With an anomaly score: the shares flagged of the familiar rows, and of the strange ones, which
    # are anomalies or of a class that the model lacks. There, the answer unknown is right.
    false_alarms: float | None = None
    caught: float | None = None
    strange_rows: int = 0
    refused: list[float] | None = None  # rows answered unknown: of each class, then of others
    rmse: float | None = None
    mae: float | None = None
    r2: float | None = None
    importance: dict[str, float] | None = None  # permutation importance, by feature name
    events: EventScores | None = None  # of an event model, whose other scores are of single windows

    @property
    def metric_value(self) -> float:
        """The task's main metric: accuracy, or RMSE."""
        value = self.rmse if self.accuracy is None else self.accuracy
        assert value is not None
        return value

    @property
    def is_of_anomalies(self) -> bool:
        return self.refused is None and (self.false_alarms, self.caught) != (None, None)

    @property
    def missed_classes(self) -> list[ClassScore]:
        """The classes that are mostly missed while accuracy is far higher, the worst first."""
        missed = [
            entry
            for entry in self.classes or ()
            if not self.is_of_anomalies
            and entry.recall is not None
            and entry.recall < min(0.5, self.metric_value - HIDDEN_GAP)
            and (entry.rows >= MIN_MISSED_ROWS or not float(entry.rows).is_integer())
        ]
        return sorted(missed, key=lambda entry: entry.recall or 0)

    def _repr_html_(self) -> str | None:
        return notebook.model_html(self) if notebook.model_html else None

    def to_dict(self) -> ScoresRecord:
        return msgspec.to_builtins(self)


@dataclass(frozen=True)
class Answers:
    """A model's class numbers or values for some rows, with class probabilities."""

    predicted: np.ndarray
    probabilities: np.ndarray | None
    anomaly_scores: np.ndarray | None = None

    @classmethod
    def joined(cls, parts: Sequence["Answers"]) -> "Answers":
        def whole(arrays: list[np.ndarray | None]) -> np.ndarray | None:
            present = [array for array in arrays if array is not None]
            return np.concatenate(present) if present else None

        return cls(
            np.concatenate([part.predicted for part in parts]),
            whole([part.probabilities for part in parts]),
            whole([part.anomaly_scores for part in parts]),
        )


@dataclass(frozen=True)
class _Scorer:
    """How the models of one task are scored."""

    predict: Callable[[Model, np.ndarray], np.ndarray]  # comparable with `Dataset.y`
    answer: Callable[[Model, np.ndarray], Answers]  # the same, with any probabilities
    metric: Callable[[Dataset, np.ndarray], float]  # the value of `task.metric`
    scores: Callable[[Dataset, Answers, np.ndarray], Scores]  # The array is the sample weights.


def stored_scores(model: Model) -> Scores | None:
    """The held-out scores from the model's training, if it has any."""
    return msgspec.convert(model.about.get("holdout"), Scores | None)


def answer(model: Model, matrix: np.ndarray) -> Answers:
    return _SCORERS[model.schema.task.name].answer(model, matrix)


def metric_value(model: Model, dataset: Dataset) -> float:
    """The task's main metric alone, which is quicker than `score`."""
    return metric_of(dataset, _SCORERS[model.schema.task.name].predict(model, dataset.X))


def metric_of(dataset: Dataset, predicted: np.ndarray) -> float:
    return _SCORERS[dataset.schema.task.name].metric(dataset, predicted)


def score(model: Model, dataset: Dataset) -> Scores:
    scores = score_answers(dataset, answer(model, dataset.X))
    if dataset.events is None:
        return scores
    return msgspec.structs.replace(scores, events=event_scores(model, dataset))


def score_answers(dataset: Dataset, answers: Answers) -> Scores:
    weights = dataset.row_weights
    scores = _SCORERS[dataset.schema.task.name].scores(dataset, answers, weights)
    if not dataset.schema.novelty:
        return scores
    is_flagged, strange = answers.predicted == len(dataset.schema.answers) - 1, is_strange(dataset)
    false_alarms, caught = (
        _ratio(float(weights[rows & is_flagged].sum()), float(weights[rows].sum()))
        for rows in (~strange, strange)
    )
    return msgspec.structs.replace(
        scores, false_alarms=false_alarms, caught=caught, strange_rows=int(strange.sum())
    )


def is_strange(dataset: Dataset) -> np.ndarray:
    """Which rows a model with an anomaly score should flag."""
    return dataset.y == (1 if dataset.schema.novelty == "anomaly" else -1)


def _predicted_values(model: Model, matrix: np.ndarray) -> np.ndarray:
    return model.decode(model.answers(matrix)).astype(np.float64)


def _rmse(dataset: Dataset, predicted: np.ndarray) -> float:
    return float(np.sqrt(np.average((predicted - dataset.y) ** 2, weights=dataset.weights)))


def _regression_scores(dataset: Dataset, answers: Answers, weights: np.ndarray) -> Scores:
    rmse = _rmse(dataset, answers.predicted)
    baseline = _rmse(dataset, np.average(dataset.y, weights=weights))
    return Scores(
        rows=len(dataset),
        baseline=baseline,
        rmse=rmse,
        mae=float(np.average(np.abs(answers.predicted - dataset.y), weights=weights)),
        r2=1 - (rmse / baseline) ** 2 if baseline else None,
    )


def _class_answers(model: Model, matrix: np.ndarray) -> Answers:
    scores = model.scores(matrix)
    probabilities = float_probabilities(model, scores)
    if model.schema.novelty:
        return Answers(model.answers(matrix), probabilities, model.novelty(matrix).scores)
    return Answers(scores.argmax(axis=1), probabilities)


def _anomaly_answers(model: Model, matrix: np.ndarray) -> Answers:
    scores = model.novelty(matrix).scores
    return Answers((scores > model.threshold).astype(int), None, scores)


def _accuracy(dataset: Dataset, predicted: np.ndarray) -> float:
    right = np.where(dataset.y < 0, len(dataset.schema.classes), dataset.y)  # unknown's number
    return float(np.average(predicted == right, weights=dataset.weights))


def _class_scores(dataset: Dataset, answers: Answers, weights: np.ndarray) -> Scores:
    labels, y = dataset.schema.classes, dataset.y
    count = len(labels)
    # [1 + true class, predicted class]. Row 0 gathers the labels that the model lacks (y == -1).
    # The last column has the answer unknown.
    cells = np.bincount((y + 1) * (count + 1) + answers.predicted, weights, (count + 1) ** 2)
    table, refused = np.hsplit(cells.reshape(count + 1, count + 1), [count])
    confusion = table[1:]
    support = confusion.sum(axis=1) + refused[1:, 0]
    per_class = np.diag(confusion).tolist(), support.tolist(), table.sum(axis=0).tolist()
    classes = [
        ClassScore(
            label,
            rows=actual,
            precision=_ratio(correct, predicted),
            recall=_ratio(correct, actual),
            f1=_ratio(2 * correct, actual + predicted),
        )
        for label, correct, actual, predicted in zip(labels, *per_class, strict=True)
    ]
    occurring = [entry for entry in classes if entry.f1 is not None]
    rankings: Any = [answers.anomaly_scores]
    if answers.probabilities is not None:
        rankings = answers.probabilities.T
    first = count - len(rankings)  # An anomaly score ranks only the last class.
    areas = [_area_under_roc(each, y == k, weights) for k, each in enumerate(rankings, first)]
    return Scores(
        rows=len(dataset),
        baseline=float(support.max() / cells.sum()),
        accuracy=_accuracy(dataset, answers.predicted),
        precision=_mean([entry.precision or 0 for entry in occurring]),
        recall=_mean([entry.recall or 0 for entry in occurring]),
        f1=_mean([entry.f1 or 0 for entry in occurring]),
        auc=_mean([area for area in areas if area is not None]),
        classes=classes,
        confusion=(confusion.astype(int) if dataset.weights is None else confusion).tolist(),
        unknown_labels=int(np.count_nonzero(y < 0)),
        refused=np.roll(refused[:, 0], -1).tolist()
        if dataset.schema.novelty == "unknown"
        else None,
        unknown_predictions=table[0].tolist() if table[0].any() or refused[0] else None,
    )


def _area_under_roc(ranking: np.ndarray, positive: np.ndarray, weights: np.ndarray) -> float | None:
    """ROC AUC: the chance that a positive row outranks a negative one. A tie counts as a half."""
    levels = np.unique(ranking)
    level = np.searchsorted(levels, ranking)
    positives = np.bincount(level, weights * positive)
    negatives = np.bincount(level, weights * ~positive)
    outranked = np.cumsum(negatives) - negatives / 2
    return _ratio(float((positives * outranked).sum()), float(positives.sum() * negatives.sum()))


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def _mean(values: list[float]) -> float | None:
    return _ratio(sum(values), len(values))


_SCORERS: dict[TaskName, _Scorer] = {
    "classify": _Scorer(
        predict=Model.answers, answer=_class_answers, metric=_accuracy, scores=_class_scores
    ),
    "anomaly": _Scorer(
        predict=Model.answers, answer=_anomaly_answers, metric=_accuracy, scores=_class_scores
    ),
    "regress": _Scorer(
        predict=_predicted_values,
        answer=lambda model, matrix: Answers(_predicted_values(model, matrix), None),
        metric=_rmse,
        scores=_regression_scores,
    ),
}
