"""The worst recordings, drawn: their samples, with the true and the predicted label along them."""

import math
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from id3gen.data.windows.labelling import labelling_samples
from id3gen.model.table.table import counted
from id3gen.report.html import row_names
from id3gen.report.html.charts import figure_format, linear_axis
from id3gen.report.html.evidence import Evidence, Tested
from id3gen.report.html.fired import fired_windows
from id3gen.report.html.parts.groups import Group, loss_text, worst_groups
from id3gen.report.importance import channel_importance
from id3gen.report.views.boxes import NEUTRAL, class_colour

MAX_RECORDINGS = 6
MAX_CHANNELS = 6
MAX_WINDOWS = 100  # of one recording, so that each is a few pixels wide on a phone
COLUMNS, HEIGHT = 600, 60  # of a trace's grid, which the browser stretches


class Band(NamedTuple):
    """A run of windows with one label. Its place is in percent of the width."""

    left: float
    width: float
    name: str
    colour: str


def context(evidence: Evidence) -> dict[str, Any] | None:
    tested, schema = evidence.tested, evidence.model.schema
    if evidence.labelled and evidence.labelled.events is not None:
        tested = fired_windows(evidence, evidence.labelled)
    if tested is None or tested.rows.samples is None:
        return None
    names = row_names.recordings(tested.rows)
    worst = worst_groups(tested, names, by_total=True) or worst_groups(tested, names, False)[:1]
    channels = np.sort(
        np.argsort(-channel_importance(evidence.model), kind="stable")[:MAX_CHANNELS]
    )
    note = tested.note
    if len(channels) < len(schema.channels):
        note += f" These are the {len(channels)} most important of {len(schema.channels)} channels."
    drawn = [_drawn(tested, group, channels) for group in worst[:MAX_RECORDINGS]]
    return {"recordings": drawn, "grid": (COLUMNS, HEIGHT), "note": note}


