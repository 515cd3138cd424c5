"""Rows ready to learn from or to score."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from id3gen.model.schema import Schema


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows in their source order, holding the values that the device will see."""

    schema: Schema
    X: np.ndarray  # the schema's matrix, in either memory order; never written to
    y: np.ndarray  # class numbers (int32), or regression targets (float64)
    weights: np.ndarray | None = None  # float64 per row
    groups: np.ndarray | None = None  # int32 per row; a group is held out whole
    split_by_time: bool = False  # hold out the latest rows, not random ones
    notes: dict[str, Any] = field(default_factory=dict)  # what reading found, as JSON values

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: np.ndarray) -> "Dataset":
        """The given rows under the same schema, so some classes may have no row."""
        return replace(
            self,
            X=self.X[rows],
            y=self.y[rows],
            weights=None if self.weights is None else self.weights[rows],
            groups=None if self.groups is None else self.groups[rows],
        )
