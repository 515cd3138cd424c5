"""From the class probabilities of successive windows to one firing an event, as the C does it.

A class's *level* is the sum of its probabilities over the latest windows. When the highest level of
an event has reached the threshold, and has been there for a few more windows, that event fires.
The wait lets the rest of it come into view. Nothing fires again until every level has stayed under
the threshold for the hold-off, so an event fires once however long it lasts.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from id3gen.common.errors import InputError
from id3gen.model.inputs import Rows
from id3gen.model.links import PROBABILITY_ONE
from id3gen.model.schema import Label
from id3gen.model.windows.features import Samples
from id3gen.model.windows.spec import Trigger, Window

if TYPE_CHECKING:
    from id3gen.model.model import Model


class Levels(NamedTuple):
    """For each window, the event with the highest level. Of two that tie, the lower leads."""

    leaders: np.ndarray
    highest: np.ndarray


class Firings(NamedTuple):
    windows: np.ndarray  # rising
    samples: np.ndarray  # the last of each such window
    classes: np.ndarray


def trigger_of(model: "Model") -> Trigger:
    if model.schema.window is None or model.schema.window.trigger is None:
        raise InputError("this model does not detect events. Train it with --window and --events.")
    return model.schema.window.trigger


def window_probabilities(model: "Model", matrix: np.ndarray) -> np.ndarray:
    """[windows, classes] from 0 to 255. A single tree gives all to its answer, to save a table."""
    if not model.is_single_tree:
        return model.probabilities(matrix)
    return PROBABILITY_ONE * np.eye(model.schema.outputs, dtype=np.uint8)[model.answers(matrix)]


def windows_before(window: Window, samples: Samples) -> np.ndarray:
    """For each window, how many come before it in its recording."""
    starts = samples.starts(window)
    return (starts - samples.firsts[samples.recording_of(starts)]) // window.hop


def levels_of(trigger: Trigger, probabilities: np.ndarray, before: np.ndarray) -> Levels:
    sums = probabilities.astype(np.int16)
    for age in range(1, trigger.smooth):
        sums[age:] += probabilities[:-age] * (before[age:, None] >= age)
    sums[:, trigger.background] = -1
    return Levels(sums.argmax(axis=1), sums.max(axis=1))


def firing_windows(trigger: Trigger, levels: Levels, before: np.ndarray) -> np.ndarray:
    high = np.flatnonzero(levels.highest >= trigger.threshold)
    since_high = np.diff(high, prepend=-trigger.hold_off - 1)
    onsets = np.flatnonzero(since_high > np.minimum(trigger.hold_off, before[high]))
    lasts_the_wait = np.diff(onsets, append=len(high)) > trigger.wait
    return high[onsets[lasts_the_wait] + trigger.wait]


def firings(model: "Model", matrix: np.ndarray, samples: Samples) -> Firings:
    """`matrix` has the features of every window of `samples`."""
    trigger, window = trigger_of(model), model.schema.window
    assert window
    before = windows_before(window, samples)
    levels = levels_of(trigger, window_probabilities(model, matrix), before)
    fired = firing_windows(trigger, levels, before)
    return Firings(fired, samples.starts(window)[fired] + window.size - 1, levels.leaders[fired])


def fired_answers(model: "Model", matrix: np.ndarray, samples: Samples) -> np.ndarray:
    """For each window, the event that fires there, or else the background."""
    fired = firings(model, matrix, samples)
    answers = np.full(len(matrix), trigger_of(model).background)
    answers[fired.windows] = fired.classes
    return answers


def predicted_events(model: "Model", rows: Rows) -> list[tuple[int, Label]]:
    """Implements `Model.predict_events`."""
    trigger_of(model)
    extracted = model.extractor.extract(model.schema, rows)
    assert extracted.samples
    fired = firings(model, extracted.matrix, extracted.samples)
    given = extracted.samples.as_given(fired.samples).tolist()
    return [(row, model.schema.classes[n]) for row, n in zip(given, fired.classes, strict=True)]
