"""Evaluating the source's preprocessing on device readings."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from id3gen.importers.inputs.column_map import ColumnMap, dense
from id3gen.importers.inputs.features import RawFeature
from id3gen.importers.inputs.sample import Sample
from id3gen.importers.source import SourceModel
from id3gen.model.schema import Schema

SMALLEST_FLOAT = 5e-324
MAX_BATCH_CELLS = 4_000_000


class InputTransform:
    """Maps readings, as the schema's matrix holds them, to the values that splits compare."""

    def __init__(
        self,
        source: SourceModel,
        column_map: ColumnMap,
        sample: Sample,
        category_names: dict[int, list[Any]],
        raw: list[RawFeature],
        schema: Schema,
    ) -> None:
        self.schema, self._raw, self._column_map, self._sample = schema, raw, column_map, sample
        self.feature_of = np.array([column.feature for column in column_map.columns])
        self.is_identity, self.pieces = column_map.to_trees is None, column_map.pieces
        self._codes = {
            index: {v: code for code, v in enumerate(names)}
            for index, names in category_names.items()
        }
        self._frame_categories = {
            int(self.feature_of[index]): names for index, names in category_names.items()
        }
        to_trees = column_map.to_trees
        tree_input = to_trees(self._build_rows({}, 1)) if to_trees else sample.given
        is_sparse = hasattr(tree_input, "toarray")
        self.zero_is_missing = is_sparse and source.absent_is_missing
        self.accepts_missing = source.accepts_missing and not is_sparse
        is_integer = getattr(tree_input, "dtype", np.dtype(float)).kind in "iu"
        self._rounds_to_float32 = source.precision == "float32" or (
            source.precision == "given" and is_integer
        )

    def rows(self, matrix: np.ndarray) -> Any:
        """The matrix as input for the source's final estimator."""
        rows = self._build_rows(dict(enumerate(matrix.T)), len(matrix))
        if self._column_map.to_model:
            return self._column_map.to_model(rows)
        # LightGBM reads tiny numbers as 0 only in dense rows, which our thresholds assume.
        return rows.toarray() if hasattr(rows, "toarray") and not self.zero_is_missing else rows

    def columns(self, matrix: np.ndarray) -> np.ndarray:
        """The trees' input, of shape [rows, columns]. Only for a source read from a file."""
        if self._column_map.to_trees:
            return self._rounded(self.rows(matrix).astype(np.float64))
        values = [
            self._numbers(index, raw.values(matrix[:, index]))
            for index, raw in enumerate(self._raw)
        ]
        return self._rounded(np.column_stack(values))

    def values(
        self, column: np.ndarray, reading: np.ndarray, monotonic: bool = False
    ) -> np.ndarray:
        """The value of `column[i]` when its feature has `reading[i]`.

        With `monotonic`, a special value (such as a missing marker) is replaced by the reading
        below it, so that the result is monotonic, as bisection needs.
        """
        feature = self.feature_of[column]
        return self._rounded(self._evaluate(self._transformed, feature, column, reading, monotonic))

    def piece_numbers(self, number: np.ndarray, reading: np.ndarray) -> np.ndarray:
        """In which of `pieces[number[i]]` its feature's `reading[i]` lies."""

        def cells(rows: Any, row: np.ndarray, number: np.ndarray) -> np.ndarray:
            assert self._column_map.to_pieces
            return self._column_map.to_pieces(rows)[row, number]

        feature = np.array([pieces.feature for pieces in self.pieces])[number]
        return self._evaluate(cells, feature, number, reading, monotonic=True)

    def _evaluate(
        self,
        cells: Callable[[Any, np.ndarray, np.ndarray], np.ndarray],
        features: np.ndarray,
        column: np.ndarray,
        reading: np.ndarray,
        monotonic: bool,
    ) -> np.ndarray:
        values, row, unique = np.empty(len(column)), np.empty(len(column), np.int64), {}
        for feature, part in _groups(features):
            readings = reading[part]
            if monotonic:
                readings = self._skip_special_values(feature, readings)
            unique[feature], row[part] = np.unique(readings, return_inverse=True)
            if self.is_identity:
                distinct = self._numbers(feature, self._raw[feature].values(unique[feature]))
                values[part] = distinct[row[part]]
        if not self.is_identity:
            # Each column depends on one feature, so one row can evaluate all features at once.
            row_count = max(1, MAX_BATCH_CELLS // max(len(self._raw), len(self.feature_of)))
            for block, part in _groups(row // row_count):
                rows = slice(block * row_count, (block + 1) * row_count)
                batch = {feature: readings[rows] for feature, readings in unique.items()}
                row_in_batch = row[part] % row_count
                given = self._build_rows(batch, row_in_batch.max() + 1)
                values[part] = cells(given, row_in_batch, column[part])
        return values

    def special_values(self, feature: int) -> np.ndarray:
        """The readings that an encoder or an imputer looks for."""
        return self._raw[feature].special_values

    def special_ends(self, feature: int) -> np.ndarray:
        """A feature's special values, and the reading below each."""
        special = self.special_values(feature)
        ends = np.concatenate([special, self._predecessor(feature, special)])
        return ends[ends >= self.schema.features[feature].bounds[0]]

    def _predecessor(self, feature: int, readings: np.ndarray) -> np.ndarray:
        if self.schema.features[feature].is_float:
            return self.schema.features[feature].floor(np.nextafter(readings, -np.inf))
        return readings - 1

    def _skip_special_values(self, feature: int, readings: np.ndarray) -> np.ndarray:
        special = self._raw[feature].special_values
        while len(special) and (found := np.isin(readings, special) & np.isfinite(readings)).any():
            readings = np.where(found, self._predecessor(feature, readings), readings)
        return readings

    def _build_rows(self, readings: dict[int, np.ndarray], row_count: int) -> Any:
        """Rows of the sample's type. Short columns are repeated, and absent ones are 0."""
        columns = [
            raw.values(np.resize(readings.get(index, 0.0), row_count))
            for index, raw in enumerate(self._raw)
        ]
        if self._column_map.takes_arrays:
            return np.column_stack(columns)
        return self._sample.like_given(columns, self._frame_categories)

    def _transformed(self, rows: Any, row: np.ndarray, column: np.ndarray) -> np.ndarray:
        assert self._column_map.to_trees
        output = dense(self._column_map.to_trees(rows))
        cells = output[row, column]
        if not self._codes:
            return cells.astype(np.float64)
        values = np.empty(len(cells))
        for index, part in _groups(column):
            values[part] = self._numbers(index, cells[part])
        return values

    def _numbers(self, column: int, values: np.ndarray) -> np.ndarray:
        if column in self._codes:
            return np.array([self._codes[column].get(value, np.nan) for value in values.tolist()])
        return values.astype(np.float64)

    def _rounded(self, values: np.ndarray) -> np.ndarray:
        rounded = (
            values.astype(np.float32).astype(np.float64) if self._rounds_to_float32 else values
        )
        if self.zero_is_missing:  # A value that underflows to 0 is not missing.
            rounded = np.where(rounded == 0, SMALLEST_FLOAT * np.sign(values), rounded)
        return rounded


def _groups(keys: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each distinct key, with the indices at which it occurs."""
    order = np.argsort(keys, kind="stable")
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    return zip(keys[order[starts]].tolist(), np.split(order, starts)[1:], strict=True)
