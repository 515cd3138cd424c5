"""The subjects and recordings on which the model does worst."""

from typing import Any, NamedTuple

import numpy as np

from id3gen.analysis.findings import Finding, percent
from id3gen.model.schema import Schema
from id3gen.model.table.columns import Words
from id3gen.report.html import row_names
from id3gen.report.html.evidence import Evidence, Tested

MAX_ROWS = 8
MAX_GROUPINGS = 2
# A group stands out if it has this many times the loss of the others, on enough rows to tell.
STANDS_OUT, ENOUGH_ROWS, ENOUGH_MISTAKES = 2, 20, 5


class Group(NamedTuple):
    name: str
    rows: np.ndarray  # of those tested
    loss: float  # the share of wrong answers, or the mean squared error
    others: float  # the same, of all the other rows


def context(evidence: Evidence) -> dict[str, Any] | None:
    tested = evidence.tested
    if tested is None or not tested.losses.any():
        return None
    recordings = {"recording": row_names.recordings(tested.rows)} if tested.rows.samples else {}
    finest = len(recordings["recording"].words) if recordings else len(tested.rows) / 2
    wider = [
        (noun, words)
        for noun, words in row_names.groupings(tested.rows).items()
        if 1 < len(words.words) < finest and noun not in recordings
    ]
    wider = sorted(wider, key=lambda pair: len(pair[1].words))[:MAX_GROUPINGS]
    tables, leads = [], []
    for noun, words in [*wider, *recordings.items()]:
        worst = worst_groups(tested, words, by_total=noun in recordings)
        if len(words.words) > 1 and worst:
            tables.append(_table(tested, noun, len(words.words), worst))
            leads += _lead(tested, noun, worst[0], is_recording=noun in recordings)
    return {"tables": tables, "note": tested.note, "leads": leads} if tables else None


def worst_groups(tested: Tested, words: Words, by_total: bool) -> list[Group]:
    """By mean loss or, where groups may be a window or two, by its total."""
    weights = np.bincount(words.codes, tested.weights)
    losses = np.bincount(words.codes, tested.weights * tested.losses)
    means = losses / np.where(weights, weights, 1)
    order = np.lexsort((-means, -losses) if by_total else (-losses, -means))[:MAX_ROWS]
    return [
        Group(
            str(words.words[code]),
            np.flatnonzero(words.codes == code),
            float(means[code]),
            float(max(losses.sum() - losses[code], 0) / (weights.sum() - weights[code] or 1)),
        )
        for code in order
        if weights[code] and (losses[code] or not by_total)
    ]


def loss_text(schema: Schema, loss: float) -> str:
    return f"{percent(loss)} wrong" if schema.task.has_classes else f"RMSE {loss**0.5:.4g}"


def _table(tested: Tested, noun: str, count: int, worst: list[Group]) -> dict[str, Any]:
    schema = tested.rows.schema
    size = "windows" if schema.window else "rows"
    if schema.task.has_classes:
        heading, words = [noun, "commonest mistake", size, "wrong"], 2
        figures = [(_commonest_mistake(tested, each.rows), percent(each.loss)) for each in worst]
    else:
        heading, words = [noun, "mean error", size, "RMSE"], 1
        figures = [(f"{tested.bias(each.rows):+z.3g}", f"{each.loss**0.5:.4g}") for each in worst]
    return {
        "title": f"By {noun}" + f": the worst {len(worst)} of {count:,}" * (len(worst) < count),
        "heading": heading,
        "words": words,
        "rows": [
            [group.name, mistake, f"{len(group.rows):,}", loss]
            for group, (mistake, loss) in zip(worst, figures, strict=True)
        ],
    }


def _commonest_mistake(tested: Tested, rows: np.ndarray) -> str:
    pairs = np.column_stack([tested.rows.y[rows], tested.predicted[rows]])
    pairs, counts = np.unique(pairs[tested.losses[rows] > 0], axis=0, return_counts=True)
    numbers = pairs[counts.argmax()] if len(pairs) else ()
    return " taken for ".join(row_names.class_name(tested.rows.schema, k) for k in numbers)


def _lead(tested: Tested, noun: str, worst: Group, is_recording: bool) -> list[Finding]:
    schema, rows = tested.rows.schema, len(worst.rows)
    is_few = schema.task.has_classes and rows * worst.loss < ENOUGH_MISTAKES
    if is_few or rows < ENOUGH_ROWS / (1 + is_recording) or worst.loss < STANDS_OUT * worst.others:
        return []
    name = worst.name if is_recording else f"{noun} {worst.name}"
    advice = f"Record more like this {noun}, after checking its labels and how its sensor sat."
    return [
        Finding(
            "worst-recording" if is_recording else "worst-group",
            f"The model does worst on {name}: {loss_text(schema, worst.loss)}, against "
            f"{loss_text(schema, worst.others)} on the rest.",
            "Compare its signal with its labels." if is_recording else advice,
        )
    ]
