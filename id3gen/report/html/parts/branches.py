"""Every branch of every tree, as a list that a script draws."""

from typing import Any

from id3gen.report.html.evidence import Evidence
from id3gen.report.markup import visible
from id3gen.report.views.boxes import boxes
from id3gen.report.views.views import how_trees_combine

MAX_TREES = 100
MAX_BOXES = 20_000


def context(evidence: Evidence) -> dict[str, Any] | None:
    model = evidence.model
    if not model.has_trees:
        return None
    trees: list[list[tuple[Any, ...]]] = []
    room, whole = MAX_BOXES, len(model.roots) <= MAX_TREES
    count = min(len(model.roots), MAX_TREES)
    for tree in range(count):
        # The first trees may take more than their share, so that each is whole if it can be.
        shown = boxes(model, tree, max_boxes=max(room // (count - tree), room // 4))
        room -= len(shown)
        whole &= all(box.kind != "cut" for box in shown)
        trees.append(
            [
                (
                    b.node,
                    b.depth,
                    visible(b.condition),
                    b.kind,
                    visible(b.title),
                    b.support,
                    b.colour,
                    b.shares,
                )
                for b in shown
            ]
        )
    notes = [] if model.is_single_tree else [how_trees_combine(model)]
    if not whole:
        notes.append("The model is too large to list in full; id3gen show prints all of it.")
    return {"trees": trees, "tree_note": " ".join(notes)}
