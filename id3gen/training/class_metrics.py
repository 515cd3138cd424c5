"""The metrics that --metric can ask for, where accuracy would hide a rare class.

Rare classes weigh more while learning, and the decision threshold is chosen on validation rows.
"""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from msgspec import structs

from id3gen.common.errors import InputError
from id3gen.data.dataset import Dataset
from id3gen.learn.options import LearnOptions
from id3gen.learn.sample_weights import class_numbers
from id3gen.model.about import MetricRecord
from id3gen.model.model import Model
from id3gen.model.schema import Schema

OFFSETS_TRIED = 41
STANDARD_ERRORS = 2


@dataclass(frozen=True, eq=False)
class ClassMetric(ABC):
    option: str  # the value of --metric
    labels: tuple[str, ...]
    priors: np.ndarray  # [classes], shares of the training weight

    @property
    @abstractmethod
    def name(self) -> str:
        """As printed."""

    @abstractmethod
    def credits(self, confusion: np.ndarray) -> np.ndarray:
        """[classes]: what a right answer of weight 1 adds to the metric, at these totals."""

    def value(self, confusion: np.ndarray) -> float:
        return float(self.credits(confusion) @ confusion.diagonal())

    def confusion(self, scores: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """[true class, predicted class]"""
        count = len(self.labels)
        cells = np.bincount(y * count + scores.argmax(axis=1), weights, count * count)
        return cells.reshape(count, count)

    def offsets(self, scores: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """[classes], to add to the scores. This is logit adjustment, with a tuned strength."""
        rarity = -np.log(np.where(self.priors > 0, self.priors, self.priors.max()))
        direction = (rarity - rarity.min()) / (np.ptp(rarity) or 1)
        reach = np.median(np.ptp(scores, axis=1))
        tried = np.outer(np.linspace(-reach, reach, OFFSETS_TRIED), direction)
        values = [self.value(self.confusion(scores + each, y, weights)) for each in tried]
        # A lone peak among few rare rows is luck.
        smoothed = np.convolve(np.pad(values, 2, "edge"), [1, 2, 3, 2, 1], "valid").round(9)
        return tried[np.lexsort((np.abs(tried).sum(axis=1), -smoothed))[0]]

    def best_value(self, scores: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
        return self.value(self.confusion(scores + self.offsets(scores, y, weights), y, weights))

    def weighted(self, options: LearnOptions) -> LearnOptions:
        """With the square roots of balanced class weights, unless the user gave some.

        With no weights, pruning drops a rare class. With balanced ones, trees fit its noise.
        """
        if options.class_weight is not None:
            return options
        weights = np.sqrt(self.priors.max() / np.where(self.priors > 0, self.priors, 1))
        by_label = dict(zip(self.labels, weights.round(3).tolist(), strict=True))
        return structs.replace(options, class_weight=by_label)

    def record(self, confusion: list[list[float]] | None) -> MetricRecord:
        """For the model file, from the held-out confusion matrix."""
        record: MetricRecord = {"option": self.option, "name": self.name}
        if confusion:
            record["held_out"] = self.value(np.array(confusion))
        return record


class MeanRecall(ClassMetric):
    name = "mean recall"

    def credits(self, confusion: np.ndarray) -> np.ndarray:
        return _mean_over(confusion.sum(axis=1))


class MeanF1(ClassMetric):
    name = "mean F1"

    def credits(self, confusion: np.ndarray) -> np.ndarray:
        return 2 * _mean_over(confusion.sum(axis=0) + confusion.sum(axis=1))


@dataclass(frozen=True, eq=False)
class RecallAtFalseAlarms(ClassMetric):
    target: int
    false_alarms: float  # the share of the other classes' rows that may be called the target

    @property
    def name(self) -> str:
        return f"recall of {self.labels[self.target]} at {100 * self.false_alarms:g}% false alarms"

    @property
    def _is_target(self) -> np.ndarray:
        return np.arange(len(self.labels)) == self.target

    def credits(self, confusion: np.ndarray) -> np.ndarray:
        return _mean_over(confusion.sum(axis=1) * self._is_target)

    def offsets(self, scores: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The lowest threshold on the target's margin that keeps to the false alarms."""
        margins = scores[:, self.target] - scores[:, ~self._is_target].max(axis=1)
        is_other = y != self.target
        if not weights[is_other].any():
            return np.zeros(len(self.labels))
        highest_refused = np.quantile(
            margins[is_other],
            1 - self.false_alarms,
            weights=weights[is_other],
            method="inverted_cdf",
        )
        # A tree has few scores, so a slightly higher threshold can lose most of the class.
        if highest_refused > 0 and self._may_be_rate(margins[is_other] > 0, weights[is_other]):
            return np.zeros(len(self.labels))
        is_accepted = margins > highest_refused
        if not is_accepted.any():  # Pure leaves tie, so the choice is all of them or none.
            is_accepted = margins == highest_refused
            if is_accepted.all() or not self._may_be_rate(is_accepted[is_other], weights[is_other]):
                return -(highest_refused + 1) * self._is_target
        threshold = (margins[~is_accepted].max() + margins[is_accepted].min()) / 2
        return -threshold * self._is_target

    def _may_be_rate(self, is_alarm: np.ndarray, weights: np.ndarray) -> bool:
        """Whether so few rows could exceed the rate this much by chance."""
        rate = self.false_alarms
        error = np.sqrt(rate * (1 - rate) / np.count_nonzero(weights))
        return bool(np.average(is_alarm, weights=weights) <= rate + STANDARD_ERRORS * error)

    def record(self, confusion: list[list[float]] | None) -> MetricRecord:
        record = super().record(confusion)
        if confusion and (others := np.array(confusion)[~self._is_target]).any():
            record["false_alarms"] = float(others[:, self.target].sum() / others.sum())
        return record


def _mean_over(totals: np.ndarray) -> np.ndarray:
    """Factors that divide by each total, and then average over those that are not zero."""
    occurs = totals > 0
    return occurs / np.where(occurs, totals, 1) / max(occurs.sum(), 1)


def metric_for(text: str | None, dataset: Dataset) -> ClassMetric | None:
    """None for accuracy, which needs neither weights nor a threshold."""
    if text is None:
        return None
    schema = dataset.schema
    if not schema.task.has_classes:
        raise InputError(f"--metric does not apply to {schema.task.noun}. Leave it out.")
    totals = np.bincount(dataset.y, dataset.weights, len(schema.classes))
    metric = _parsed(text, schema, totals)
    if isinstance(metric, RecallAtFalseAlarms) and not totals[metric.target]:
        raise InputError(f"--metric names {metric.labels[metric.target]!r}, and no row has it.")
    return metric


def own_metric(model: Model, confusion: list[list[float]] | None) -> tuple[str, float] | None:
    """The name and the value of the --metric that the model was trained for, if there was one."""
    record, counts = model.about.get("metric"), np.array(confusion)
    metric = record and _parsed(record["option"], model.schema, counts.sum(axis=1))
    return (metric.name, metric.value(counts)) if metric else None


def _parsed(text: str, schema: Schema, totals: np.ndarray) -> ClassMetric | None:
    word = re.sub(r"[ _]", "-", text.strip().lower())
    if word == "accuracy":
        return None
    common = text, tuple(map(str, schema.classes)), totals / (totals.sum() or 1)
    if kind := {"mean-recall": MeanRecall, "f1": MeanF1}.get(word):
        return kind(*common)
    found = re.fullmatch(r"(?is)recall:(.+)@ *(\d*\.?\d+(?:e-\d+)?) *(%?)", text.strip())
    rate = float(found[2]) / (100 if found[3] else 1) if found else 1
    if not found or rate >= 1 or len(schema.classes) < 2:
        raise InputError(
            f"--metric cannot be {text!r}. Give accuracy, mean-recall, f1, or a class's recall at "
            f"a false-alarm rate under 1, such as recall:{schema.classes[totals.argmin()]}@0.01."
        )
    return RecallAtFalseAlarms(*common, class_numbers(schema, [found[1]], "--metric")[0], rate)


def note_metric(model: Model, metric: ClassMetric | None, dataset: Dataset) -> None:
    """Record it, unless the model never answers the one class that the metric is about."""
    if isinstance(metric, RecallAtFalseAlarms):
        answers = model.answers(dataset.select_features(model.schema).X)
        if metric.target not in answers:
            raise InputError(
                f"even this model's surest answers of {metric.labels[metric.target]!r} raise more "
                f"than {100 * metric.false_alarms:g}% false alarms, so it would never give one. "
                "Allow more in --metric, or give it finer scores with --algorithm boost or a "
                "larger --flash."
            )
    if metric:
        model.about["metric"] = metric.record(model.about.get("holdout", {}).get("confusion"))
