"""What is amiss in an event model's scores. Those of single windows say little about it."""

from id3gen.analysis.findings import Finding, listed
from id3gen.training.events.scoring import EventScores

MIN_EVENTS = 3  # of a class, for its misses to be more than chance


def event_findings(scores: EventScores) -> list[Finding]:
    findings = []
    lost = [e for e in scores.classes if e.events >= MIN_EVENTS and 2 * e.found < e.events]
    if names := [repr(str(entry.label)) for entry in lost if entry.label is not None]:
        findings.append(
            Finding(
                "missed-class",
                f"Most events of {listed(names)} are not found.",
                "Record more of them, from more subjects, or try another --window.",
            )
        )
    if scores.false_firings - scores.confused > max(scores.found, MIN_EVENTS):
        findings.append(
            Finding(
                "false-firings",
                f"Most firings are false: {scores.false_firings:,}, "
                f"against {scores.found:,} that find an event.",
                "Check that every event is labelled, and train with background like this.",
            )
        )
    return findings
