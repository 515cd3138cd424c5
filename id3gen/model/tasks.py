"""The tasks that a model can have, one record each. `--help` loads this: import no NumPy."""

from dataclasses import dataclass
from typing import Literal

TaskName = Literal["classify", "regress", "anomaly"]
# How summed scores become an answer. `share`: class votes; `softmax`: logits; `identity`: a value;
# `exp2`: the base-2 logarithm of a value; `median`: the weighted median of the trees' values;
# `sigmoid`: the base-2 logarithm of the odds of a value from 0 to 1; `sum`: an anomaly score;
# `nearest`: each tree names a centre, and the anomaly score is the distance to the nearest.
Link = Literal["share", "softmax", "identity", "exp2", "median", "sigmoid", "sum", "nearest"]
PER_TREE_LINKS = ("median", "nearest")  # Nothing is summed: each tree has a score of its own.
ANOMALY_CLASSES = ("normal", "anomaly")
UNKNOWN_CLASS = "unknown"


@dataclass(frozen=True)
class Metric:
    """The one figure by which a task's models are compared."""

    name: str  # as printed
    format: str  # a format specification for its values
    higher_is_better: bool
    error_name: str  # of what `error` gives
    worsening: str  # the heading for an amount by which it got worse

    @property
    def loss_sign(self) -> int:
        """The factor that turns a value into a loss, of which less is better."""
        return -1 if self.higher_is_better else 1

    def error(self, value: float) -> float:
        """A value as an error that is 0 for a perfect model: the error rate, or the RMSE."""
        return 1 - value if self.higher_is_better else value


@dataclass(frozen=True)
class Task:
    name: TaskName  # the value of --task
    noun: str
    has_classes: bool  # Answers are class numbers; else fixed-point values.
    metric: Metric
    baseline: str  # the constant answer that a model must beat
    unit_metric: Literal["accuracy", "r2"]  # a score that is 1 at best, which --min-score bounds
    links: tuple[Link, ...]
    tree_link: Link  # of a single tree or a forest, whose leaves hold answers
    additive_link: Link  # of a boosted ensemble, whose leaves hold increments


CLASSIFICATION = Task(
    name="classify",
    noun="classification",
    has_classes=True,
    metric=Metric(
        "accuracy", ".3f", higher_is_better=True, error_name="error rate", worsening="accuracy lost"
    ),
    baseline="the commonest class",
    unit_metric="accuracy",
    links=("share", "softmax"),
    tree_link="share",
    additive_link="softmax",
)
REGRESSION = Task(
    name="regress",
    noun="regression",
    has_classes=False,
    metric=Metric(
        "RMSE", ".4g", higher_is_better=False, error_name="RMSE", worsening="RMSE gained"
    ),
    baseline="the mean",
    unit_metric="r2",
    links=("identity", "exp2", "median", "sigmoid"),
    tree_link="identity",
    additive_link="identity",
)
ANOMALY = Task(
    name="anomaly",
    noun="anomaly detection",
    has_classes=True,
    metric=CLASSIFICATION.metric,
    baseline="normal",
    unit_metric="accuracy",
    links=("nearest", "sum"),
    tree_link="nearest",
    additive_link="sum",
)
