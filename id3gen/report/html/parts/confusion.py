"""The confusion matrix."""

from typing import Any

import numpy as np

from id3gen.analysis.findings import percent
from id3gen.model.describe import amount
from id3gen.report.html.evidence import Evidence, scored_rows
from id3gen.report.metrics import MAX_CONFUSION_CLASSES, UNSEEN_CLASSES
from id3gen.training.metrics import Scores

MAX_MISTAKES = 15
FLAT_HEADING_CHARACTERS = 44


def context(evidence: Evidence) -> dict[str, Any] | None:
    table = confusion(evidence.scores)
    return table and {"confusion": table}


def confusion(scores: Scores | None) -> dict[str, Any] | None:
    """A grid with each cell's share of its line or, for many classes, the commonest mistakes."""
    if scores is None or not scores.confusion or not scores.classes:
        return None
    labels, table = [str(entry.label) for entry in scores.classes], np.array(scores.confusion)
    names, recalls = labels, [entry.recall for entry in scores.classes]
    if scores.unknown_predictions:
        names, recalls = [*labels, UNSEEN_CLASSES], [*recalls, 0]
        table = np.vstack([table, scores.unknown_predictions])
    if len(labels) > MAX_CONFUSION_CLASSES:
        np.fill_diagonal(table[: len(labels)], 0)
        cells = sorted(zip(*table.nonzero(), strict=True), key=lambda cell: -table[cell])
        mistakes = [(names[i], labels[j], amount(table[i, j])) for i, j in cells[:MAX_MISTAKES]]
        return {"labels": [], "rows": mistakes, "scored": scored_rows(scores)}
    rows = [
        (
            name,
            [(amount(count), count / (line.sum() or 1)) for count in line.tolist()],
            "" if recall is None else percent(recall),
        )
        for name, recall, line in zip(names, recalls, table, strict=True)
    ]
    upright = max(map(len, labels)) > 3 and len("".join(labels)) > FLAT_HEADING_CHARACTERS
    return {"labels": labels, "rows": rows, "scored": scored_rows(scores), "upright": upright}
