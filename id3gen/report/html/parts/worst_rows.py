"""The rows of a table that the model gets most wrong, with their main inputs."""

from typing import Any

import numpy as np

from id3gen.model import describe
from id3gen.report.html import row_names
from id3gen.report.html.charts import figure_format
from id3gen.report.html.evidence import Evidence, Tested
from id3gen.report.importance import importance

MAX_ROWS = 10
MAX_INPUTS = 4


def context(evidence: Evidence) -> dict[str, Any] | None:
    tested, schema = evidence.tested, evidence.model.schema
    if tested is None or schema.window or not tested.losses.any():
        return None
    shares, _ = importance(evidence.model)
    inputs = [k for k in np.argsort(-shares, kind="stable")[:MAX_INPUTS] if shares[k]]
    wrong = np.flatnonzero(tested.losses)
    if schema.task.has_classes:
        title, heading, worst = "Wrong rows", ["true", "predicted"], _varied(tested, wrong)
        note = f"{len(worst)} of {len(wrong):,}, the commonest mistakes first."
    else:
        title, heading = "Worst rows", ["actual", "predicted", "error"]
        worst, note = wrong[np.argsort(-tested.losses[wrong], kind="stable")[:MAX_ROWS]], ""
    rows = [
        [
            row_names.row_name(tested.rows, row),
            *_answers(tested, row),
            *(describe.reading(schema.features[k], tested.rows.X[row, k]) for k in inputs),
        ]
        for row in worst
    ]
    source = tested.rows.source_rows
    counting = "as in the file" if source and source.table.origin else "from 0"
    return {
        "title": title,
        "heading": ["row", *heading, *(schema.features[k].name for k in inputs)],
        "rows": rows,
        "words": 3 if schema.task.has_classes else 1,
        "note": f"{tested.note} {note * (len(worst) < len(wrong))} Rows are numbered {counting}.",
    }


def _varied(tested: Tested, wrong: np.ndarray) -> np.ndarray:
    """An example of each kind of mistake in turn."""
    pairs = tested.rows.y[wrong].astype(np.int64) << 32 | tested.predicted[wrong]
    _, kind, counts = np.unique(pairs, return_inverse=True, return_counts=True)
    order = np.lexsort((kind, -counts[kind]))
    turn = np.arange(len(order)) - np.maximum.accumulate(
        np.where(np.diff(kind[order], prepend=-1), np.arange(len(order)), 0)
    )
    return wrong[order[np.sort(np.argsort(turn, kind="stable")[:MAX_ROWS])]]


def _answers(tested: Tested, row: int) -> list[str]:
    schema, actual, predicted = tested.rows.schema, tested.rows.y[row], tested.predicted[row]
    if schema.task.has_classes:
        return [row_names.class_name(schema, number) for number in (actual, predicted)]
    form = figure_format(tested.rows.y)
    return [format(actual, form), format(predicted, form), f"{predicted - actual:+.4g}"]
