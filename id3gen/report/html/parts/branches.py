"""Every branch of every tree, as a list that a script draws."""

import math
from typing import Any

from id3gen.model.model import Model
from id3gen.report.html.evidence import Evidence
from id3gen.report.markup import visible
from id3gen.report.views.boxes import NEUTRAL, PALETTE, NodeBox, boxes, leaf_classes
from id3gen.report.views.views import how_trees_combine

MAX_TREES = 2_000
MAX_BOXES = 20_000


def context(evidence: Evidence) -> dict[str, Any] | None:
    model = evidence.model
    if not model.has_trees:
        return None
    trees: list[list[tuple[Any, ...]]] = []
    room, whole = MAX_BOXES, len(model.roots) <= MAX_TREES
    count, all_fit = min(len(model.roots), MAX_TREES), len(model.feature) <= MAX_BOXES
    for tree in range(count):
        # The first trees may take more than their share, so that each is whole if it can be.
        share = math.inf if all_fit else max(room // (count - tree), room // 4)
        shown = boxes(model, tree, max_boxes=share)
        room -= len(shown)
        whole &= all(box.kind != "cut" for box in shown)
        trees.append([_row(box) for box in shown])
    notes = [] if model.is_single_tree else [how_trees_combine(model)]
    if not whole:
        notes.append("The model is too large to list in full; id3gen show prints all of it.")
    return {"listing": _listing(model, trees), "note": " ".join(notes)}


def _row(box: NodeBox) -> tuple[Any, ...]:
    """As `FIELDS` in outline.js names them."""
    words = visible(box.condition), "" if box.kind in ("test", "cut") else visible(box.title)
    return box.node, box.depth, box.kind, *words, box.support, box.leading, box.shares, box.bounds


def _listing(model: Model, trees: list[list[tuple[Any, ...]]]) -> dict[str, Any]:
    return {
        "trees": trees,
        "classes": [visible(str(label)) for label in leaf_classes(model)],
        "palette": PALETTE,
        "neutral": NEUTRAL,
        "result": visible(f"{model.schema.label} = ") if model.is_single_tree else "",
    }
