"""The confusion matrix, and the commonest mistakes."""

from typing import Any

import numpy as np
from rich.cells import cell_len

from id3gen.analysis.findings import Finding, percent
from id3gen.model.describe import amount
from id3gen.model.tasks import UNKNOWN_CLASS
from id3gen.report.html.evidence import Evidence
from id3gen.report.metrics import MAX_CONFUSION_CLASSES, UNSEEN_CLASSES

MAX_MISTAKES = 10
FEW_CLASSES = 6  # A grid of so few needs no list beside it.
HEADING_CELLS = 48  # If the names need more, the columns are numbered.
NAME_CELLS = 16  # A longer name of a line is wrapped.
ENOUGH_MISTAKES = 3


def context(evidence: Evidence) -> dict[str, Any] | None:
    scores = evidence.scores
    if scores is None or scores.events or not scores.confusion or not scores.classes:
        return None
    labels, table = [str(entry.label) for entry in scores.classes], np.array(scores.confusion)
    names, recalls = labels, [entry.recall for entry in scores.classes]
    if scores.unknown_predictions:
        names, recalls = [*labels, UNSEEN_CLASSES], [*recalls, scores.caught or 0]
        table = np.vstack([table, scores.unknown_predictions])
    if scores.refused is not None:
        labels = [*labels, UNKNOWN_CLASS]
        table = np.column_stack([table, scores.refused[: len(table)]])
    wrong = np.argwhere(table)
    wrong = wrong[wrong[:, 0] != wrong[:, 1]]
    worst = wrong[np.argsort(-table[*wrong.T], kind="stable")[:MAX_MISTAKES]]
    mistakes = [
        (names[i], labels[j], amount(table[i, j]), percent(table[i, j] / table[i].sum()))
        for i, j in worst
    ]
    has_grid = len(labels) <= MAX_CONFUSION_CLASSES
    leads = []
    is_of_classes = len(worst) and worst[0].max() < len(scores.classes)
    if is_of_classes and not scores.is_of_anomalies and table[*worst[0]] >= ENOUGH_MISTAKES:
        leads = [_lead(*mistakes[0][:3], amount(table[*wrong.T].sum()), evidence.scored(scores))]
    return {
        "grid": _grid(labels, names, recalls, table) if has_grid else None,
        "mistakes": mistakes if len(labels) > FEW_CLASSES else [],
        "scored": evidence.scored(scores),
        "leads": leads,
    }


def _grid(
    labels: list[str], names: list[str], recalls: list[float | None], table: np.ndarray
) -> dict[str, Any]:
    """Each cell has its count and its share of its line."""
    widths = list(map(cell_len, labels))
    is_numbered = max(widths) > 3 and sum(widths) > HEADING_CELLS
    heading = [str(number + 1) for number in range(len(labels))] if is_numbered else labels
    cells = [[(amount(n), n / (line.sum() or 1)) for n in line.tolist()] for line in table]
    columns = [
        max(cell_len(title), *(len(line[k][0]) for line in cells))
        for k, title in enumerate(heading)
    ]
    name_cells = min(max(map(cell_len, names)), NAME_CELLS) + 3 * is_numbered
    characters = max(name_cells, 9) + sum(columns) + 6
    return {
        "heading": heading,
        "is_numbered": is_numbered,
        "rows": [
            (name, line, "" if recall is None else percent(recall))
            for name, line, recall in zip(names, cells, recalls, strict=True)
        ],
        # The style sheet fits the type to the page by this. It allows for padding and wide digits.
        "name_cells": name_cells,
        "ems": round(0.66 * characters + 0.8 * (len(labels) + 2)),
    }


def _lead(actual: str, predicted: str, count: str, total: str, scored: str) -> Finding:
    return Finding(
        "commonest-mistake",
        f"The commonest mistake is {actual!r} taken for {predicted!r}: {count} of the {total} "
        f"mistakes on {scored}.",
        "Check the labels of those two. Then add examples of both, or an input that parts them.",
    )
