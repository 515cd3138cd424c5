"""Streams with labelled events, and the windows that an event model learns from and answers."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from id3gen.data.dataset import Dataset
from id3gen.data.splits import in_single_unit
from id3gen.data.windows.runs import Runs
from id3gen.data.windows.splicing import spliced
from id3gen.model.schema import Schema
from id3gen.model.table.recordings import check_length
from id3gen.model.windows.features import Samples, window_features

# A window has the class of the latest event to have begun, if it holds this share of the event, or
# the event fills this share of it. Every other window is background, so that parts of an event,
# which look like other events, do not fire.
COVERAGE = 0.85
# Where the next event or the end of the recording follows closely, as little as this share will
# do, so that the event still has its class for so many lengths of the window.
LEAST_COVERAGE, LEAST_SPAN = 0.5, 0.3
BLOCKS = 6  # into which a recording is cut, if a class has no other


@dataclass(frozen=True, eq=False)
class EventStream:
    inputs: Dataset  # a row for each sample; its groups can be held out
    samples: Samples
    events: Runs
    background: int
    window_size: int

    @classmethod
    def of(
        cls, inputs: Dataset, is_start: np.ndarray, background: int, window_size: int
    ) -> "EventStream":
        """`inputs` has a row for each sample, and `is_start` says which start a recording."""
        if inputs.groups is None:
            inputs = replace(inputs, groups=np.cumsum(is_start, dtype=np.int32))
        inputs, is_start = spliced(inputs, is_start, background, window_size)
        runs = Runs.of(inputs.y, is_start)
        events = runs.take(runs.classes != background)
        inputs = replace(inputs, groups=_holdout_units(inputs, is_start, events))
        samples = Samples(inputs.X, np.flatnonzero(is_start))
        return cls(inputs, samples, events, background, window_size)

    @property
    def units(self) -> np.ndarray:
        """For each sample, the part of the stream that it is held out with."""
        assert self.inputs.groups is not None
        return self.inputs.groups

    def coverage(self, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each window: the latest event begun, and how much of it shows, 1 being enough."""
        events, ends = self.events, starts + self.window_size
        latest = np.searchsorted(events.starts, ends) - 1
        if not len(events.starts):
            return latest, np.zeros(len(starts))
        shared = np.minimum(events.ends[latest], ends) - np.maximum(events.starts[latest], starts)
        return latest, np.maximum(shared, 0) / self._samples_needed()[latest]

    def _samples_needed(self) -> np.ndarray:
        """Of each event, for a window to have its class."""
        events, samples, size = self.events, self.samples, self.window_size
        recording_ends = samples.recording_ends(events.starts)
        room = np.minimum(np.append(events.starts[1:], np.inf), recording_ends) - events.starts
        most = np.minimum(events.lengths, size)
        return np.clip(room - LEAST_SPAN * size, LEAST_COVERAGE * most, COVERAGE * most)

    def classes(self, starts: np.ndarray) -> np.ndarray:
        latest, coverage = self.coverage(starts)
        classes, is_event = (
            np.full(len(starts), self.background, np.int32),
            coverage >= 1,
        )
        classes[is_event] = self.events.classes[latest[is_event]]
        return classes

    def windows(self, schema: Schema) -> Dataset:
        """Every window that the device would see."""
        assert schema.window
        check_length(self.samples, self.window_size)
        dataset = self.windows_at(schema, self.samples.starts(schema.window))
        return replace(dataset, events=self.events)

    def windows_at(self, schema: Schema, starts: np.ndarray) -> Dataset:
        assert schema.window
        return replace(
            self.inputs.take(starts + self.window_size - 1),
            schema=schema,
            X=window_features(schema.window, self.samples, starts),
            y=self.classes(starts),
            is_test=None,  # The trigger is tuned on held-out streams, and needs them all.
            starts=starts,
            samples=self.samples,
        )


def _holdout_units(inputs: Dataset, is_start: np.ndarray, events: Runs) -> np.ndarray:
    """Each sample's group, divided ever further while some event's class lies in it alone."""
    assert inputs.groups is not None
    units = inputs.groups.astype(np.int64)
    for finer in _finer_parts(is_start, events) if len(events.starts) else ():
        of_event = units[events.starts]
        is_alone = in_single_unit(inputs.schema, events.classes, of_event)
        if not is_alone.any():
            break
        parts = np.where(np.isin(units, of_event[is_alone]), finer + 1, 0)
        units = np.unique(units << 32 | parts, return_inverse=True)[1]
    return np.unique(units, return_inverse=True)[1].astype(np.int32)


def _finer_parts(is_start: np.ndarray, events: Runs) -> Iterator[np.ndarray]:
    """For each sample: its recording, then its block of successive events, then its event."""
    yield np.cumsum(is_start)
    midway = (events.ends[:-1] + events.starts[1:]) // 2
    nearest_event = np.searchsorted(midway, np.arange(len(is_start)), "right")
    yield nearest_event * BLOCKS // len(events.starts)
    yield nearest_event
