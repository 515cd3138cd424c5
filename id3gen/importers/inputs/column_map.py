"""How the device's raw features map to the columns that the source's trees read."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from id3gen.common import limits
from id3gen.importers.source import SourceModel, UnsupportedModel


class Column(NamedTuple):
    """An input column of the trees. It depends on exactly one raw feature."""

    feature: int
    scaled: bool = False
    encoded: bool = False  # It is the output of a category encoder or a missing indicator.
    shape: Literal["line", "curve", "steps"] = "line"  # as a function of the feature

    def bent(self) -> "Column":
        return self._replace(scaled=True, shape="steps" if self.shape == "steps" else "curve")

    def is_raw(self, step: str) -> bool:
        """Whether `step`, which matches exact values, sees raw ones. Scaled ones are refused."""
        if self.scaled and not self.encoded:
            raise UnsupportedModel(f"{step} reads a scaled column. Put it before the scaler.")
        return not self.encoded


@dataclass(frozen=True)
class Pieces:
    """A step that jumps, turns or leaves its domain: its input has pieces in which it does not."""

    feature: int
    count: int


@dataclass
class ColumnMap:
    features: int
    names: Sequence[str]  # of the features, if the source knows them
    columns: list[Column]
    categories: dict[int, list[Any]] = field(default_factory=dict)  # of encoders, by feature
    markers: dict[int, list[Any]] = field(default_factory=dict)  # values that stand for missing
    to_model: Callable[[Any], Any] | None = None  # From raw rows to the final estimator's input.
    to_trees: Callable[[Any], Any] | None = None  # From raw rows to the columns.
    # A context in which the source accepts readings that it would refuse, such as infinity.
    skip_validation: Callable[[], AbstractContextManager[Any]] = nullcontext
    takes_arrays: bool = False  # Raw rows are a plain array, whatever the sample is.
    pieces: Sequence[Pieces] = ()  # in the order of the steps
    # From raw rows to [rows, pieces]: the piece in which each such input lies, from 0 upwards.
    to_pieces: Callable[[Any], np.ndarray] | None = None


def dense(rows: Any) -> np.ndarray:
    """An array, from that, a frame or a sparse matrix."""
    return np.asarray(rows.toarray() if hasattr(rows, "toarray") else rows)


def identity_map(source: SourceModel) -> ColumnMap:
    """The map of a model without preprocessing: each column is a raw feature."""
    limits.check_limit(source.columns, limits.MAX_FEATURES, "features", "Fit the model to fewer.")
    return ColumnMap(
        source.columns, source.names, [Column(index) for index in range(source.columns)]
    )
