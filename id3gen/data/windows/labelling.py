"""Turn labelled samples into labelled windows, grouped so that recordings are held out whole."""

import numpy as np

from id3gen.common.errors import InputError
from id3gen.data.dataset import Dataset
from id3gen.data.splits import in_single_unit
from id3gen.model.schema import Schema
from id3gen.model.table.recordings import changes, check_length
from id3gen.model.windows.features import Samples, window_features


def label_changes(inputs: Dataset, window_size: int) -> np.ndarray:
    """The samples at which the label changes. A target that varies within windows gives none."""
    changed = changes(inputs.y)
    is_steady = inputs.schema.task.has_classes or changed.sum() * window_size <= len(changed)
    return changed & is_steady


def labelled_windows(schema: Schema, inputs: Dataset, is_start: np.ndarray) -> Dataset:
    """`inputs` has a row for each sample, and `is_start` says which start a recording.

    A window has the label and the weight of its last sample.
    """
    window = schema.window
    assert window
    samples = Samples(inputs.X, np.flatnonzero(is_start | label_changes(inputs, window.size)))
    check_length(samples, window.size, "Give longer runs of each label.")
    starts = samples.starts(window)
    last = starts + window.size - 1
    recordings = np.cumsum(is_start)[last]
    groups = recordings if inputs.groups is None else inputs.groups[last]
    if inputs.weights is not None and not inputs.weights[last].any():
        raise InputError("every window ends on a sample whose weight is 0.")
    return Dataset(
        schema,
        window_features(window, samples),
        inputs.y[last],
        None if inputs.weights is None else inputs.weights[last],
        _holdout_units(schema, inputs.y[last], groups, recordings),
        is_test=None if inputs.is_test is None else inputs.is_test[last],
        notes=inputs.notes,
        starts=starts,
        samples=samples,
        source_rows=inputs.source_rows and inputs.source_rows.take(last),
    )


def _holdout_units(
    schema: Schema, y: np.ndarray, groups: np.ndarray, recordings: np.ndarray
) -> np.ndarray:
    """Each window's unit: its group, or for a class in one group its recording."""
    units = np.where(in_single_unit(schema, y, groups), groups.max() + recordings, groups)
    return np.unique(units, return_inverse=True)[1].astype(np.int32)
