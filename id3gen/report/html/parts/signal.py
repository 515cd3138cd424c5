"""A window model's signal: its window and rate, and the channels and bands that it leans on."""

from collections import Counter
from typing import Any

import numpy as np

from id3gen.analysis.findings import listed, percent
from id3gen.data.windows.plan import family_of
from id3gen.model.windows.measures import transform_points
from id3gen.model.windows.spec import Measure, Window
from id3gen.report.html.evidence import Evidence
from id3gen.report.importance import channel_importance, importance

MAX_BARS = 12


def context(evidence: Evidence) -> dict[str, Any] | None:
    model, window = evidence.model, evidence.model.schema.window
    if window is None:
        return None
    shares, measure = importance(model)
    names = [channel.name for channel in model.schema.channels]
    channels = dict(zip(names, channel_importance(model).tolist(), strict=True))
    families: dict[str, float] = {}
    octaves: dict[int, float] = {}
    for each, share in zip(window.measures, shares.tolist(), strict=True):
        family = family_of(window, each)
        families[family] = families.get(family, 0) + share
        for octave, part in _octaves(window, each).items():
            octaves[octave] = octaves.get(octave, 0) + share * part
    bands = [(_band_name(window, k), octaves[k]) for k in sorted(octaves, reverse=True)]
    read = {window.source(series)[0] for series in window.inputs}
    unused = [name for index, name in enumerate(names) if index not in read]
    note = f"Share of the {measure}. A feature of several channels or bands is divided among them."
    panels: dict[str, list[tuple[str, float]]] = {
        "By channel": _ranked(channels),
        "By frequency band": bands,
        "By kind of feature": _ranked(families),
    }
    return {
        "facts": _facts(window, names),
        "panels": {
            title: [(name, share, percent(min(share, 1))) for name, share in bars if share]
            for title, bars in panels.items()
        },
        "note": note + f" Channels not used: {listed(unused)}." * bool(unused),
    }


def _ranked(shares: dict[str, float]) -> list[tuple[str, float]]:
    return sorted(shares.items(), key=lambda pair: -pair[1])[:MAX_BARS]


def _facts(window: Window, channels: list[str]) -> dict[str, str]:
    def length(samples: int) -> str:
        return f"{samples:,} samples" + (f", {samples / window.rate:.3g} s" if window.rate else "")

    return {
        "Window": length(window.size),
        "Answers every": length(window.hop),
        "Rate": f"{window.rate:,g} Hz" if window.rate else "not known",
        "Channels": listed(channels, most=MAX_BARS),
    } | ({"Smoothing": f"a vote of {window.smooth} windows"} if window.smooth > 1 else {})


def _octaves(window: Window, measure: Measure) -> dict[int, float]:
    """How a measure of frequency divides among octaves: k is 2**-(k+1) to 2**-k cycles a sample."""
    length, slower = window.size, 1
    if of_frames := window.frame_measure(measure.series[0]):
        is_spectral = of_frames.kind in ("power", "band")
        measure, length, slower = (
            (of_frames, window.frame, 1)
            if is_spectral
            else (measure, window.frame_count, window.frame)
        )
    if measure.kind == "power":
        first, last = measure.parameters
        cycles = np.arange(first, last + 1) / transform_points(len(measure.interval(length)))
    elif measure.kind == "band":  # A Haar filter passes most where a run is half a period.
        cycles = np.array([0.5 ** (measure.parameters[0] + 1)])
    else:
        return {}
    counts = Counter(np.floor(-np.log2(cycles / slower)).astype(int).tolist())
    return {octave: count / len(cycles) for octave, count in counts.items()}


def _band_name(window: Window, octave: int) -> str:
    if not window.rate:
        return f"periods of {2**octave:,} to {2 ** (octave + 1):,} samples"
    low, high = (float(f"{window.rate / 2**k:.3g}") for k in (octave + 1, octave))
    return f"{low:,g} to {high:,g} Hz"
