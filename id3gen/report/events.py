"""An event model's scores as text."""

from id3gen.model.table.table import counted
from id3gen.training.events.scoring import EventCounts, EventScores

HEADING = ["event", "events", "found", "missed", "confused", "false", "F1", "mostly taken for"]
SCORED = {
    "group": "of held-out groups",
    "block": "held out from recordings that were learned",
    "time": "of later recordings",
    "training": "of the training recordings",
    "mostly training": "of recordings that were partly learned",
}


def scored_events(scores: EventScores, method: str) -> str:
    """Such as "96 events of held-out groups"."""
    return f"{counted(scores.events, 'event')} {SCORED.get(method, '')}".rstrip()


def event_summary(scores: EventScores, method: str) -> str:
    hourly = "(train with --rate to count them by the hour)"
    if scores.false_an_hour is not None:
        hourly = f"({scores.false_an_hour:,.1f} an hour)"
    lines = [
        f"F1 {f1_text(scores)} on {scored_events(scores, method)}: {scores.found:,} found, "
        f"{scores.missed:,} missed, {scores.confused:,} confused",
        f"False firings: {scores.false_firings:,} in {duration(scores.samples, scores.rate)} "
        + hourly,
    ]
    if scores.median_delay is not None and scores.longest_delay is not None:
        lines.append(
            f"Delay from an event's end: median {duration(scores.median_delay, scores.rate)}, "
            f"longest {duration(scores.longest_delay, scores.rate)}"
        )
    return "\n".join(lines)


def event_table(scores: EventScores) -> list[list[str]]:
    """A heading, and a row for each class."""
    return [HEADING] + [
        [
            "(other classes)" if entry.label is None else str(entry.label),
            *(f"{getattr(entry, name):,}" for name in (*HEADING[1:5], "false_firings")),
            f1_text(entry),
            "" if entry.confused_with is None else str(entry.confused_with),
        ]
        for entry in scores.classes
    ]


def f1_text(scores: EventScores | EventCounts) -> str:
    return "-" if scores.f1 is None else f"{scores.f1:.3f}"


def duration(samples: float, rate: float | None) -> str:
    if not rate:
        return f"{samples:,.0f} samples"
    seconds = samples / rate
    return f"{seconds / 60:,.1f} min" if seconds >= 120 else f"{seconds:.3g} s"
