"""The weights of the linear term."""

from typing import Any

from id3gen.report.html.evidence import Evidence
from id3gen.report.views.linear import weights_note, weights_table

MAX_WEIGHT_ROWS = 100


def context(evidence: Evidence) -> dict[str, Any] | None:
    model = evidence.model
    if model.linear is None:
        return None
    heading, *rows = weights_table(model, model.linear)
    note = weights_note(model)
    if len(rows) > MAX_WEIGHT_ROWS:
        note += f" These are the first {MAX_WEIGHT_ROWS} of {len(rows):,} lines."
    return {"heading": heading, "rows": rows[:MAX_WEIGHT_ROWS], "note": note}
