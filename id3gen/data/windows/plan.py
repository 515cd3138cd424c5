"""Planning a window from the training samples: its series, and its candidate features by name."""

import math
import re
from itertools import combinations, pairwise

import numpy as np
from msgspec.structs import replace

from id3gen.common.errors import InputError
from id3gen.data.options import WindowOptions
from id3gen.data.windows import candidates
from id3gen.data.windows.scales import Extent, companded_scale, extent_of, linear_scale
from id3gen.model.schema import Feature
from id3gen.model.table.table import distinct_names
from id3gen.model.windows.measures import FAMILIES, MAX_SPECTRUM, MEASURES, Family, transform_points
from id3gen.model.windows.spec import WHOLE, Companded, Measure, Window

# The most that a vector's largest reading may be: of its axes' smallest half-range, if only their
# order says that they are one, and of their widest range in any case.
MAX_AXIS_RATIO, MAX_OFFSET_RATIO = 16, 64
MAX_FOR_ALL_PAIRS = 6
# From this rate on, windows that overlap may lack the time to measure each sample more than once.
FAST_RATE, FAST_FRAME = 4_000, 128


def plan_window(
    channels: tuple[Feature, ...], readings: np.ndarray, options: WindowOptions
) -> tuple[Window, list[str]]:
    """The window with every candidate feature, and a name for each."""
    window, names = _plan_series([channel.name for channel in channels], readings, options)
    window = _with_candidates(window, options.ram)
    if options.features:
        window = _in_families(window, ",".join(options.features))
    names += [_name(m, names, window.frame, window.rate) for m in window.frame_measures]
    frame_rate = window.rate and window.rate / window.frame
    return window, distinct_names(
        _name(m, names, window.frame_count, frame_rate, "frames_")
        if window.frame_measure(m.series[0])
        else _name(m, names, window.size, window.rate)
        for m in window.measures
    )


def family_of(window: Window, measure: Measure) -> Family:
    """A statistic of a part tells of shape, and a summary of frames of what each frame measures."""
    for each in (window.frame_measure(measure.series[0]), measure):
        if each and MEASURES[each.kind].family != "statistics":
            return MEASURES[each.kind].family
    return "statistics" if measure.part == WHOLE else "shape"


def _in_families(window: Window, listed: str) -> Window:
    families = [word.strip() for word in listed.split(",")]
    if not set(families) <= set(FAMILIES):
        raise InputError(f"--features cannot be {listed!r}. Choose among {', '.join(FAMILIES)}.")
    measures = tuple(each for each in window.measures if family_of(window, each) in families)
    if not measures:
        raise InputError(f"these samples have no feature of --features {listed}. Add a family.")
    return replace(window, measures=measures)


def _plan_series(
    names: list[str], readings: np.ndarray, options: WindowOptions
) -> tuple[Window, list[str]]:
    """A window without measures, and the name of each series."""
    size, hop = options.window, options.hop
    assert isinstance(size, int) and not isinstance(hop, str)  # Durations are samples by now.
    extents = [extent_of(column, size) for column in readings.T]
    scales, vectors = [linear_scale(extent) for extent in extents], _vectors(names, extents)
    for axes in vectors.values():
        length = extent_of(np.linalg.norm(readings[:, axes].astype(np.float64), axis=1), size)
        reach = max(length.high, *(max(-extents[a].low, extents[a].high) for a in axes))
        shared = linear_scale(Extent(-reach, reach, min(extents[axis].quiet for axis in axes)))
        for axis in axes:
            scales[axis] = shared
    companded = tuple(
        Companded(channel, scale)
        for channel, scale in enumerate(map(companded_scale, extents, scales))
        if scale
    )
    usual_hop = candidates.default_hop(size)
    if options.events:
        usual_hop = candidates.event_hop(size, options.rate)
    window = Window(
        size,
        hop or usual_hop,
        tuple(scales),
        tuple(vectors.values()),
        measures=(),
        smooth=options.smooth or 1,
        rate=options.rate,
        companded=companded,
    )
    return window, [*names, *vectors, *(f"log_{names[each.channel]}" for each in companded)]


