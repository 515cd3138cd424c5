"""Restating a linear model on the device's raw readings.

What a feature adds to the scores is a line, plus a step function for its categories, its bins and
the values that stand for missing. Each step function becomes a tree of one split.
"""

from dataclasses import dataclass

import numpy as np

from id3gen.common.errors import InputError
from id3gen.importers.inputs.column_map import ColumnMap
from id3gen.importers.inputs.crossings import Crossings
from id3gen.importers.inputs.transform import InputTransform
from id3gen.importers.source import SourceModel, UnsupportedModel

HEADROOM = 1 / 8  # of the sample's range, on each side of it
FLOAT_ERROR = 2.0**-21  # relative, of a few steps that may compute in float32


@dataclass(frozen=True, eq=False)
class Line:
    """It adds `slopes * (reading - centre)`, and 0 for a missing reading."""

    slopes: np.ndarray  # [outputs]
    low: float  # The readings for which the device must follow it.
    high: float
    float_error: float  # A bound on how far the source's own arithmetic strays from it.

    @property
    def centre(self) -> float:
        return (self.low + self.high) / 2


@dataclass(frozen=True, eq=False)
class Term:
    """What one feature adds. The arrays have an entry for each slot of a split on the feature."""

    feature: int
    line: Line | None
    readings: np.ndarray  # the last of each interval and then NaN, or each code
    values: np.ndarray  # [slots, outputs], added to the line
    is_whole: np.ndarray  # The slot has one reading, and its value includes the line's part.


def fold_terms(
    source: SourceModel, column_map: ColumnMap, inputs: InputTransform, sample: np.ndarray
) -> list[Term]:
    """A term for each feature that has a weight. `sample` is the schema's matrix."""
    assert source.coefficients is not None
    weights, ends, terms = source.coefficients, Crossings(inputs).fixed_ends(), []
    shapes = np.array([column.shape for column in column_map.columns])
    used = np.flatnonzero(weights.any(axis=1))
    for index in np.unique(inputs.feature_of[used]).tolist():
        feature, columns = inputs.schema.features[index], used[inputs.feature_of[used] == index]
        if feature.is_categorical:
            codes = np.arange(feature.unknown_code + 1.0)
            values = _columns_at(inputs, columns, codes) @ weights[columns]
            terms.append(Term(index, None, codes, values, np.ones(len(codes), bool)))
            continue
        if "curve" in shapes[columns]:
            raise UnsupportedModel(
                f"the pipeline bends {feature.name!r} before the {source.algorithm}, and the "
                "device can only weigh a reading as it is. Use a scaler or KBinsDiscretizer, or "
                "fit trees."
            )
        readings = np.append(ends[index], np.nan)
        if len(readings) < 3 or not np.isinf(readings[-2]):  # A split's last interval is open.
            readings = np.insert(readings, -1, readings[-2])
        is_whole = np.isnan(readings) | np.isin(readings, inputs.special_values(index))
        is_straight = shapes[columns] == "line"
        values = _columns_at(inputs, columns, readings)
        line, straight = None, columns[is_straight]
        if len(straight):
            line, at_centre = _line(inputs, straight, weights[straight], sample[:, index])
            is_absent = np.isnan(values[:, is_straight])  # The source would refuse it.
            values[:, is_straight] = np.where(
                is_whole[:, None] & ~is_absent, values[:, is_straight], at_centre
            )
        terms.append(Term(index, line, readings, values @ weights[columns], is_whole))
    return [_without_nan(term) for term in terms]


def _columns_at(inputs: InputTransform, columns: np.ndarray, readings: np.ndarray) -> np.ndarray:
    """[readings, columns], for columns of one feature."""
    values = inputs.values(np.tile(columns, len(readings)), np.repeat(readings, len(columns)))
    return values.reshape(len(readings), len(columns))


def _without_nan(term: Term) -> Term:
    """An input that the source would refuse adds the mean of what the others add."""
    is_refused = ~np.isfinite(term.values).all(axis=1)
    term.values[is_refused] = term.values[~is_refused].mean(axis=0)
    return term


def _line(
    inputs: InputTransform, columns: np.ndarray, weights: np.ndarray, sample: np.ndarray
) -> tuple[Line, np.ndarray]:
    """The line through the sample's extremes, and the columns' values at its centre."""
    index = int(inputs.feature_of[columns[0]])
    feature, special = inputs.schema.features[index], inputs.special_values(index)
    seen = sample[np.isfinite(sample) & ~np.isin(sample, special)].astype(np.float64)
    if not len(seen):
        raise InputError(
            f"a linear model needs sample rows that show the range of {feature.name!r}. Give the "
            "rows that it was fitted to."
        )
    span = np.ptp(seen) or max(abs(seen[0]), 1)
    least, greatest = feature.bounds
    limits = np.array([seen.min() - HEADROOM * span, seen.max() + HEADROOM * span])
    low, high = feature.floor(limits.clip(least, greatest))
    # Any two ordinary readings give the line, and distant ones give it most exactly.
    points = np.setdiff1d([low, seen.min(), seen.max(), high], special)[[0, -1]]
    values = _columns_at(inputs, columns, points)
    slopes = (values[1] - values[0]) / (points[1] - points[0] or 1)
    sizes = np.abs(slopes) * max(abs(low), abs(high)) + np.abs(values).max(axis=0)
    line = Line(slopes @ weights, low, high, FLOAT_ERROR * (sizes @ np.abs(weights)).max())
    return line, values[0] + slopes * (line.centre - points[0])
