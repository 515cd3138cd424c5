"""Turn labelled samples into labelled windows, grouped so that recordings are held out whole."""

import numpy as np

from id3gen.common.errors import InputError
from id3gen.data.dataset import Dataset
from id3gen.data.splits import in_single_unit
from id3gen.data.windows.events import EventStream
from id3gen.model.schema import Schema
from id3gen.model.table.recordings import changes, check_length
from id3gen.model.windows.features import Samples, window_features


def label_changes(inputs: Dataset, window_size: int) -> np.ndarray:
    """The samples at which the label changes. A target that varies within windows gives none."""
    changed = changes(inputs.y)
    is_steady = inputs.schema.task.has_classes or changed.sum() * window_size <= len(changed)
    return changed & is_steady


def labelling_samples(schema: Schema, starts: np.ndarray) -> np.ndarray:
    """The sample that gives each window its label, weight and group.

    Across a change of class, the middle one has the class of most of the window. A number is
    wanted as it is now, so there it is the last.
    """
    assert schema.window
    size = schema.window.size
    return starts + (size // 2 if schema.task.has_classes else size - 1)


def separable_parts(inputs: Dataset, is_start: np.ndarray, window_size: int) -> np.ndarray:
    """Each sample's recording or, if there is only one, its run of one label."""
    is_divided = is_start[1:].any()
    return np.cumsum(is_start if is_divided else is_start | label_changes(inputs, window_size))


def labelled_windows(schema: Schema, inputs: Dataset, is_start: np.ndarray) -> Dataset:
    """Every window that the device would see, those that span a change of label included.

    `inputs` has a row for each sample, and `is_start` says which start a recording.
    """
    window = schema.window
    assert window
    if window.trigger:
        return EventStream.of(inputs, is_start, window.trigger.background, window.size).windows(
            schema
        )
    samples = Samples(inputs.X, np.flatnonzero(is_start))
    check_length(samples, window.size)
    starts = samples.starts(window)
    rows = labelling_samples(schema, starts)
    recordings = separable_parts(inputs, is_start, window.size)[rows]
    groups = recordings if inputs.groups is None else inputs.groups[rows]
    if inputs.weights is not None and not inputs.weights[rows].any():
        raise InputError("every window has a weight of 0.")
    return Dataset(
        schema,
        window_features(window, samples),
        inputs.y[rows],
        None if inputs.weights is None else inputs.weights[rows],
        _holdout_units(schema, inputs.y[rows], groups, recordings),
        is_test=None if inputs.is_test is None else inputs.is_test[rows],
        notes=inputs.notes,
        starts=starts,
        samples=samples,
        source_rows=inputs.source_rows and inputs.source_rows.take(rows),
    )


def _holdout_units(
    schema: Schema, y: np.ndarray, groups: np.ndarray, recordings: np.ndarray
) -> np.ndarray:
    """Each window's unit: its group, or for a class in one group its recording."""
    units = np.where(in_single_unit(schema, y, groups), groups.max() + recordings, groups)
    return np.unique(units, return_inverse=True)[1].astype(np.int32)
