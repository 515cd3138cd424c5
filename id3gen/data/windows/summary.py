"""What training says about the windows that it has cut."""

import logging

import numpy as np

from id3gen.data.dataset import Dataset
from id3gen.data.splits import in_single_unit
from id3gen.data.windows.labelling import (
    labelling_samples,
    separable_parts,
)
from id3gen.data.windows.recordings import Recordings
from id3gen.data.windows.runs import Runs, apparent_background
from id3gen.model.schema import Schema
from id3gen.model.table.recordings import (
    changes,
)
from id3gen.model.table.table import as_option, counted, listed
from id3gen.model.windows.features import Samples

log = logging.getLogger(__name__)

MAX_SCALES_LOGGED = 8


def log_windows(dataset: Dataset, recordings: Recordings) -> None:
    inputs, is_start = recordings.inputs, recordings.is_start
    schema, window, samples = dataset.schema, dataset.schema.window, dataset.samples
    assert window and samples
    log.info(
        f"  Windows: {len(dataset):,} of {window.size} samples, {window.hop} apart, in "
        f"{counted(int(is_start.sum()), 'recording')}. "
        f"Each is summed up in {len(schema.features)} features."
    )
    log_samples(schema, samples)
    if hint := events_hint(schema, Runs.of(inputs.y, is_start)):
        log.warning("%s", hint)
    elif schema.classes:
        _log_label_changes(dataset, inputs)
    parts = separable_parts(inputs, is_start, window.size)
    _warn_of_single_recording(dataset, parts if inputs.groups is None else inputs.groups)


def log_samples(schema: Schema, samples: Samples) -> None:
    window = schema.window
    assert window
    if window.rate:
        log.info(
            f"  Rate: {window.rate:g} Hz, so a window lasts {window.size / window.rate:.3g} s."
        )
    spans: dict[str, list[str]] = {}
    for index, channel in enumerate(schema.channels):
        spans.setdefault(window.span(index, channel.bounds), []).append(channel.name)
    for span, names in list(spans.items())[:MAX_SCALES_LOGGED]:
        log.info(f"  Scale of {listed(names)}: {span}; readings beyond it saturate.")
    if short := int((samples.lengths < window.size).sum()):
        log.warning(
            f"left out {counted(short, 'recording')} of under {window.size} samples. "
            "Lower --window to use them."
        )


def _log_label_changes(dataset: Dataset, inputs: Dataset) -> None:
    assert dataset.schema.window and dataset.starts is not None
    run, starts = np.cumsum(changes(inputs.y)), dataset.starts
    if count := int((run[starts] != run[starts + dataset.schema.window.size - 1]).sum()):
        log.info(
            f"  Across a change of label: {counted(count, 'window')}, with the class of the middle "
            "sample. To part separate takes, add a column named recording."
        )


def _warn_of_single_recording(dataset: Dataset, unit_of_sample: np.ndarray) -> None:
    assert dataset.starts is not None
    units = unit_of_sample[labelling_samples(dataset.schema, dataset.starts)]
    if in_single_unit(dataset.schema, dataset.y, units).any():
        is_classified = dataset.schema.task.name == "classify"
        log.warning(
            f"{'a class has' if is_classified else 'there is'} only one recording or "
            "group, so no score can tell how a new one would do. Record more."
        )


def events_hint(schema: Schema, runs: Runs) -> str | None:
    assert schema.window
    if not schema.classes or schema.novelty == "anomaly":
        return None
    if (background := apparent_background(runs, schema.window.size)) is None:
        return None
    label = str(schema.classes[background])
    return (
        f"the labels look like brief events between stretches of {label!r}. A model that answers "
        "for every window gives each several answers, some of them wrong. For one answer an event, "
        f"add --events {as_option('--background', label)}."
    )
