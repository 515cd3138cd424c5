"""Data drift: how new rows differ from the training rows."""

import logging
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from id3gen.analysis.findings import Finding, listed, percent
from id3gen.common.errors import InputError
from id3gen.data.dataset import Dataset
from id3gen.model import describe
from id3gen.model.model import Model
from id3gen.model.table.table import counted
from id3gen.model.windows.spec import Measure, Window

# Among hundreds of window features, a healthy recording leaves the range of a few by a little.
FAR = 0.25  # beyond a feature's training range, as a share of its width
MANY_FEATURES = 0.1  # of a channel's
MANY_WINDOWS = 0.25
RANGE_ADVICE = "Check units and sensors, or train on such {} too."

log = logging.getLogger(__name__)


class Outside(NamedTuple):
    name: str
    rows: int
    farthest: str
    trained: str  # the range


def drift(model: Model, matrix: np.ndarray) -> list[Finding]:
    """Empty columns, unseen categories, readings outside the training range, and fallbacks."""
    if not len(matrix):
        return []
    ranges = _unlike_channels if model.extractor.is_streaming else _out_of_range
    checks = _empty_columns, _unseen_categories, ranges, _fallbacks
    return [finding for check in checks if (finding := check(model, matrix))]


def known_classes(dataset: Dataset) -> Dataset:
    """The rows whose class the model has."""
    if not dataset.schema.task.has_classes or dataset.y.min() >= 0:
        return dataset
    known = np.flatnonzero(dataset.y >= 0)
    if not len(known):
        raise InputError("no row has a class that the model knows. Check --label.")
    rows = counted(len(dataset) - len(known), "row")
    log.warning("left out %s of classes that the model lacks.", rows)
    return dataset.take(known)


def _ranges(model: Model, matrix: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """For each feature with a training range: its index, its range here, and that range."""
    seen = np.column_stack([np.fmin.reduce(matrix), np.fmax.reduce(matrix)]).astype(np.float64)
    for index, feature in enumerate(model.schema.features):
        if feature.low is not None and feature.high is not None:
            trained = np.array(
                [feature.low, feature.high], np.float32 if feature.is_float else None
            )
            yield index, seen[index], trained.astype(np.float64)


def _empty_columns(model: Model, matrix: np.ndarray) -> Finding | None:
    empty = [
        repr(feature.name)
        for feature, column in zip(model.schema.features, matrix.T, strict=True)
        if (column == feature.missing_code if feature.is_categorical else np.isnan(column)).all()
    ]
    if not empty or len(matrix) == 1:
        return None
    return Finding(
        "empty-column",
        f"No row has a reading of {listed(empty)}.",
        "Check the sensor and the file, or train again without it.",
    )


def _unseen_categories(model: Model, matrix: np.ndarray) -> Finding | None:
    places = []
    for feature, column in zip(model.schema.features, matrix.T, strict=True):
        if feature.is_categorical and (rows := int((column == feature.unknown_code).sum())):
            places.append(f"{feature.name!r} ({counted(rows, 'row')})")
    if not places:
        return None
    return Finding(
        "unseen-category",
        f"Categories that training never saw occur in {listed(places)}.",
        "Correct their spelling, or train again with rows that have them.",
    )


def outside_range(model: Model, matrix: np.ndarray) -> list[Outside]:
    """The features with readings outside their training range, those with most such rows first."""
    found = []
    for index, (least, greatest), (low, high) in _ranges(model, matrix):
        feature, column = model.schema.features[index], matrix[:, index]
        if least < low or greatest > high:
            rows = int(((column < low) | (column > high)).sum())
            farthest = least if low - least > greatest - high else greatest
            far, *ends = (describe.number(feature, value) for value in (farthest, low, high))
            found.append(Outside(feature.name, rows, far, " to ".join(ends)))
    return sorted(found, key=lambda entry: -entry.rows)


def _out_of_range(model: Model, matrix: np.ndarray) -> Finding | None:
    places = [
        f"{name!r} ({counted(rows, 'row')}, as far as {farthest}; trained on {trained})"
        for name, rows, farthest, trained in outside_range(model, matrix)
    ]
    if not places:
        return None
    return Finding(
        "out-of-range",
        f"Readings lie outside the training range in {listed(places)}.",
        f"The model can only guess there. {RANGE_ADVICE.format('rows')}",
    )


def _unlike_channels(model: Model, matrix: np.ndarray) -> Finding | None:
    schema, window = model.schema, model.schema.window
    assert window
    are_far: dict[int, list[np.ndarray]] = {}  # by channel, for each of its features
    for index, _, (low, high) in _ranges(model, matrix):
        margin, column = max(FAR * (high - low), 1), matrix[:, index]
        is_far = (column < low - margin) | (column > high + margin)
        for channel in channels_of(window, window.measures[index]):
            are_far.setdefault(channel, []).append(is_far)
    places = []
    for channel, features in sorted(are_far.items()):
        share = float(np.mean(np.mean(features, axis=0) >= MANY_FEATURES))
        if share >= MANY_WINDOWS:
            places.append(f"{schema.channels[channel].name!r} ({percent(share)} of windows)")
    if not places:
        return None
    return Finding(
        "out-of-range",
        f"The signal is far from any in training in {listed(places)}.",
        RANGE_ADVICE.format("recordings"),
    )


def channels_of(window: Window, measure: Measure) -> set[int]:
    """The channels whose readings go into a measure."""
    channels = set()
    for series in measure.series:
        if of_frames := window.frame_measure(series):
            channels |= channels_of(window, of_frames)
        else:
            channels |= {window.source(axis)[0] for axis in window.axes(series)}
    return channels


def _fallbacks(model: Model, matrix: np.ndarray) -> Finding | None:
    taken = np.flatnonzero(model.fallbacks(matrix))
    if not len(taken):
        return None
    return Finding(
        "fallback",
        f"A fallback gave {len(taken):,} of {counted(len(matrix), 'answer')} "
        f"({percent(len(taken) / len(matrix))}), as a reading was missing or unseen.",
        f"Trust those less; id3gen explain --row {taken[0] + 1} shows the first.",
    )
