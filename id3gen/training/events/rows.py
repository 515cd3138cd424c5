"""From labelled recordings to a stream of events, and the windows to learn from."""

import logging
from typing import Any

import numpy as np
from msgspec import structs

from id3gen.common.errors import InputError
from id3gen.data.dataset import Dataset
from id3gen.data.options import ReadOptions, WindowOptions
from id3gen.data.windows.events import EventStream
from id3gen.data.windows.loading import (
    check_window_fits,
    load_recordings,
    window_schema,
    with_lengths,
    with_ranges,
)
from id3gen.data.windows.recordings import Recordings
from id3gen.data.windows.summary import log_samples
from id3gen.learn.sample_weights import class_numbers
from id3gen.model.schema import Schema
from id3gen.model.table.table import counted, listed
from id3gen.model.windows.spec import Trigger
from id3gen.training.events.sampling import training_starts
from id3gen.training.events.tuning import trigger_for

log = logging.getLogger(__name__)

PLANNING_WINDOWS = 500  # of those learned from, whose readings set the channels' scales


def event_recordings(data: Any, y: Any, reading: ReadOptions, options: WindowOptions) -> Recordings:
    if not options.window or options.background is None:
        raise InputError(
            "--events needs --window, about as long as the longest event, and --background, "
            "the label of everything else."
        )
    return load_recordings(data, y, structs.replace(reading, task="classify"), options)


def training_rows(
    recordings: Recordings, options: WindowOptions, seed: int
) -> tuple[EventStream, Dataset]:
    """The rows have every candidate feature, and their schema has the default trigger."""
    inputs, options = recordings.inputs, with_lengths(options, recordings.rate)
    size, label = options.window, options.background
    assert isinstance(size, int)
    (background,) = class_numbers(inputs.schema, [label], "--background")
    if len(inputs.schema.classes) < 2:
        raise InputError(f"every sample is {label!r}, so there is no event to learn. Label some.")
    stream = EventStream.of(inputs, recordings.is_start, background, size)
    starts = training_starts(stream, seed)
    # Events may be so rare that, among all the readings, their peaks would pass for glitches.
    planned = starts[:: len(starts) // PLANNING_WINDOWS + 1, None] + np.arange(size)
    readings = stream.samples.readings[planned.ravel()]
    schema = window_schema(inputs.schema, readings, structs.replace(options, smooth=None))
    check_window_fits(schema, stream.samples)
    assert schema.window
    base = Trigger(len(schema.classes), background, smooth=1, threshold=1, hold_off=1)
    schema = with_trigger(schema, trigger_for(schema.window, base, options.smooth))
    _check_events(stream, starts)
    return stream, with_ranges(stream.windows_at(schema, starts))


def _check_events(stream: EventStream, starts: np.ndarray) -> None:
    classes = stream.inputs.schema.classes
    counts = np.bincount(stream.events.classes, minlength=len(classes))
    if single := [classes[number] for number in np.flatnonzero(counts == 1)]:
        raise InputError(
            f"there is only one event of {listed(single)}, so none could be held out. Record "
            "more. Clips need a file each, or a column named recording, to be told apart."
        )
    if absent := np.setdiff1d(stream.inputs.y, stream.classes(starts)).tolist():
        raise InputError(
            f"no window has the class {listed([classes[number] for number in absent])}. "
            "Lower --window, or record more of it."
        )


def log_stream(stream: EventStream, rows: Dataset) -> None:
    window, lengths = rows.schema.window, stream.events.lengths
    assert window
    log.info(
        f"  Events: {len(lengths):,} of {lengths.min():,} to {lengths.max():,} samples, in "
        f"{counted(len(stream.samples.firsts), 'recording')}."
    )
    log.info(
        f"  Windows: {window.size} samples, {window.hop} apart. Training takes {len(rows):,} at "
        f"any shift, each summed up in {len(rows.schema.features)} features."
    )
    log_samples(rows.schema, stream.samples)


def with_trigger(schema: Schema, trigger: Trigger) -> Schema:
    assert schema.window
    return structs.replace(schema, window=structs.replace(schema.window, trigger=trigger))
