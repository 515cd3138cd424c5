"""How a window model's features follow from raw samples. measures.py lists the kinds of measure.

Each reading is quantized to a whole number of *steps*. A *series* is an array of steps. They are
numbered in this order: the channels, the magnitudes of vectors, the companded channels, and the
*frame series*, each of which has one measure's value for every frame of samples. A *measure* turns
a part of the latest window of one series, or two, into one number.
"""

import math
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec
from msgspec import Meta

from id3gen.common.errors import InputError
from id3gen.model.windows.measures import MAX_GOERTZEL, MEASURES, transform_points

if TYPE_CHECKING:
    Kind = str
else:  # So that msgspec refuses a model file with an unknown measure.
    Kind = Literal[tuple(MEASURES)]

MAX_SIZE = 16_384
MAX_SMOOTH = 32
MAX_HOLD_OFF = 30_000
MAX_EXPONENT = 100
MAX_RATE = 1e9
SCALED_LIMIT = 1 << 30  # Scaled readings saturate here, before the zero point is subtracted.
MAX_ZERO = SCALED_LIMIT // 4
COMPANDED_LIMIT = SCALED_LIMIT // 2  # on a reading, before its logarithm is taken
STEP_LIMIT = 16_383  # so that the difference of two steps fits 16 bits

Index = Annotated[int, Meta(ge=0)]
WHOLE = (0, 1)