def _drawn(tested: Tested, recording: Group, channels: np.ndarray) -> dict[str, Any]:
    dataset, schema = tested.rows, tested.rows.schema
    window, samples, starts = schema.window, dataset.samples, dataset.starts
    assert window and samples and starts is not None
    rows = _worst_stretch(recording.rows, tested.losses[recording.rows])
    begins, ends = starts[rows], starts[rows] + window.size
    # Where windows overlap, each is drawn around the sample that gives it its label.
    labelled = ends - 1 if window.trigger else labelling_samples(schema, starts[rows])
    borders = np.maximum((labelled[:-1] + labelled[1:]) // 2, begins[1:])
    ends[:-1] = np.minimum(ends[:-1], borders)
    begins[1:] = np.maximum(begins[1:], ends[:-1])
    first, length = int(begins[0]), int(ends[-1] - begins[0])
    spans = (np.column_stack([begins, ends]) - first) / length
    offset = first - samples.firsts[samples.recording_of(starts[rows[0]])]
    times = np.array([offset, offset + length]) / (window.rate or 1)
    mistakes = loss_text(schema, recording.loss)
    if window.trigger:
        mistakes = f"events lost and false firings: {recording.loss * len(recording.rows):.0f}"
    detail = f"{counted(len(recording.rows), 'window')}, {mistakes}"
    if len(rows) < len(recording.rows):
        detail += f"; drawn are the worst {len(rows)} in a row"
    answers = _classes if schema.task.has_classes else _values
    return {
        "name": recording.name,
        "detail": detail,
        "traces": [
            _trace(schema.channels[channel].name, samples.readings[first:, channel][:length])
            for channel in channels
        ],
        "ticks": [
            (round(100 * (tick - times[0]) / (times[1] - times[0]), 2), text)
            for tick, text in linear_axis("", times).ticks
            if times[0] <= tick <= times[1]
        ],
        "unit": "seconds" if window.rate else "samples",
        **answers(tested, rows, spans),
    }


def _worst_stretch(rows: np.ndarray, losses: np.ndarray) -> np.ndarray:
    """Of the stretches that tie, the middle one, so that a lone mistake has its surroundings."""
    if len(rows) <= MAX_WINDOWS:
        return rows
    totals = np.cumsum(np.append(0, losses))
    totals = totals[MAX_WINDOWS:] - totals[:-MAX_WINDOWS]
    tied = np.flatnonzero(totals == totals.max())
    first = tied[len(tied) // 2]
    return rows[first : first + MAX_WINDOWS]


def _classes(tested: Tested, rows: np.ndarray, spans: np.ndarray) -> dict[str, Any]:
    schema, actual, predicted = tested.rows.schema, tested.rows.y[rows], tested.predicted[rows]

    trigger = schema.window.trigger if schema.window else None

    def bands(labels: np.ndarray) -> list[Band]:
        return [
            Band(
                left, width, row_names.class_name(schema, k), NEUTRAL if k < 0 else class_colour(k)
            )
            for k, left, width in _runs(spans, labels)
            if not (trigger and k == trigger.background)  # so that brief events stand out
        ]

    strips = {"true": bands(actual), "predicted": bands(predicted)}
    return {
        "strips": strips,
        "wrong": [place for is_wrong, *place in _runs(spans, tested.losses[rows] > 0) if is_wrong],
        "legend": {band.name: band.colour for strip in strips.values() for band in strip},
        "target": None,
    }


def _values(tested: Tested, rows: np.ndarray, spans: np.ndarray) -> dict[str, Any]:
    schema, actual, predicted = tested.rows.schema, tested.rows.y[rows], tested.predicted[rows]
    both = np.concatenate([actual, predicted])
    paths = [
        "M" + " ".join(f"{x:.0f} {y:.0f}" for x, y in zip(COLUMNS * spans.ravel(), ys, strict=True))
        for ys in _heights(both, both).repeat(2).reshape(2, -1)
    ]
    target = {"name": schema.label, "range": _range(both), "paths": paths}
    return {"strips": {}, "wrong": [], "legend": {}, "target": target}


def _runs(spans: np.ndarray, labels: np.ndarray) -> list[tuple[int, float, float]]:
    """Each run of adjacent windows with one label: that label, its left edge and its width."""
    gaps = np.cumsum(np.append(0, spans[1:, 0] > spans[:-1, 1]))
    runs = []
    for (label, _), run in groupby(range(len(labels)), lambda row: (labels[row], gaps[row])):
        own = 100 * spans[list(run)]
        runs.append((int(label), round(own.min(), 2), round(np.ptp(own), 2)))
    return runs


def _trace(name: str, readings: np.ndarray) -> dict[str, Any]:
    """Where samples outnumber columns, the least and the greatest of each, so no peak is lost."""
    readings = np.where(np.isfinite(readings), readings, np.nan).astype(float)
    if len(readings) > COLUMNS:
        edges = np.arange(COLUMNS) * len(readings) // COLUMNS
        extremes = [ufunc.reduceat(readings, edges) for ufunc in (np.fmin, np.fmax)]
        across, shown = np.arange(COLUMNS, dtype=float).repeat(2), np.column_stack(extremes).ravel()
    else:
        across, shown = np.linspace(0, COLUMNS, len(readings)), readings
    points = zip(across.tolist(), _heights(shown, readings).tolist(), strict=True)
    path = "".join(
        "M" + " ".join(f"{x:.0f} {y:.0f}" for x, y in run) + "h0"
        for is_missing, run in groupby(points, lambda point: math.isnan(point[1]))
        if not is_missing
    )
    return {"name": name, "range": _range(readings), "path": path}


def _heights(values: np.ndarray, whole: np.ndarray) -> np.ndarray:
    low, high = np.fmin.reduce(whole), np.fmax.reduce(whole)
    return HEIGHT * ((high - values) / (high - low) if high > low else values * 0 + 0.5)


def _range(values: np.ndarray) -> str:
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if np.isnan(low):
        return "missing"
    form = figure_format(np.array([low, high]))
    return f"{low:{form}} to {high:{form}}"
