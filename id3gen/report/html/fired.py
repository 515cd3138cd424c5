"""An event model's firings as an answer for each window, so that its recordings can be drawn."""

from dataclasses import replace

import numpy as np

from id3gen.data.dataset import Dataset
from id3gen.model.windows.trigger import Firings, firings
from id3gen.report.html.evidence import Evidence, Tested
from id3gen.training.events.held_out_firings import kept_firings
from id3gen.training.events.scoring import NONE, Targets


def fired_windows(evidence: Evidence, labelled: Dataset) -> Tested:
    """For the training streams, the firings of the models that had not seen them."""
    record, scores = evidence.model.about.get("held_out_answers"), evidence.held_out
    if evidence.training and scores and record:
        held_out, fired = kept_firings(record, labelled)
        if len(held_out) == scores.rows:  # A sample of the firings would lose events.
            note = f"On {evidence.scored(scores)}, answered by a model trained without them."
            rows, predicted, losses = _as_answers(labelled, fired)
            return Tested(rows.take(held_out), predicted[held_out], losses[held_out], note)
    given, note = evidence.given(labelled)
    assert given.samples
    return Tested(*_as_answers(given, firings(evidence.model, given.X, given.samples)), note)


def _as_answers(dataset: Dataset, fired: Firings) -> tuple[Dataset, np.ndarray, np.ndarray]:
    """A window's class is its last sample's. A false firing loses 1, and so does a lost event."""
    window, samples, events = dataset.schema.window, dataset.samples, dataset.events
    assert window and window.trigger and samples and events is not None
    lasts = samples.starts(window) + window.size - 1
    finders = Targets.of(events, samples, window.size).finders(fired)
    actual, predicted = np.full((2, len(lasts)), window.trigger.background)
    predicted[fired.windows] = fired.classes
    losses = np.zeros(len(lasts))
    losses[np.delete(fired.windows, finders[finders != NONE])] = 1
    firsts, ends = np.searchsorted(lasts, [events.starts, events.ends])
    for first, end, number, finder in zip(firsts, ends, events.classes, finders, strict=True):
        actual[first:end] = number
        if finder == NONE and end > first:
            losses[first:end] += 1 / (end - first)
    return replace(dataset, y=actual, weights=None), predicted, losses
