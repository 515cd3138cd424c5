"""Rows as users hold them in memory, encoded as a schema's matrix."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from id3gen.model.errors import InputError
from id3gen.model.schema import Feature, Schema, category_key


def encode(schema: Schema, rows: Any) -> np.ndarray:
    """Encode an array by position, or a data frame or dict of columns by name."""
    if isinstance(rows, Mapping) or hasattr(rows, "columns"):
        columns = [np.asarray(rows[name]) for name in schema.names]
    else:
        columns = list(np.asarray(rows).T)
    if len(columns) != len(schema.features):
        raise InputError(f"the model reads {len(schema.features)} features, not {len(columns)}.")
    matrix = np.empty((len(columns[0]), len(columns)), schema.matrix_dtype)
    for index, (feature, column) in enumerate(zip(schema.features, columns, strict=True)):
        matrix[:, index] = _encode_column(feature, column)
    return matrix


def _encode_column(feature: Feature, column: np.ndarray) -> Any:
    if not feature.is_categorical:
        return column.astype(np.float32 if feature.is_float else np.float64)
    codes = {category_key(name): code for code, name in enumerate(feature.categories)}
    return [
        feature.missing_code
        if value is None or value != value
        else codes.get(category_key(value), feature.unknown_code)
        for value in column
    ]
