"""What the checks of the model found. The page adds the `leads` of the other parts."""

from typing import Any

from id3gen.report.diagnosis.diagnosis import diagnose
from id3gen.report.html.evidence import Evidence


def context(evidence: Evidence) -> dict[str, Any] | None:
    model = evidence.model
    # An imported model has no training table, so any labelled rows are the best there is.
    checked = evidence.training if model.origin in ("trained", "budget") else evidence.labelled
    note = ""
    if evidence.labelled is None:
        table = "the training table or " * ("held_out_answers" in model.about)
        where = "recordings" if model.schema.window else "rows"
        note = f"Give id3gen report {table}new labelled {where} to see which ones it gets wrong."
    if checked is None and "diagnosis" not in model.about:
        note = f"The training table was not checked. {note}"
    return {
        "findings": diagnose(model, None if "diagnosis" in model.about else checked),
        "note": note,
    }
