"""How the rows given differ from the training rows."""

from typing import Any

import numpy as np

from id3gen.analysis.drift import drift, outside_range
from id3gen.analysis.findings import Finding, listed, percent
from id3gen.analysis.shift import Shift, shifted_channels, shifted_inputs
from id3gen.model.table.columns import Column, as_words
from id3gen.model.table.encode import UNKNOWN_CATEGORY, align, category_codes
from id3gen.model.table.table import counted
from id3gen.report.html.evidence import Evidence

MAX_INPUTS = 200
MAX_UNSEEN = 20  # of one column


def context(evidence: Evidence) -> dict[str, Any] | None:
    model, rows, given = evidence.model, evidence.rows, evidence.assessment
    if rows is None or evidence.training:
        return None
    if isinstance(rows, np.ndarray):
        matrix, y = rows, None
        findings = drift(model, matrix)
        notes = ["The rows have no labels, so the answers are not checked."]
    else:
        assert given
        matrix, y, findings, notes = rows.X, rows.y, list(given.findings), [given.caveat]
    find_shifts = shifted_channels if model.schema.window else shifted_inputs
    shifts = find_shifts(model, matrix, y)
    noun = "channel" if model.schema.window else "input"
    findings += _shift_finding(shifts, noun)
    compared, features = len(model.about.get("histograms", ())), len(model.schema.features)
    if not compared:
        notes.append("The model keeps no record of how its inputs were spread, only their ranges.")
    elif compared < features:
        notes.append(f"{compared:,} of {features:,} inputs are checked for a shift.")
    # Among the many features of a window, a few always leave their range.
    outside = [] if model.schema.window else outside_range(model, matrix)
    return {
        "count": counted(len(rows), "window" if model.schema.window else "row"),
        "leads": findings,
        "noun": noun,
        "shifts": list(shifts.items())[:MAX_INPUTS],
        "outside": [
            (name, trained, far, f"{n:,}") for name, n, far, trained in outside[:MAX_INPUTS]
        ],
        "unseen": _unseen(evidence),
        "note": " ".join(filter(None, notes)),
    }


def _shift_finding(shifts: dict[str, Shift], noun: str) -> list[Finding]:
    if not shifts:
        return []
    most = next(iter(shifts.values()))
    return [
        Finding(
            "shifted",
            f"{counted(len(shifts), noun)} shifted since training: {listed([*map(repr, shifts)])}. "
            f"Now {percent(most.now)} have {most.condition}, against {percent(most.before)} then.",
            "Check the sensor's mounting, calibration and units, or train on such data too.",
        )
    ]


def _unseen(evidence: Evidence) -> list[list[str]]:
    """Each class and category that the model lacks: its column, its name, and its rows."""
    schema, labelled, table = evidence.model.schema, evidence.labelled, evidence.table
    source = labelled.source_rows if labelled else None
    found = []
    if labelled and source and source.labels is not None and schema.task.has_classes:
        found += _tally(schema.label, source.labels[source.rows[labelled.y < 0]])
    if table is None or not any(feature.is_categorical for feature in schema.features):
        return found
    columns = align(schema, table).columns
    for feature, column in zip(schema.features, columns, strict=False):
        if feature.is_categorical:
            codes = category_codes(feature.categories, column, schema.is_as_written(feature.name))
            found += _tally(feature.name, column[codes == UNKNOWN_CATEGORY])
    return found


def _tally(name: str, cells: Column) -> list[list[str]]:
    words = as_words(cells)
    order = np.argsort(-words.counts, kind="stable")
    rows = [[name, str(words.words[k]), f"{words.counts[k]:,}"] for k in order[:MAX_UNSEEN]]
    if len(rest := order[MAX_UNSEEN:]):
        rows.append([name, f"({len(rest):,} more)", f"{words.counts[rest].sum():,}"])
    return rows