class _Record(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    pass


class Scale(_Record, frozen=True):
    """A reading is `round(reading * 2**exponent) - zero` steps."""

    exponent: Annotated[int, Meta(ge=-MAX_EXPONENT, le=MAX_EXPONENT)]
    zero: Annotated[int, Meta(ge=-MAX_ZERO, le=MAX_ZERO)] = 0


class Companded(_Record, frozen=True):
    """A channel's readings on a finer scale of their own, and then on a logarithmic one."""

    channel: Index
    scale: Scale


class Measure(_Record, frozen=True):
    kind: Kind
    series: tuple[Index, ...]
    parameters: tuple[Index, ...] = ()
    part: tuple[Index, Index] = WHOLE  # (2, 4) is the third quarter

    def interval(self, length: int) -> range:
        """Its part of a series of this length."""
        index, count = self.part
        return range(length * index // count, length * (index + 1) // count)


class Trigger(_Record, frozen=True):
    """When an event fires. trigger.py has the rule."""

    class_count: Annotated[int, Meta(ge=2)]
    background: Index  # the class that never fires
    smooth: Annotated[int, Meta(ge=1, le=MAX_SMOOTH)]  # windows whose probabilities are summed
    threshold: Annotated[int, Meta(ge=1, le=255 * MAX_SMOOTH)]  # for that sum
    hold_off: Annotated[int, Meta(ge=1, le=MAX_HOLD_OFF)]  # windows
    wait: Annotated[int, Meta(ge=0, le=MAX_HOLD_OFF)] = 0  # further windows at the threshold

    @property
    def history_bytes(self) -> int:
        """A byte for each class and earlier window, rounded up to whole words."""
        return (self.class_count * (self.smooth - 1) + 1) // 2 * 2


class Window(_Record, frozen=True):
    size: Annotated[int, Meta(ge=2, le=MAX_SIZE)]
    hop: Annotated[int, Meta(ge=1, le=MAX_SIZE)]
    scales: tuple[Scale, ...]  # one for each channel
    vectors: tuple[Annotated[tuple[Index, ...], Meta(min_length=2, max_length=3)], ...]
    measures: tuple[Measure, ...]  # one for each feature
    smooth: Annotated[int, Meta(ge=1, le=MAX_SMOOTH)] = 1  # recent answers in the majority vote
    limit: Annotated[int, Meta(ge=1, le=STEP_LIMIT)] = STEP_LIMIT  # where steps saturate
    rate: Annotated[float, Meta(gt=0, le=MAX_RATE)] | None = None  # samples a second
    companded: tuple[Companded, ...] = ()
    # Samples in a frame. The last frame ends with the window, and overlapping windows share frames.
    frame: Annotated[int, Meta(ge=1, le=MAX_SIZE)] = 1
    frame_measures: tuple[Measure, ...] = ()  # one for each frame series
    goertzel: bool = False  # Spectra are computed a bin at a time, which rounds differently.
    trigger: Trigger | None = None  # With one, the model answers once an event, not once a window.

    def __post_init__(self) -> None:
        sources = [axis for axes in self.vectors for axis in axes]
        sources += [each.channel for each in self.companded]
        if not (
            all(channel < len(self.scales) for channel in sources)
            and self.frame <= self.size
            and (self.hop >= self.size or self.hop % self.frame == 0)
            and all(self._is_valid(measure, in_frame=True) for measure in self.frame_measures)
            and all(self._is_valid(measure, in_frame=False) for measure in self.measures)
            and not (self.goertzel and self.points > MAX_GOERTZEL)
        ):
            raise InputError("a feature reads samples that the window does not have.")
        if self.trigger and (
            self.smooth > 1 or self.trigger.background >= self.trigger.class_count
        ):
            raise InputError("the trigger does not match the window and the classes.")

    def _is_valid(self, measure: Measure, in_frame: bool) -> bool:
        kind, first = MEASURES[measure.kind], self.first_frame_series
        if (
            len(measure.series) != kind.series_count
            or len(measure.parameters) != len(kind.parameters)
            or measure.part[0] >= measure.part[1]
            or max(measure.series) >= first + (0 if in_frame else len(self.frame_measures))
            or min(measure.series) < first <= max(measure.series)
            or (in_frame and not kind.fits_frames)
        ):
            return False
        length = len(measure.interval(self.frame if in_frame else self.length(measure.series[0])))
        return length > 0 and kind.accepts(length, *measure.parameters)

    @property
    def first_frame_series(self) -> int:
        return len(self.scales) + len(self.vectors) + len(self.companded)

    @property
    def frame_count(self) -> int:
        return self.size // self.frame

    def length(self, series: int) -> int:
        return self.size if series < self.first_frame_series else self.frame_count

    def frame_measure(self, series: int) -> Measure | None:
        index = series - self.first_frame_series
        return self.frame_measures[index] if index >= 0 else None

    def axes(self, series: int) -> tuple[int, ...]:
        """The axes of a magnitude. Any other series is its own."""
        vector = series - len(self.scales)
        return self.vectors[vector] if 0 <= vector < len(self.vectors) else (series,)

    def source(self, series: int) -> tuple[int, Scale]:
        """The channel of a plain or a companded series, and the scale of its readings."""
        if series < len(self.scales):
            return series, self.scales[series]
        companded = self.companded[series - len(self.scales) - len(self.vectors)]
        return companded.channel, companded.scale

    # What the features read, and so what the device keeps.

    @property
    def whole_series(self) -> list[int]:
        """The series of samples of which a whole window is kept."""
        first = self.first_frame_series
        return [series for series in _read_by(self.measures) if series < first]

    @property
    def frame_series(self) -> dict[int, Measure]:
        first = self.first_frame_series
        return {s: self.frame_measures[s - first] for s in _read_by(self.measures) if s >= first}

    @property
    def framed_series(self) -> list[int]:
        """The series of samples of which one frame is kept."""
        return _read_by(self.frame_series.values())

    @property
    def sample_series(self) -> list[int]:
        return sorted({*self.whole_series, *self.framed_series})

    @property
    def inputs(self) -> list[int]:
        """The series that are quantized from readings."""
        return sorted({axis for series in self.sample_series for axis in self.axes(series)})

    def _spectrum_lengths(self) -> Iterator[int]:
        lengths = [(m, self.frame) for m in self.frame_series.values()]
        for measure, length in lengths + [(m, self.length(m.series[0])) for m in self.measures]:
            if MEASURES[measure.kind].needs == "spectrum":
                yield len(measure.interval(length))

    @property
    def points(self) -> int:
        """Of the longest transform, or 0 if there is none."""
        return max(map(transform_points, self._spectrum_lengths()), default=0)

    @property
    def stored_steps(self) -> int:
        """Every series that is kept, and room for a transform."""
        frames = len(self.frame_series) * self.frame_count + len(self.framed_series) * self.frame
        return frames + len(self.whole_series) * self.size + (0 if self.goertzel else self.points)

    @property
    def state_bytes(self) -> int:
        """The size of the state in C, whose every member is a whole number of 16-bit words."""
        history = self.smooth if self.smooth > 1 else 0
        history += self.trigger.history_bytes // 2 if self.trigger else 0
        counters = 3 + bool(self.frame_series) + 2 * bool(self.trigger)  # with the fallback flag
        return 2 * (len(self.measures) + counters + len(self.inputs) + history + self.stored_steps)

    def bound(self, series: int) -> int:
        """Where the scaled readings of a plain or a companded series saturate."""
        return self.limit if series < len(self.scales) else COMPANDED_LIMIT

    def span(self, series: int, held: tuple[float, float] = (-math.inf, math.inf)) -> str:
        """In words, the readings that such a series tells apart, of those that its type holds."""
        (channel, scale), bound = self.source(series), self.bound(series)
        step = 2.0**-scale.exponent
        low = max((scale.zero - bound) * step, held[0])
        high = min((scale.zero + bound) * step, held[1])
        size = f"1/{1 / step:.0f}" if 0 < scale.exponent < 20 else f"{step:g}"
        return f"{low:g} to {high:g} in steps of {size}" + " and up" * (series != channel)


def _read_by(measures: Iterable[Measure]) -> list[int]:
    return sorted({series for measure in measures for series in measure.series})
