"""An event model's firings as an answer for each window, so that its recordings can be drawn."""

from dataclasses import replace

import numpy as np

from id3gen.data.dataset import Dataset
from id3gen.model.model import Model
from id3gen.model.windows.trigger import firings, trigger_of
from id3gen.report.html.evidence import Tested
from id3gen.training.events.scoring import NONE, Targets


def fired_windows(model: Model, dataset: Dataset, note: str) -> Tested:
    """A window's class is its last sample's. A false firing loses 1, and so does a lost event."""
    window, samples, events = model.schema.window, dataset.samples, dataset.events
    assert window and samples and events is not None
    lasts, fired = samples.starts(window) + window.size - 1, firings(model, dataset.X, samples)
    finders = Targets.of(events, samples, window.size).finders(fired)
    actual, predicted = np.full((2, len(lasts)), trigger_of(model).background)
    predicted[fired.windows] = fired.classes
    losses = np.zeros(len(lasts))
    losses[np.delete(fired.windows, finders[finders != NONE])] = 1
    firsts, ends = np.searchsorted(lasts, [events.starts, events.ends])
    for first, end, number, finder in zip(firsts, ends, events.classes, finders, strict=True):
        actual[first:end] = number
        if finder == NONE and end > first:
            losses[first:end] += 1 / (end - first)
    return Tested(replace(dataset, y=actual, weights=None), predicted, losses, note)
