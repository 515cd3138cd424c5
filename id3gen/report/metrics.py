"""Scores as text."""

from collections.abc import Sequence

from rich.cells import cell_len

from id3gen.analysis.findings import listed, percent
from id3gen.model.model import Model
from id3gen.model.tasks import CLASSIFICATION, REGRESSION, UNKNOWN_CLASS, Task
from id3gen.report.events import event_summary, event_table
from id3gen.report.tabled_text import Grid, joined, tabled
from id3gen.training.metrics import Scores

MAX_CONFUSION_CLASSES = 30
HELD_OUT = {
    "random": "held-out rows",
    "group": "rows of held-out groups",
    "block": "rows held out partly from groups that were learned",
    "time": "later rows",
}
GIVEN = {
    "training": "training rows",
    "mostly training": "rows, mostly from training",
    "new": "new rows",
}
UNSEEN_CLASSES = "(other classes)"


def columns(rows: Sequence[Sequence[str]]) -> str:
    """A table with its first column to the left and the others to the right."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        padding = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        rest = (pad + cell for pad, cell in zip(padding[1:], row[1:], strict=True))
        lines.append("  ".join([row[0] + padding[0], *rest]).rstrip())
    return tabled("\n".join(lines), Grid(rows, figures=range(1, len(widths))))


def task_of(scores: Scores) -> Task:
    return REGRESSION if scores.accuracy is None else CLASSIFICATION


def missed_text(scores: Scores) -> str:
    """Such as "'fault' (20% found)": the classes that accuracy hides."""
    return listed(
        [f"{str(e.label)!r} ({percent(e.recall or 0)} found)" for e in scores.missed_classes]
    )


def score_line(scores: Scores) -> str:
    """Such as "Accuracy 0.961 on 103 held-out rows (...)", after any class that it hides."""
    if scores.is_of_anomalies:
        return _anomaly_line(scores)
    if scores.events:
        return event_summary(scores.events, scores.method)
    task = task_of(scores)
    name, form = task.metric.name, task.metric.format
    text = f"{name[0].upper()}{name[1:]} {scores.metric_value:{form}}"
    if scores.spread is not None:
        text += f" +/- {scores.spread:{form}}"
    text += f" {_on_rows(scores)}"
    context = {
        "training rows": scores.training,
        f"always {task.baseline}": scores.baseline,
    }
    beside = [f"{name} {value:{form}}" for name, value in context.items() if value is not None]
    missed = f"Mostly misses {missed_text(scores)}. " if scores.missed_classes else ""
    refusals = "" if scores.refused is None else f". {_unknown_line(scores)}"
    return f"{missed}{text} ({', '.join(beside)}){refusals}"


def _on_rows(scores: Scores) -> str:
    folds = f" in {scores.folds} folds" if scores.folds else ""
    return f"on {scores.rows:,} {(HELD_OUT | GIVEN).get(scores.method, 'rows')}{folds}"


def _flagged(scores: Scores, familiar: str, strange: str) -> str:
    """Such as "1.0% of 900 normal rows and 85.0% of 40 anomalies"."""
    shares = (
        (scores.false_alarms, scores.rows - scores.strange_rows, familiar),
        (scores.caught, scores.strange_rows, strange),
    )
    return " and ".join(f"{s:.1%} of {n:,} {what}" for s, n, what in shares if s is not None)


def _anomaly_line(scores: Scores) -> str:
    auc = "" if scores.auc is None else f" (AUC {scores.auc:.3f})"
    rows = (HELD_OUT | GIVEN | {"block": "rows of held-out stretches"}).get(scores.method, "rows")
    return f"Flags {_flagged(scores, f'normal {rows}', 'anomalies')}{auc}"


def _unknown_line(scores: Scores) -> str:
    return f"Unknown for {_flagged(scores, 'familiar rows', 'of other classes')}"


def scores_text(scores: Scores) -> str:
    """Every measure: the headline, then errors, or each class and the confusion matrix."""
    if scores.is_of_anomalies:
        return score_line(scores)
    if scores.events:
        return joined([score_line(scores), columns(event_table(scores.events))])
    if scores.classes is None:
        return f"{score_line(scores)}\nMAE {scores.mae:.4g}, R2 {_share(scores.r2)}"
    table = [["class", "rows", "precision", "recall", "F1"]]
    table += [
        [
            str(entry.label),
            f"{entry.rows:.10g}",
            *map(_share, (entry.precision, entry.recall, entry.f1)),
        ]
        for entry in scores.classes
    ]
    table.append(["mean", "", *map(_share, (scores.precision, scores.recall, scores.f1))])
    parts = [f"{score_line(scores)}\nAUC {_share(scores.auc)}", columns(table)]
    if scores.confusion and len(scores.classes) <= MAX_CONFUSION_CLASSES:
        labels = [str(entry.label) for entry in scores.classes]
        matrix = [
            [label, *(f"{cell:.10g}" for cell in row)]
            for label, row in zip(labels, scores.confusion, strict=True)
        ]
        if scores.unknown_predictions:
            matrix.append(
                [UNSEEN_CLASSES, *(f"{cell:.10g}" for cell in scores.unknown_predictions)]
            )
        if scores.refused is not None:
            labels.append(UNKNOWN_CLASS)
            for row, refused in zip(matrix, scores.refused, strict=False):
                row.append(f"{refused:.10g}")
        parts.append(columns([["true \\ predicted", *labels], *matrix]))
    if scores.unknown_labels and scores.refused is None:
        parts.append(f"{scores.unknown_labels:,} rows of classes that the model lacks are wrong.")
    return joined(parts)


def importance_text(model: Model, permutation: dict[str, float]) -> str:
    """Features by permutation importance, with their share of the impurity removed in training."""
    impurity = dict(zip(model.schema.names, model.about.get("importance", ()), strict=False))
    loss = model.schema.task.metric.worsening
    rows = [
        [name, f"{permutation[name]:.3g}", _share(impurity.get(name))]
        for name in sorted(permutation, key=lambda name: -permutation[name])
    ]
    return columns([["feature", f"{loss} if shuffled", "share of impurity"], *rows])


def _share(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"
