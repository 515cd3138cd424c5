"""What the checks found in the model and in the rows given."""

from typing import Any

import numpy as np

from id3gen.analysis.drift import drift
from id3gen.analysis.findings import Finding
from id3gen.model.table.table import counted
from id3gen.report.diagnosis.diagnosis import diagnose
from id3gen.report.html.evidence import Evidence


def context(evidence: Evidence) -> dict[str, Any] | None:
    model, rows, given = evidence.model, evidence.rows, evidence.assessment
    row_findings: list[Finding] = []
    caveat = ""
    if given and not evidence.training:
        row_findings, caveat = given.findings, given.caveat
    elif isinstance(rows, np.ndarray):
        row_findings = drift(model, rows)
        caveat = "The rows have no labels, so the answers are not checked."
    # An imported model has no training table, so any labelled rows are the best there is.
    checked = evidence.training if model.origin in ("trained", "budget") else evidence.labelled
    return {
        "findings": diagnose(model, None if "diagnosis" in model.about else checked),
        "table_checked": "diagnosis" in model.about or checked is not None,
        "knows_table": "training_rows" in model.about or model.origin == "imported",
        "given_rows": rows is not None and not evidence.training and counted(len(rows), "row"),
        "row_findings": row_findings,
        "caveat": caveat,
    }