def _with_candidates(window: Window, ram: int | None) -> Window:
    """Measures of whole windows; of frames if those are long; of both if RAM or time is short."""
    series, is_only_channel = range(window.first_frame_series), len(window.scales) == 1
    pairs = [Measure("correlation", pair) for pair in _pairs(len(window.scales), window.vectors)]
    is_fast = (window.rate or 0) >= FAST_RATE and window.hop < window.size
    least = FAST_FRAME if is_fast else candidates.MIN_FRAME
    frame = candidates.frame_length(window.size, window.hop, least)
    measures: list[Measure] = []
    if window.size <= MAX_SPECTRUM or not frame:
        for each in series:
            measures += candidates.of_samples(each, window.size, is_only_channel)
        measures += pairs
        whole = replace(window, measures=tuple(measures))
        # Training keeps half of the features at most, and each takes two bytes.
        fits = ram is None or whole.state_bytes - len(measures) <= ram
        if not frame or (fits and not is_fast):
            return whole
    inner = [m for each in series for m in candidates.of_frames(each, frame, is_only_channel)]
    inner += pairs
    in_detail = is_only_channel and frame >= candidates.LONG_FRAME
    for number, measure in enumerate(inner, len(series)):
        measures += candidates.of_frame_series(
            number, measure.kind, window.size // frame, in_detail
        )
    return replace(window, measures=tuple(measures), frame=frame, frame_measures=tuple(inner))


def _name(
    measure: Measure, series_names: list[str], length: int, rate: float | None, of: str = ""
) -> str:
    """Such as ax_mean_part3of8, or mic_power_94to156Hz_frames_max."""
    words = of + measure.kind
    if measure.kind == "band":
        words += str(1 << measure.parameters[0])
    elif measure.kind == "autocorrelation":
        words += f"_lag{measure.parameters[0]}"
    elif measure.kind == "power":
        first, last = measure.parameters
        width = (rate or 0) / transform_points(len(measure.interval(length)))
        low, high = _hertz((first - 0.5) * width), _hertz((last + 0.5) * width)
        words += f"_{low}to{high}Hz" if rate else f"_bins{first}to{last}"
    if measure.part != WHOLE:
        words += f"_part{measure.part[0] + 1}of{measure.part[1]}"
    return "_".join([*(series_names[series] for series in measure.series), words])


def _hertz(frequency: float) -> str:
    if frequency >= 10:
        return f"{frequency:.0f}"
    return np.format_float_positional(frequency, precision=2, fractional=False, trim="-")


def _vectors(names: list[str], extents: list[Extent]) -> dict[str, tuple[int, ...]]:
    """Channels whose names differ only in x, y and z; or else triples with similar ranges."""
    found: dict[str, dict[str, int]] = {}
    for index, name in enumerate(names):
        for letter in re.finditer("[xyz]", name.lower()):
            stem = f"{name[: letter.start()]} {name[letter.end() :]}"
            found.setdefault(stem, {})[letter[0]] = index
    named = {stem: tuple(axes.values()) for stem, axes in found.items() if len(axes) > 1}
    if not named and len(names) % 3 == 0:
        triples = [tuple(range(first, first + 3)) for first in range(0, len(names), 3)]
        named = {names[axes[0]] * (len(triples) > 1): axes for axes in triples}
        named = {stem: axes for stem, axes in named.items() if _are_alike(extents, axes)}
    return {
        "_".join([*re.findall(r"[^\W_]+", stem), "magnitude"]): axes
        for stem, axes in named.items()
        if _can_share_scale([extents[axis] for axis in axes])
    }


def _are_alike(extents: list[Extent], axes: tuple[int, ...]) -> bool:
    ranges = np.array([extents[axis][:2] for axis in axes])
    return bool(np.abs(ranges).max() <= MAX_AXIS_RATIO * np.diff(ranges).min() / 2)


def _can_share_scale(axes: list[Extent]) -> bool:
    """Whether one scale about zero leaves steps for what varies. Map coordinates' would not."""
    reach = math.hypot(*(max(-axis.low, axis.high) for axis in axes))
    return reach <= MAX_OFFSET_RATIO * max(axis.high - axis.low for axis in axes)


def _pairs(channels: int, vectors: tuple[tuple[int, ...], ...]) -> list[tuple[int, int]]:
    """Pairs of each vector's axes, and of the other channels: all if few, else only neighbours."""
    others = sorted(set(range(channels)).difference(*vectors))
    other_pairs = combinations(others, 2) if len(others) <= MAX_FOR_ALL_PAIRS else pairwise(others)
    return [*(pair for axes in vectors for pair in combinations(axes, 2)), *other_pairs]
