"""Window features on the host, with the same integers as the generated C."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from id3gen.model.windows.integers import compand, integer_sqrt
from id3gen.model.windows.intervals import Interval
from id3gen.model.windows.measures import MEASURES
from id3gen.model.windows.spec import Measure, Window

INFINITY = 2.0**128  # as the bits of a float32 read
BLOCK_CELLS = 1 << 17  # Windows are taken in blocks of this many steps, which stay in the cache.


@dataclass(frozen=True, eq=False)
class Samples:
    """Recordings, one after another."""

    readings: np.ndarray  # the matrix of the schema's channels
    firsts: np.ndarray  # the row at which each recording begins, rising from 0
    given_rows: np.ndarray | None = None  # If they were resampled: the nearest row to each sample.

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.firsts, append=len(self.readings))

    def starts(self, window: Window) -> np.ndarray:
        """The row at which each window begins. None runs into the next recording."""
        counts = np.maximum((self.lengths - window.size) // window.hop + 1, 0)
        positions = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        return np.repeat(self.firsts, counts) + positions * window.hop

    def recording_of(self, rows: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.firsts, rows, "right") - 1

    def recording_ends(self, rows: np.ndarray) -> np.ndarray:
        """For each row, the one after the last of its recording."""
        return (self.firsts + self.lengths)[self.recording_of(rows)]

    def as_given(self, rows: np.ndarray) -> np.ndarray:
        return rows if self.given_rows is None else self.given_rows[rows]


def window_features(
    window: Window, samples: Samples, starts: np.ndarray | None = None
) -> np.ndarray:
    """The schema's matrix: a row for each window, or for those that begin at the rows `starts`."""
    starts = samples.starts(window) if starts is None else starts
    steps, _ = _sample_series(window, samples)
    if not len(starts):
        return np.empty((0, len(window.measures)), np.float32)
    sources = {s: (sliding_window_view(steps[s], window.size), starts) for s in window.whole_series}
    if frame_series := window.frame_series:
        # Each frame is measured once, however many windows hold it.
        offsets = window.size % window.frame + window.frame * np.arange(window.frame_count)
        frames, frame_at = np.unique(starts[:, None] + offsets, return_inverse=True)
        framed = {
            s: (sliding_window_view(steps[s], window.frame), frames) for s in window.framed_series
        }
        values = _measure(list(frame_series.values()), framed, window.goertzel)
        for series, row in zip(frame_series, values, strict=True):
            sources[series] = row, frame_at.reshape(len(starts), window.frame_count)
    return _measure(window.measures, sources, window.goertzel).T.astype(np.float32)


def window_fallbacks(
    window: Window, samples: Samples, starts: np.ndarray | None = None
) -> np.ndarray:
    """Whether each window holds a missing or a saturated reading, in a series that is read."""
    faults = np.cumsum(np.append(0, _sample_series(window, samples)[1]))
    starts = samples.starts(window) if starts is None else starts
    return faults[starts + window.size] > faults[starts]


def _measure(
    measures: Sequence[Measure], sources: dict[int, tuple[np.ndarray, np.ndarray]], goertzel: bool
) -> np.ndarray:
    """[measures, windows]. A series is (array, index), where array[index] is [windows, steps]."""
    count = len(next(iter(sources.values()))[1])
    values = np.empty((len(measures), count), np.int16)
    for operands, run in groupby(enumerate(measures), lambda row: row[1].series):
        rows, arrays = list(run), [sources[series] for series in operands]
        length = max(array[index[0]].size for array, index in arrays)
        for first in range(0, count, BLOCK_CELLS // length):
            block = slice(first, first + BLOCK_CELLS // length)
            steps = [array[index[block]].T.astype(np.int32, order="C") for array, index in arrays]
            intervals: dict[range, list[Interval]] = {}
            for row, measure in rows:
                if (span := measure.interval(length)) not in intervals:
                    intervals[span] = [Interval(x[span.start : span.stop], goertzel) for x in steps]
                compute = MEASURES[measure.kind].compute
                values[row, block] = compute(*intervals[span], *measure.parameters)
    return values


def _sample_series(window: Window, samples: Samples) -> tuple[dict[int, np.ndarray], np.ndarray]:
    """The steps of each series of samples in use, and which samples are missing or saturate."""
    steps, is_faulty = {}, np.zeros(len(samples.readings), bool)
    for series in window.inputs:
        steps[series], faults = quantize(window, series, samples)
        is_faulty |= faults
    for series in set(window.sample_series) - set(steps):
        length = integer_sqrt(
            np.sum([steps[a].astype(np.int32) ** 2 for a in window.axes(series)], 0)
        )
        steps[series] = np.minimum(length, window.limit).astype(np.int16)
        is_faulty |= length > window.limit
    return steps, is_faulty


def quantize(window: Window, series: int, samples: Samples) -> tuple[np.ndarray, np.ndarray]:
    """A plain or companded channel's steps, and which of its readings are missing or saturate.

    Halves round away from zero. A missing reading repeats the last, or else is 0 steps.
    """
    channel, scale = window.source(series)
    limit = window.bound(series)
    with np.errstate(invalid="ignore"):  # a signalling NaN
        readings = samples.readings[:, channel].astype(np.float64)
    scaled = readings.clip(-INFINITY, INFINITY) * 2.0**scale.exponent
    exact = np.copysign(np.floor(np.abs(scaled) + 0.5), scaled) - scale.zero
    steps = np.clip(exact, -limit, limit)
    faults = steps != exact
    if (missing := np.isnan(steps)).any():
        steps[missing], missing[samples.firsts] = 0, False
        steps = steps[np.maximum.accumulate(np.where(missing, 0, np.arange(len(steps))))]
    return (steps if series == channel else compand(steps)).astype(np.int16), faults


def smoothed(window: Window, samples: Samples, answers: np.ndarray) -> np.ndarray:
    """A majority vote over each recording's latest answers. Of two that tie, the later wins."""
    if window.smooth == 1:
        return answers
    recording = samples.recording_of(samples.starts(window))
    recent = np.full((window.smooth, len(answers)), -1, np.int32)
    for age in range(min(window.smooth, len(answers))):
        earlier = slice(len(answers) - age)
        recent[age, age:] = np.where(recording[age:] == recording[earlier], answers[earlier], -1)
    votes = np.array([(recent == row).sum(axis=0) * (row >= 0) for row in recent])
    return recent[votes.argmax(axis=0), np.arange(len(answers))]
