"""Which features the model leans on."""

from typing import Any

from id3gen.analysis.findings import listed, percent
from id3gen.report.html.evidence import Evidence
from id3gen.report.importance import importance

MAX_BARS = 12


def context(evidence: Evidence) -> dict[str, Any] | None:
    model = evidence.model
    if model.link == "nearest":  # Every input counts alike; the trees only find a centre.
        return None
    (shares, measure), names = importance(model), model.schema.names
    used = sorted(model.used_features, key=lambda index: -shares[index])
    unused = [names[index] for index in sorted(set(range(len(names))) - set(used))]
    note = f"Share of the {measure}." if used else "The model has no test."
    if len(used) > MAX_BARS:
        note += f" These are the first {MAX_BARS} of {len(used):,}."
    if unused:
        note += f" Not used: {listed(unused)}."
    rows = [(names[index], shares[index], percent(shares[index])) for index in used[:MAX_BARS]]
    return {"rows": rows, "note": note}
