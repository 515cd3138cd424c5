"""Scoring firings against labelled events.

An event is found by one firing of its class, from its first sample to one window after its last.
Every other firing is false. An event that is not found is confused if a false firing of another
class falls in that time, and else it is missed.
"""

from typing import NamedTuple

import msgspec
import numpy as np

from id3gen.data.dataset import Dataset
from id3gen.data.windows.runs import Runs
from id3gen.model.model import Model
from id3gen.model.schema import Label, Schema
from id3gen.model.windows.features import Samples
from id3gen.model.windows.trigger import Firings, firings

NONE = -1
SECONDS_AN_HOUR = 3_600


class EventCounts(msgspec.Struct, frozen=True):
    """The events of one class, and the false firings that named it."""

    label: Label | None  # None for the classes that the model lacks
    events: int
    found: int
    missed: int
    confused: int
    false_firings: int
    f1: float | None  # None with no event and no firing
    confused_with: Label | None  # most often


class EventScores(msgspec.Struct, frozen=True):
    """How a model's firings compare with the labelled events. Each is found, missed or confused."""

    events: int
    found: int
    missed: int
    confused: int
    false_firings: int  # Those that confused an event are among them.
    f1: float | None  # 2 * found / (events + firings)
    samples: int
    rate: float | None  # samples a second
    false_an_hour: float | None  # None if the rate is not known
    # Samples from an event's last to the firing that found it. Below 0, it fired before the end.
    median_delay: float | None
    longest_delay: int | None
    classes: list[EventCounts]


class Targets(NamedTuple):
    """Events, with the last sample on which each can be found."""

    events: Runs
    deadlines: np.ndarray

    @classmethod
    def of(cls, events: Runs, samples: Samples, window_size: int) -> "Targets":
        recording_ends = samples.recording_ends(events.starts)
        return cls(events, np.minimum(events.ends + window_size, recording_ends) - 1)

    def take(self, which: np.ndarray) -> "Targets":
        return Targets(self.events.take(which), self.deadlines[which])

    def finders(self, fired: Firings) -> np.ndarray:
        """For each event, the firing that finds it, or NONE. Each takes the earliest one left."""
        finders = np.full(len(self.deadlines), NONE)
        for number in np.unique(fired.classes):
            own = np.flatnonzero(fired.classes == number)
            events = np.flatnonzero(self.events.classes == number)
            firsts = np.searchsorted(fired.samples[own], self.events.starts[events])
            ends = np.searchsorted(fired.samples[own], self.deadlines[events], "right")
            left = 0
            for event, first, end in zip(events, firsts.tolist(), ends.tolist(), strict=True):
                if (firing := max(first, left)) < end:
                    finders[event], left = own[firing], firing + 1
        return finders

    def tallies(self, fired: Firings, part_of_sample: np.ndarray, parts: int) -> np.ndarray:
        """[parts, 3]: the events found, all events, and all firings. A part under 0 is left out."""
        of_event = part_of_sample[self.events.starts]
        columns = of_event[self.finders(fired) != NONE], of_event, part_of_sample[fired.samples]
        return np.column_stack([np.bincount(c[c >= 0], minlength=parts) for c in columns])


def event_scores(model: Model, dataset: Dataset) -> EventScores:
    window, samples = model.schema.window, dataset.samples
    assert window and samples and dataset.events is not None
    targets = Targets.of(dataset.events, samples, window.size)
    fired = firings(model, dataset.X, samples)
    return score_firings(model.schema, targets, fired, len(samples.readings))


def score_firings(schema: Schema, targets: Targets, fired: Firings, samples: int) -> EventScores:
    assert schema.window and schema.window.trigger
    events, finders, rate = targets.events, targets.finders(fired), schema.window.rate
    is_found = finders != NONE
    is_false = ~np.isin(np.arange(len(fired.samples)), finders)
    false_samples = np.append(fired.samples[is_false], np.inf)
    false_classes = fired.classes[is_false]
    next_false = np.searchsorted(false_samples, events.starts)
    is_confused = ~is_found & (false_samples[next_false] <= targets.deadlines)

    def counts(label: Label | None, own: np.ndarray, false: int) -> EventCounts:
        count, found = int(own.sum()), int(is_found[own].sum())
        taken_for = false_classes[next_false[own & is_confused]]
        return EventCounts(
            label,
            count,
            found,
            missed=count - found - len(taken_for),
            confused=len(taken_for),
            false_firings=false,
            f1=2 * found / (count + found + false) if count + false else None,
            confused_with=schema.classes[np.bincount(taken_for).argmax()]
            if len(taken_for)
            else None,
        )

    classes = [
        counts(label, events.classes == number, int(np.count_nonzero(false_classes == number)))
        for number, label in enumerate(schema.classes)
        if number != schema.window.trigger.background
    ]
    if (is_unknown := events.classes < 0).any():
        classes.append(counts(None, is_unknown, 0))
    total = counts(None, np.ones(len(finders), bool), len(false_classes))
    delays = fired.samples[finders[is_found]] - (events.ends[is_found] - 1)
    return EventScores(
        *(total.events, total.found, total.missed, total.confused, total.false_firings, total.f1),
        samples=samples,
        rate=rate,
        false_an_hour=total.false_firings * rate * SECONDS_AN_HOUR / samples if rate else None,
        median_delay=float(np.median(delays)) if len(delays) else None,
        longest_delay=int(delays.max()) if len(delays) else None,
        classes=classes,
    )
