"""An encoded feature matrix with its labels, for training or evaluation."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from id3gen.data.copies import Copies, find_copies, row_keys
from id3gen.data.source_rows import SourceRows
from id3gen.data.windows.runs import Runs
from id3gen.model.about import DataNotes
from id3gen.model.schema import Schema
from id3gen.model.windows.features import Samples, window_features


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows in their source order, holding the values that the device will see."""

    schema: Schema
    X: np.ndarray  # the schema's matrix, in either memory order; never written to
    y: np.ndarray  # class numbers (int32), or regression targets (float64)
    weights: np.ndarray | None = None  # float64 per row
    groups: np.ndarray | None = None  # int32 per row; a group is held out whole
    is_test: np.ndarray | None = None  # bool per row, where the data came with a test set
    split_by_time: bool = False  # hold out the latest rows, not random ones
    notes: DataNotes = field(default_factory=DataNotes)  # saved in the model's `about`
    # Where rows are windows: the sample at which each begins, rising, and all the samples.
    starts: np.ndarray | None = None
    samples: Samples | None = None
    events: Runs | None = None  # in those samples, if the rows are all an event model's windows
    is_shifted: np.ndarray | None = None  # bool per row, where some are shifted copies of windows
    source_rows: SourceRows | None = None  # by which the report names rows and recordings

    def __len__(self) -> int:
        return len(self.y)

    @cached_property
    def row_keys(self) -> np.ndarray:
        """A hash of each row's features."""
        return row_keys(self.X)

    @cached_property
    def copies(self) -> Copies | None:
        """Which rows are copies of others, or None if none is."""
        return find_copies(self.X, self.y, self.schema.task.has_classes, keys=self.row_keys)

    @property
    def row_weights(self) -> np.ndarray:
        """`weights`, or 1 for each row if there are none."""
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def original_rows(self) -> np.ndarray:
        """The rows that are not copies."""
        return np.flatnonzero(self.copies.samples) if self.copies else np.arange(len(self))

    def take(self, rows: np.ndarray) -> "Dataset":
        """The given rows under the same schema, so some classes may have no row."""
        return replace(
            self,
            X=self.X[rows],
            y=self.y[rows],
            weights=None if self.weights is None else self.weights[rows],
            groups=None if self.groups is None else self.groups[rows],
            is_test=None if self.is_test is None else self.is_test[rows],
            starts=None if self.starts is None else self.starts[rows],
            events=None,
            is_shifted=None if self.is_shifted is None else self.is_shifted[rows],
            source_rows=self.source_rows and self.source_rows.take(rows),
        )

    def select_features(self, schema: Schema) -> "Dataset":
        """The same rows under a schema that has a subset of the features."""
        window, own = schema.window, self.schema.window
        if window and own and window.goertzel != own.goertzel:  # The two round differently.
            assert self.samples
            return replace(
                self, schema=schema, X=window_features(window, self.samples, self.starts)
            )
        if schema.names == self.schema.names:
            return self
        indices = {name: index for index, name in enumerate(self.schema.names)}
        return replace(self, schema=schema, X=self.X[:, [indices[name] for name in schema.names]])
