"""Load raw samples as a training set of windows."""

from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from id3gen.common import limits
from id3gen.common.errors import InputError
from id3gen.data import loading
from id3gen.data.dataset import Dataset
from id3gen.data.inference.groups import RECORDING_WORDS
from id3gen.data.labelled_table import LabelledTable, label_table
from id3gen.data.options import ReadOptions, WindowOptions
from id3gen.data.training_set import build_dataset
from id3gen.data.windows.labelling import (
    label_changes,
    labelled_windows,
)
from id3gen.data.windows.plan import plan_window
from id3gen.data.windows.recordings import Recordings
from id3gen.data.windows.roles import SampleRoles, sample_roles
from id3gen.data.windows.runs import Runs
from id3gen.data.windows.summary import events_hint, log_windows
from id3gen.data.windows.timing import Timing, choose_timing, in_samples, is_duration, typical_hertz
from id3gen.model.schema import Feature, Schema, Source
from id3gen.model.table.clocks import Rates, recording_rates
from id3gen.model.table.columns import Words
from id3gen.model.table.recording_lists import labels_per_sample
from id3gen.model.table.recordings import (
    MIN_PAUSE_TICKS,
    RECORDING,
    changes,
    check_length,
    clock_overflows,
    recording_starts,
)
from id3gen.model.table.table import Table, counted, distinct_names, listed
from id3gen.model.windows.features import Samples

MAX_CELLS = 500_000_000


def load_windows(source: Any, y: Any, reading: ReadOptions, options: WindowOptions) -> Dataset:
    recordings = load_recordings(source, y, reading, options)
    dataset = cut_windows(recordings, options)
    log_windows(dataset, recordings)
    return dataset


def load_recordings(
    source: Any, y: Any, reading: ReadOptions, options: WindowOptions
) -> Recordings:
    """A clock's pause ends a recording if it is longer than the window of `options`."""
    assert options.window
    is_timed = is_duration(options.window, "--window")
    size = MIN_PAUSE_TICKS if is_timed else in_samples(options.window, None, "--window", 2)
    table, missing_values = loading.load_table(
        loading.flat_as_column(source, y), reading, is_streaming=True
    )
    by_recording = reading.group in RECORDING_WORDS and table.find(str(reading.group)) is None
    if by_recording:
        reading = msgspec.structs.replace(reading, group=None)
    if table.rates is not None and table.files is None and y is None and reading.task != "anomaly":
        raise table.error("one sound has no classes. Give a folder with a folder for each class.")
    labelled = label_table(table, labels_per_sample(table, y), reading)
    table = labelled.table
    if is_timed:  # Finding the recordings takes a size in samples, so first find only the rate.
        roles, is_start = _find_recordings(labelled, reading, size)
        rate = options.rate or typical_hertz(_rates(table, roles, is_start), is_start)
        size = in_samples(options.window, rate, "--window", 2)
    if y is None and reading.label is None:
        _check_label(table, labelled, size)
    roles, is_start = _find_recordings(labelled, reading, size)
    inputs = build_dataset(labelled, missing_values, reading, roles.excluded, not by_recording)
    _check_channels(inputs.schema)
    timing = choose_timing(table, _rates(table, roles, is_start), is_start, options.rate)
    source = _describe_source(inputs.schema, table, roles, timing)
    inputs = replace(inputs, schema=msgspec.structs.replace(inputs.schema, source=source))
    inputs = replace(inputs, is_test=table.is_test)
    if inputs.groups is None:
        inputs = replace(inputs, groups=_recording_groups(table, roles, inputs, size))
    return Recordings(*loading.resampled(inputs, is_start, timing.ratios), timing.rate)


def cut_windows(recordings: Recordings, options: WindowOptions) -> Dataset:
    if options.events or options.background is not None:
        raise InputError("--events and --background go together. Give both.")
    inputs, is_start = recordings.inputs, recordings.is_start
    schema = window_schema(inputs.schema, inputs.X, with_lengths(options, recordings.rate))
    samples = Samples(inputs.X, np.flatnonzero(is_start))
    check_window_fits(schema, samples)
    assert schema.window
    cells = len(samples.starts(schema.window)) * len(schema.features)
    limits.check_limit(cells, MAX_CELLS, "feature values", "Raise --hop.")
    dataset = labelled_windows(schema, inputs, is_start)
    if not schema.novelty:  # An anomaly model learns only one of its classes.
        _check_classes(dataset, recordings)
    return with_ranges(dataset)


def with_lengths(options: WindowOptions, rate: float | None) -> WindowOptions:
    """With the rate, and with the window and the hop in samples."""
    assert options.window
    size = in_samples(options.window, rate, "--window", 2)
    hop = options.hop and in_samples(options.hop, rate, "--hop", 1)
    return msgspec.structs.replace(options, window=size, hop=hop, rate=rate)


