"""The top of the first tree."""

from typing import Any

from id3gen.report.html.evidence import Evidence
from id3gen.report.views import pictures

WIDTH = 1_100


def context(evidence: Evidence) -> dict[str, Any] | None:
    model = evidence.model
    return {"picture": pictures.overview(model, WIDTH)} if model.has_trees else None
