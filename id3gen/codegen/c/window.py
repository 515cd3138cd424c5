"""What the templates need to write a window model's state and push function."""

from typing import NamedTuple

from id3gen.codegen.c.names import c_names
from id3gen.codegen.c.window_calls import reader_of, window_calls
from id3gen.codegen.c.window_rows import (
    Layout,
    Row,
    Widths,
    frame_and_window_rows,
    layout_of,
    numbers_of,
    widths_of,
)
from id3gen.model.schema import Feature, Schema
from id3gen.model.windows.measures import MEASURES, MeasureKind
from id3gen.model.windows.spec import COMPANDED_LIMIT, Scale, Window
from id3gen.model.windows.spectra import quarter_sine


class Channel(NamedTuple):
    feature: Feature
    name: str
    type: str
    missing: str | None
    sentinels: tuple[str, ...]  # What meant missing in the training table.
    span: str | None  # if the channel is used


class Input(NamedTuple):
    """A series that is quantized from readings. Its latest step has a slot in the state."""

    channel: Channel
    reader: str
    scale: Scale
    is_companded: bool


class Value(NamedTuple):
    """The newest step of a series of samples."""

    code: str
    name: str


class TableRow(NamedTuple):
    words: list[str]  # its kind and flags
    numbers: bytes
    comment: str

    @property
    def size(self) -> int:
        return 1 + len(self.numbers)


class WindowCode(NamedTuple):
    spec: Window
    rate: str | None
    channels: list[Channel]
    inputs: list[Input]
    shared_missing: dict[str, str]  # by reader, the code for missing that it tests for itself
    magnitudes: dict[int, list[int]]  # for each such series, the slots of its axes
    values: dict[int, Value]
    layout: Layout
    widths: Widths
    frame_rows: list[TableRow]
    rows: list[TableRow]
    kinds: list[MeasureKind]
    uses: set[str]  # the functions that are called
    sines: list[int]
    companded_limit: int = COMPANDED_LIMIT


def window_code(schema: Schema, name: str) -> WindowCode:
    window = schema.window
    assert window
    channels, slots = _channels(schema, window, name), window.inputs
    inputs, values, magnitudes = [], {}, {}
    for slot, series in enumerate(slots):
        index, scale = window.source(series)
        channel = channels[index]
        inputs.append(Input(channel, reader_of(channel.feature), scale, series != index))
        values[series] = Value(f"latest[{slot}]", "log " * (series != index) + channel.name)
    for series in sorted(set(window.sample_series) - set(slots)):
        magnitudes[series] = [slots.index(axis) for axis in window.axes(series)]
        axes = ", ".join(values[axis].name for axis in window.axes(series))
        values[series] = Value(f"magnitude{len(magnitudes)}", f"|{axes}|")
    frame_rows, rows = frame_and_window_rows(window)
    widths = widths_of(frame_rows + rows)
    uses = window_calls(schema, frame_rows, rows).functions
    frame_names = [
        " and ".join(values[series].name for series in measure.series)
        for measure in window.frame_series.values()
    ]
    return WindowCode(
        window,
        _literal(window.rate) if window.rate else None,
        channels,
        inputs,
        _shared_missing(inputs),
        magnitudes,
        values,
        layout_of(window),
        widths,
        _table(frame_rows, widths, frame_names),
        _table(rows, widths, schema.names),
        [kind for kind in MEASURES.values() if kind.name in uses],
        uses,
        quarter_sine(window.points).tolist() if window.points else [],
    )


def _channels(schema: Schema, window: Window, name: str) -> list[Channel]:
    names = c_names(schema.of_samples, name)
    # A plain series comes before a companded one, and is the first to saturate.
    first = {window.source(series)[0]: series for series in reversed(window.inputs)}
    return [
        Channel(
            feature,
            *(names.fields[index], names.types[index], names.missing[index]),
            schema.source.missing.get(feature.name, ()) if schema.source else (),
            window.span(first[index], feature.bounds) if index in first else None,
        )
        for index, feature in enumerate(schema.channels)
    ]


def _shared_missing(inputs: list[Input]) -> dict[str, str]:
    """Where all the channels of a reader have one code, one test serves them all."""
    shared = {}
    for reader in {each.reader for each in inputs}:
        first, *rest = (each.channel for each in inputs if each.reader == reader)
        code = first.feature.missing_code
        if first.missing and all(other.feature.missing_code == code for other in rest):
            shared[reader] = first.missing
    return shared


def _table(rows: list[Row], widths: Widths, comments: list[str]) -> list[TableRow]:
    return [
        TableRow(
            [word.upper() for word in (row.kind.name, *row.stages)], numbers_of(row, widths), c
        )
        for row, c in zip(rows, comments, strict=True)
    ]


def _literal(rate: float) -> str:
    return f"{rate:.0f}" if float(rate).is_integer() else f"{rate!r}f"