def _find_recordings(
    labelled: LabelledTable, reading: ReadOptions, window_size: int
) -> tuple[SampleRoles, np.ndarray]:
    """The columns that are no channels, and the samples that start a recording."""
    table, group = labelled.table, reading.group_column
    group_columns = [] if group is None else [table.index(group, "--group")]
    known_starts = recording_starts(table, group_columns, [], window_size)
    known_starts |= changes(labelled.labels.y) & bool(labelled.labels.classes)
    roles = sample_roles(table, reading, labelled.reserved, known_starts, window_size)
    roles.markers += group_columns
    is_start = recording_starts(table, roles.markers, roles.clocks, window_size)
    if isinstance(reading.group, tuple):
        is_start |= changes(Words.of(reading.group)[table.items])
    return roles, is_start


def _rates(table: Table, roles: SampleRoles, is_start: np.ndarray) -> Rates | None:
    others = [name for index, name in enumerate(table.names) if index not in roles.clocks]
    return recording_rates(table, roles.clocks, others, np.flatnonzero(is_start))


def _check_label(table: Table, labelled: LabelledTable, window_size: int) -> None:
    """Refuse a default label that is really the last channel of a capture with no labels."""
    name = labelled.label_name
    is_text = any(isinstance(label, str) for label in labelled.labels.classes)
    if is_text or name.lower() in ("label", "target"):
        return
    if changes(labelled.labels.y).sum() > max(len(table) / window_size, len(table) / 10, 1):
        raise table.error(
            f"the last column, {name!r}, changes from sample to sample, so it does not "
            "look like a label. Name the label with --label, or give a folder with one file for "
            "each class or recording."
        )


def _recording_groups(
    table: Table, roles: SampleRoles, inputs: Dataset, window_size: int
) -> np.ndarray | None:
    """Groups that keep each recording whole, or None if no recording was divided.

    Lost samples, a counter overflow or a change of status end a window, but both sides are held
    out together.
    """
    index = table.find(RECORDING)
    if index is not None and index in roles.markers and changes(table.columns[index])[1:].any():
        return np.cumsum(recording_starts(table, [index], [], window_size), dtype=np.int32)
    overflows = {clock: clock_overflows(table, clock) for clock in roles.clocks}
    if not (table.gaps or any(wrapped.any() for wrapped in overflows.values())):
        return None
    table = replace(table, breaks=tuple(sorted({*table.breaks} - {*table.gaps})))
    is_start = recording_starts(table, roles.markers, [], window_size)
    for clock, wrapped in overflows.items():
        is_start |= recording_starts(table, [], [clock], window_size) & ~wrapped
    return np.cumsum(is_start | label_changes(inputs, window_size), dtype=np.int32)


def _describe_source(
    input_schema: Schema, table: Table, roles: SampleRoles, timing: Timing
) -> Source:
    return msgspec.structs.replace(
        input_schema.source or Source(),
        markers=tuple(table.names[index] for index in roles.markers),
        clocks=tuple(table.names[index] for index in roles.clocks),
        tick=timing.tick,
    )


def _check_channels(input_schema: Schema) -> None:
    if categorical := [feature.name for feature in input_schema.features if feature.categories]:
        raise InputError(
            f"a window needs numbers, but {listed(categorical)} holds categories. Drop it."
        )


def window_schema(input_schema: Schema, readings: np.ndarray, options: WindowOptions) -> Schema:
    """With every candidate feature, and scales that suit the readings."""
    if not input_schema.task.has_classes and (options.smooth or 1) > 1:
        raise InputError("--smooth is a vote among classes, and this label is a number.")
    window, names = plan_window(input_schema.features, readings, options)
    names = distinct_names([input_schema.label, *names])[1:]  # None may equal the label's.
    features = tuple(Feature(name, "int16") for name in names)
    return msgspec.structs.replace(
        input_schema, features=features, channels=input_schema.features, window=window
    )


def check_window_fits(schema: Schema, samples: Samples) -> None:
    assert schema.window
    advice = "Lower --window, or keep each recording's rows together."
    source = schema.source or Source()
    if boundary_columns := (*source.markers, *source.clocks):
        names = listed(boundary_columns)
        advice += f" Recordings were told apart by {names}; --keep any that is a channel."
    check_length(samples, schema.window.size, advice)


def _check_classes(dataset: Dataset, recordings: Recordings) -> None:
    """Refuse to train a model that could never answer one of its classes."""
    if not (classes := dataset.schema.classes):
        return
    runs = Runs.of(recordings.inputs.y, recordings.is_start)
    # A class that no sample has is there only to keep its number.
    if absent := np.setdiff1d(runs.classes, dataset.y).tolist():
        longest = min(int(runs.lengths[runs.classes == n].max()) for n in absent)
        raise InputError(
            f"no window has the class {listed([classes[number] for number in absent])}, whose "
            f"longest run has {counted(longest, 'sample')}. Lower --window, or leave the class out."
            + (f" Note that {hint}" if (hint := events_hint(dataset.schema, runs)) else "")
        )


def with_ranges(dataset: Dataset) -> Dataset:
    ranges = zip(dataset.X.min(axis=0).tolist(), dataset.X.max(axis=0).tolist(), strict=True)
    features = tuple(
        msgspec.structs.replace(feature, low=low, high=high)
        for feature, (low, high) in zip(dataset.schema.features, ranges, strict=True)
    )
    return replace(dataset, schema=msgspec.structs.replace(dataset.schema, features=features))
