"""Training an event model: cross-validate, tune the trigger on the result, then learn from all."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import structs

from id3gen.analysis.training_rows import remember
from id3gen.common.errors import InputError
from id3gen.common.options import flag
from id3gen.data.dataset import Dataset
from id3gen.data.options import ReadOptions, WindowOptions
from id3gen.data.splits import Split
from id3gen.data.windows.events import EventStream
from id3gen.data.windows.loading import (
    check_window_fits,
    load_recordings,
    window_schema,
    with_lengths,
    with_ranges,
)
from id3gen.data.windows.summary import log_samples
from id3gen.model.links import PROBABILITY_ONE
from id3gen.model.model import Model
from id3gen.model.schema import Schema
from id3gen.model.table.columns import Words
from id3gen.model.table.encode import category_codes
from id3gen.model.table.table import counted, listed
from id3gen.model.windows.features import window_features
from id3gen.model.windows.spec import Trigger
from id3gen.model.windows.trigger import window_probabilities
from id3gen.training.events.sampling import training_starts
from id3gen.training.events.scoring import Targets, score_firings
from id3gen.training.events.tuning import TriggerSearch, trigger_for
from id3gen.training.metrics import Answers, Scores, score_answers
from id3gen.training.options import ScoreOptions
from id3gen.training.validation import Learner, choose_splits

log = logging.getLogger(__name__)

FOLDS = 3
PLANNING_WINDOWS = 500  # of those learned from, whose readings set the channels' scales
REFUSED_OPTIONS = {
    "min_score": "it is about single windows. Give --flash",
    "metric": "an event model is tuned for the F1 of its events. Leave it out",
    "unknown": "what is no event fires nothing already. Record other inputs as background",
}


def check_event_options(options: dict[str, Any]) -> None:
    for name, reason in REFUSED_OPTIONS.items():
        if options.get(name) is not None:
            raise InputError(f"--events does not take {flag(name)}: {reason}.")
    if options.get("task") not in (None, "classify"):
        raise InputError(f"events are classes. Leave out --task {options['task']}.")


def train_events(
    data: Any,
    y: Any,
    reading: ReadOptions,
    options: WindowOptions,
    scoring: ScoreOptions,
    seed: int,
    learn: Callable[[Dataset, ScoreOptions], tuple[Model, Dataset]],
) -> tuple[Model, Dataset]:
    """The model, and every window of its training streams.

    The trigger is tuned first, since its numbers are part of the code that must fit the budget.
    """

    def learner(rows: Dataset) -> Model:
        return learn(rows, ScoreOptions(holdout=0))[0]

    stream, rows = _training_rows(data, y, reading, options, seed)
    rows = replace(rows, split_by_time=scoring.split == "time")
    if scoring.holdout is None and scoring.folds is None:
        scoring = structs.replace(scoring, folds=FOLDS)
    scores = None
    if folds := choose_splits(rows, scoring, seed):
        trigger, scores = _tuned(stream, rows, folds, learner, options.smooth)
        rows = replace(rows, schema=_with_trigger(rows.schema, trigger))
    model = learner(rows)
    dataset = stream.windows(model.schema)
    model.about.update({"rows": len(dataset), "training_rows": remember(dataset)})
    if scores:
        model.about["holdout"] = scores.to_dict()
    return model, dataset


def _training_rows(
    data: Any, y: Any, reading: ReadOptions, options: WindowOptions, seed: int
) -> tuple[EventStream, Dataset]:
    if not options.window or options.background is None:
        raise InputError(
            "--events needs --window, about as long as the longest event, and --background, "
            "the label of everything else."
        )
    recordings = load_recordings(data, y, structs.replace(reading, task="classify"), options)
    inputs, options = recordings.inputs, with_lengths(options, recordings.rate)
    size, background = options.window, _background_class(inputs.schema, options.background)
    assert isinstance(size, int)
    stream = EventStream.of(inputs, recordings.is_start, background, size)
    starts = training_starts(stream, seed)
    # Events may be so rare that, among all the readings, their peaks would pass for glitches.
    planned = starts[:: len(starts) // PLANNING_WINDOWS + 1, None] + np.arange(size)
    readings = stream.samples.readings[planned.ravel()]
    schema = window_schema(inputs.schema, readings, structs.replace(options, smooth=None))
    check_window_fits(schema, stream.samples)
    assert schema.window
    base = Trigger(len(schema.classes), background, smooth=1, threshold=1, hold_off=1)
    schema = _with_trigger(schema, trigger_for(schema.window, base, options.smooth))
    _check_events(stream, starts)
    _log_stream(stream, schema, len(starts))
    return stream, with_ranges(stream.windows_at(schema, starts))


def _background_class(schema: Schema, label: object) -> int:
    (number,) = category_codes(schema.classes, Words.of([label])).tolist()
    if number < 0:
        raise InputError(
            f"--background names {label!r}, which is not a class of {schema.label!r}: "
            f"{listed(schema.classes)}. Give the samples between events a label, and name it."
        )
    if len(schema.classes) < 2:
        raise InputError(f"every sample is {label!r}, so there is no event to learn. Label some.")
    return number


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


def _log_stream(stream: EventStream, schema: Schema, learned: int) -> None:
    window, lengths = schema.window, stream.events.lengths
    assert window
    log.info(
        f"  Events: {len(lengths):,} of {lengths.min():,} to {lengths.max():,} samples, in "
        f"{counted(len(stream.samples.firsts), 'recording')}."
    )
    log.info(
        f"  Windows: {window.size} samples, {window.hop} apart. Training takes {learned:,} at any "
        f"shift, each summed up in {len(schema.features)} features."
    )
    log_samples(schema, stream.samples)


def _with_trigger(schema: Schema, trigger: Trigger) -> Schema:
    assert schema.window
    return structs.replace(schema, window=structs.replace(schema.window, trigger=trigger))


def _tuned(
    stream: EventStream, rows: Dataset, folds: Sequence[Split], learner: Learner, smooth: int | None
) -> tuple[Trigger, Scores]:
    """The best trigger for the held-out parts of the stream, and their scores."""
    schema, window, samples = rows.schema, rows.schema.window, stream.samples
    assert window and rows.groups is not None
    starts = samples.starts(window)
    units, is_tested = (
        stream.units[starts + window.size - 1],
        np.zeros(stream.units.max() + 1, bool),
    )
    probabilities = np.zeros((len(starts), schema.outputs), np.uint8)
    for training, test in folds:
        with _without_notes():
            model = learner(rows.take(training))
        if "frontier" in model.about and model.about["frontier"]["interrupted"]:
            raise KeyboardInterrupt
        assert model.schema.window
        is_tested[rows.groups[test]], own = True, np.isin(units, rows.groups[test])
        matrix = window_features(model.schema.window, samples, starts[own])
        probabilities[own] = window_probabilities(model, matrix)
    targets = Targets.of(stream.events, samples, window.size)
    targets = targets.take(is_tested[stream.units[stream.events.starts]])
    search = TriggerSearch(stream, window, smooth, probabilities, targets)
    tested_samples = int(is_tested[stream.units].sum())
    tested = probabilities[is_tested[units]]
    windows = Dataset(schema, tested, stream.classes(starts[is_tested[units]]))
    return search.best(), structs.replace(
        score_answers(windows, Answers(tested.argmax(axis=1), tested / PROBABILITY_ONE)),
        events=score_firings(schema, targets, search.cross_fitted_firings(), tested_samples),
        method=_method(stream, rows),
        folds=len(folds) if len(folds) > 1 else None,
    )


@contextmanager
def _without_notes() -> Iterator[None]:
    """A fold's model is not kept, and what is to be said of it will be said of the one that is."""
    library = logging.getLogger("id3gen")
    level = library.level
    library.setLevel(logging.ERROR)
    try:
        yield
    finally:
        library.setLevel(level)


def _method(stream: EventStream, rows: Dataset) -> str:
    if rows.split_by_time:
        return "time"
    boundaries = np.flatnonzero(np.diff(stream.units)) + 1
    return "group" if np.isin(boundaries, stream.samples.firsts).all() else "block"
