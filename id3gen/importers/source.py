"""The source: another library's model in floating point, before folding and quantization."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from id3gen.common import limits
from id3gen.common.errors import InputError
from id3gen.importers.nodes import Nodes, SourceTree
from id3gen.model.links import POWER_LINKS
from id3gen.model.model import Link


class UnsupportedModel(InputError):
    """A valid model that id3gen cannot represent exactly."""


def unknown(what: str) -> UnsupportedModel:
    """The refusal of something that may change the answers in a way that the reader would miss."""
    return UnsupportedModel(
        f"id3gen does not know {what}, so it cannot convert the model exactly. Fit it without "
        "that or with an earlier release of its library, or upgrade id3gen."
    )


def check_known(found: Iterable[Any], known: Collection[Any], kind: str) -> None:
    for name in found:
        if name not in known:
            raise unknown(f"{kind} {repr(name)[:80]}")


@contextmanager
def as_input_error(component: str) -> Iterator[None]:
    """Report any failure of a call into the source's library as an InputError."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Each library has its own kinds.
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(
            f"{component} cannot predict the sample rows: {reason}. Give rows like those that it "
            "was fitted to."
        ) from error


@dataclass
class SourceModel:
    """The score of a row is `bias` plus one leaf of each tree. Trees read numbered columns.

    Under the exp2 and sigmoid links, scores are given as natural logarithms, and kept in base 2.
    """

    algorithm: str
    trees: Sequence[SourceTree]
    columns: int
    link: Link
    classes: tuple[Any, ...] = ()
    bias: np.ndarray | float = 0
    names: Sequence[str] = ()
    weights: Sequence[float] = ()  # Of each tree, under the median link.
    vote_weights: Sequence[float] = ()  # Of each tree, under the share link, if they differ.
    coefficients: np.ndarray | None = None  # [columns, outputs] of a linear model
    finds_anomalies: bool = False  # The lead of the second class is an anomaly score.
    # The type in which splits compare. "given" is float64 for float64 input, else float32.
    precision: Literal["float32", "float64", "given"] = "float32"
    missing_ranges: Sequence[tuple[float, float]] = ()  # (low, high), read as missing
    absent_is_missing: bool = False  # Entries absent from a sparse matrix are missing, not 0.
    accepts_missing: bool = True
    last_wins_tie: bool = False
    summation_error: float = 2.0**-53  # The relative rounding error of adding one leaf value.
    code_columns: Sequence[int] = ()  # Columns that hold category codes.
    categories: dict[int, list[Any]] = field(default_factory=dict)  # The names of those codes.
    frame_categories: Sequence[list[Any]] = ()  # The same, if the file omits their columns.
    unnamed_columns: Sequence[int] = ()  # Code columns that may have had names, now lost.
    # By column, what training saw: its category codes, or its least and greatest value.
    seen_values: dict[int, list[float]] = field(default_factory=dict)
    internal_steps: Sequence[Any] = ()  # Transformers that the estimator runs on its input.
    importance: np.ndarray | None = None  # Per column; else from the gains of the nodes.
    counts: np.ndarray | None = None  # [nodes, classes] of a single tree
    is_probability: bool = False  # The answer may be meant as a fraction, and not as a class.
    predict: Callable[[Any], np.ndarray] | None = None  # The library's class numbers or values.

    def __post_init__(self) -> None:
        outputs = len(self.classes) or 1
        self.bias = np.broadcast_to(np.asarray(self.bias, np.float64), outputs)
        if not (np.abs(self.bias) < 1e30).all():
            raise ValueError("the base score is out of range")
        self.nodes = Nodes(self.trees, self.columns, outputs)
        if self.vote_weights:
            weights = np.array(self.vote_weights) / max(self.vote_weights)
            self.nodes.values *= weights[self.nodes.tree[~self.nodes.is_split], None]
        if self.link in POWER_LINKS:
            self.bias, self.nodes.values = self.bias / np.log(2), self.nodes.values / np.log(2)

    def as_fraction(self) -> None:
        """Turn two classes into a regression of the second one's probability."""
        self.link, self.classes, self.is_probability = "sigmoid", (), False
        self.bias = np.diff(self.bias) / np.log(2)
        self.nodes.values = np.diff(self.nodes.values) / np.log(2)

    @cached_property
    def column_importance(self) -> np.ndarray:
        if self.importance is not None:
            return self.importance
        splits = self.nodes.is_split
        gain = np.nan_to_num(self.nodes.gain[splits]).clip(0, 1e200)
        return np.bincount(self.nodes.column[splits], gain, self.columns)


def numbered_classes(count: int) -> tuple[int, ...]:
    limits.check_limit(count, limits.MAX_CLASSES, "classes", "Merge some.")
    return tuple(range(count))


def bind_estimator(source: SourceModel, estimator: Any, **keywords: Any) -> SourceModel:
    """Give `source` the classes and the predict method of its scikit-learn style estimator."""
    classes = np.asarray(getattr(estimator, "classes_", ()))
    if source.is_probability and not len(classes):
        source.as_fraction()
    if len(classes) != len(source.classes):
        raise UnsupportedModel(
            f"{type(estimator).__name__} has {len(classes)} classes, but its objective gives "
            f"{len(source.classes)}. Fit a classifier with a classification objective, or a "
            "regressor with a regression objective."
        )

    def predict(rows: Any) -> np.ndarray:
        answers = estimator.predict(rows, **keywords)
        if answers.ndim > 1 and not len(classes):  # The target was fitted as a column.
            return answers[:, 0]
        if answers.ndim > 1:  # XGBoost gives one-hot rows for two classes under softprob.
            return answers.argmax(axis=1)
        return np.searchsorted(classes, answers) if len(classes) else answers

    source.is_probability = False
    source.classes, source.predict = tuple(classes.tolist()), predict
    return source
