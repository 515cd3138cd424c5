"""Runs of one label, and whether they look like brief events in a long background."""

from typing import NamedTuple

import numpy as np

from id3gen.model.table.recordings import changes

# Labels look like events if one class has so large a share of the samples, in runs so many times
# as long as the others', which are at least so many and typically last at most so many windows.
BACKGROUND_SHARE, BACKGROUND_RATIO, MIN_EVENTS, MAX_EVENT_WINDOWS = 0.5, 2, 4, 4


class Runs(NamedTuple):
    """Stretches of one class within one recording, in order."""

    starts: np.ndarray
    ends: np.ndarray  # the sample after each
    classes: np.ndarray

    @classmethod
    def of(cls, y: np.ndarray, is_start: np.ndarray) -> "Runs":
        starts = np.flatnonzero(is_start | changes(y))
        return cls(starts, np.append(starts[1:], len(y)), y[starts])

    @property
    def lengths(self) -> np.ndarray:
        return self.ends - self.starts

    def take(self, which: np.ndarray) -> "Runs":
        return Runs(*(column[which] for column in self))


def apparent_background(runs: Runs, window_size: int) -> int | None:
    """The class that lies between events, if the other classes look like events."""
    totals = np.bincount(runs.classes, runs.lengths)
    commonest = int(totals.argmax())
    between, events = (runs.lengths[(runs.classes == commonest) == side] for side in (True, False))
    if len(events) < MIN_EVENTS or totals[commonest] < BACKGROUND_SHARE * totals.sum():
        return None
    longest = min(MAX_EVENT_WINDOWS * window_size, np.median(between) / BACKGROUND_RATIO)
    return commonest if np.median(events) <= longest else None
