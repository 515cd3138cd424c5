"""The measures that training is offered. Those of one interval are adjacent, and so share work."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from id3gen.model.windows.measures import MAX_SPECTRUM, MEASURES, transform_points
from id3gen.model.windows.spec import WHOLE, Measure

LAGS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128)
SUMMARY = ("mean", "min", "max", "variance", "change", "slope")
OUTLINE = ("log_range", "deviation", "min_position", "max_position", "above_mean", "crossings")
# Bands in a spectrum, for several channels and for one. They widen as the mel scale's do.
WINDOW_BANDS, FRAME_BANDS, BAND_WIDENING = (16, 32), (8, 20), 7
FRAMES_IN_WINDOW, MIN_FRAME, MAX_FRAME = 8, 8, 256
MIN_SPREAD_PART = 4  # samples in a part, for its spread and extremes to be measured
# An event model's hop is 1/16 to 1/8 of a window. Within that, a small board has time for so many.
EVENT_HOPS_A_SECOND, USUAL_RATE = 6, 100
LONG_FRAME = 32  # Shorter frames only save RAM; longer ones have a pitch and a loudness.


def frame_length(
    size: int, hop: int, least: int = MIN_FRAME, count: float = FRAMES_IN_WINDOW
) -> int | None:
    """So that a window has about `count`, wasting few samples and little of a transform."""
    target = min(max(size / count, least), MAX_FRAME)
    lengths = range(MIN_FRAME, min(size // 2, 2 * MAX_FRAME) + 1)

    def misfit(length: int) -> float:
        padding = math.log(transform_points(length) / length) * (length >= LONG_FRAME)
        return abs(math.log(length / target)) + padding + 16 * (size % length) / size

    return min((n for n in lengths if hop >= size or hop % n == 0), key=misfit, default=None)


def default_hop(size: int) -> int:
    """Half a window, or a little less if a long window would else have no frames to speak of."""
    half, best = size // 2, frame_length(size, size)
    if size <= MAX_SPECTRUM or not best or (frame_length(size, half) or 0) >= best // 2:
        return half
    return half - half % best


def event_hop(size: int, rate: float | None) -> int:
    """So short that several windows hold each event, and a whole number of frames."""
    wanted = np.clip((rate or USUAL_RATE) / EVENT_HOPS_A_SECOND, size / 16, size / 8).item()
    step = (wanted >= MIN_FRAME and frame_length(size, size, count=size / wanted)) or 1
    return step * max(round(wanted / step), 1)


def of_samples(series: int, size: int, is_only_channel: bool) -> Iterator[Measure]:
    """The measures of a series of which the whole window is kept."""
    yield from _each(series, (*SUMMARY, "range", "energy", *OUTLINE))
    yield from _haar_bands(series, size)
    yield from _autocorrelations(series, size)
    yield from _spectrum(series, size, WINDOW_BANDS[is_only_channel])
    if size >= 4 * MIN_SPREAD_PART:
        yield from _in_parts(series, ("min", "max", "variance", "change"), 4, size)
    yield from _in_parts(series, ("mean",), min(8, size), size)


def of_frames(series: int, frame: int, is_only_channel: bool) -> Iterator[Measure]:
    """The measures of each frame of a series, each of which makes a frame series."""
    yield from _each(series, ("mean", "min", "max", "variance", "change", "crossings"))
    yield Measure("autocorrelation", (series,), (1,))
    if frame < LONG_FRAME:
        yield from _haar_bands(series, 2 * frame)
    else:
        yield Measure("log_range", (series,))
        yield from _spectrum(series, frame, FRAME_BANDS[is_only_channel])


def of_frame_series(series: int, inner: str, count: int, in_detail: bool) -> Iterator[Measure]:
    """The measures of a series of `count` frames, each measured by the kind `inner`."""
    if inner in ("min", "max"):
        yield from _each(series, (inner, f"{inner}_position"))
        yield from _in_parts(series, (inner,), 4, count)
    elif inner == "mean":
        yield from _each(series, ("mean", "variance", "change", "slope"))
        yield from _autocorrelations(series, count)
        yield from _spectrum(series, count, count // 4)
        yield from _in_parts(series, ("mean",), min(8, count), count)
    elif in_detail:
        yield from _each(series, SUMMARY)
        if inner != "power":
            yield from _each(series, OUTLINE)
            yield from _autocorrelations(series, count)
        for parts in (4, 8):
            yield from _in_parts(series, ("mean",), parts, count)
    elif inner in ("variance", "change"):
        yield from _each(series, ("mean", "max", "variance"))
        yield from _in_parts(series, ("mean",), 4, count)
    else:
        yield Measure("mean", (series,))


def _each(series: int, kinds: tuple[str, ...], part: tuple[int, int] = WHOLE) -> list[Measure]:
    return [Measure(kind, (series,), part=part) for kind in kinds]


def _in_parts(series: int, kinds: tuple[str, ...], parts: int, length: int) -> Iterator[Measure]:
    for index in range(parts if parts <= length else 0):
        yield from _each(series, kinds, (index, parts))


def _haar_bands(series: int, length: int) -> list[Measure]:
    octaves = range(max(length // 4, 1).bit_length())
    return [Measure("band", (series,), (octave,)) for octave in octaves]


def _autocorrelations(series: int, length: int) -> list[Measure]:
    return [Measure("autocorrelation", (series,), (lag,)) for lag in LAGS if lag <= length // 2]


def _spectrum(series: int, length: int, bands: int) -> Iterator[Measure]:
    if MEASURES["peak_frequency"].accepts(length):
        widths = np.expm1(np.linspace(0, np.log1p(BAND_WIDENING), bands + 1)) / BAND_WIDENING
        edges = np.unique(np.round(1 + (transform_points(length) // 2 - 1) * widths).astype(int))
        for first, end in pairwise(edges.tolist()):
            yield Measure("power", (series,), (first, end - 1))
        yield Measure("peak_frequency", (series,))
