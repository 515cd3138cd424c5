"""The anomaly score: what each threshold would flag, which inputs stand out, and the centres."""

from typing import Any

import numpy as np

from id3gen.model.model import Model
from id3gen.report.html.charts import BLUE, ORANGE, Limit, Line, chart, linear_axis, log_axis
from id3gen.report.html.evidence import Evidence
from id3gen.report.metrics import score_line
from id3gen.report.novelty import centres_table, how_it_scores
from id3gen.training.anomalies.thresholds import percentiles
from id3gen.training.metrics import is_strange

MAX_BARS = 10
NAMES = {"anomaly": ("normal rows", "anomalies"), "unknown": ("familiar rows", "other classes")}


def context(evidence: Evidence) -> dict[str, Any] | None:
    model = evidence.model
    if not model.schema.novelty:
        return None
    heading, *centres = centres_table(model, model.centres) if model.centres else [[]]
    rows = evidence.labelled.X if evidence.labelled else evidence.rows
    curves, source = _curves(evidence, NAMES[model.schema.novelty])
    return {
        "how": how_it_scores(model),
        "scored": f"{score_line(evidence.scores)}." if evidence.scores else "",
        "chart": _chart(model, curves) if curves else None,
        "source": source,
        "furthest": _furthest(model, rows) if isinstance(rows, np.ndarray) else [],
        "heading": heading,
        "centres": centres,
    }


def _curves(evidence: Evidence, names: tuple[str, str]) -> tuple[list[Line], str]:
    """The share of rows that score above each score, and words for which rows those are."""
    model, record = evidence.model, evidence.model.about.get("novelty")
    if evidence.assessment:
        rows, source = evidence.assessment.scored, "the rows given"
        scores, strange = model.novelty(rows.X).scores, is_strange(rows)
        found = [percentiles(scores[~strange]), percentiles(scores[strange])]
    elif isinstance(evidence.rows, np.ndarray):
        source, names = "the rows given, which have no label", ("rows", "")
        found = [percentiles(model.novelty(evidence.rows).scores), []]
    elif record:
        source, found = "the rows held out in training", [record["familiar"], record["strange"]]
    else:
        return [], ""
    curves = zip(found, (BLUE, ORANGE), names, strict=True)
    return [Line(x, np.linspace(1, 0, len(x)), *style) for x, *style in curves if x], source


def _chart(model: Model, curves: list[Line]) -> str:
    scores = [model.threshold, *np.concatenate([curve.x for curve in curves]).tolist()]
    if model.centres:  # Distances span decades.
        curves = [curve._replace(x=np.maximum(curve.x, 1)) for curve in curves]
    across = (log_axis if model.centres else linear_axis)("anomaly score", scores)
    limit = Limit("threshold", x=max(model.threshold, across.low))
    return chart(across, linear_axis("share that scores higher", [0, 1], ".0%"), *curves, limit)


def _furthest(model: Model, matrix: np.ndarray) -> list[tuple[str, int, str]]:
    """How often each input lies furthest off, among the rows that are flagged."""
    scores, _, furthest = model.novelty(matrix)
    if furthest is None:
        return []
    inputs, counts = np.unique(furthest[scores > model.threshold], return_counts=True)
    order = np.argsort(-counts, kind="stable")[:MAX_BARS]
    return [(model.schema.names[inputs[at]], int(counts[at]), f"{counts[at]:,}") for at in order]
