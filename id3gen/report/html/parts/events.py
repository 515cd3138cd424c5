"""An event model's events found and lost, and its levels along a stream."""

from typing import Any

import numpy as np
from markupsafe import Markup

from id3gen.analysis.findings import Finding
from id3gen.data.dataset import Dataset
from id3gen.model.links import PROBABILITY_ONE
from id3gen.model.model import Model
from id3gen.model.windows import trigger as triggers
from id3gen.report.events import duration, event_summary, event_table
from id3gen.report.html.charts import BLUE, GREEN, RED, Bars, Dots, Limit, Line, chart, linear_axis
from id3gen.report.html.evidence import Evidence
from id3gen.report.views.boxes import NEUTRAL
from id3gen.training.events.findings import MIN_EVENTS
from id3gen.training.events.scoring import NONE, EventScores, Targets

DRAWN_WINDOWS = 300


def context(evidence: Evidence) -> dict[str, Any] | None:
    model, window, scores = evidence.model, evidence.model.schema.window, evidence.scores
    if window is None or (trigger := window.trigger) is None:
        return None
    values: dict[str, Any] = {
        "share": trigger.threshold / (PROBABILITY_ONE * trigger.smooth),
        "smooth": trigger.smooth,
        "wait": trigger.wait,
        "hold_off": duration(trigger.hold_off * window.hop, window.rate),
        "summary": [],
        "levels": evidence.labelled and _levels(model, evidence.labelled),
    }
    if scores and scores.events:
        heading, *rows = event_table(scores.events)
        summary = event_summary(scores.events, scores.method).splitlines()
        values |= {"summary": summary, "heading": heading, "rows": rows}
        values["leads"] = _worst_class(scores.events)
    return values


def _worst_class(scores: EventScores) -> list[Finding]:
    worst = max(scores.classes, key=lambda entry: entry.events - entry.found, default=None)
    if worst is None or worst.label is None or worst.events - worst.found < MIN_EVENTS:
        return []
    text = f"Only {worst.found:,} of {worst.events:,} {str(worst.label)!r} events are found"
    if worst.confused > worst.missed:
        text += f"; the others are most often taken for {str(worst.confused_with)!r}"
    return [Finding("worst-event", f"{text}.", "Check their labels, and record more of them.")]


def _levels(model: Model, dataset: Dataset) -> Markup:
    """The highest level, the events and the firings, about the first mistake or else event."""
    window, samples, events = model.schema.window, dataset.samples, dataset.events
    assert window and window.trigger and samples and events is not None
    trigger, fired = window.trigger, triggers.firings(model, dataset.X, samples)
    probabilities = triggers.window_probabilities(model, dataset.X)
    levels = triggers.levels_of(trigger, probabilities, triggers.windows_before(window, samples))
    full, lasts = PROBABILITY_ONE * trigger.smooth, samples.starts(window) + window.size - 1
    finders = Targets.of(events, samples, window.size).finders(fired)
    is_true = np.isin(np.arange(len(fired.samples)), finders)
    mistakes = np.sort(np.append(events.starts[finders == NONE], fired.samples[~is_true]))
    focus = np.searchsorted(lasts, np.r_[mistakes, events.starts, 0][0])
    drawn = np.arange(len(lasts))[max(focus - DRAWN_WINDOWS // 2, 0) :][:DRAWN_WINDOWS]
    time, shares = lasts[drawn], levels.highest / full
    is_event = np.searchsorted(events.starts, time, "right") > np.searchsorted(
        events.ends, time, "right"
    )
    is_drawn = np.isin(fired.windows, drawn)
    kinds = ((is_true, GREEN, "found"), (~is_true, RED, "false firing"))
    return chart(
        linear_axis("sample", time, ",.0f"),
        linear_axis("level", [0, 1], ".0%"),
        Bars(np.append(time, time[-1]), is_event, NEUTRAL, "labelled event"),
        Line(time, shares[drawn], BLUE, "highest level"),
        *(
            Dots(fired.samples[which], shares[fired.windows[which]], colour, name)
            for of_kind, colour, name in kinds
            if (which := of_kind & is_drawn).any()
        ),
        Limit("threshold", y=trigger.threshold / full),
    )
